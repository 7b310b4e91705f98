"""Settings change, and what has been learned stays."""

import pytest

from streamlof import Monitor, storage
from tests.monitor import logs
from tests.monitor.streams import noise, requests, rows, table


def test_a_key_has_its_own_threshold():
    values = noise(2000)
    values[1500:1503] += 9
    events = [
        row | {"host": ["db-1", "db-2", "web"][at % 3]} for at, row in enumerate(table(values))
    ]
    monitor = Monitor(key="host", seed=0, thresholds={"db-*": 11, "db-2": 4})
    assert [alert.key for alert in monitor.clone().process_many(events).alerts] == ["db-2", "web"]
    assert [at for at, event in enumerate(events) if monitor.process(event).alert] == [1501, 1502]


@pytest.mark.parametrize(
    ("before", "after", "alerting"),
    [([], ["x0"], [2600]), (["x0"], [], [2100, 2600])],
)
def test_a_new_direction_holds_at_once(before, after, alerting):
    values = noise(4000, 2)
    values[[2100, 2600], 0] += [-15, 30]
    monitor = Monitor(seed=0, rises=before)
    monitor.process_many(table(values[:2000]))
    monitor.retune(rises=after)
    assert rows(monitor.process_many(table(values[2000:]))) == alerting


def warm_monitor(**settings):
    monitor = Monitor(key="host", time="t", seed=0, **settings)
    monitor.process_many(requests(900))
    return monitor


def test_a_lower_limit_evicts_the_idlest():
    monitor = warm_monitor()
    latest = monitor.keys[0]
    monitor.retune(max_keys=1)
    assert (monitor.keys, monitor.counts.evicted) == ([latest], 2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed was 0"),
        ({"key": None}, "key was 'host'"),
        ({"interval": 60}, "interval was 'auto'"),
        ({"ignore": ["bytes"]}, "hold 'bytes' as a number"),
        ({"redact": ["http"], "threshold": 9}, "hold 'http.ms' as a number"),
        ({"thresholds": {"a": 13}}, "at most 12"),
    ],
)
def test_a_change_that_would_make_the_models_wrong_changes_nothing(change, cause):
    monitor = warm_monitor()
    before = storage.dumps(monitor)
    with pytest.raises(ValueError, match=cause):
        monitor.retune(**change)
    assert storage.dumps(monitor) == before


def test_a_category_can_be_left_out_and_any_field_taken_in():
    monitor, events = warm_monitor(ignore=["bytes"]), list(requests(1500))
    for ignore, kinds, part in [
        (["http.method"], ["ignored", "number"], events[900:1200]),
        ([], ["category", "number"], events[1200:]),
    ]:
        monitor.retune(ignore=ignore)
        monitor = storage.loads(storage.dumps(monitor))
        assert not monitor.process_many(part).warming_up.any()
        assert [monitor.describe()[name]["kind"] for name in ("http.method", "bytes")] == kinds


def test_a_field_that_is_redacted_later_leaves_the_state():
    events = [event | {"site": "shop.example"} for event in logs.web(90)]
    monitor, half = Monitor(key="site", time="time", seed=0), len(events) // 2
    monitor.process_many(events[:half])
    monitor.retune(redact=["client", "site", "method"])
    saved = storage.dumps(monitor)
    assert not any(text in saved for text in (b"198.18.", b"shop.example", b"GET"))
    results = (monitor := storage.loads(saved)).process_many(events[half:])
    assert not (results.alerts or results.warming_up.any())
    with pytest.raises(ValueError, match="known by masked values of 'site'"):
        monitor.retune(redact=[])


def test_a_field_that_a_log_takes_in_later_is_no_incident():
    events, monitor = logs.web(120), Monitor(time="time", seed=0, ignore=["method", "status"])
    monitor.process_many(events[: len(events) // 2])
    monitor.retune(ignore=[])
    assert not monitor.process_many(events[len(events) // 2 :]).alerts
