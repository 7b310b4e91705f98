"""Events do not depend on how the bytes were cut up, nor on which path parsed them."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamlof.sources.conventions import Conventions
from streamlof.sources.formats.delimited import Delimited
from streamlof.sources.lines import encoding_of
from streamlof.sources.options import Options
from streamlof.sources.parser import HEAD_LINES, Parser
from streamlof.storage import dumps, loads
from tests.sources.samples import CSV, FORMS, JSON


def parse(data, size, restart=False):
    """Each line's event or cause, from pieces of `size` bytes."""
    parser = Parser(Conventions(Options()), "input", encoding_of(data))
    outcomes = {}
    for start in [*range(0, len(data), size), len(data)]:
        for block in parser.feed(data[start : start + size], final=start == len(data)):
            outcomes |= dict(zip(block.lines, block.events, strict=True))
            outcomes |= {bad.line: bad.cause for bad in block.bad}
        parser = Parser.restored(loads(dumps(parser.__getstate__()))) if restart else parser
    return outcomes


@pytest.mark.parametrize(
    "form",
    [
        "padded details",
        "CRLF",
        "csv in utf-16",
        "decimal commas",
        "json",
        "logfmt",
        "json array, pretty",
        "json in objects",
        "cri",
        "#Fields",
    ],
)
def test_pieces_of_any_size_and_restarts_give_the_same_events(form):
    whole = parse(FORMS[form], 1 << 20)
    assert len(whole) == 320
    assert parse(FORMS[form], 7) == whole
    assert parse(FORMS[form], 333, restart=True) == whole


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.lists(
            st.sampled_from(
                [
                    "1",
                    " 2.5",
                    "-1e3 ",
                    "+4",
                    "",
                    "NA",
                    " NA",
                    "x",
                    '"',
                    '"1"',
                    ' "y"',
                    '"a"b',
                    "0x1",
                ]
            ),
            min_size=3,
            max_size=4,
        ),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from([50, 220]),
)
def test_odd_rows_read_the_same_in_bulk_and_one_by_one(rows, position):
    lines = ["a,b,c"] + ["1,x,2"] * 219
    lines[position:position] = map(",".join, rows)
    data = "\n".join([*lines, ""]).encode()
    assert parse(data, 1 << 20) == parse(data, 100)


def test_the_bulk_path_equals_the_csv_module(monkeypatch):
    random = np.random.default_rng(0)
    rows = [[random.normal() * 10.0 ** random.integers(-30, 30), 'a,"b"'] for _ in range(1000)]
    text = io.StringIO()
    csv.writer(text).writerows([["x", "y"], *rows])
    parser = Parser(Conventions(Options()), "input", "utf_8")
    data = text.getvalue().encode()
    blocks = parser.feed(data[:2000])
    monkeypatch.delattr(Delimited, "_parse_by_row")
    blocks += parser.feed(data[2000:])
    assert [list(event.values()) for block in blocks for event in block.events] == rows


@pytest.mark.parametrize("text", [CSV, JSON], ids=["csv", "json"])
def test_after_the_head_each_line_is_parsed_as_it_ends(text):
    lines = text.encode().splitlines(keepends=True)
    parser = Parser(Conventions(Options()), "input", "utf_8")
    assert parser.feed(b"".join(lines[:HEAD_LINES]))
    for number, line in enumerate(lines[HEAD_LINES:], HEAD_LINES + 1):
        assert parser.feed(line[:-1]) == []
        assert [list(block.lines) for block in parser.feed(b"\n")] == [[number]]
