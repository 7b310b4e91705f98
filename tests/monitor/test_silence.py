"""Keys that stop."""

import copy
import random

import numpy as np
import pytest

from streamlof import Monitor
from streamlof.events.table import Table
from tests.monitor.logs import arrivals, merged
from tests.monitor.streams import DAY, START, noise
from tests.monitor.test_monitor import cut, looped


def by_host(**settings):
    return Monitor(key="host", time="time", seed=0, **settings)


def readings(end, step, host, offset=0):
    rng = random.Random(host)
    times = range(0, end, step)
    return [{"time": START + t + offset, "host": host, "x": rng.gauss(0, 1)} for t in times]


def silences(results):
    return [(a.key, a.time - START) for a in results.alerts if a.causes[0].basis == "silence"]


def test_a_regular_host_that_stops_alerts_within_a_few_steps():
    events = merged(readings(18_000, 60, "a"), readings(12_000, 60, "b"), readings(18_000, 60, "c"))
    results = by_host().process_many(events)
    (alert,) = results.alerts
    assert (alert.key, alert.incident, alert.span) == ("b", 1, (START + 11_940, START + 12_150))
    assert events[alert.row]["time"] == START + 12_180
    assert str(alert.causes[0]).startswith("the rate is 0: silence for 3.5 min")


def test_every_host_of_a_log_alerts_once_when_all_stop():
    monitor = by_host()
    monitor.process_many(merged(*(arrivals(0, 3000, 2, seed=n, host=n) for n in range(3))))
    assert monitor.advance(START + 3060) == [] == monitor.advance(START)
    alerts = monitor.advance(START + 3200)
    assert sorted(alert.key for alert in alerts) == [0, 1, 2]
    assert {alert.row for alert in alerts} == {monitor.counts.events - 1}
    assert monitor.advance(START + DAY) == []
    assert monitor.process_many(arrivals(DAY, DAY + 900, 2, host=0)).alerts == []
    assert monitor.counts.incidents == 3


def test_the_clock_closes_the_last_spans():
    monitor = by_host(interval="10s")
    events = merged(arrivals(0, 1000, 0.2, host="a"), arrivals(990, 1000, 0.01, host="a"))
    assert monitor.process_many(merged(events, arrivals(1000, 1020, 0.2, host="a"))).alerts == []
    assert [alert.causes[0].basis for alert in monitor.advance(START + 1035)] == []
    assert [alert.causes[0].basis for alert in monitor.advance(START + 1051)] == ["rate", "silence"]


def test_users_who_come_and_go_do_not_alert():
    rng = random.Random(0)
    starts = [rng.uniform(0, 6000) for _ in range(30)]
    visits = (arrivals(at, at + rng.uniform(300, 900), 2, n, host=n) for n, at in enumerate(starts))
    assert silences(by_host().process_many(merged(*visits))) == []


def test_users_who_come_daily_do_not_alert_when_they_leave():
    visits = (
        arrivals(day * DAY + 3000 * user, day * DAY + 3000 * user + 300, 5, day, host=user)
        for user in range(5)
        for day in range(5 + 2 * user)
    )
    assert silences(by_host().process_many(merged(*visits))) == []


def test_nights_become_a_habit_and_a_stop_by_day_still_alerts():
    days = [readings(8 * 3600, 60, "a", day * DAY) for day in range(6)]
    del days[5][200:230]
    found = silences(by_host().process_many(merged(*days)))
    assert [round(time / DAY, 2) for _, time in found] == [0.34, 1.34, 5.14]


@pytest.mark.parametrize("skew", [-18_000, -50, 50, 18_000])
def test_a_host_with_a_wrong_clock_makes_no_other_silent_and_hides_none(skew):
    events = merged(readings(9000, 10, "a"), readings(6000, 10, "b"), readings(9000, 40, "c"))
    for event in events:
        event["time"] += skew * (event["host"] == "c")
    assert [key for key, _ in silences(by_host().process_many(events))] == ["b"]


def test_a_file_that_is_sorted_by_host_has_no_silence():
    events = readings(9000, 10, "a") + readings(9000, 10, "b")
    assert silences(by_host().process_many(events)) == []


def test_an_evicted_key_and_a_monitor_without_intervals_are_never_silent():
    events = merged(readings(3000, 10, "a"), readings(6000, 10, "b", 3000))
    assert silences(by_host(max_keys=1).process_many(events)) == []
    assert silences(by_host(interval="off").process_many(events)) == []
    with pytest.raises(ValueError, match="no clock"):
        Monitor().advance(0)


@pytest.mark.parametrize("size", [150, 3000])
def test_a_table_with_gaps_and_wild_times_equals_the_loop(size):
    steps = np.full(3000, 60.0)
    steps[[600, 1199, 1200, 1800]], steps[900] = 5000, 150
    times = START + steps.cumsum()
    times[[1500, 2399]], times[2700] = 4e9, 0
    events = Table({"time": times, "x": noise(3000)[:, 0]})
    one, many = (Monitor(time="time", seed=0) for _ in range(2))
    assert cut(many, events, size) == (expected := looped(one, events))
    assert len(expected[1]) == 3 and (many.late, many.now) == (one.late, one.now) == (3, times[-1])


@pytest.mark.parametrize("seed", range(12))
def test_any_times_give_the_same_results_in_a_loop_in_batches_and_after_saving(seed):
    rng, events, clocks = random.Random(seed), [], dict.fromkeys("abc", float(START))
    for _ in range(2500):
        host = rng.choice("aabc"[: 1 + seed % 4])
        jump = rng.choice([-5000, -100, 95, 400, 4000, 1e6]) * (rng.random() < 0.01)
        clocks[host] += rng.choice([0, 1, 1, 9]) ** (seed % 3) + jump
        wild = rng.choice([-1e9, 1e9, 300]) * (rng.random() < 0.01)
        value = rng.choice([0, 1e-300, 1e99]) if rng.random() < 0.003 else rng.gauss(0, 1)
        events.append({"time": clocks[host] + wild, "host": host, "x": value})
    settings = {"interval": "2s" if seed > 7 else "auto"}
    expected = looped(by_host(**settings), events)
    assert cut(by_host(**settings), events, 211) == expected
    monitor, alerts = by_host(**settings), []
    for start in range(0, len(events), 500):
        alerts += monitor.process_many(events[start : start + 500]).alerts
        monitor = copy.deepcopy(monitor)
    assert [alert.to_json() for alert in alerts] == expected[1] != []
