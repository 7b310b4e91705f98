"""The same records give the same result from files, dicts, frames and Spark's Arrow tables."""

import datetime
import json

import numpy as np
import pandas
import polars
import pyarrow as pa
import pytest
from pyarrow import parquet

from streamlof import Monitor
from streamlof.events.limits import MAX_DEPTH, MAX_FIELDS
from streamlof.sources import read
from streamlof.spark.events import flat_fields, read_events


def records():
    random, start = np.random.default_rng(0), datetime.datetime(2024, 3, 1, tzinfo=datetime.UTC)
    return [
        {
            "t": start + datetime.timedelta(minutes=row),
            "host": [" a", "b ", "NA"][row % 3],
            "http": {"ms": 500.0 if row == 850 else random.normal(50, 5), "status": 200},
            "price": "N/A" if row % 41 == 0 else f"${random.integers(1000, 1500):,}.00",
            "cached": bool(random.random() < 0.5),
            "city": ["café", "cafe\u0301 ", "Oslo"][random.integers(3)],
            "seen": f"{start:%d %b %Y} {row % 24}:00",
            "queue": None if row % 7 == 0 else int(random.integers(90, 110)),
        }
        for row in range(900)
    ]


def from_file(path):
    return [block.events for block in read(path, time="t", text=["host"])]


def jsonl(events, path):
    path.write_text("".join(json.dumps(event, default=str) + "\n" for event in events))
    return from_file(path)


WAYS = {
    "JSON Lines": jsonl,
    "CSV": lambda e, path: pandas.json_normalize(e).to_csv(path, index=False) or from_file(path),
    "Parquet": lambda e, path: (
        parquet.write_table(pa.Table.from_pylist(e), path) or from_file(path)
    ),
    "pandas": lambda e, _: [pandas.DataFrame(e)],
    "polars": lambda e, _: [polars.DataFrame(e)],
    "pyarrow": lambda e, _: [pa.Table.from_pylist(e)],
    "Spark": lambda e, _: [read_events(flat_fields(pa.Table.from_pylist(e), ()), "t")[0]],
}


def outcome(batches):
    monitor = Monitor(key="host", time="t", seed=0)
    (results,) = map(monitor.process_many, batches)
    figures = [getattr(results, name).tolist() for name in ("time", "score", "severity", "alert")]
    return figures, results.keys, {name: made["kind"] for name, made in monitor.describe().items()}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_in_gives_the_result_of_dicts(way, tmp_path):
    expected = outcome([records()])
    assert outcome(WAYS[way](records(), tmp_path / "events")) == expected
    assert expected[0][3][850] and set(expected[1]) == {"a", "b", "NA"}
    assert [expected[2][name] for name in ("price", "cached", "seen")] == 2 * ["number"] + ["time"]


def nested(depth):
    return {"x": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize("beyond", [0, 1])
def test_files_and_dicts_have_the_same_limits(beyond, tmp_path):
    for event in (nested(MAX_DEPTH + beyond), {"x": [0] * (MAX_FIELDS + beyond)}):
        (tmp_path / "events").write_text("{}\n" * 40 + '{"x": null}\n' + json.dumps(event))
        from_lines = sum(len(block.bad) for block in read(tmp_path / "events"))
        assert from_lines == len(Monitor().process_many([event]).rejected) == beyond
