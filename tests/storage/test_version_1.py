"""A file of format version 1 keeps opening, and goes on as it would have. Never write it again."""

import gzip
from pathlib import Path

import numpy as np
import orjson

from streamlof import storage
from streamlof.sources.feeds import Chunk

FIXTURE = Path(__file__).with_name("format_1") / "mixed.gz"


def load():
    """Models that have learned 150 events, the next 100, and what they gave for those."""
    return storage.loads(gzip.decompress(FIXTURE.read_bytes()))


def test_every_detector_continues():
    saved = load()
    assert len(saved["detectors"]) == 7
    for detector, expected in zip(saved["detectors"], saved["scores"], strict=True):
        np.testing.assert_allclose(detector.score_learn_many(saved["rows"]), expected, 1e-9, 1e-12)


def test_a_monitor_continues_from_the_middle_of_a_line():
    saved = load()
    (block,) = saved["stream"].take(Chunk(saved["rest of the log"].encode()))
    results = saved["monitor"].process_many(block.events)
    np.testing.assert_allclose(results.severity, saved["severities"], 1e-9, 1e-12)
    alerts = [orjson.loads(alert.to_json()) for alert in results.alerts]
    assert [(alert["row"], alert["causes"][0]["field"]) for alert in alerts] == [(230, "load")]
