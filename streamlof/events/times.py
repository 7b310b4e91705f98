"""Times in every spelling that has one meaning, as seconds since 1970."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from numbers import Real
from typing import Any

import numpy as np

from streamlof.events.table import Coded
from streamlof.events.zones import NAME, AmbiguousZone, in_named_zone

EPOCH = datetime(1970, 1, 1)
MONTHS = {
    name: number
    for number, name in enumerate(re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec"), 1)
}
# 1e11 seconds is the year 5138 and 1e11 milliseconds is 1973, so the size tells the unit.
EPOCH_UNITS = ((1e11, 1.0), (1e14, 1e3), (1e17, 1e6), (1e20, 1e9))
EARLIEST, LATEST = -6e10, 1e11  # seconds; the years 1 and 9999 stand for "never"
PACKED_RANGE = (1.9e13, 2.1e13)  # 20240131130000, which as milliseconds would be five centuries on

WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
MONTH_NAME = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
CLOCK = (
    r"(?P<clock>(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:[.,:](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[ap]m)\b)?)(?P<zone>(?: ?(?P<utc>z|utc|gmt)\b)?"
    r"(?: ?(?P<offset>[+-](?:\d\d(?::?\d\d)?|(?(utc)\d(?::\d\d)?|(?!))))(?![\w.]))?"
    rf"(?: utc\b| ?(?P<name>{NAME})\b| ?[\[(](?P<aside>{NAME}|utc)[\])])?)"
)
THEN_CLOCK = rf"(?:(?:,? +|[t:_-]){CLOCK})?"
SPELLINGS = {
    name: re.compile(pattern, re.IGNORECASE)
    for name, pattern in {
        "iso": rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){THEN_CLOCK}",
        "named": rf"{WEEKDAY}(?P<day>\d\d?)\.?[-/ ]{MONTH_NAME}[-/ ](?P<year>\d{{4}}|\d\d)"
        + THEN_CLOCK,
        "month first": rf"{WEEKDAY}{MONTH_NAME} +(?P<day>\d\d?),? (?P<year>\d{{4}}){THEN_CLOCK}",
        "ctime": rf"{WEEKDAY}{MONTH_NAME} +(?P<day>\d\d?) {CLOCK} ?(?P<year>\d{{4}})",
    }.items()
}
# Only a whole column, or the user, can tell which of its first three groups is the day.
NUMERIC_DATE = re.compile(
    rf"(\d\d?)[-/.](\d\d?)[-/.](\d{{4}}|\d\d)(?![\d.])({THEN_CLOCK})", re.IGNORECASE
)
PACKED_DATE = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:(\d\d)(\d\d)(\d\d))?(?:\.0)?")


def parse_time(value: object, zone: tzinfo | None = None, after: float = math.nan) -> float:
    """Seconds since 1970 for a number, a datetime or text. `zone` is for one that has none.

    In the hour that comes twice when clocks go back, it is the reading nearer to `after`.

    >>> parse_time("2024-01-31T12:00:00+01:00"), parse_time("31 Jan 2024 11:00 AM")
    (1706698800.0, 1706698800.0)
    >>> parse_time(1706698800500)
    1706698800.5
    """
    if isinstance(value, str):
        moment = _from_text(value.strip(), zone)
    elif isinstance(value, float | int | Real) and not isinstance(value, bool):
        moment = _from_number(value)
    elif isinstance(value, datetime) and value == value:
        moment = value
    elif isinstance(value, date | np.datetime64) and value == value:
        seconds = duration(np.datetime64(value) - np.datetime64(0, "s"))
        is_local = zone and EARLIEST < seconds < LATEST
        moment = EPOCH + timedelta(seconds=seconds) if is_local else seconds
    else:
        raise ValueError("the time is missing" if value is None else f"{value!r:.60} is not a time")
    seconds = _seconds(moment, zone, after) if isinstance(moment, datetime) else moment
    if not EARLIEST < seconds < LATEST:
        raise ValueError(f"{value!r:.60} is too far from now to be a time")
    return seconds


def parse_times(
    values: Sequence | np.ndarray, zone: tzinfo | None = None, after: float = math.nan
) -> np.ndarray:
    """`parse_time` for each value of a column; the first that is not a time raises."""
    if isinstance(values, np.ndarray) and values.dtype == np.float64:
        limits, units = np.array(EPOCH_UNITS).T
        packed = (PACKED_RANGE[0] < values) & (values < PACKED_RANGE[1])
        if ((values > EARLIEST) & (values < limits[-1])).all() and not packed.any():
            return values / units[np.searchsorted(limits, np.abs(values), side="right")]
    if isinstance(values, list) and set(map(type, values)) <= {float, int}:
        with suppress(OverflowError):
            return parse_times(np.array(values, float), zone, after)
    if zone is None:
        if isinstance(values, Coded):
            values = values.compact()
            return parse_times(values.values)[values.codes]
        return np.fromiter(map(parse_time, values), np.float64, len(values))
    return np.array([after := parse_time(value, zone, after) for value in values], float)


def is_time(text: str) -> bool:
    """Whether text spells a date, even one whose day and month could be swapped."""
    return any(pattern.fullmatch(text) for pattern in (*SPELLINGS.values(), NUMERIC_DATE))


def spelled_time(text: str, zone: tzinfo | None = None) -> datetime | None:
    """The time that text spells, with a zone if it names one. One such as 31 June raises."""
    for spelling in SPELLINGS.values():
        if match := spelling.fullmatch(text):
            try:
                return _from_parts(match.groupdict(""), zone)
            except AmbiguousZone:
                raise
            except ValueError as error:
                raise ValueError(f"{text!r:.60} is not a time: {error}") from None
    return None


def unpacked(value: object) -> str | None:
    """20240131 or 20240131130000 in ISO 8601, or None for anything else."""
    packed = PACKED_DATE.fullmatch(str(value))
    return "{}-{}-{}T{}:{}:{}".format(*packed.groups("00")) if packed else None


def duration(span: timedelta | np.timedelta64) -> float:
    """In seconds. numpy refuses months and years, which have no fixed length."""
    if isinstance(span, timedelta):
        return span.total_seconds()
    return float(span / np.timedelta64(1, "s"))


def full_year(digits: str) -> int:
    """Two digits stand for 1969 to 2068, as in POSIX."""
    year = int(digits)
    return year if len(digits) > 2 else year + (1900 if year > 68 else 2000)


def _from_number(number: Any) -> float | datetime:
    if PACKED_RANGE[0] < number < PACKED_RANGE[1] and (text := unpacked(number)):
        return datetime.fromisoformat(text)
    for limit, unit in EPOCH_UNITS:
        if abs(number) < limit:
            return float(number) / unit
    missing = isinstance(number, float) and math.isnan(number)
    raise ValueError("the time is missing" if missing else f"{number!s:.60} is not a time")


def _seconds(moment: datetime, zone: tzinfo | None, after: float) -> float:
    if moment.tzinfo:
        return moment.timestamp()
    seconds = (moment - EPOCH).total_seconds()
    if zone is None or not EARLIEST < seconds < LATEST:
        return seconds
    first, second = (moment.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    return second if second > first and abs(second - after) < abs(first - after) else first


def _from_text(text: str, zone: tzinfo | None) -> float | datetime:
    if not text.replace(".", "", 1).isdigit():
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    if moment := spelled_time(" ".join(text.split()), zone):
        return moment
    if NUMERIC_DATE.fullmatch(text):
        raise ValueError(f"{text!r:.60} does not say which is the day and which the month")
    with suppress(ValueError):
        return _from_number(float(text))
    raise ValueError(f"{text!r:.60} is not a time" if text else "the time is missing")


def _from_parts(parts: dict[str, str], zone: tzinfo | None) -> datetime:
    month = MONTHS.get(parts["month"].lower()) or int(parts["month"])
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    microsecond = int(parts["fraction"].ljust(6, "0")[:6])
    day = full_year(parts["year"]), month, int(parts["day"])
    moment = datetime(*day, hour, minute, second, microsecond)
    if offset := parts["offset"]:
        offset = offset if offset[2:3].isdigit() else f"{offset[0]}0{offset[1:]}"
        return moment.replace(tzinfo=datetime.fromisoformat(f"2000-01-01T00:00{offset}").tzinfo)
    if (name := parts["name"] or parts["aside"]) and name.lower() != "utc":
        return in_named_zone(moment, name, zone)
    return moment.replace(tzinfo=UTC) if parts["zone"] else moment
