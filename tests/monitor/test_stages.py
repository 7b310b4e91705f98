"""What each stage answers for: signals decide, policy only chooses, and learning is optional."""

import numpy as np
import pytest

from replay.series import Constant, without
from streamlof import Monitor, storage
from streamlof.detectors.series.signals import SIGNALS
from streamlof.monitor import Results
from streamlof.monitor.footprint import footprint
from tests.monitor.streams import START, monitored, noise, requests, rows, table


def troubled():
    """A wave with a spike, a level shift and a frozen field."""
    values = noise(5000, 2) + 5 * np.sin(np.arange(5000) / 30)[:, None]
    values[1500, 0] += 30
    values[2500:2700, 1] += 40
    values[4000:4200, 0] = values[3999, 0]
    return values


def test_with_constant_detectors_nothing_alerts():
    assert [row // 500 for row in rows(monitored(troubled(), 60)) if row > 1000] == [3, 5, 8]
    with without(SIGNALS):
        assert monitored(troubled(), 60, detector=Constant()).severity.max() < 1


def test_the_default_detector_alone_alerts_on_independent_events():
    values = noise(2000, 3)
    values[1500] = [9, -9, 9]
    with without(SIGNALS):
        assert rows(monitored(values)) == [1500]


def test_the_threshold_changes_alerts_and_never_severity():
    low, high = (monitored(troubled(), 60, threshold=threshold) for threshold in (2, 7))
    assert np.array_equal(low.severity, high.severity)
    assert len(low.alerts) > len(high.alerts) > 0
    assert all(alert.causes for alert in low.alerts)


@pytest.mark.parametrize("memory", [0, 0.9])
def test_severity_n_is_about_one_ordinary_event_in_ten_to_the_n(memory):
    values = noise(40_000, 2)
    for row in range(1, len(values)):
        values[row] += memory * values[row - 1]
    severity = monitored(values, 60).severity
    for level in (1, 2):
        assert -np.log10((severity >= level).mean()) == pytest.approx(level, abs=0.7)


def test_every_alert_has_causes_among_the_fields():
    alerts = Monitor(key="host", time="t", seed=0, threshold=2).process_many(requests(3000)).alerts
    assert len(alerts) > 5
    for alert in alerts:
        assert {cause.field for cause in alert.causes} <= {
            "http.method",
            "http.ms",
            "bytes",
            "queue",
        }
        assert 0 < sum(cause.share for cause in alert.causes) <= 1 + 1e-9


def trained(values):
    monitor = Monitor(time="t", seed=0)
    events = table(values, 60)
    monitor.process_many(events[:2000])
    return monitor, events[2000:]


def test_without_learning_a_new_level_stays_severe_and_the_old_one_stays_usual():
    values = noise(9000, 2)
    values[3000:8000, 0] += 10
    monitor, later = trained(values)
    results = monitor.process_many(later, learn=False)
    assert rows(results) == [3000]
    assert (results.severity[1000:6000] >= 4).all() and (results.severity[6200:] < 4).all()


def test_without_learning_waves_and_totals_are_still_followed():
    wave = 10 * np.sin(np.arange(6000) / 10) + noise(6000)[:, 0]
    values = np.c_[wave, np.random.default_rng(0).poisson(50, 6000).cumsum()]
    values[5000, 0] -= 15 * np.sign(wave[5000])
    monitor, later = trained(values)
    assert rows(monitor.process_many(later, learn=False)) == [5000]


def test_without_learning_new_keys_fields_and_values_are_not_taken_in():
    monitor = Monitor(key="k", seed=0)
    monitor.process_many([{"k": "a", "method": "GET"}] * 1000)
    fields, events = monitor.describe(), [{"k": k, "method": "PUT", "new": 1} for k in "ab" * 500]
    results = monitor.process_many(events, learn=False)
    assert (results.severity[::2] >= 4).all() and results.warming_up[1::2].all()
    assert (monitor.describe(), monitor.counts.keys, monitor.counts.events) == (fields, 1, 2000)


@pytest.mark.parametrize(
    "events", [list(requests(2400)), table(troubled(), 60)], ids=["dicts", "table"]
)
def test_without_learning_batches_equal_the_loop(events):
    one = Monitor(time="t", seed=0)
    one.process_many(events[:1000])
    many = storage.loads(storage.dumps(one))
    cuts = [(events[1000:1700], False), (events[1700:], True)]
    results = Results.join([many.process_many(part, learn=learn) for part, learn in cuts])
    looped = [one.process(event, learn=learn) for part, learn in cuts for event in part]
    assert results.severity.tolist() == [result.severity for result in looped]
    assert results.alerts == [result.alert for result in looped if result.alert] != []


def test_a_full_key_of_eight_fields_is_small():
    monitor = Monitor(time="t", seed=0)
    monitor.process_many(table(noise(40_000, 8), 60))
    assert monitor.process({"t": START, "x0": 0}).severity < 4
    assert len(storage.dumps(monitor)) < footprint(monitor._keys.models) < 1_500_000
