"""Nothing is misread in silence: a row is skipped with its cause, or the file is refused."""

import gzip
import io
import json

import pyarrow as pa
import pytest
from pyarrow import parquet

from streamlof import Monitor
from streamlof.evaluation import evaluate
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
        (CSV, "2024-03-01", "1 fields where the header has 4"),
        (CSV, "2024-03-01,1.5,a", "3 fields"),
        (CSV, "2024-03-01,a,1,2,3", "5 fields"),
        (CSV, '2024-03-01,"a,1,2', "quote is not closed"),
        (CSV, "Total,,480000,3", "totals"),
        (CSV, "x" * (MAX_LINE_LENGTH + 1), "longer than"),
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


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("slow", "'latency': 'slow' is not a number"),
        ("#DIV/0!", "is not a number"),
        ("1_000", "is not a number"),
        ('"1,5"', "decimal mark"),
        ("inf", "out of range"),
        ("1e200", "out of range"),
    ],
)
def test_an_unusable_value_is_reported_and_the_rest_of_its_row_is_scored(tmp_path, cell, cause):
    (tmp_path / "input").write_text(with_line(CSV, 250, f"2024-03-01,web-1,{cell},99"))
    summary = evaluate(tmp_path / "input")
    assert (summary.events, summary.skipped, summary.unusable) == (321, 0, 1)
    assert summary.unusable_values[0].line == 250 and cause in summary.unusable_values[0].cause
    assert [incident.alert.causes[0].field for incident in summary.top_incidents] == ["drift"]


@pytest.mark.parametrize("line", ["Total,55,7", "end,of,report", "```"])
def test_a_footer_below_numbers_is_bad(load, line):
    events, bad = load("a,b,c\n" + "1,2,3\n" * 40 + line)
    assert (len(events), [number for number, _ in bad]) == (40, [42])


def test_a_row_of_units_is_bad(load):
    assert load(with_line(CSV, 2, "UTC,,ms,%")) == (load(CSV)[0], [(2, "a row of units")])


def test_the_year_9999_is_a_bad_row(tmp_path):
    (tmp_path / "input").write_text(with_line(CSV, 50, "9999-12-31T23:59:59Z,a,1,1"))
    summary = evaluate(tmp_path / "input", Monitor(time="time", timezone="Asia/Tokyo"))
    assert [(bad.line, "too far" in bad.cause) for bad in summary.bad_rows] == [(50, True)]


def test_text_that_is_not_utf_8_is_a_bad_row_of_a_parquet_file(load):
    names, file = pa.array([b"a", b"\xff", b"c"]).view(pa.string()), io.BytesIO()
    parquet.write_table(pa.table({"name": names, "x": [1.0, 2.0, 3.0]}), file)
    events, bad = load(file.getvalue())
    assert ([event["x"] for event in events], [line for line, _ in bad]) == ([1, 3], [2])


def test_line_numbers_count_the_line_breaks_inside_quotes(load):
    events, bad = load('a,b\n1,"x\n\ny"\n1,2,z\n' + "2,z\n" * 5)
    assert events[0] == {"a": 1, "b": "x\n\ny"}
    assert [line for line, _ in bad] == [5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("a,b\n", "empty"),
        ("a,b,c\n1,2,3\n" + "what is this\n" * 50, "50 of 51 rows are bad"),
        ('{"a": 1}\n' + "what is this\n" * 50, "50 of 51 rows are bad"),
        (json.dumps([[1, 2]] * 3, indent=2), "holds no records"),
        ("Время;Узел\n1;Москва\n".encode("cp1251"), "--encoding"),
        ("日時,拠点\n1,東京\n".encode("shift_jis"), "--encoding"),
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
    assert (events[-2:], bad) == ([{"a": 1.5, "b": 2}, {"a": None, "b": 2}], [])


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
