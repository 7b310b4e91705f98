import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from click.testing import CliRunner
from pyarrow import csv, parquet
from river import anomaly

from streamlof import HybridDetector, StateError
from streamlof.command import main
from streamlof.spark import score_stream
from streamlof.spark.parcels import GATHERED_BYTES
from streamlof.spark.scoring import PARCEL_ROWS
from tests.spark.streams import (
    VERDICT,
    cut,
    events,
    monitor,
    output,
    run_static,
    run_stream,
    shuffled,
    write,
)

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")


def replayed(table, folder, options="--key host --time ts"):
    """The verdicts of `streamlof replay`."""
    source, scores = folder / "replay.parquet", folder / "scores.csv"
    parquet.write_table(table, source)
    arguments = ["replay", str(source), "--scores", str(scores), *options.split()]
    assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
    return verdicts(csv.read_csv(scores))


def verdicts(table, prefix=""):
    return {name: table[prefix + name].to_pylist() for name in VERDICT}


def replace(table, **columns):
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


@pytest.fixture(scope="module")
def expected(spark, tmp_path_factory):
    """Running this first also compiles the kernels, once for all executors."""
    result = replayed(events(), tmp_path_factory.mktemp("replay"))
    assert all(result["alert"][-300::100])
    return result


@pytest.mark.parametrize(("cuts", "files"), [((1, 700, 2750), 1), ((500, 1000, 1500, 2999), 3)])
def test_a_stream_equals_replay_however_it_is_cut(spark, expected, tmp_path, cuts, files):
    write(tmp_path, *cut(events(), *cuts))
    query = run_stream(spark, tmp_path, monitor(), files)
    scored = output(spark, tmp_path)
    assert len(query.recentProgress) == len(cuts) // files + 1
    assert verdicts(scored) == expected
    assert scored.select(events().column_names).to_pydict() == events().to_pydict()
    assert not any(scored["late"].to_pylist())


def test_a_key_that_arrives_in_many_chunks_is_ordered_as_one(spark, expected, tmp_path):
    count = 2 * PARCEL_ROWS
    padding = ["x" * (3 * GATHERED_BYTES // count)] * count
    table = replace(events(count), host=["a"] * count, padding=padding)
    write(tmp_path, *cut(shuffled(table), 100, 200))
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 2)
    try:
        run_stream(spark, tmp_path, monitor(ignore=["padding"]), files_per_batch=3)
    finally:
        spark.conf.unset("spark.sql.execution.arrow.maxRecordsPerBatch")
    assert verdicts(output(spark, tmp_path)) == replayed(table.drop_columns("padding"), tmp_path)


def test_a_static_frame_equals_replay_and_explains_its_alerts(spark, expected, tmp_path):
    write(tmp_path, *cut(shuffled(events()), 1000, 2000))
    scored = run_static(spark, tmp_path, monitor())
    assert verdicts(scored) == expected
    assert scored["explanation"].is_valid().to_pylist() == expected["alert"]
    first, spike = scored.take([0, 2700]).to_pylist()
    assert (first["warming_up"], first["causes"], spike["warming_up"]) == (True, None, False)
    assert spike["explanation"].startswith("latency is 500, ")
    assert spike["causes"][0].items() >= {"field": "latency", "value": "500.0"}.items()


@pytest.mark.parametrize("form", ["timestamp", "milliseconds", "text"])
def test_every_form_of_time_gives_the_same_results(spark, expected, tmp_path, form):
    seconds = events()["ts"].to_pylist()
    moments = [datetime.fromtimestamp(second, UTC) for second in seconds]
    times = {
        "timestamp": moments,
        "milliseconds": [int(second * 1000) for second in seconds],
        "text": [f"{moment:%I:%M:%S.%f %p}" for moment in moments],
    }
    times["text"] = ["5 Nov 2023 " + clock for clock in times["text"]]
    write(tmp_path, shuffled(replace(events(), ts=times[form])))
    scored = run_static(spark, tmp_path, monitor())
    assert verdicts(scored) == expected
    assert scored["ts"].to_pylist() == times[form]


def test_equal_times_keep_their_order_or_follow_the_tiebreak(spark, expected, tmp_path):
    coarse = replace(events(), ts=events()["ts"].to_numpy() // 60 * 60)
    write(tmp_path / "ordered", coarse)
    write(tmp_path / "mixed", *cut(shuffled(coarse), 1500))
    in_order = replayed(coarse, tmp_path)
    assert verdicts(run_static(spark, tmp_path / "ordered", monitor())) == in_order
    assert verdicts(run_static(spark, tmp_path / "mixed", monitor(), tiebreak="id")) == in_order


def test_nested_columns_are_scored_and_all_values_come_out_unchanged(spark, expected, tmp_path):
    rows = [
        {
            "id": row["id"],
            "meta": {"host": 2**60 + ord(row["host"]), "at": row["ts"]},
            "http": {"latency": row["latency"]} if row["id"] % 50 != 1 else None,
            "loads": [row["load"], 1],
            "odd.name `x`": [None, 0.5, float("nan")][row["id"] % 7 % 3],
            "trace_id": [None, 2**62 + 1][row["id"] % 2],
            "price": Decimal("1.10"),
            "raw": b"\xff",
            "Severity": "info",
        }
        for row in events().to_pylist()
    ]
    table = pa.Table.from_pylist(rows)
    write(tmp_path, *cut(table, 1500))
    nested = monitor(key="meta.host", time="meta.at")
    run_stream(spark, tmp_path, nested, prefix="anomaly_")
    scored = output(spark, tmp_path)
    assert verdicts(scored, "anomaly_") == replayed(
        table, tmp_path, "--key meta.host --time meta.at"
    )
    assert list(map(repr, scored.select(table.column_names).to_pylist())) == list(map(repr, rows))


def test_a_map_is_scored_by_its_keys(spark, expected, tmp_path):
    pairs = [[("latency", value)] for value in events()["latency"].to_pylist()]
    gauges = pa.array(pairs, pa.map_(pa.string(), pa.float64()))
    write(tmp_path, replace(events(), gauges=gauges))
    scored = run_static(spark, tmp_path, monitor(ignore=["latency"]))
    assert scored["explanation"][2700].as_py().startswith("gauges.latency is 500, ")


def test_bad_rows_are_marked_and_change_no_other_result(spark, expected, tmp_path):
    good = events()
    faults = {
        "the key field 'host' is missing": {"host": pa.nulls(1, pa.string())},
        "field 'ts': the time is missing": {"ts": pa.nulls(1, pa.float64())},
        "is not a time": {"ts": [1e30]},
        "a value cannot be read": {"method": pa.array([b"\xff"]).view(pa.string())},
        "too far from now": {"host": ["only bad"], "ts": [-9e10]},
        "cannot be read": {"host": pa.array([b"\xfe"]).view(pa.string())},
    }
    bad = [
        replace(good[2000:2001], id=[len(good) + number], **columns)
        for number, columns in enumerate(faults.values())
    ]
    write(tmp_path, good[:1000], shuffled(pa.concat_tables([good[1000:], *bad])))
    query = run_stream(spark, tmp_path, monitor())
    scored = output(spark, tmp_path)
    assert verdicts(scored[: len(good)]) == expected
    assert scored["rejected"].null_count == len(good)
    marked = scored[len(good) :].select(["rejected", *VERDICT]).to_pylist()
    for cause, row in zip(faults, marked, strict=True):
        assert cause in row.pop("rejected")
        assert row == {"score": None, "severity": None, "alert": False, "incident": None}
    assert query.lastProgress.stateOperators[0].numRowsTotal == 4  # with the clock


def test_late_rows_are_marked_and_scored_as_they_arrive(spark, expected, tmp_path):
    arrived = pa.concat_tables([events()[:100], events()[110:2000], events()[100:110]])
    arrived = replace(pa.concat_tables([arrived, events()[2000:]]), id=np.arange(3000))
    write(tmp_path, *cut(arrived, 1990))
    run_stream(spark, tmp_path, monitor(detector=HybridDetector(window_time=3600)))
    scored = output(spark, tmp_path)
    assert np.flatnonzero(scored["late"]).tolist() == list(range(1990, 2000))
    assert verdicts(scored) == replayed(
        arrived, tmp_path, "--key host --time ts --window-time 3600"
    )


def test_an_idle_key_is_forgotten_and_starts_afresh(spark, expected, tmp_path):
    spark.conf.set("spark.sql.streaming.noDataMicroBatches.enabled", False)
    idle = timedelta(seconds=1)
    write(tmp_path, events()[:2400])
    run_stream(spark, tmp_path, monitor(), idle=idle)
    time.sleep(idle.total_seconds())
    write(tmp_path, events()[2400:2401], events()[2401:2403])  # a alone, then b and c
    query = run_stream(spark, tmp_path, monitor(), idle=idle)
    state = query.recentProgress[0].stateOperators[0]
    assert (state.numRowsRemoved, state.numRowsTotal) == (2, 2)  # one key, and the clock
    assert output(spark, tmp_path)["warming_up"][2400:].to_pylist() == [False, True, True]


def test_a_killed_driver_loses_repeats_and_changes_nothing(spark, expected, tmp_path):
    write(tmp_path, *cut(events(), 800, 1600, 2400, 2750))
    checkpoint = tmp_path / "checkpoint"
    command = [sys.executable, "-m", "tests.spark.streams", str(tmp_path)]
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True) as driver:
        try:
            while not any(checkpoint.glob("state/0/*/2.delta")):  # within the second micro-batch
                assert driver.poll() is None
                time.sleep(0.01)
        finally:
            os.killpg(driver.pid, signal.SIGKILL)
    assert (checkpoint / "commits/0").exists()
    assert not (checkpoint / "commits/4").exists()

    run_stream(spark, tmp_path, monitor())
    scored = output(spark, tmp_path)
    assert scored["id"].to_pylist() == list(range(3000))
    assert verdicts(scored) == expected


def test_a_checkpoint_refuses_other_settings(spark, expected, tmp_path):
    write(tmp_path, events()[:1])
    run_stream(spark, tmp_path, monitor())
    write(tmp_path, events()[3:4])
    with pytest.raises(Exception, match="the checkpoint was made with the settings"):
        run_stream(spark, tmp_path, monitor(ignore=["x"]))


def test_a_checkpoint_takes_another_threshold(spark, expected, tmp_path):
    write(tmp_path, events()[:2750])
    run_stream(spark, tmp_path, monitor(threshold=12))
    write(tmp_path, events()[2750:])
    run_stream(spark, tmp_path, monitor())
    one = monitor(threshold=12)
    alerts = one.process_many(events()[:2750]).alert.tolist()
    one.threshold = monitor().threshold
    alerts += one.process_many(events()[2750:]).alert.tolist()
    assert output(spark, tmp_path)["alert"].to_pylist() == alerts != expected["alert"]


def test_what_spark_forbids_is_refused_at_the_start(spark):
    scored = score_stream(spark.readStream.format("rate").load().toDF("ts", "host"), monitor())
    again = score_stream(scored.select("ts", "host"), monitor())
    for message, writer in [
        ("not supported with Update output mode", scored.writeStream.outputMode("update")),
        ("Multiple applyInPandasWithStates are not supported", again.writeStream),
        ("Continuous processing does not", scored.writeStream.trigger(continuous="1 second")),
    ]:
        with pytest.raises(Exception, match=message):
            writer.format("noop").start()


def test_mistakes_are_refused_before_anything_runs(spark):
    frame = spark.readStream.format("rate").load().toDF("ts", "host")
    trained = monitor()
    trained.process({"host": "a", "ts": 0})
    for message, arguments, options in [
        ("needs a key and a time", (frame, monitor(time=None)), {}),
        ("no field 'Host', only ts, host", (frame, monitor(key="Host")), {}),
        ("no field 'offset'", (frame, monitor()), {"tiebreak": "offset"}),
        ("already has a column 'Score'", (frame.withColumn("Score", frame.host), monitor()), {}),
        ("2 fields named 'ts'", (frame.select("*", "ts"), monitor()), {}),
        ("'v' is a variant", (frame.selectExpr("*", "parse_json('1') v"), monitor()), {}),
        ("pass monitor.clone", (frame, trained), {}),
        ("idle must be a timedelta", (frame, monitor()), {"idle": 60}),
    ]:
        with pytest.raises(ValueError, match=message):
            score_stream(*arguments, **options)
    with pytest.raises(StateError, match="HalfSpaceTrees"):
        score_stream(frame, monitor(detector=anomaly.HalfSpaceTrees()))


def test_the_example_in_the_docs_finds_its_spike(spark, expected, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    page = (ROOT / "docs/spark.md").read_text()
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    assert "web-0 latency is 500, " in capsys.readouterr().out
