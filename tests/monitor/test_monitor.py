"""The monitor's promises: one result however it is driven, bounds, and clear refusals."""

import copy
import datetime
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import anomaly, preprocessing

from streamlof import storage
from streamlof.detectors import (
    GreedyEnsemble,
    HybridDetector,
    IncrementalLOF,
    UnifiedScore,
    WindowedIsolationForest,
)
from streamlof.events.table import Table
from streamlof.monitor import BadEvent, Cause, Monitor, Results
from tests.monitor.streams import START, noise, requests, table

REQUESTS = list(requests(3000))
VERDICT = ("row", "score", "severity", "incident", "warming_up")


def by_host(**settings):
    return Monitor(key="host", time="t", seed=0, **settings)


def outcome(results):
    columns = zip(*(getattr(results, name).tolist() for name in VERDICT), strict=True)
    return list(columns), [alert.to_json() for alert in results.alerts], results.rejected


def looped(monitor, events):
    results, rejected = [], []
    for position, event in enumerate(events):
        try:
            results.append(monitor.process(event))
        except BadEvent as error:
            rejected.append((position, str(error)))
    verdicts = [tuple(getattr(result, name) for name in VERDICT) for result in results]
    return verdicts, [alert.to_json() for result in results for alert in result.alerts], rejected


def cut(monitor, events, size):
    starts = range(0, len(events), size)
    return outcome(Results.join([monitor.process_many(events[at : at + size]) for at in starts]))


@pytest.mark.parametrize("size", [1, 37, 5000])
@pytest.mark.parametrize("bounds", [{}, {"max_keys": 2}, {"max_memory": 800_000}])
def test_batches_of_events_equal_the_loop(size, bounds):
    events = [*REQUESTS[:1500], {"host": "web-0"}, "text", *REQUESTS[1500:]]
    one, many = by_host(**bounds), by_host(**bounds)
    expected = looped(one, events)
    assert cut(many, events, size) == expected
    assert many.counts == one.counts
    assert one.counts.evicted > 0 if bounds else len(expected[1]) > 5


@pytest.mark.parametrize("size", [29, 700, 4000])
@pytest.mark.parametrize("settings", [{}, {"key": "k"}, {"key": "k", "max_memory": 500_000}])
def test_tables_equal_the_loop(size, settings):
    values = noise(4000, 3)
    values[::9, 0] = values[:1000, 2] = np.nan
    values[3000::300, 1], values[2222, 1] = 20, np.inf
    events = Table(table(values, 100).columns | {"k": np.arange(4000) % 7 // 3 * 1.0})
    one, many = (Monitor(time="t", seed=0, **settings) for _ in range(2))
    assert cut(many, events, size) == looped(one, events)
    assert many.counts == one.counts


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_equal_their_rows(frame):
    start = datetime.datetime(2024, 1, 1)
    columns = {
        "t": [start + datetime.timedelta(minutes=i) for i in range(400)],
        "host": ["a", "b"] * 200,
        "x": [None if i % 7 == 3 else i * i % 13 for i in range(400)],
        "method": [None if i % 11 == 5 else "GET" for i in range(400)],
        "cached": [i % 3 == 0 for i in range(400)],
    }
    assert outcome(by_host().process_many(frame(columns))) == looped(by_host(), Table(columns))


def test_an_empty_batch_and_an_event_without_features():
    assert len(by_host().process_many([])) == 0
    assert not Monitor().process_many({} for _ in range(300)).severity.any()
    with pytest.raises(TypeError, match="not one dict"):
        Monitor().process_many({"x": 1})


def test_a_key_depends_on_its_own_events_alone():
    together = by_host().process_many(REQUESTS)
    alone = by_host().process_many([event for event in REQUESTS if event["host"] == "web-1"])
    own = np.array(together.keys) == "web-1"
    for name in ("score", "severity", "incident"):
        assert np.array_equal(getattr(together, name)[own], getattr(alone, name))


def test_the_order_of_fields_does_not_matter():
    backwards = [dict(reversed(event.items())) for event in REQUESTS]
    assert outcome(by_host().process_many(backwards))[0] == looped(by_host(), REQUESTS)[0]


@pytest.mark.parametrize("detector", [HybridDetector(3), WindowedIsolationForest(seed=3)])
def test_a_plain_table_gets_the_detectors_own_scores(detector):
    frame = pd.DataFrame(noise(1000, 12), columns=[f"f{i}" for i in range(12)])
    frame.iloc[5::7, 3] = np.nan
    scores = Monitor(detector).process_many(frame).score
    assert np.array_equal(scores, detector.clone().score_learn_many(frame))


@pytest.mark.parametrize(
    "detector",
    [
        IncrementalLOF(window_time=50_000),
        UnifiedScore(WindowedIsolationForest()),
        GreedyEnsemble([WindowedIsolationForest(), IncrementalLOF()]),
        preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(n_trees=3, height=4),
        preprocessing.StandardScaler() | WindowedIsolationForest(),
    ],
    ids=lambda detector: type(detector).__name__,
)
def test_any_detector_is_seeded_and_alerts(detector):
    values = noise(700, 2)
    values[::10, 1], values[650, 0] = np.nan, 12
    events, monitor = table(values, 60), Monitor(detector, time="t", seed=1)
    results = monitor.process_many(events)
    assert [alert.row for alert in results.alerts] == [650]
    assert np.isfinite(results.score).all() and results.score[300:].std() > 0
    assert outcome(results) == looped(Monitor(detector, time="t", seed=1), events)


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.deepcopy,
        lambda m: pickle.loads(pickle.dumps(m)),
        lambda m: storage.loads(storage.dumps(m)),
    ],
)
def test_a_copy_continues_identically(duplicate):
    monitor = by_host(rises=["bytes"])
    monitor.process_many(REQUESTS[:1700])
    twin = duplicate(monitor)
    assert twin.settings == monitor.settings != by_host().settings
    assert looped(twin, REQUESTS[1700:]) == looped(monitor, REQUESTS[1700:])
    assert looped(twin.clone(), REQUESTS[:300]) == looped(by_host(rises=["bytes"]), REQUESTS[:300])


def nested(depth):
    return {"x": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"host": None}, "key field 'host' is missing"),
        ({"host": "h" * 2000}, "longer than"),
        ({"t": "soon"}, "'t'.*not a time"),
        ({"t": None}, "time is missing"),
        ({"http.ms": 1}, "both named 'http.ms'"),
        ({"deep": nested(100)}, "nested more than"),
        ({"wide": [0] * 10_000}, "more than 10,000 fields"),
    ],
)
def test_a_bad_event_is_refused_and_changes_nothing(change, cause):
    monitor = by_host()
    monitor.process_many(REQUESTS[:60])
    before = storage.dumps(monitor)
    with pytest.raises(BadEvent, match=cause):
        monitor.process({"added": "first", **REQUESTS[60], **change})
    assert storage.dumps(monitor) == before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"threshold": 0}, "threshold"),
        ({"threshold": 13}, "at most 12"),
        ({"threshold": float("nan")}, "threshold"),
        ({"max_keys": 0}, "max_keys"),
        ({"max_memory": 1.5}, "max_memory"),
        ({"seed": -1}, "seed"),
        ({"fields": {"x": "numbre"}}, "'numbre' is not one of"),
        ({"rises": ["x"], "falls": "x"}, "both rises and falls"),
        ({"key": "x", "time": "x"}, "both the key and the time"),
        ({"detector": IncrementalLOF(window_time=5)}, "needs the monitor's time"),
        ({"detector": "lof"}, "must be a river detector"),
    ],
)
def test_bad_settings_are_refused(settings, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Monitor(**settings)


def test_the_idlest_key_is_evicted_and_counted():
    monitor = Monitor(key="k", max_keys=2)
    monitor.process_many([{"k": "a", "x": 0}] * 200)
    results = monitor.process_many([{"k": key, "x": 0} for key in "bacab"])
    assert results.warming_up.tolist() == [True, False, True, False, True]
    assert monitor.counts == (205, 0, 0, 2, 2, 1)


def test_the_bound_on_memory_is_about_right():
    monitor = Monitor(key="k", max_memory=5_000_000)
    events = table(noise(30_000, 4)).columns | {"k": np.arange(30_000) // 600 * 1.0}
    monitor.process_many(Table(events))
    assert 1_500_000 < len(storage.dumps(monitor)) < 5_000_000


def test_state_stops_growing():
    monitor, sizes = Monitor(time="t", seed=0), []
    for start in range(0, 60_000, 20_000):
        rows = range(start, start + 20_000)
        monitor.process_many({"t": 60 * i, "x": i * i % 1009, "user": f"u{i}"} for i in rows)
        sizes.append(len(storage.dumps(monitor)))
    assert sizes[2] < 1.03 * sizes[0]


def test_describe_shows_what_was_made_of_each_field():
    monitor = by_host(ignore=["http"], fields={"queue": "category"})
    monitor.process_many(REQUESTS)
    assert monitor.describe() == {
        "bytes": {"kind": "number", "features": ["bytes"]},
        "host": {"kind": "key", "features": []},
        "http.method": {"kind": "ignored", "features": []},
        "http.ms": {"kind": "ignored", "features": []},
        "queue": {"kind": "identifier", "features": []},
        "request_id": {"kind": "identifier", "features": []},
        "t": {"kind": "time", "features": []},
    }


def test_an_alert_is_one_json_line_with_causes_in_original_units():
    alert = by_host().process_many(REQUESTS).alerts[-2]
    record = json.loads(alert.to_json())
    assert alert.to_json().count(b"\n") == 1
    assert record["event"] == REQUESTS[record["row"]]
    assert datetime.datetime.fromisoformat(record["time"]).timestamp() == START + 200 * alert.row
    assert record["causes"][0] == {
        "field": "http.ms",
        "value": 500,
        "usual": pytest.approx(50, abs=1),
        "share": pytest.approx(1, abs=0.1),
        "basis": "value",
    }
    odd = alert._replace(event={"big": 1 << 70, "gap": float("nan"), "text": "\ud800"})
    assert json.loads(odd.to_json())["event"] == {"big": 1 << 70, "gap": None, "text": "\ud800"}


def test_a_cause_prints_no_control_characters():
    assert str(Cause("a\x1b[2J", "b\n\x07", "c\r", 1.0, "category")).isprintable()


def test_a_masked_value_is_unknown():
    masked = np.ma.masked_greater(np.random.default_rng(0).normal(size=(300, 2)), 1.5)
    scores = [Monitor(seed=0).process_many(rows).score for rows in (masked, masked.filled(np.nan))]
    assert scores[0].tolist() == scores[1].tolist()
