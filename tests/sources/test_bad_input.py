"""Nothing is misread in silence: a row is skipped with its cause, or the file is refused."""

import gzip
import json

import pytest

from streamlof.events.limits import MAX_DEPTH, MAX_FIELDS, MAX_LINE_LENGTH
from streamlof.sources import InputError, read
from tests.sources.samples import CSV, FORMS, JSON, parquet_bytes


def with_line(text, number, line):
    lines = text.splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]]) + "\n"


@pytest.mark.parametrize("number", [2, 250])
@pytest.mark.parametrize(
    ("clean", "line", "cause"),
    [
        (CSV, "2024-03-01,a,slow,1", "'latency': 'slow' is not a number"),
        (CSV, "2024-03-01,a,#DIV/0!,1", "is not a number"),
        (CSV, "2024-03-01,a,1_000,1", "is not a number"),
        (CSV, '2024-03-01,a,"1,5",1', "decimal mark"),
        (CSV, "2024-03-01,a,1", "3 fields where the header has 4"),
        (CSV, "2024-03-01,a,1,2,3", "5 fields"),
        (CSV, '2024-03-01,"a,1,2', "quote is not closed"),
        (CSV, "UTC,,ms,%", "is not a number"),
        (CSV, "Total,,480000,3", "totals"),
        (CSV, "x" * (MAX_LINE_LENGTH + 1), "longer than"),
        (JSON, '{"latency": "slow"}', "'latency': 'slow' is not a number"),
        (JSON, '{"latency": [1]}', "is not a number"),
        (JSON, '{"latency": 1', "not JSON"),
        (JSON, "[1, 2]", "not a JSON object"),
        (JSON, '{"a":' * (MAX_DEPTH + 1) + "1" + "}" * (MAX_DEPTH + 1), "nested more than"),
        (JSON, "[" * 100_000, "not JSON"),
        (JSON, json.dumps(dict.fromkeys(range(MAX_FIELDS + 1), 1)), "more than 10,000 fields"),
    ],
)
def test_a_bad_row_is_skipped_and_changes_nothing_else(load, clean, line, cause, number):
    events, bad = load(with_line(clean, number, line))
    assert [line for line, _ in bad] == [number]
    assert cause in bad[0][1]
    assert events == load(clean)[0]


def test_a_bad_first_value_of_a_nested_field(load):
    values = ["oops", 1, "2", 3]
    events, bad = load("".join(json.dumps({"http": {"ms": value}}) + "\n" for value in values))
    assert events == [{"http": {"ms": ms}} for ms in (1, 2, 3)]
    assert bad == [(1, "'http.ms': 'oops' is not a number")]


def test_a_bad_value_in_an_ignored_field_spoils_nothing(load):
    events, bad = load("a,b\n1,2\n3,x\n5,6\n", ignore=["B"])
    assert (events[1], bad) == ({"a": 3, "b": None}, [])


def test_line_numbers_count_the_line_breaks_inside_quotes(load):
    events, bad = load('a,b\n1,"x\n\ny"\nbad,z\n' + "2,z\n" * 5)
    assert events[0] == {"a": 1, "b": "x\n\ny"}
    assert [line for line, _ in bad] == [5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b\n", "empty"),
        ("a,b,c\n1,2,3\n" + "1,2\n" * 50, "50 of 51 rows are bad, starting at line 3"),
        ("a,b,c\n1,2,3\n" + "what is this\n" * 50, "50 of 51 rows are bad"),
        ("a,b\n" + "1,2\n" * 40 + "1,x\n" * 50, "50 of 90 rows are bad"),
        ('{"a": 1}\n' + "what is this\n" * 50, "50 of 51 rows are bad"),
        (json.dumps([{"a": 1}] * 3, indent=2), "one object on each line"),
        (json.dumps([{"a": 1}] * 3), "one object on each line"),
        ("a,a\n1,2\n", "2 columns named 'a'"),
        ("a," * MAX_FIELDS + "b\n", "more than 10,000 fields"),
        ("x" * 3 * MAX_LINE_LENGTH, "longer than"),
        ("a;b\n1,234;2\n5,678;3\n", "--decimal"),
        ("a;b\n1.234;2\n5.678;3\n", "--decimal"),
        (b"PK\x03\x04" + bytes(range(256)) * 20, "not text"),
        (gzip.compress(CSV.encode())[:-50], "gzip data is damaged"),
        (parquet_bytes([]), "empty"),
        (FORMS["parquet"][:-50], "Parquet"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_in_one_line(load, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load(content)
    assert "input.dat" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_the_decimal_mark_can_be_given(load):
    assert load("a;b\n1,234;2\n", decimal=",")[0] == [{"a": 1.234, "b": 2}]
    assert load("a;b\n1,234;2\n", decimal=".")[0] == [{"a": 1234, "b": 2}]


def test_decimals_that_first_appear_late_are_read_unless_ambiguous(load):
    events, bad = load("a;b\n" + "1;2\n" * 300 + "1,5;2\n1.234;2\n")
    assert events[-1] == {"a": 1.5, "b": 2}
    assert [line for line, _ in bad] == [303]


def test_a_missing_file_is_refused_before_any_is_read(tmp_path):
    (tmp_path / "a").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="b: No such file"):
        read([tmp_path / "a", tmp_path / "b"])


def test_names_are_found_in_any_case_or_the_nearest_is_suggested(tmp_path):
    path = tmp_path / "input"
    path.write_text('{"Http": {"Status": 1}}\n' * 40 + '{"label": 1}\n')
    reader = read(path)
    assert [reader.resolve(name) for name in ("http.status", "http", "LABEL")] == [
        "Http.Status",
        "Http",
        "label",
    ]
    with pytest.raises(InputError, match="did you mean 'label'"):
        reader.resolve("lable")
    with pytest.raises(InputError, match="no field 'when'; the fields are"):
        read(path, time="when")
