from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from streamlof import Monitor
from streamlof.events.table import Table
from streamlof.events.times import parse_time, parse_times
from streamlof.sources import InputError

MOMENT = 1706706000  # 13:00 UTC on 31 January 2024


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-31T13:00:00Z",
        "2024-01-31 13:00",
        " 2024-01-31T08:00:00.000000000-05:00",
        "2024-01-31 13:00:00,000",
        "2024-01-31 14:00:00 +0100",
        "2024-01-31 13:00:00 UTC",
        "2024/1/31 1:00 PM",
        "20240131T130000Z",
        "31/Jan/2024:14:00:00 +0100",
        "31-Jan-24 13:00",
        "Wed, 31 Jan 2024 13:00:00 GMT",
        "January 31, 2024 1:00:00 pm",
        "Wed Jan 31 13:00:00 2024",
        "2024-01-31 22:00:00+09",
        "2024-01-31 22:00:00 JST",
        "2024-01-31 14:00:00 +0100 CET",
        "2024-01-31 07:00:00 -0600 CST",
        "2024-01-31 18:30:00 GMT+5:30",
        "Wed Jan 31 08:00:00 EST 2024",
        "2024-01-31T14:00:00+01:00[Europe/Paris]",
        "2024-01-31 14:00:00 Europe/Paris",
        "1706706000",
        MOMENT,
        MOMENT * 1e3,
        MOMENT * 10**6,
        np.int64(MOMENT * 10**9),
        datetime(2024, 1, 31, 13),
        datetime(2024, 1, 31, 13, tzinfo=UTC),
        np.datetime64("2024-01-31T13:00", "ns"),
    ],
)
def test_spellings(value):
    assert parse_time(value) == MOMENT


@pytest.mark.parametrize(
    "value",
    [
        None,
        "",
        "soon",
        True,
        np.nan,
        np.inf,
        10**400,
        "2024-02-30",
        "01/02/2024",
        "1 May 2024 9:00 CST",
        "9999-12-31",
    ],
)
def test_what_is_not_a_time(value):
    with pytest.raises(ValueError, match=r"time|day"):
        parse_time(value)


def test_a_column_of_numbers_equals_the_loop():
    values = np.array([0, -5.5, 1e11 - 1, 1e11, MOMENT * 1e3 + 1, MOMENT * 1e6, MOMENT * 1e9])
    assert parse_times(values).tolist() == [parse_time(value) for value in values]
    with pytest.raises(ValueError, match="missing"):
        parse_times(np.array([1, np.nan]))


def test_day_and_month_are_asked_about(load):
    text = "t,x\n01/02/2024,1\n02/02/2024,2\n"
    with pytest.raises(InputError, match="--date-order"):
        load(text, time="t")
    assert load(text, time="t", date_order="dmy")[0][0]["t"] == "2024-02-01T00:00:00"
    assert load(text, time="t", date_order="mdy")[0][0]["t"] == "2024-01-02T00:00:00"


@pytest.mark.parametrize("dates", [("13/01/2024", "01/13/2024"), ("24/03/11", "24/03/12")])
def test_dates_that_prove_no_order_are_asked_about(load, dates):
    with pytest.raises(InputError, match="--date-order"):
        load("t,x\n{},1\n{},2\n".format(*dates), time="t")


def test_a_date_in_the_other_order_is_a_bad_row(load):
    _, bad = load("t,x\n" + "13/01/2024,1\n" * 40 + "01/13/2024,1\n", time="t")
    assert bad == [(42, "'t': '01/13/2024' is not a time in the order dmy")]


def test_spreadsheet_serial_numbers_are_asked_about(load):
    text = "t,x\n45322.541667,1\n45323,2\n"
    with pytest.raises(InputError, match="--time-unit"):
        load(text, time="t")
    assert parse_time(load(text, time="t", time_unit="days")[0][0]["t"]) == MOMENT
    assert load(text, time="t", time_unit="s")[0][1]["t"] == 45323


@pytest.mark.parametrize(
    "line",
    [
        "t,x\n2024-01-31 {} CST,1",
        "t,x\n31/01/2024 {} CST,1",
        "2024-01-31 {} CST LOG: ready",
        "20240131 {} CST INFO ready",
    ],
)
def test_an_ambiguous_zone_asks_for_the_timezone(load, line):
    options = {"time": "t" if line[0] == "t" else None, "date_order": "dmy"}
    with pytest.raises(InputError, match="--timezone"):
        load(line.format("07:00:00"), **options)
    for zone, clock in {"America/Chicago": "07:00:00", "Asia/Shanghai": "21:00:00"}.items():
        (event,), _ = load(line.format(clock), timezone=zone, **options)
        assert parse_time(event[options["time"] or "time"], ZoneInfo(zone)) == MOMENT


def test_the_timezone_is_for_times_without_one_and_follows_the_clocks_going_back():
    moments = [
        datetime.fromtimestamp(1_698_537_600 + 600 * n, ZoneInfo("Europe/Paris")) for n in range(15)
    ]
    for spell in (lambda m: f"{m:%F %T}", lambda m: m.replace(tzinfo=None), datetime.isoformat):
        monitor = Monitor(time="t", timezone="Europe/Paris")
        results = monitor.process_many([{"t": spell(moment), "x": 1} for moment in moments])
        assert results.time.tolist() == [moment.timestamp() for moment in moments]
    with pytest.raises(ValueError, match="not a time zone"):
        Monitor(time="t", timezone="Paris")


def test_a_daily_rhythm_follows_local_time_through_a_change_of_the_clocks():
    times = 1_711_065_600 + 300 * np.arange(11 * 288)  # summer time starts on the tenth day
    hours = np.array(
        [datetime.fromtimestamp(time, ZoneInfo("Europe/Paris")).hour for time in times]
    )
    values = 80.0 * ((hours >= 9) & (hours < 17)) + np.random.default_rng(0).normal(
        0, 3, len(times)
    )
    events = Table({"t": times.astype(float), "x": values})
    local, universal = (
        Monitor(time="t", seed=0, timezone=zone).process_many(events).severity[9 * 288 :].max()
        for zone in ("Europe/Paris", None)
    )
    assert local < min(4, universal)
