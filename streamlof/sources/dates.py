"""Time fields that can be read in several ways, which only the whole column or the user settles."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from streamlof.events.block import InputError
from streamlof.events.times import NUMERIC_DATE, full_year, parse_time, spelled_time, unpacked
from streamlof.events.zones import AmbiguousZone, as_zone
from streamlof.sources.options import DATE_ORDERS, Options

SPREADSHEET_EPOCH = datetime(1899, 12, 30)
SPREADSHEET_DAYS = (32_874, 54_789)  # 1990 to 2050
AS_WRITTEN = "as written"  # a date order that leaves dates alone


class AmbiguousDates(InputError):
    """No date seen so far says whether the day or the month comes first."""


def choose_spelling(name: str, values: list, options: Options) -> str | None:
    """How to read a time field that starts with these values; None if they speak for themselves."""
    if dates := [value for value in values if NUMERIC_DATE.fullmatch(str(value))]:
        if order := options.date_order or evident_order(dates):
            return order
        raise AmbiguousDates(
            f"{dates[0]!r:.60} in {name!r} does not say which is the day and which the month: "
            "give --date-order dmy, mdy or ymd"
        )
    numbers = [value for value in values if isinstance(value, int | float)]
    if options.time_unit or not numbers:
        return options.time_unit
    if all(SPREADSHEET_DAYS[0] < number < SPREADSHEET_DAYS[1] for number in numbers):
        raise InputError(
            f"{numbers[0]} in {name!r} could be a spreadsheet's date or a count of seconds: "
            "give --time-unit days or s"
        )
    return "packed" if all(map(unpacked, numbers)) else None


def check_zones(values: list, options: Options) -> None:
    """Refuse a time field whose first values name a zone that only the user can tell."""
    for value in values:
        try:
            parse_time(value, as_zone(options.timezone) if options.timezone else None)
        except AmbiguousZone as error:
            raise InputError(str(error)) from None
        except ValueError:
            continue


def evident_order(values: Iterable) -> str | None:
    """The order that these dates prove, by a day above 12 in one place and none in the other.

    A two-digit year could stand first as well, so it proves nothing about a date that starts
    with it: 24/03/11 is a day of 2011 or of 2024.
    """
    dates = [match for value in values if (match := NUMERIC_DATE.fullmatch(str(value)))]
    day_first = any(int(date[1]) > 12 for date in dates)
    month_first = any(int(date[2]) > 12 for date in dates)
    if day_first == month_first:
        return None
    if month_first:
        return "mdy"
    return "dmy" if any(len(date[3]) == 4 for date in dates) else None


def respell(value: Any, spelling: str) -> Any:
    """A time in that spelling, rewritten so that `parse_time` reads it. Others are left alone."""
    if isinstance(value, str):
        date = NUMERIC_DATE.fullmatch(value)
        return _reorder(date, spelling) if date and spelling in DATE_ORDERS else value
    if not isinstance(value, int | float) or not abs(value) < 1e15:
        return value
    if spelling == "days":
        return _iso(SPREADSHEET_EPOCH, round(value * 86_400))
    if spelling == "packed" and (text := unpacked(value)):
        return text
    return value / 1000 if spelling == "ms" else value


def _reorder(date: re.Match, order: str) -> str:
    year, month, day = (date[order.index(part) + 1] for part in "ymd")
    text = f"{full_year(year)}-{month}-{day}{date[4]}"
    try:
        moment = spelled_time(text)
        return moment.isoformat() if moment else text
    except AmbiguousZone:
        return text
    except ValueError:
        raise ValueError(f"{date[0]!r:.60} is not a time in the order {order}") from None


def _iso(origin: datetime, seconds: float) -> str:
    try:
        return (origin + timedelta(seconds=seconds)).isoformat()
    except OverflowError:
        raise ValueError("the time is out of range") from None
