"""The manual's examples run and print what it shows, and its links lead somewhere."""

import re
import shlex
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner

from streamlof.command import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page) and page.stem != "spark"],  # see tests/spark
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(examples(page))
    exec(compile(code, page.name, "exec"), {"__name__": "example"})
    shown = re.findall(r"^# (.*)", code, re.MULTILINE)  # a comment on its own line is output
    assert_shown("\n".join(shown), capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text("utf-8")))
    assert linked == {page.name for page in PAGES[1:]}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A folder in which `streamlof demo --keep demo` has run, and what that printed."""
    folder = tmp_path_factory.mktemp("manual")
    return folder, run("streamlof demo --keep demo", folder)


def run(command, folder):
    with chdir(folder):
        result = CliRunner().invoke(main, shlex.split(command)[1:])
    assert result.exit_code == 0, result.output
    return result.output


def assert_shown(shown, printed):
    """Each line of `shown` was printed, but for its spacing and for what "..." leaves out."""
    for line in shown.replace("...", "").splitlines():
        assert " ".join(line.split()) in " ".join(printed.split())


@pytest.mark.slow
def test_the_readme_shows_an_incident_of_the_demo(demo):
    assert_shown(
        re.search(r"```text\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL)[1], demo[1]
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["watch-a-log.md", "evaluate.md"])
def test_replays_of_the_demo_print_what_the_guides_show(name, demo):
    text = (ROOT / "docs" / name).read_text("utf-8").replace("\\\n", "")
    replays = re.findall(
        r"^(streamlof replay demo/.*)\n```\n\n```text\n([^`]*)", text, re.MULTILINE
    )
    assert replays
    for command, shown in replays:
        assert_shown(shown, run(command, demo[0]))
