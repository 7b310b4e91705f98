"""What the monitor says about events."""

from __future__ import annotations

import datetime
import enum
import itertools
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import orjson

from streamlof.storage.state import storable
from streamlof.text import duration


@storable
class Cause(NamedTuple):
    """A field that made an event unusual, in the field's own units.

    `basis` says what `usual` is; docs/monitoring.md lists them. For a field that is "frozen" or
    "missing", `value` and `usual` are in rows. The shares of an alert's causes sum to at most 1.
    With a `portion`, that part of an interval's events had the value, and `usual` is a part too.

    >>> print(Cause("latency", 912, 48.2713, 0.9, "time of day"))
    latency is 912, usually 48.27 at this time of day
    >>> print(Cause("status", "5xx", 0.01, 1.0, "share", 0.12, "requests"))
    status 5xx is 12% of requests, usually 1%
    """

    field: Any
    value: Any
    usual: float | str
    share: float
    basis: str = "value"
    portion: float | None = None
    unit: str = "events"  # what the stream's events are called

    def __str__(self) -> str:
        name = str(self.field)
        name = name if name.isprintable() else repr(name)
        value, usual, portion = _show(self.value), _show(self.usual), ""
        if self.portion is not None:
            usual, portion = _percent(float(self.usual)), _percent(self.portion)
            value = self.value if _WORD.fullmatch(str(self.value)) else value
        elif self.basis == "rate":
            value, usual = _rates(self.value, float(self.usual), self.unit)
        elif self.basis == "silence":
            value, usual = duration(self.value), duration(float(self.usual))
        return _PHRASES[self.basis].format(name, value, usual, portion=portion, unit=self.unit)

    def to_dict(self) -> dict[str, Any]:
        record = dict(zip(self._fields[:5], self, strict=False))
        return record if self.portion is None else record | {"portion": self.portion}


_PHRASES = {
    "value": "{} is {}, usually {}",
    "recent": "{} is {}, lately {}",
    "time of day": "{} is {}, usually {} at this time of day",
    "time of week": "{} is {}, usually {} at this time of the week",
    "relation": "{} is {}, where the other fields suggest {}",
    "shape": "{} is {}, expected {}, in a pattern not seen before",
    "increment": "{} rose by {}, usually by {}",
    "frozen": "{} has been frozen for {} rows",
    "missing": "{} has been missing for {} rows",
    "category": "{} is {}, which is rare (most often {})",
    "message": "{} is {}, which is rare (most often {})",
    "detector": "{} is {}, usually {}, in an event that the detector finds unusual",
    "rate": "the {} is {}, usually {}",
    "silence": "the {} is 0: silence for {}, where there is usually an event every {}",
    "share": "{} {} is {portion} of {unit}, usually {}",
    "busiest": "{1} sent {portion} of {unit}, usually {2}",
    "median": "median {} is {}, usually {}",
    "90th percentile": "90th percentile of {} is {}, usually {}",
    "above": "{} is above {} in {portion} of {unit}, usually {}",
    "below": "{} is below {} in {portion} of {unit}, usually {}",
}
_WORD = re.compile(r"[\w.:/@-]{1,120}")


def _percent(part: float) -> str:
    return f"{100 * part:.0f}%" if part >= 0.095 else f"{round(100 * part, 2):.2g}%"


def _rates(rate: float, usual: float, unit: str) -> tuple[str, str]:
    periods = {"a second": 1, "a minute": 60, "an hour": 3600}
    period = next((name for name, size in periods.items() if usual * size >= 1), "an hour")
    shown, usually = (_show(float(f"{each * periods[period]:.3g}")) for each in (rate, usual))
    return f"{shown} {unit} {period}", usually


def _show(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"
    if isinstance(value, str) and len(value) > 120:
        return repr(value[:120]) + "..."
    return repr(value)


@storable
class Alert(NamedTuple):
    """An event, an interval or a silence whose severity reached the threshold.

    Times are in epoch seconds. The last two have a `span`, which ends at `time`, and the `row` of
    the last event read. An interval's `event` is the first of its `examples`.
    """

    row: int
    time: float | None
    key: Any
    score: float
    severity: float
    incident: int
    event: Mapping[Any, Any]
    causes: list[Cause]
    span: tuple[float, float] | None = None
    examples: Sequence[Mapping[Any, Any]] = ()

    def to_json(self) -> bytes:
        """One line of JSON Lines, newline included, with the time in ISO 8601."""
        record = self._asdict()
        record["time"] = None if self.time is None else _iso(self.time)
        record["causes"] = [cause.to_dict() for cause in self.causes]
        if self.span:
            record["span"] = dict(zip(("start", "end"), map(_iso, self.span), strict=True))
        else:
            del record["span"], record["examples"]
        return to_json(record) + b"\n"


def to_json(record: Mapping[Any, Any]) -> bytes:
    options = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
    try:
        return orjson.dumps(record, default=_plain, option=options)
    except orjson.JSONEncodeError:  # integers past 64 bits, lone surrogates
        return json.dumps(_without_nan(record), default=_plain).encode()


def _iso(seconds: float) -> str | float:
    try:
        return datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat()
    except (OverflowError, OSError, ValueError):
        return seconds


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)


def _without_nan(value: object) -> object:
    if isinstance(value, Mapping):
        return {str(name): _without_nan(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Source(enum.Enum):
    ROW = enum.auto()  # of a series
    LINE = enum.auto()
    INTERVAL = enum.auto()
    SILENCE = enum.auto()


class Finding(NamedTuple):
    """Something severe, which alerts unless its incident already has."""

    source: Source
    time: float
    score: float
    severity: float
    causes: list[Cause]
    span: tuple[float, float] | None = None
    examples: Sequence[Mapping[Any, Any]] = ()
    length: float = 0.0  # of the key's spans
    line: int = 0  # the number of the key's lines before this one
    is_novel: bool = False  # a line holds a value never seen
    opens: bool = False  # a row opens an incident


class Result(NamedTuple):
    """The verdict on one event. `incident` numbers its key's incidents from 1; 0 is none.

    `alerts` are all that were raised on reading it, with those of intervals and of silent keys,
    and `alert` is the first of them.
    """

    row: int
    time: float | None
    key: Any
    score: float
    severity: float
    alert: Alert | None
    incident: int
    warming_up: bool
    alerts: Sequence[Alert] = ()


@dataclass
class Results:
    """The verdicts on a batch, as arrays over the events that were accepted.

    `index` is each one's position in the batch, and `time` is NaN without a time field.
    `alert` marks the events on reading which any of `alerts` was raised.
    `rejected` holds the position and the cause of every other event, and `unusable` those of
    each value that was taken as unknown.
    """

    index: np.ndarray
    row: np.ndarray
    time: np.ndarray
    keys: list[Any] | None
    score: np.ndarray
    severity: np.ndarray
    alert: np.ndarray
    incident: np.ndarray
    warming_up: np.ndarray
    alerts: list[Alert]
    rejected: list[tuple[int, str]]
    unusable: list[tuple[int, str]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.index)

    @classmethod
    def join(cls, parts: Sequence[Results]) -> Results:
        """The results of consecutive batches as those of one."""
        if len(parts) == 1:
            return parts[0]
        sizes = (len(part) + len(part.rejected) for part in parts)
        starts = list(zip(itertools.accumulate(sizes, initial=0), parts, strict=False))
        arrays = ("row", "time", "score", "severity", "alert", "incident", "warming_up")
        return cls(
            index=np.concatenate([start + part.index for start, part in starts]),
            keys=None if parts[0].keys is None else [key for p in parts for key in p.keys or ()],
            alerts=[alert for part in parts for alert in part.alerts],
            rejected=[(start + at, cause) for start, part in starts for at, cause in part.rejected],
            unusable=[(start + at, cause) for start, part in starts for at, cause in part.unusable],
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays},
        )


class Counts(NamedTuple):
    """Totals since the monitor began, apart from `keys` and `warming_up`, which are current."""

    events: int
    alerts: int
    incidents: int
    keys: int
    evicted: int
    warming_up: int
