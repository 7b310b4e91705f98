"""Whatever is done to a file, there is no traceback, and every line is accounted for."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamlof.sources import InputError
from tests.sources.samples import CSV, FORMS, JSON, logfmt_text
from tests.sources.test_logs import COMBINED
from tests.sources.test_parser import parse
from tests.sources.test_servers import CLASSIC
from tests.sources.test_wrappers import WRAPS

TEXT = "2024-01-31 13:00:00 INFO app - served request 7"
CLEAN = {
    "csv": CSV.splitlines()[:41],
    "json": JSON.splitlines()[:40],
    "logfmt": logfmt_text().splitlines()[:40],
    "access": [COMBINED] * 40,
    "load balancer": [CLASSIC.format(0.5)] * 40,
    "declared": ["#Fields: date time c-ip n", *["2024-01-31 13:00:00 10.0.0.1 5"] * 40],
    "text": [TEXT] * 40,
    **{name: [wrap(JSON.splitlines()[0])] * 40 for name, wrap in WRAPS.items()},
}
PIECES = [
    *' \t",;=[]{}|\\:-0',
    "NaN",
    "1e999",
    "é",
    " CST",
    "\0",
    "[{",
    '":',
    "9999-12-31",
    "<1>1 ",
]
damage = st.tuples(
    st.integers(0, 200), st.integers(0, 30), st.lists(st.sampled_from(PIECES), max_size=4)
)


def damaged(text, start, length, pieces):
    start %= len(text) + 1
    return text[:start] + "".join(pieces) + text[start + length :]


@pytest.mark.parametrize("name", CLEAN)
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(damage, min_size=1, max_size=6))
def test_a_damaged_line_is_an_event_a_part_of_one_or_a_bad_row(name, damages):
    clean = CLEAN[name]
    odd = [
        line
        for each in damages
        for line in (f"x{damaged(clean[-1], *each)}"[each[1] % 2 :], clean[-1])
    ]
    lines = clean + odd
    data = "\n".join([*lines, ""]).encode()
    outcomes = parse(data, 1 << 20)
    assert repr(sorted(outcomes.items())) == repr(sorted(parse(data, 97).items()))
    told = json.dumps(outcomes, ensure_ascii=False)
    for number, line in enumerate(lines[1:], 2):
        is_part = json.dumps("\n" + line.rstrip(), ensure_ascii=False)[1:-1] in told
        is_quoted = name == "csv" and '"' in "".join(lines[:number])
        assert number in outcomes or is_part or is_quoted or not line.strip(', \t"')


@pytest.mark.parametrize("name", [*CLEAN, "json array, pretty", "json in an object"])
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(damage, min_size=1, max_size=4))
def test_a_damaged_start_is_read_or_refused_without_a_traceback(name, damages):
    text = "\n".join(CLEAN[name][:5]) if name in CLEAN else FORMS[name][:900].decode()
    for each in damages:
        text = damaged(text, *each)
    with suppress(InputError):
        outcomes = parse(text.encode(), 1 << 20)
        assert repr(sorted(outcomes.items())) == repr(sorted(parse(text.encode(), 13).items()))
