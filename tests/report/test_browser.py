"""The report as Chromium lays it out, on a desktop and on a phone."""

import html
import json
import os
import re
import subprocess

import pytest

from streamlof import Monitor
from streamlof.evaluation import Comparison, evaluate
from streamlof.report import render
from tests.evaluation.streams import events
from tests.sources.test_servers import needs

# The report allows no script, so a page around it does the measuring.
MEASURING = """
<iframe width="{width}" height="9000" srcdoc="{report}" onload="
  const page = this.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
  const lines = (node) => {{
    const range = page.createRange();
    range.selectNodeContents(node);
    return range.getClientRects().length;
  }};
  const box = (node) => node.getBoundingClientRect();
  const overlaps = (a, b) => b?.tagName == 'SPAN' && box(a).right > box(b).left;
  document.title = JSON.stringify({{
    width: page.documentElement.scrollWidth,
    text: Math.min(...all('.plot span, figcaption').map((e) => box(e).height)),
    drawing: Math.min(...all('article svg').map((e) => box(e).width)),
    lines: Math.max(...all('.numbers td:not(:first-child), .entries b').map(lines)),
    overlaps: all('.across span').filter((e) => overlaps(e, e.nextElementSibling)).length,
  }});
"></iframe>
"""
QUIET = "--disable-background-networking --disable-component-update --disable-sync --no-first-run"


@pytest.mark.parametrize("width", [390, 1200])
def test_text_is_legible_numbers_are_whole_and_nothing_overflows(tmp_path, width):
    hosts = ("a" * 300, "b")
    summary = evaluate(events(hosts), Monitor(key="host", time="ts", seed=0), label="fault")
    report = render(Comparison("events", ["hybrid", "lof(n_neighbors=30)"], [summary] * 2))
    (tmp_path / "page.html").write_text(MEASURING.format(width=width, report=html.escape(report)))
    command = [needs("chromium"), "--headless", "--disable-gpu", *QUIET.split(), "--dump-dom"]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={tmp_path}/profile"]
    shown = subprocess.run(
        [*command, tmp_path / "page.html"], capture_output=True, text=True, timeout=120
    )
    found = json.loads(re.search("<title>({.*?})</title>", shown.stdout)[1])
    assert (found["width"], found["lines"], found["overlaps"]) == (width, 1, 0)
    assert found["text"] >= 12 and found["drawing"] >= 250
