"""The incidents that people expect a monitor of metrics to catch, and the habits that are none."""

import numpy as np
import pytest
from river import base

from streamlof.events.table import Table
from streamlof.monitor import Monitor
from tests.monitor.streams import DAY, START, monitored, noise, rows, table

seeds = pytest.mark.parametrize("seed", [0, 1])
widths = pytest.mark.parametrize("width", [1, 4])


def only_incident(results, first, last):
    """The alert that opened the one incident from row `first` on, which began by row `last`."""
    alerts = [alert for alert in results.alerts if alert.row >= first]
    assert len({alert.incident for alert in alerts}) == 1 and alerts[0].row <= last
    return alerts[0]


@seeds
@widths
def test_frequent_extremes_become_a_habit_and_a_run_of_them_alerts(seed, width):
    values, random = noise(9000, width, seed), np.random.default_rng(seed)
    values[random.random(9000) < 1 / 120, 0] += 10
    values[8000:8040, 0] = 10 + random.normal(size=40)
    later = [row for row in rows(monitored(values, 60)) if row > 3000]
    assert len(later) == 1 and 8000 <= later[0] < 8040


@seeds
@pytest.mark.parametrize("name", ["row", "offset", "byteOffset"])
def test_a_row_number_or_an_offset_never_alerts(name, seed):
    lengths = np.random.default_rng(seed).lognormal(4, 1.5, 6000).round() + 1
    columns = table(noise(6000, 2, seed), 60).columns
    monitor = Monitor(time="t", seed=0)
    position = np.arange(6000.0) if name == "row" else lengths.cumsum()
    assert not monitor.process_many(Table(columns | {name: position})).alerts
    assert monitor.describe()[name] == {"kind": "identifier", "features": []}


@seeds
@pytest.mark.parametrize("step", [1, 0.1])
def test_a_running_total_is_watched_through_its_increments(step, seed):
    increments = np.random.default_rng(seed).poisson(100, 6000) * step
    increments[5000] *= 3
    totals = increments.cumsum()
    totals[3000:] -= totals[2999]
    results = monitored(np.c_[totals, noise(6000, 1, seed), np.arange(6000) * step], 60)
    (cause,) = only_incident(results, 5000, 5000).causes
    assert (cause.field, cause.basis) == ("x0", "increment")
    assert (cause.value, cause.usual) == pytest.approx((increments[5000], 100 * step), rel=0.05)


@seeds
@widths
@pytest.mark.parametrize(("interval", "rhythm"), [(60, 0), (60, 10), (300, 10)])
@pytest.mark.parametrize("shift", [0, -3600, 3600])
def test_a_nightly_job_is_quiet_after_a_few_days(shift, interval, rhythm, width, seed):
    times = np.arange(0, 12 * DAY, interval)
    values = noise(len(times), width, seed) + rhythm * np.sin(times * 2 * np.pi / DAY)[:, None]
    local = times + shift * (times > 8 * DAY)
    values[(local % DAY >= 7200) & (local % DAY < 7500), 0] += 30
    noon = (10 * DAY + 43_200) // interval
    values[noon : noon + 300 // interval, 0] += 30
    at_night = (local % DAY >= 7200) & (local % DAY < 10_800) & (times > 4 * DAY)
    results = monitored(values, interval)
    assert not results.alert[at_night].any() and results.alert[noon]


@seeds
@pytest.mark.parametrize("interval", [60, 300])
@pytest.mark.parametrize("shape", ["smooth", "office hours"])
def test_a_weekday_with_a_weekends_traffic_alerts_and_weekends_do_not(shape, interval, seed):
    times = np.arange(0, 29 * DAY, interval)
    hours, days = times / 3600 % 24, times // DAY
    busy = np.sin(hours * np.pi / 24) ** 2 if shape == "smooth" else (hours >= 9) & (hours < 17)
    is_quiet = (days % 7 >= 5) | (days == 23)
    values = 20 + np.where(is_quiet, 15, 80) * busy + 3 * noise(len(times), 1, seed)[:, 0]
    assert set(days[monitored(values[:, None], interval).alert & (days >= 19)]) == {23}


@seeds
@widths
@pytest.mark.parametrize("length", [200, 2000])
@pytest.mark.parametrize("wave", [0, 10])
@pytest.mark.parametrize("fault", ["frozen", "missing"])
def test_a_sensor_that_freezes_or_goes_missing_is_one_incident(fault, wave, length, width, seed):
    values = noise(6000, width, seed) + wave * np.sin(np.arange(6000) / 229)[:, None]
    values[3000 : 3000 + length, 0] = values[2999, 0] if fault == "frozen" else np.nan
    results = monitored(values, 60)
    (alert,) = (alert for alert in results.alerts if alert.row > 2000)
    assert 3000 <= alert.row < 3200
    run = alert.row - 2999 + (fault == "frozen")
    assert str(alert.causes[0]) == f"x0 has been {fault} for {run} rows"


@seeds
@pytest.mark.parametrize("others", [0, 4])
@pytest.mark.parametrize("kind", ["independent", "wave"])
def test_fields_that_stop_moving_together_are_one_incident(kind, others, seed):
    values = noise(5000, 2 + others, seed)
    wave = 1.4 * np.sin(np.arange(5000) / 20)
    shared = noise(5000, 1, seed + 100)[:, 0] if kind == "independent" else wave
    values[:, :2] = values[:, :2] / 10 + shared[:, None]
    values[4000:4200, 1] = values[1021:1221, 1]
    alert = only_incident(monitored(values, 60), 4000, 4050)
    if kind == "independent":
        assert {cause.field for cause in alert.causes} == {"x0", "x1"}
    assert "x1" in {cause.field for cause in alert.causes}


@seeds
@pytest.mark.parametrize("interval", [None, 60])
@pytest.mark.parametrize("change", ["faster", "slower", "square"])
def test_a_wave_that_changes_its_period_or_shape_is_one_incident(change, interval, seed):
    is_changed = (np.arange(6000) >= 4000) & (np.arange(6000) < 4300)
    pace = np.where(is_changed, {"faster": 2, "slower": 0.5, "square": 1}[change], 1)
    wave = np.sin(pace.cumsum() * 2 * np.pi / 50)
    wave = np.where(is_changed & (change == "square"), np.sign(wave), wave)
    only_incident(monitored(10 * wave[:, None] + noise(6000, 1, seed), interval), 4000, 4100)


@seeds
@widths
@pytest.mark.parametrize("rows_a_sigma", [20, 200, 1000])
def test_a_slow_climb_is_one_incident_before_ten_sigma(rows_a_sigma, width, seed):
    values = noise(3000 + 15 * rows_a_sigma, width, seed)
    values[3000:, 0] += np.arange(15 * rows_a_sigma) / rows_a_sigma
    alerts = [alert for alert in monitored(values, 60).alerts if alert.causes[0].field == "x0"]
    assert len({alert.incident for alert in alerts}) == 1
    assert 3000 <= alerts[0].row <= 3000 + 10 * rows_a_sigma


@seeds
@widths
@pytest.mark.parametrize("start", [600, 3000])
@pytest.mark.parametrize("shift", [6, -10, 1000])
def test_a_level_shift_and_its_recovery_are_one_alert(shift, start, width, seed):
    values = noise(start + 3000, width, seed)
    values[start : start + 1000, 0] += shift
    results = monitored(values, 60)
    assert results.alerts[-1] == only_incident(results, start, start + 20)


@seeds
def test_severity_stays_high_within_an_incident(seed):
    values = noise(3000, 3, seed)
    values[[2000, 2002], 0] = 9
    values[2500:2700, 1] += 10
    results = monitored(values, 60)
    assert rows(results) == [2000, 2500]
    assert (results.severity[[2000, 2002]] > 4).all()
    assert (results.severity[2500:2700] > 4).mean() > 0.95


def test_rounding_is_no_change():
    assert not monitored([[0.3]] * 1000 + [[0.1 + 0.2]] * 1000, 60).alerts


class Jumpy(base.AnomalyDetector):
    """Its score jumps at every 700th event, whatever the events are."""

    def __init__(self, usual=0.0):
        self.usual, self.count = usual, 0

    def learn_one(self, x):
        self.count += 1

    def score_one(self, x):
        return 1.0 if self.count % 700 == 699 else self.usual * (1 + self.count**2 % 17 / 17)


@pytest.mark.parametrize("wave", [0, 10])
@pytest.mark.parametrize("usual", [0.0, 0.1])
def test_a_detectors_score_alone_raises_an_alert(usual, wave):
    values = noise(3000, 2) + wave * np.sin(np.arange(3000) / 10)[:, None]
    results = monitored(values, 60, detector=Jumpy(usual))
    assert rows(results) == [699, 1399, 2099, 2799]
    assert all(alert.causes[0].field in ("x0", "x1") for alert in results.alerts)


@seeds
@pytest.mark.parametrize("steps", ["gaps", "uneven"])
def test_gaps_alert_as_silence_and_make_no_value_unusual(steps, seed):
    random = np.random.default_rng(seed)
    seconds = random.uniform(10, 110, 8000) if steps == "uneven" else np.full(8000, 60.0)
    seconds[2000::1500] = 5 * 3600
    times = START + seconds.cumsum()
    values = 20 * np.sin(times * 2 * np.pi / DAY) + random.normal(size=8000)
    values[7500] += 15
    results = Monitor(time="t", seed=0).process_many(Table({"t": times, "x": values}))
    alerts = [(alert.row, alert.causes[0].field) for alert in results.alerts if alert.row > 1900]
    assert alerts == [*((row, "rate") for row in (2001, 3501, 5001, 6501)), (7500, "x")]


@seeds
@pytest.mark.parametrize("day", [0, 1, 3])
def test_an_incident_is_not_expected_again_the_next_day(day, seed):
    values = noise(6 * 1440, 1, seed)
    start = day * 1440 + 900
    values[start : start + 90] += 30
    assert [row for row in rows(monitored(values, 60)) if row >= start] == [start]
