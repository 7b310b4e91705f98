"""How the files here were made: as a script in this folder, with 49a282a installed."""

import gzip
import subprocess
import sys
import tempfile
from contextlib import chdir
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import streams

from streamlof import (
    FeatureBagging,
    GreedyEnsemble,
    HybridDetector,
    IncrementalLOF,
    IncrementalLoOP,
    Monitor,
    UnifiedScore,
    WindowedIsolationForest,
    storage,
)
from streamlof.spark.scoring import KeyScorer, freeze

HERE = Path(__file__).parent.resolve()
AT = {"time_field": "at"}
TIMED = AT | {"window_time": timedelta(seconds=90)}


def detectors():
    lof = {"n_neighbors": 5, "window_size": 100} | AT
    forest = {"n_trees": 7, "sample_size": 32, "window_size": 100, "seed": 1} | AT
    return {
        "lof": IncrementalLOF(**lof),
        "lof, scaled": IncrementalLOF(**lof, scale=True, metric="manhattan"),
        "lof, cosine": IncrementalLOF(**lof, scale=True, metric="cosine", duplicates="count"),
        "lof, timed": IncrementalLOF(5, None, **TIMED),
        "loop": IncrementalLoOP(**lof, extent=2),
        "bagging": FeatureBagging(3, **lof, scale=True, seed=1),
        "forest": WindowedIsolationForest(**forest),
        "forest, timed": WindowedIsolationForest(**forest | TIMED),
        "hybrid": HybridDetector(1, 600, **AT),
        "hybrid, timed": HybridDetector(1, **TIMED),
        "unified": UnifiedScore(IncrementalLOF(**lof), "gamma", 50),
        "ensemble": GreedyEnsemble([IncrementalLOF(**lof), WindowedIsolationForest(**forest)], 50),
    }


def write(name, data):
    (HERE / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))


def save_detectors():
    """Each detector after 0, 10 and 700 events, and its scores for the next 400."""
    events, cases = streams.vectors(1100), {}
    for learned in (0, 10, 700):
        for name, detector in detectors().items():
            detector.learn_many(events[:learned])
            saved = storage.dumps(detector)
            scores = detector.score_learn_many(events[learned : learned + 400])
            cases[name, learned] = storage.loads(saved), scores
    write("detectors", storage.dumps(cases))


def save_monitor():
    requests = list(streams.requests())
    monitor = Monitor(key="host", time="ts", seed=0, falls=["bytes"], fields={"method": "category"})
    alerts = monitor.process_many(requests[: streams.SAVED_AFTER]).alerts
    write("monitor", storage.dumps({"monitor": monitor, "alerts": alerts}))


def save_checkpoint(format):
    log, cut = streams.log_bytes(format)
    options = f"events --checkpoint state --alerts alerts {streams.OPTIONS[format]}".split()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("events").write_bytes(log[:cut])
        subprocess.run([sys.executable, "-m", "streamlof", "monitor", *options], check=True)
        write(f"checkpoint-{format}", Path("state").read_bytes())
        write(f"alerts-{format}", Path("alerts").read_bytes())


def save_secrets():
    options = ["events", "--key", "api_key", "--time", "ts", "--checkpoint", "state"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("events").write_bytes(streams.log_with_secrets(600)[:-30])
        subprocess.run([sys.executable, "-m", "streamlof", "monitor", *options], check=True)
        write("checkpoint-secrets", Path("state").read_bytes())


def save_spark_state():
    """The row that Spark's state store holds for the key "a"."""
    requests = list(streams.requests())[: streams.SAVED_AFTER]
    rows = pa.Table.from_pylist([event for event in requests if event["host"] == "a"])
    scorer = KeyScorer(Monitor(key="host", time="ts", seed=0), rows.column_names, None, None)
    monitor = scorer.prototype.clone()
    _, latest = scorer._score(rows, monitor, float("-inf"))
    size, frozen = freeze(monitor)
    state = {"settings": [scorer.settings], "latest": [latest], "size": [size], "monitor": [frozen]}
    with pa.ipc.new_file(HERE / "spark.arrow", pa.table(state).schema) as file:
        file.write(pa.table(state))


if __name__ == "__main__":
    save_detectors()
    save_monitor()
    for format in streams.OPTIONS:
        save_checkpoint(format)
    save_secrets()
    save_spark_state()
