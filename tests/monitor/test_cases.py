"""Streams on which other detectors raise too many alerts, or the wrong ones."""

import numpy as np
import pytest

from replay import alert_rates
from streamlof.monitor import Monitor
from tests.monitor.streams import DAY, START, monitored, noise, rows

intervals = pytest.mark.parametrize("interval", [None, 1, 60, 300])


@pytest.mark.parametrize(
    ("name", "most"), [("Gaussian", 1), ("Student's t, 3", 5), ("Log-normal", 5)]
)
@pytest.mark.parametrize("shape", [(1, 60), (8, None)])
def test_a_clean_stream_has_few_alerts_in_ten_thousand(name, most, shape):
    assert alert_rates.false_alerts(alert_rates.NOISES[name], shape, 15_000, streams=3) <= most


@pytest.mark.parametrize("shape", [(1, None), (1, 60), (8, None), (32, 60)])
def test_eight_sigma_spikes_alert_from_the_two_hundredth_event_on(shape):
    assert alert_rates.recall(450, shape, 2000, streams=25) >= 0.95


def test_a_heavy_tailed_field_does_not_deafen_a_gaussian_one():
    values = noise(3000, 2)
    values[:, 1] = np.random.default_rng(1).standard_cauchy(3000)
    values[2500, 0] = 8
    assert (2500, "x0") in [
        (alert.row, alert.causes[0].field) for alert in monitored(values).alerts
    ]


@intervals
@pytest.mark.parametrize("shift", [5, -10, 1000])
def test_a_lasting_level_shift_is_one_incident_and_then_quiet(shift, interval):
    values = noise(9000, 2)
    values[2000:, 0] += shift
    results = monitored(values, interval)
    assert len(results.alerts) == 1
    assert 2000 <= results.alerts[0].row < 2020
    assert (results.incident[2700:] == 0).mean() > 0.95


@intervals
def test_a_spike_alerts_again_on_the_new_level(interval):
    values = noise(4000)
    values[2000:] += 100
    values[3500] = 108
    assert rows(monitored(values, interval)) == [2000, 3500]


@intervals
def test_two_hundred_identical_abnormal_events_are_one_incident(interval):
    values = noise(5000, 3)
    values[2000:2200] = [9, 0, -9]
    values[3000, 0] = 8
    results = monitored(values, interval)
    assert rows(results) == [2000, 3000]
    assert (results.incident[2000:2200] == 1).all()
    assert not results.incident[2250:3000].any()


def test_an_incident_alerts_again_when_it_gets_much_worse():
    values = noise(3000)
    values[2000:2100] += 10
    values[2050] = 100
    assert [(a.row, a.incident) for a in monitored(values).alerts] == [(2000, 1), (2050, 1)]


def test_constants_that_move_one_after_another_raise_no_storm():
    values = np.zeros((600, 100))
    values[500:] = np.eye(100)
    assert [(a.row, a.incident) for a in monitored(values).alerts] == [(500, 1)]


def test_levels_that_alternate_are_learned():
    values = noise(20_000)
    values[np.arange(20_000) % 300 >= 250] += 30
    assert not monitored(values).alert[3000:].any()


def test_forty_sensors_in_different_units_share_one_threshold():
    values = noise(1500, 40)
    values[1200] = 8
    values = (values + 100) * 10.0 ** np.linspace(-9, 9, 40)
    events = [{"sensor": i, "x": x} for row in values.tolist() for i, x in enumerate(row)]
    alerts = Monitor(key="sensor", seed=0).process_many(events).alerts
    spikes = [alert for alert in alerts if alert.row // 40 == 1200]
    assert [alert.key for alert in spikes] == list(range(40))
    assert all(4 < alert.severity < 8 for alert in spikes)
    assert len(alerts) - len(spikes) <= len(events) / 10_000


@intervals
@pytest.mark.parametrize("length", [1, 50, 600])
@pytest.mark.parametrize(("sign", "direction"), [(1, "rises"), (-1, "falls")])
def test_the_harmless_direction_raises_no_alert(sign, direction, length, interval):
    errors = np.random.default_rng(0).poisson(100, (5000, 1))
    errors[2000 : 2000 + length] = 0
    errors[4500] = 200
    assert 2000 in rows(monitored(sign * errors, interval))
    alerts = rows(monitored(sign * errors, interval, **{direction: ["x0"]}))
    assert [row for row in alerts if row >= 2000] == [4500]


def test_a_slow_key_shows_its_warm_up_and_ends_it():
    monitor = Monitor(key="host", time="t", seed=0)
    warming_up = []
    for row, (x,) in enumerate(noise(3 * 24 * 2).tolist()):
        warming_up.append(
            monitor.process({"host": "a", "t": START + 1200 * row, "x": x}).warming_up
        )
        assert monitor.counts.warming_up == (row < 127)
    assert warming_up == [True] * 128 + [False] * 16
    assert monitor.process({"host": "a", "t": START + 2 * DAY, "x": 50}).alert


def test_a_category_never_seen_before_is_unusual_and_named():
    random = np.random.default_rng(0)
    events = [{"ms": random.normal(), "method": random.choice(["GET", "PUT"])} for _ in range(1001)]
    events[-1] = {"ms": 0.1, "method": "TRACE"}
    results = Monitor(seed=0).process_many(events)
    (alert,) = results.alerts
    assert results.score[128:].argmax() + 128 == alert.row == 1000
    assert (alert.causes[0].field, alert.causes[0].value) == ("method", "TRACE")


@pytest.mark.parametrize(("field", "usual", "rare"), [("status", 200, 500), ("failed", 0, 1)])
def test_a_flood_of_a_rare_but_familiar_value_is_one_incident(field, usual, rare):
    is_rare = np.random.default_rng(0).random(6000) < 0.01
    is_rare[5000:5100] = True
    events = [{field: rare if flag else usual} for flag in is_rare]
    results = Monitor(seed=0).process_many(events)
    (alert,) = (alert for alert in results.alerts if alert.row > 2000)
    assert 5000 <= alert.row < 5020
    assert (alert.causes[0].field, alert.causes[0].value) == (field, rare)
    assert (results.incident[alert.row : 5100] == alert.incident).all()


def test_a_new_kind_of_message_alerts_and_new_numbers_in_an_old_one_do_not():
    events = [{"message": f"served request {i * 7919} in {i % 97} ms"} for i in range(1000)]
    events[900] = {"message": "disk /dev/sda1 is failing"}
    (alert,) = Monitor(seed=0).process_many(events).alerts
    assert (alert.row, alert.causes[0].usual) == (900, "served request <*> in <*> ms")


@pytest.mark.parametrize("interval", [60, 300, 900])
@pytest.mark.parametrize("shape", ["smooth", "office hours"])
def test_a_normal_value_at_the_wrong_time_of_day_alerts(shape, interval):
    hours = np.arange(0, 7 * DAY, interval) / 3600 % 24
    busy = (
        (1 - np.cos(hours * np.pi / 12)) / 2 if shape == "smooth" else (hours >= 9) & (hours < 17)
    )
    values = 20 + 80 * busy[:, None] + 3 * noise(len(hours))
    night = (6 * DAY + 2 * 3600) // interval
    values[night] = 100
    results = monitored(values, interval)
    (alert,) = (alert for alert in results.alerts if alert.time > START + 3 * DAY)
    assert alert.row == night
    assert alert.causes[0].usual == pytest.approx(20, abs=15)


def test_a_daily_rise_that_fails_to_come_alerts():
    hours = np.arange(0, 8 * DAY, 300) / 3600
    busy = (hours % 24 >= 9) & (hours % 24 < 17) & (hours < 7 * 24)
    results = monitored(20 + 80 * busy[:, None] + 3 * noise(len(hours)), 300)
    (alert,) = (alert for alert in results.alerts if alert.time > START + 3 * DAY)
    assert alert.time == START + 7 * DAY + 9 * 3600
    assert str(alert.causes[0]).endswith("at this time of day")


def test_a_jump_within_the_range_of_a_wandering_field_alerts():
    values = 50 * np.sin(np.arange(5000) / 200)[:, None] + noise(5000)
    values[4400] += 12
    (alert,) = (alert for alert in monitored(values, 1).alerts if alert.row > 1500)
    assert (alert.row, alert.causes[0].basis) == (4400, "recent")


def test_fields_that_break_their_relation_alert_through_the_detector():
    values = np.random.default_rng(0).uniform(-2.5, 2.5, (3000, 1)) + noise(3000, 2) / 20
    values[2500] = [2, -2]
    (alert,) = monitored(values).alerts
    assert (alert.row, {cause.field for cause in alert.causes}) == (2500, {"x0", "x1"})


def test_a_constant_alerts_when_it_first_moves_but_not_when_that_is_a_habit():
    values = np.full((50_000, 1), -2.3)
    values[1000::150] = np.random.default_rng(0).uniform(1, 5, (327, 1))
    alerts = rows(monitored(values))
    assert alerts[0] == 1000
    assert alerts[-1] < 3000


@intervals
def test_gaps_and_a_late_field_are_not_anomalies(interval):
    values = noise(6000, 3) + 1000
    values[np.random.default_rng(1).random(6000) < 0.2, 0] = np.nan
    values[3000:3050, 1] = np.nan
    values[:2000, 2] = np.nan
    values[5000, 2] = 1008
    assert rows(monitored(values, interval)) == [5000]
