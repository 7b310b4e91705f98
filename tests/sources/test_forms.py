"""However a stream was saved, it gives the same events."""

import io
import json
import sys

import pytest

from streamlof.monitor import Monitor
from streamlof.sources import read
from tests.sources.samples import BODY, CSV, EVENTS, FORMS, HEADER, JSON, comparable

EXPECTED = list(map(comparable, EVENTS))


def events_of(reader):
    return [comparable(event) for block in reader for event in block.events]


def scores_of(path, content):
    path.write_bytes(content)
    reader = read(path, time="time")
    monitor = Monitor(ignore=["note", "row", "unit", "stream", "service"], time=reader.time, seed=0)
    return [score for block in reader for score in monitor.process_many(block.events).score]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_events(load, form):
    events, bad = load(FORMS[form], time="time")
    assert bad == []
    assert list(map(comparable, events)) == EXPECTED


@pytest.fixture(scope="module")
def clean_scores(tmp_path_factory):
    scores = scores_of(tmp_path_factory.mktemp("clean") / "input", FORMS["csv"])
    assert len(set(scores)) > 100
    return scores


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_scores(tmp_path, clean_scores, form):
    assert scores_of(tmp_path / "input", FORMS[form]) == clean_scores


@pytest.mark.parametrize("form", ["csv", "json gzipped", "parquet"])
def test_standard_input(monkeypatch, form):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS[form])))
    reader = read("-")
    assert reader.size is None
    assert events_of(reader) == EXPECTED


def test_several_files_may_differ_in_format_column_order_and_case(tmp_path):
    rows = BODY.splitlines()
    backwards = [",".join(line.split(",")[::-1]) for line in [HEADER.upper(), *rows[100:200]]]
    contents = [[HEADER, *rows[:100]], [], backwards, JSON.splitlines()[200:]]
    paths = [tmp_path / str(number) for number in range(4)]
    for path, lines in zip(paths, contents, strict=True):
        path.write_text("\n".join(lines), encoding="utf-8")
    reader = read(paths, time="Time")
    events = [event for block in reader for event in block.events]
    assert all(event.keys() == EVENTS[0].keys() for event in events)
    assert list(map(comparable, events)) == EXPECTED
    assert reader.done == reader.size == sum(path.stat().st_size for path in paths)


def test_a_table_without_a_header_keeps_its_first_row(load):
    events, _ = load("1.5,2\n3,4\n5,6\n")
    assert events[0] == {"column1": 1.5, "column2": 2}
    assert load("0,1\n3,4\n5,6\n")[0][0] == {"0": 3, "1": 4}


@pytest.mark.parametrize("text", ["load\n1.5\n2.5\n", "load\n1,5\n2,5\n", 'load\n"1,5"\n"2,5"\n'])
def test_a_single_column(load, text):
    assert load(text) == ([{"load": 1.5}, {"load": 2.5}], [])


def test_a_table_of_words(load):
    assert load("user,verb\nann,get\nbob,put\n")[0][1] == {"user": "bob", "verb": "put"}


def test_a_damaged_byte_does_not_change_the_encoding(load):
    events, _ = load(CSV.encode() + b"2024-04-01,\xff,1,1\n")
    assert {event["host"] for event in events} == {"web-1", "café", "db 2", "ÿ"}


def test_a_key_and_a_long_serial_number_stay_as_written(load):
    text = "zone,trace,n\nNA,12345678901234567891,1\n007,12345678901234567892,2\n7,,3\n"
    events, _ = load(text, text=["Zone"])
    assert [event["zone"] for event in events] == ["NA", "007", "7"]
    assert events[1]["trace"] == "12345678901234567892"


def test_parquet_columns_of_every_kind(tmp_path):
    import datetime
    import decimal

    import pyarrow as pa
    from pyarrow import parquet

    row = {
        "shard": 7,
        "http": {"status": 200, "ok": True},
        "price": decimal.Decimal("1.25"),
        "took": datetime.timedelta(milliseconds=1500),
        "day": datetime.date(2024, 3, 1),
        "raw": b"abc",
    }
    table = pa.Table.from_pylist([row]).append_column("zone", pa.array(["a"]).dictionary_encode())
    parquet.write_table(table, tmp_path / "file")
    (block,) = read(tmp_path / "file", text=["shard"])
    assert block.events[0] == {
        "shard": "7",
        "http.status": 200,
        "http.ok": True,
        "price": 1.25,
        "took": 1.5,
        "day": "2024-03-01",
        "raw": "abc",
        "zone": "a",
    }


@pytest.mark.parametrize("above", ["Exported by,Bob\nDate,2024-01-01\n\n", "Sensor,12\n\n"])
def test_details_as_wide_as_the_table_are_not_its_header(load, above):
    assert load(above + "a,b\n" + "1,2\n" * 9) == ([{"a": 1, "b": 2}] * 9, [])


def test_a_name_may_have_a_line_break(load):
    assert load('a,"b\n(ms)"\n1,2\n') == ([{"a": 1, "b\n(ms)": 2}], [])


def test_another_encoding_is_read_when_it_is_given(load):
    events, _ = load("拠点,遅延\n東京,1.5\n".encode("shift_jis"), encoding="shift_jis")
    assert events == [{"拠点": "東京", "遅延": 1.5}]


def test_a_log_between_spaces_with_a_header(load):
    events, _ = load("host path state ms\n" + "web /a up 5\ndb /b down 7.5\n" * 3)
    assert events[1] == {"host": "db", "path": "/b", "state": "down", "ms": 7.5}


def test_a_large_array_is_streamed_and_a_damaged_record_spoils_only_itself(load):
    records = [json.dumps({"n": n, "text": "x" * 300}) for n in range(20_000)]
    records[15_000] = '{"n": 15000, "text": oops}'
    events, bad = load('{"of": [{"a": 1}], "rows": [' + ", ".join(records) + "]}")
    assert [event["n"] for event in events] == [n for n in range(20_000) if n != 15_000]
    assert [line for line, _ in bad] == [15_001]


def test_events_that_hold_lists_of_objects_stay_whole(load):
    order = {"total": 3, "items": [{"price": 1}] * 40}
    assert load(f"{json.dumps(order)}\n" * 2)[0] == [order] * 2
