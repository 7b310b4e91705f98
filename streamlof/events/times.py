"""Times in every spelling that has one meaning, as seconds since 1970."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any

import numpy as np

EPOCH = datetime(1970, 1, 1)
MONTHS = {
    name: number
    for number, name in enumerate(re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec"), 1)
}
# 1e11 seconds is the year 5138 and 1e11 milliseconds is 1973, so the size tells the unit.
EPOCH_UNITS = ((1e11, 1.0), (1e14, 1e3), (1e17, 1e6), (1e20, 1e9))
PACKED_RANGE = (1.9e13, 2.1e13)  # 20240131130000, which as milliseconds would be five centuries on

WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
MONTH_NAME = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
CLOCK = (
    r"(?P<clock>(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:[.,:](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[ap]m)\b)?)(?: ?(?:z|utc|gmt)\b)?"
    r"(?: ?(?P<offset>[+-]\d\d(?::?\d\d)?)(?![\w.]))?(?: utc\b)?"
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


def parse_time(value: object) -> float:
    """Seconds since 1970 for a number, a datetime or text. A time without a zone is in UTC.

    >>> parse_time("2024-01-31T12:00:00+01:00"), parse_time("31 Jan 2024 11:00 AM")
    (1706698800.0, 1706698800.0)
    >>> parse_time(1706698800500)
    1706698800.5
    """
    if isinstance(value, str):
        return _from_text(value.strip())
    if isinstance(value, float | int | Real) and not isinstance(value, bool):
        return _from_number(value)
    if isinstance(value, datetime) and value == value:
        return _from_datetime(value)
    if isinstance(value, date | np.datetime64) and value == value:
        return duration(np.datetime64(value) - np.datetime64(0, "s"))
    raise ValueError("the time is missing" if value is None else f"{value!r:.60} is not a time")


def parse_times(values: Sequence | np.ndarray) -> np.ndarray:
    """`parse_time` for each value of a column; the first that is not a time raises."""
    if isinstance(values, np.ndarray) and values.dtype == np.float64:
        limits, units = np.array(EPOCH_UNITS).T
        packed = (PACKED_RANGE[0] < values) & (values < PACKED_RANGE[1])
        if (np.abs(values) < limits[-1]).all() and not packed.any():
            return values / units[np.searchsorted(limits, np.abs(values), side="right")]
    return np.fromiter(map(parse_time, values), np.float64, len(values))


def is_time(text: str) -> bool:
    """Whether text spells a date, even one whose day and month could be swapped."""
    return any(pattern.fullmatch(text) for pattern in (*SPELLINGS.values(), NUMERIC_DATE))


def spelled_time(text: str) -> datetime | None:
    """The time that text spells, in its own zone. An impossible one, such as 31 June, raises."""
    for spelling in SPELLINGS.values():
        if match := spelling.fullmatch(text):
            try:
                return _from_parts(match.groupdict(""))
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


def _from_number(number: Any) -> float:
    if PACKED_RANGE[0] < number < PACKED_RANGE[1] and (text := unpacked(number)):
        return _from_text(text)
    for limit, unit in EPOCH_UNITS:
        if abs(number) < limit:
            return float(number) / unit
    missing = isinstance(number, float) and math.isnan(number)
    raise ValueError("the time is missing" if missing else f"{number!s:.60} is not a time")


def _from_datetime(moment: datetime) -> float:
    return moment.timestamp() if moment.tzinfo else (moment - EPOCH).total_seconds()


def _from_text(text: str) -> float:
    if not text.replace(".", "", 1).isdigit():
        try:
            return _from_datetime(datetime.fromisoformat(text))
        except ValueError:
            pass
    if moment := spelled_time(text):
        return moment.timestamp()
    if NUMERIC_DATE.fullmatch(text):
        raise ValueError(f"{text!r:.60} does not say which is the day and which the month")
    with suppress(ValueError):
        return _from_number(float(text))
    raise ValueError(f"{text!r:.60} is not a time" if text else "the time is missing")


def _from_parts(parts: dict[str, str]) -> datetime:
    month = MONTHS.get(parts["month"].lower()) or int(parts["month"])
    hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    microsecond = int(parts["fraction"].ljust(6, "0")[:6])
    zone = datetime.fromisoformat(f"2000-01-01T00:00{parts['offset']}").tzinfo or UTC
    day = full_year(parts["year"]), month, int(parts["day"])
    return datetime(*day, hour, minute, second, microsecond, zone)
