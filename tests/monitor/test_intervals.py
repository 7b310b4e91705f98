"""Incidents that are in no single line."""

import json
import random
from datetime import timedelta

import numpy as np
import pytest
from scipy import stats

from replay.incidents import ATTACKER, KINDS, Traffic
from streamlof import Monitor, storage
from streamlof.events.table import transposed
from streamlof.features.lines import Line
from streamlof.features.spans import Span
from streamlof.monitor.logs.baseline import Baseline
from streamlof.monitor.logs.departures import Demand, departures
from tests.monitor.logs import arrivals, merged, minute, web
from tests.monitor.streams import DAY, START, noise, table
from tests.monitor.test_monitor import cut, looped

ERRORS = KINDS["10% are errors"]


def monitor(**settings):
    return Monitor(time="time", seed=0, **settings)


@pytest.mark.parametrize("kind", KINDS)
def test_a_web_incident_alerts_once_within_five_minutes_and_names_its_field(kind):
    results = monitor().process_many(web(75, [(40, 55, KINDS[kind])]))
    (alert,) = results.alerts
    raised = alert.time if kind == "Requests stop" else results.time[alert.row]
    assert 40 < minute(raised) <= 45
    assert alert.causes[0].field == KINDS[kind].field
    assert set(results.incident.tolist()) <= {0, 1} and not results.incident[-100:].any()


def test_an_alert_tells_its_span_its_causes_and_lines_that_show_them():
    events = web(70, [(30, 36, ERRORS), (60, 70, Traffic(attacker=0.4))])
    results = monitor().process_many(events)
    errors, attack = results.alerts
    (cause,) = errors.causes
    spanned = [e["status"] for e in events if errors.span[0] <= e["time"] < errors.span[1]]
    assert cause.portion == sum(status >= "500" for status in spanned) / len(spanned)
    assert str(cause).startswith("status 5xx is ") and "% of requests, usually " in str(cause)
    assert {event["status"][0] for event in errors.examples} == {"5"}
    assert str(attack.causes[0]).startswith(f"{ATTACKER} sent ")
    record = json.loads(attack.to_json())
    assert record["span"]["end"] == record["time"] and record["event"] == record["examples"][0]
    assert results.alert[attack.row] and results.severity[attack.row :].min() >= 4


def test_a_share_is_scored_by_the_g_test_and_by_cohens_h():
    def span(errors, count):
        span = Span(0.0, 30.0)
        for number in range(count):
            line = Line()
            line.add_category("status", "503" if number < errors else "200")
            span.add(line, {})
        span.close()
        return span

    baseline = Baseline()
    baseline.learn(span(10, 1000))
    g = stats.chi2_contingency([[20, 180], [10, 990]], False, "log-likelihood").statistic
    h = 2 * np.arcsin(0.1**0.5) - 2 * np.arcsin(0.01**0.5)
    for demand, expected in [(Demand(5, 2, 0.01), g**0.5 / 5), (Demand(1, 2, 0.3), h / 0.3)]:
        found = departures([span(20, 200)], baseline, demand, {"status": "category"})
        assert found["'status'5xx+"].ratio == pytest.approx(expected)


def test_half_a_day_of_ordinary_traffic_raises_nothing():
    assert monitor().process_many(web(720, rate=0.8)).alerts == []


def test_a_new_status_that_floods_is_one_alert_though_lines_and_intervals_see_it():
    events = list(arrivals(0, 4000, 0.5, status="200"))
    for event in events[5000:6500]:
        event["status"] = "503"
    (alert,) = monitor().process_many(events).alerts
    assert (alert.row, alert.span, alert.causes[0].value) == (5000, None, "503")


def test_an_incident_that_gets_much_worse_alerts_again():
    events = web(70, [(30, 45, ERRORS), (45, 60, KINDS["All are errors"])])
    alerts = monitor().process_many(events).alerts
    assert [(alert.incident, minute(alert.time) > 45) for alert in alerts] == [(1, 0), (1, 1)]


def test_a_long_incident_is_accepted_and_neither_that_nor_its_end_alerts():
    results = monitor().process_many(web(200, [(30, 120, ERRORS), (180, 190, ERRORS)]))
    assert [int(minute(alert.time) // 10) for alert in results.alerts] == [3, 18]
    assert not results.incident[(minute(results.time) > 80) & (minute(results.time) < 180)].any()


def test_a_nightly_flood_becomes_a_habit_and_one_at_noon_still_alerts():
    floods = [day * DAY + 7200 for day in range(1, 5)] + [4.5 * DAY]
    events = merged(
        arrivals(0, 4.6 * DAY, 9), *(arrivals(at, at + 1200, 1.5, seed=1) for at in floods)
    )
    alerts = monitor().process_many(events).alerts
    assert [round((alert.time - START) / DAY, 1) for alert in alerts] == [1.1, 2.1, 4.5]


def test_the_harmless_direction_holds_for_intervals():
    events = web(50, [(30, 45, Traffic(latency=0.4))])
    assert len(monitor().process_many(events).alerts) == 1
    assert monitor(rises=["latency"]).process_many(events).alerts == []


def test_without_learning_an_incident_stays_severe():
    events, watcher = web(150, [(40, 150, Traffic(errors=0.3))]), monitor()
    watcher.process_many(events[:4000])
    results = watcher.process_many(events[4000:], learn=False)
    assert len(results.alerts) == 1 and results.severity[-3000:].min() >= 4


def test_times_that_step_back_by_a_minute_change_no_interval():
    events, rng = web(60, [(40, 55, ERRORS)]), random.Random(0)
    jumbled = sorted(events, key=lambda event: event["time"] + rng.uniform(0, 70))
    jumbled.insert(3000, events[2000])
    watcher = monitor()
    (alert,), (expected,) = (
        each.process_many(given).alerts for each, given in [(watcher, jumbled), (monitor(), events)]
    )
    assert (alert.span, alert.causes[0].portion) == (expected.span, expected.causes[0].portion)
    assert watcher.late == 1


@pytest.mark.parametrize("place", [0, 100, 127, 128, 3000])
@pytest.mark.parametrize("time", [0, 4e9, START + 43_200 + 7200])
def test_a_wild_time_neither_floods_nor_blinds(place, time):
    events = web(50, [(35, 50, ERRORS)])
    events[place]["time"] = time
    (alert,) = monitor().process_many(events).alerts
    assert alert.causes[0].field == "status" and minute(alert.time) < 40


def test_a_clock_that_is_set_back_is_followed():
    events = web(70, [(50, 65, ERRORS)])
    for event in events[4000:]:
        event["time"] -= 3600
    (alert,) = monitor().process_many(events).alerts
    assert alert.causes[0].field == "status"


@pytest.mark.parametrize(("gap", "length"), [(0.01, 30), (2, 30), (8, 300), (900, 600)])
def test_the_span_suits_the_rate(gap, length):
    watcher = monitor()
    watcher.process_many(arrivals(0, 200 * gap, gap))
    assert watcher.intervals == {None: length}


def test_the_span_is_chosen_anew_after_a_busy_start():
    watcher = monitor()
    watcher.process_many(merged(arrivals(0, 2, 0.01), arrivals(0, 30_000, 40)))
    assert watcher.intervals[None] >= 120


@pytest.mark.parametrize(
    ("interval", "expected"),
    [("auto", {}), ("off", {}), (None, {}), ("5m", {None: 300}), (timedelta(0, 9), {None: 9})],
)
def test_a_regular_series_has_intervals_only_on_request(interval, expected):
    watcher = Monitor(time="t", interval=interval)
    watcher.process_many(table(noise(200), 60))
    assert watcher.intervals == expected


@pytest.mark.parametrize("settings", [{"interval": 30}, {"interval": "soon", "time": "t"}])
def test_a_bad_interval_is_refused(settings):
    with pytest.raises(ValueError, match="interval"):
        Monitor(**settings)


def two_hosts(text):
    """One is flooded, falls silent and returns. Times jitter, and one is wild."""
    a, b = (
        {"host": host} | ({"message": f"served {host}1 in 5 ms"} if text else {}) for host in "ab"
    )
    events = merged(
        arrivals(0, 2400, 1, **a),
        arrivals(1800, 2200, 0.3, seed=1, **a),
        arrivals(3500, 3800, 1, seed=2, **a),
        arrivals(0, 3800, 2, seed=3, **b),
    )
    for event in events[::50]:
        event["time"] -= 40
    events[1000]["time"], events[2000]["ms"] = 4e9, 500.0
    return events


@pytest.mark.parametrize("text", [False, True])
def test_neither_batches_nor_columns_nor_saving_change_a_result(text):
    events = two_hosts(text)
    expected = looped(monitor(key="host"), events)
    assert [json.loads(line)["causes"][0]["basis"] for line in expected[1]] == [
        "value",
        "rate",
        "silence",
    ]
    assert cut(monitor(key="host"), events, 37) == expected
    assert cut(monitor(key="host"), transposed(events), 2500) == expected
    whole = [event | {"ms": round(event["ms"])} for event in events]
    assert cut(monitor(key="host"), whole, 1500) == looped(monitor(key="host"), whole)
    watcher, alerts = monitor(key="host"), []
    for start in range(0, len(events), 333):
        alerts += watcher.process_many(events[start : start + 333]).alerts
        watcher = storage.loads(storage.dumps(watcher))
    assert [alert.to_json() for alert in alerts] == expected[1]
