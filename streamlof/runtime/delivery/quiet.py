"""Periods of maintenance, in which nobody is paged."""

import datetime
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from streamlof.events.times import parse_time

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
SETTINGS = ("start", "end", "keys", "days")


class QuietPeriod:
    """From one moment to another, or between two times of day on some days.

    >>> nights = QuietPeriod({"start": "23:00", "end": "01:00", "days": ["Thursday"]}, None)
    >>> [nights.covers("db", 3600 * hours) for hours in (0.5, 23.5, 24.5, 25.5)]
    [False, True, True, False]
    """

    def __init__(self, settings: Mapping[str, Any], zone: datetime.tzinfo | None) -> None:
        if not {"start", "end"} <= settings.keys():
            raise ValueError("it needs a start and an end")
        self.zone = zone or datetime.UTC
        self.start, self.end = (_moment(settings[name], zone) for name in ("start", "end"))
        self.keys = [str(pattern) for pattern in _listed(settings.get("keys", "*"))]
        self.days = {str(day)[:3].lower() for day in _listed(settings.get("days", list(DAYS)))}
        self.is_daily = isinstance(self.start, datetime.time)
        if type(self.start) is not type(self.end):
            raise ValueError("give its start and its end both with a date, or both without")
        if self.start == self.end or (not self.is_daily and self.end < self.start):
            raise ValueError("it must end after it starts")
        if "days" in settings and not (self.is_daily and self.days <= set(DAYS)):
            raise ValueError(f"days are {', '.join(DAYS)}, and go with times that have no date")

    def covers(self, key: Any, time: float) -> bool:
        if not any(fnmatchcase(str(key), pattern) for pattern in self.keys):
            return False
        if not self.is_daily:
            return self.start <= time < self.end
        local = (_EPOCH + datetime.timedelta(seconds=time % _CYCLE)).astimezone(self.zone)
        is_after, is_before = self.start <= local.time(), local.time() < self.end
        is_within = is_after and is_before if self.start < self.end else is_after or is_before
        return is_within and DAYS[local.weekday() - (not is_after)] in self.days


_EPOCH = datetime.datetime.fromtimestamp(0, datetime.UTC)
_CYCLE = 146_097 * 86_400  # 400 years, after which the calendar repeats; it tames a wild time


def _moment(value: Any, zone: datetime.tzinfo | None) -> Any:
    if isinstance(value, str) and ":" in value[:3]:
        with suppress(ValueError):
            value = datetime.time.fromisoformat(value.zfill(5))
    return (
        value.replace(tzinfo=None) if isinstance(value, datetime.time) else parse_time(value, zone)
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
