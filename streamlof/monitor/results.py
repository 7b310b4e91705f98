"""What the monitor says about events."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from streamlof.events.secrets import Secrets
from streamlof.monitor import frames, phrases, plot
from streamlof.monitor.as_json import iso, to_json
from streamlof.storage.state import storable
from streamlof.text import counted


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

    @property
    def is_about_a_value(self) -> bool:
        """Whether it concerns how often a value occurs, and not how large a number is."""
        return isinstance(self.usual, str) or self.basis in ("share", "busiest")

    def __str__(self) -> str:
        return phrases.of_cause(self)

    def to_dict(self) -> dict[str, Any]:
        record = dict(zip(self._fields[:5], self, strict=False))
        return record if self.portion is None else record | {"portion": self.portion}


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

    @property
    def summary(self) -> str:
        """One sentence with the key and the main causes."""
        return phrases.of_alert(self.key, self.causes)

    def to_json(self) -> bytes:
        """One line of JSON Lines, newline included, with the time in ISO 8601."""
        record = self._asdict()
        record["time"] = iso(self.time)
        record["causes"] = [cause.to_dict() for cause in self.causes]
        if self.span:
            record["span"] = dict(zip(("start", "end"), map(iso, self.span), strict=True))
        else:
            del record["span"], record["examples"]
        return to_json(record | {"summary": self.summary}) + b"\n"


@storable
class IncidentRecord(NamedTuple):
    """An incident as it stands: firing at each of its alerts, and then resolved.

    `incident` is its number in the key's alerts, and `severity` its peak so far. Times are in epoch
    seconds; without a time field they are None, and `row` is that of the first alert.
    """

    id: str
    key: Any
    incident: int
    group: str  # the id of the first of the incidents that started together
    start: float | None
    last_seen: float | None
    row: int | None
    severity: float
    causes: list[Cause]  # of its latest alert, or of a worse interval since
    resolution: Literal["recovered", "accepted", "superseded", "expired"] | None = None

    @property
    def state(self) -> str:
        return "resolved" if self.resolution else "firing"

    @property
    def end(self) -> float | None:
        return self.last_seen if self.resolution else None

    @property
    def summary(self) -> str:
        if self.resolution is None:
            return phrases.of_alert(self.key, self.causes)
        seconds = (self.last_seen or 0.0) - (self.start or 0.0)
        return phrases.of_resolution(self.key, self.causes, self.resolution, seconds)

    def masked(self, secrets: Secrets) -> IncidentRecord:
        """For a record that was made before some fields were secrets."""
        causes = [
            cause._replace(value=secrets.value(cause.field, cause.value)) for cause in self.causes
        ]
        causes = [
            c._replace(usual=secrets.value(c.field, c.usual)) if type(c.usual) is str else c
            for c in causes
        ]
        return self._replace(key=secrets.value(secrets.key, self.key), causes=causes)

    def to_dict(self) -> dict[str, Any]:
        """With its times in ISO 8601."""
        times = {name: iso(getattr(self, name)) for name in ("start", "last_seen", "end")}
        record = {"state": self.state, **self._asdict(), **times, "summary": self.summary}
        return record | {"causes": [cause.to_dict() for cause in self.causes]}

    def to_json(self) -> bytes:
        """One line of JSON Lines, newline included."""
        return to_json(self.to_dict()) + b"\n"


class Due(list[Alert]):
    """The alerts that the passing of time has brought, and the incident records."""

    incidents: Sequence[IncidentRecord] = ()


class Result(NamedTuple):
    """The verdict on one event. `incident` numbers its key's incidents from 1; 0 is none.

    `alerts` are all that were raised on reading it, with those of intervals and of silent keys,
    and `alert` is the first of them. `incidents` are the records of all that fired or resolved.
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
    incidents: Sequence[IncidentRecord] = ()


class Deferred:
    """A field that may be set to a function, which gives its value when it is first read."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type) -> np.ndarray:
        if instance is None:
            raise AttributeError(self.name)
        if callable(value := vars(instance)[self.name]):
            value = vars(instance)[self.name] = value()
        return value

    def __set__(self, instance: Any, value: np.ndarray | Callable[[], np.ndarray]) -> None:
        vars(instance)[self.name] = value


@dataclass(repr=False)
class Results:
    """The verdicts on a batch, as arrays over the events that were accepted.

    `index` is each one's position in the batch, and `time` is NaN without a time field.
    `alert` marks the events on reading which any of `alerts` was raised.
    `rejected` holds the position and the cause of every other event, and `unusable` those of
    each value that was taken as unknown. `incidents` are the records of firing and resolving.
    The scores of keys in their warm-up are worked out when `score` is first read.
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
    incidents: list[IncidentRecord] = field(default_factory=list)
    trials: dict[float, list[Alert]] = field(default_factory=dict)  # see `Monitor.trying`
    # For frames and plots: the input, unless that was an iterator, and how the monitor reads it.
    source: Any = field(default=None, compare=False)
    timezone: str = "UTC"
    unscored: tuple[Any, ...] = ()  # fields

    def __len__(self) -> int:
        return len(self.index)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"score": self.score}

    def __repr__(self) -> str:
        incidents = {record.id for record in self.incidents if not record.resolution}
        parts = [
            f"{counted(len(self), 'event')}",
            f"{counted(len(self.alerts), 'alert')} in {counted(len(incidents), 'incident')}",
        ]
        if warming_up := np.count_nonzero(self.warming_up):
            parts.append(f"{warming_up:,} during warm-up")
        if self.rejected:
            parts.append(f"{len(self.rejected):,} rejected (the first: {self.rejected[0][1]})")
        return f"<Results: {', '.join(parts)}>"

    def to_frame(self) -> Any:
        """A pandas frame with a row for each accepted event, under the input's index."""
        return frames.of_events(self)

    def alerts_to_frame(self) -> Any:
        """A row for each alert, under the index of the event on reading which it was raised."""
        return frames.of_alerts(self)

    def incidents_to_frame(self) -> Any:
        """A row for each incident, as it last stood, under its id."""
        return frames.of_incidents(self)

    def plot(self, fields: Sequence[Any] | str | None = None, key: Any = None) -> Any:
        """A matplotlib figure of some fields and the severity, with alerts and incidents in red.

        By default, it shows the four fields and the eight keys that had most to do with the alerts.
        """
        return plot.plot(self, fields, key)

    @classmethod
    def join(cls, parts: Sequence[Results]) -> Results:
        """The results of consecutive batches as those of one."""
        if len(parts) == 1:
            return parts[0]
        sizes = (len(part) + len(part.rejected) for part in parts)
        starts = list(zip(itertools.accumulate(sizes, initial=0), parts, strict=False))
        arrays = ("row", "time", "severity", "alert", "incident", "warming_up")
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays
        }
        scores = [vars(part)["score"] for part in parts]
        joined["score"] = lambda: np.concatenate([s() if callable(s) else s for s in scores])
        return cls(
            index=np.concatenate([start + part.index for start, part in starts]),
            keys=None if parts[0].keys is None else [key for p in parts for key in p.keys or ()],
            alerts=[alert for part in parts for alert in part.alerts],
            incidents=[record for part in parts for record in part.incidents],
            trials={at: [a for part in parts for a in part.trials[at]] for at in parts[0].trials},
            rejected=[(start + at, cause) for start, part in starts for at, cause in part.rejected],
            unusable=[(start + at, cause) for start, part in starts for at, cause in part.unusable],
            **joined,
        )


Results.score = Deferred("score")  # type: ignore[assignment]


class Counts(NamedTuple):
    """Totals since the monitor began, apart from `keys` and `warming_up`, which are current."""

    events: int
    alerts: int
    incidents: int
    keys: int
    evicted: int
    warming_up: int
