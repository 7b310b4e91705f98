"""Maps whose keys are data, and fields that come and go."""

import random

import pytest

from streamlof import Monitor, storage

MAPS = {
    "one id": lambda n, x: {"hits": {f"u{n}": x}},
    "many ids": lambda n, x: {"hits": {f"u{n}-{i}": x - i for i in range(40)}},
    "objects": lambda n, x: {"by": {"user": {f"u{n}": {"ms": x, "plan": "free"}}, "v": 1}},
    "addresses": lambda n, x: {"hits": {f"10.{n % 7}.{n // 256}.{n % 256}": x}},
    "top level": lambda n, x: {f"u{n}": x},
}


def stream(extra, count):
    rng = random.Random(0)
    return [
        {"t": 60 * n, "load": rng.gauss(5, 1)} | extra(n, rng.gauss(50, 5)) for n in range(count)
    ]


@pytest.mark.parametrize("shape", MAPS)
def test_a_map_is_folded_and_its_values_are_watched(shape):
    events, monitor = stream(MAPS[shape], 2000), Monitor(time="t", seed=0)
    events[1500] |= MAPS[shape](1500, 500)
    events[1800]["load"] = 50
    results = monitor.process_many(events)
    assert not results.rejected and len(monitor.describe()) < 10
    late = [(alert.row, alert.causes[0].field) for alert in results.alerts if alert.row > 800]
    assert [(row, "*" in field) for row, field in late] == [(1500, True), (1800, False)]


def test_an_ignored_map_never_fills_the_fields():
    monitor = Monitor(ignore=["hits"])
    assert not monitor.process_many(stream(MAPS["many ids"], 600)).rejected
    assert len(monitor.describe()) < 10


def test_fifty_kinds_of_event_keep_their_own_fields():
    monitor = Monitor(seed=0)
    monitor.process_many(stream(lambda n, x: {"data": {f"kind{n * 7 % 50}": x}}, 1500))
    assert sum(name.startswith("data.kind") for name in monitor.describe()) == 50


def test_fields_that_are_no_longer_seen_expire_and_the_rest_stay_warm():
    events = stream(lambda n, x: {f"queue{n // 100}-{i}": x for i in range(3)}, 4000)
    events[3950]["load"] = 50
    whole, pieces = Monitor(time="t", seed=0), Monitor(time="t", seed=0)
    results, severities = whole.process_many(events), []
    for start in range(0, 4000, 250):
        severities += pieces.process_many(events[start : start + 250]).severity.tolist()
        pieces = storage.loads(storage.dumps(pieces))
    assert severities == results.severity.tolist()
    assert "queue0-0" not in whole.describe() and "queue12-0" not in whole.describe()
    assert not results.warming_up[128:].any() and results.alert[3950]
