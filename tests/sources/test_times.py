from datetime import UTC, datetime

import numpy as np
import pytest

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
        "1 May 2024 9:00 EST",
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
