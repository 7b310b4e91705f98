"""What the monitor says about events."""

from __future__ import annotations

import datetime
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import orjson

from streamlof.storage.state import storable


@storable
class Cause(NamedTuple):
    """A field that made an event unusual, in the field's own units.

    `basis` says what `usual` is; docs/monitoring.md lists them. For a field that is "frozen" or
    "missing", `value` and `usual` are in rows. The shares of an alert's causes sum to at most 1.

    >>> print(Cause("latency", 912, 48.2713, 0.9, "time of day"))
    latency is 912, usually 48.27 at this time of day
    """

    field: Any
    value: Any
    usual: float | str
    share: float
    basis: str = "value"

    def __str__(self) -> str:
        name = str(self.field)
        name = name if name.isprintable() else repr(name)
        return _PHRASES[self.basis].format(name, _show(self.value), _show(self.usual))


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
}


def _show(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"
    if isinstance(value, str) and len(value) > 120:
        return repr(value[:120]) + "..."
    return repr(value)


@storable
class Alert(NamedTuple):
    """An event whose severity reached the threshold. `time` is in epoch seconds."""

    row: int
    time: float | None
    key: Any
    score: float
    severity: float
    incident: int
    event: Mapping[Any, Any]
    causes: list[Cause]

    def to_json(self) -> bytes:
        """One line of JSON Lines, newline included, with the time in ISO 8601."""
        record = self._asdict()
        record["time"] = None if self.time is None else _iso(self.time)
        record["causes"] = [cause._asdict() for cause in self.causes]
        options = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
        try:
            return orjson.dumps(record, default=_plain, option=options) + b"\n"
        except orjson.JSONEncodeError:  # integers past 64 bits, lone surrogates
            return json.dumps(_without_nan(record), default=_plain).encode() + b"\n"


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


class Result(NamedTuple):
    """The verdict on one event. `incident` numbers its key's incidents from 1; 0 is none."""

    row: int
    time: float | None
    key: Any
    score: float
    severity: float
    alert: Alert | None
    incident: int
    warming_up: bool


@dataclass
class Results:
    """The verdicts on a batch, as arrays over the events that were accepted.

    `index` is each one's position in the batch, and `time` is NaN without a time field.
    `rejected` holds the position and the cause of every other event.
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
