"""What a field is taken to be, from its name and its first value."""

import datetime
import re
from collections.abc import Iterable, Mapping
from typing import Any

from streamlof.events.secrets import MASK
from streamlof.events.times import is_time
from streamlof.events.values import as_number
from streamlof.storage.state import Stateful

FEATURE_KINDS = ("number", "category", "message")
KINDS = (*FEATURE_KINDS, "identifier", "ignored")

_IDENTIFIER_WORDS = {"id", "uuid", "guid", "pid", "tid", "seq", "lineno"}
_TIME_WORDS = {"ts", "timestamp", "datetime", "date", "time", "at"}
_CODE_WORDS = {"status", "code", "port", "p"}  # Zeek's ports are orig_p and resp_p
_MESSAGE_WORDS = {"message", "msg"}
_LABEL_NAMES = {"label", "anomaly", "is_anomaly"}
_EARLIEST_EPOCH = 9e8  # 1998: a smaller number in a field such as "response_time" is a duration

_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+")


class Schema(Stateful):
    """The kinds that the user has fixed, and a guess for every other field."""

    fixed: dict[Any, str]

    def __init__(
        self, key: str | None, time: str | None, ignore: Iterable[str], fields: Mapping[str, str]
    ) -> None:
        for name, kind in fields.items():
            if kind not in KINDS:
                raise ValueError(f"field {name!r}: kind {kind!r} is not one of {', '.join(KINDS)}")
        self.fixed = {**fields, **dict.fromkeys(ignore, "ignored")}
        self.fixed |= {name: kind for name, kind in [(key, "key"), (time, "time")] if name}

    def fixed_kind(self, name: Any) -> str | None:
        """The user's choice for a field, or for the nearest field that it is nested in."""
        while name not in self.fixed:
            name, nested, _ = str(name).rpartition(".")
            if not nested:
                return None
        return self.fixed[name]

    def kind(self, name: Any, value: object) -> str:
        return self.fixed_kind(name) or guess_kind(str(name), value)


def last_word(name: str) -> str:
    words = _WORD.findall(name)
    return words[-1].lower() if words else ""


def guess_kind(name: str, value: object) -> str:
    """
    >>> guess_kind("latency", 12.5), guess_kind("http.status", 200), guess_kind("traceId", "a1")
    ('number', 'category', 'identifier')
    """
    word, number = last_word(name), as_number(value)
    if isinstance(value, str) and value == MASK:
        return "secret"
    if name.lower() in _LABEL_NAMES:
        return "label"
    if word in _IDENTIFIER_WORDS and (number is None or number.is_integer()):
        return "identifier"
    if isinstance(value, datetime.date | datetime.time) or (
        isinstance(value, str) and is_time(value)
    ):
        return "time"
    if word in _TIME_WORDS and _could_be_time(name, value, number):
        return "time"
    if word in _MESSAGE_WORDS and isinstance(value, str):
        return "message"
    if number is not None:
        return "category" if word in _CODE_WORDS and number.is_integer() else "number"
    if word == "agent":  # a browser's name has many words, and is no message
        return "category"
    return "message" if str(value).count(" ") >= 3 else "category"


def is_clock(name: str, value: object) -> bool:
    """Whether a value such as 08:30:00 is a time of day, and no duration."""
    return name.strip().lower() in _TIME_WORDS and str(value).count(":") == 2


def _could_be_time(name: str, value: object, number: float | None) -> bool:
    if number is None:
        return any(map(str.isdigit, str(value)))
    return number >= _EARLIEST_EPOCH or is_clock(name, value)
