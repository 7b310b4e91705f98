"""What the first release saved keeps opening, and goes on from where it was."""

import gzip
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from streamlof import Monitor, storage
from streamlof.sources.feeds import Chunk
from streamlof.spark.scoring import KeyScorer
from tests.storage.format_1 import streams

FOLDER = Path(__file__).with_name("format_1")
LATER = list(streams.requests())[streams.SAVED_AFTER :]


def content(name):
    return gzip.decompress((FOLDER / f"{name}.gz").read_bytes())


def test_every_detector_continues_with_the_same_scores():
    cases, events = storage.loads(content("detectors")), streams.vectors(1100)
    assert len(cases) == 36
    for (name, learned), (detector, expected) in cases.items():
        scores = storage.loads(storage.dumps(detector)).score_learn_many(events[learned:][:400])
        np.testing.assert_allclose(scores, expected, 1e-13, 1e-15, err_msg=f"{name}, {learned}")


def test_a_list_of_detectors_a_monitor_and_a_stream_continue():
    saved = storage.loads(content("mixed"))
    for detector, expected in zip(saved["detectors"], saved["scores"], strict=True):
        np.testing.assert_allclose(detector.score_learn_many(saved["rows"]), expected, 1e-9, 1e-12)
    (block,) = saved["stream"].take(Chunk(saved["rest of the log"].encode()))
    alerts = saved["monitor"].process_many(block.events).alerts
    assert [(alert.row, alert.causes[0].field) for alert in alerts] == [(230, "load")]


def test_a_monitor_keeps_its_keys_counts_and_incident_numbers():
    saved = storage.loads(content("monitor"))
    monitor, (alert,) = saved["monitor"], saved["alerts"]
    assert (alert.row, alert.causes[0].field) == (1200, "http.ms")
    assert monitor.counts[:6] == (1500, 1, 1, 3, 0, 1)
    assert monitor.settings["falls"] == ["bytes"]
    results = monitor.process_many(LATER)
    assert [(a.row, a.key, a.incident) for a in results.alerts] == [(1560, "a", 2), (1800, "a", 3)]
    assert results.warming_up.tolist() == [event["host"] == "c" for event in LATER]


@pytest.mark.parametrize("format", streams.OPTIONS)
def test_the_command_resumes_in_the_middle_of_a_line(format, tmp_path):
    (tmp_path / "events").write_bytes(streams.log_bytes(format)[0])
    (tmp_path / "state").write_bytes(content(f"checkpoint-{format}"))
    (tmp_path / "alerts").write_bytes(content(f"alerts-{format}"))
    options = f"monitor events --checkpoint state --alerts alerts {streams.OPTIONS[format]}"
    command = [sys.executable, "-m", "streamlof", *options.split()]
    errors = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stderr
    assert b"Resuming after 1,500 events" in errors and b"2,000 events, 0 skipped" in errors
    alerts = map(json.loads, (tmp_path / "alerts").read_bytes().splitlines())
    assert [(a["row"], a["incident"]) for a in alerts] == [(1200, 1), (1560, 2), (1800, 3)]


def test_an_old_checkpoint_loses_its_secrets_and_keeps_its_keys(tmp_path):
    def secrets_in(data):
        forms = b"SECRET", b"SECRET".hex().encode(), np.float64(987_654_321).tobytes()
        return [form in data for form in forms]

    old = content("checkpoint-secrets")
    assert secrets_in(old) == [True] * 3
    assert not any(secrets_in(storage.dumps(storage.loads(old)["monitor"])))
    (tmp_path / "state").write_bytes(old)
    options = "monitor events --key api_key --time ts --checkpoint state"
    command = [sys.executable, "-m", "streamlof", *options.split()]
    for log in streams.log_with_secrets(600)[:-30], streams.log_with_secrets(800):
        (tmp_path / "events").write_bytes(log)
        run = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        assert not any(secrets_in(run.stdout + run.stderr + (tmp_path / "state").read_bytes()))
    assert b"800 events, 0 skipped" in run.stderr and b"keys: 2 (0 warming up" in run.stderr
    assert json.loads(run.stdout)["row"] == 700


def test_a_key_on_spark_resumes_warm():
    (row,) = pa.ipc.open_file(FOLDER / "spark.arrow").read_all().to_pylist()
    rows = pa.Table.from_pylist([event for event in LATER if event["host"] == "a"])
    scorer = KeyScorer(Monitor(key="host", time="ts", seed=0), rows.column_names, None, None)
    monitor, latest = scorer._resume(SimpleNamespace(exists=True, get=tuple(row.values())))
    scored = scorer._score(rows, monitor, latest)[0]
    assert scored.filter(scored["alert"])["incident"].to_pylist() == [2, 3]
    assert not any(scored["warming_up"].to_pylist() + scored["late"].to_pylist())
