"""The truth about events, from one of their fields or from ranges of time.

Both kinds give each event a number: `UNLABELLED`, `NORMAL`, or from 1 up the labelled incident
that it belongs to.
"""

from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np

from streamlof.events.table import Column, Event, Table
from streamlof.events.values import is_missing
from streamlof.monitor import Alert, Results
from streamlof.sources import Block, InputError

UNREADABLE, UNLABELLED, NORMAL, ANOMALY = -2, -1, 0, 1
REMEMBERED = 4096  # anomalies of a key, at most one a second, from before the last block
SPELLINGS: dict[object, int] = {
    **dict.fromkeys([0.0, "false", "f", "no", "n", "normal"], NORMAL),
    **dict.fromkeys([1.0, "true", "t", "yes", "y", "anomaly"], ANOMALY),
    None: UNLABELLED,
}


class Labels:
    """No labels."""

    def withhold(self, block: Block) -> None:
        """Take out of a block whatever would give the truth away, before a monitor sees it."""

    def truth(self, results: Results) -> np.ndarray:
        """The number of each event that was accepted from the last block."""
        return np.full(len(results), UNLABELLED)

    def during(self, alert: Alert) -> int:
        """The number of the incident that an alert's span overlaps, up to the last block."""
        return UNLABELLED

    def check(self) -> None:
        """Refuse, at the end of the stream, labels that have turned out to say nothing."""

    def warnings(self) -> list[str]:
        """What has been left out of the figures."""
        return []


class FieldLabels(Labels):
    """Labels in a field. An incident is an unbroken run of anomalies among one key's events."""

    def __init__(self, name: str, anomaly_values: Iterable[object] = ()) -> None:
        self.name = name
        self.anomaly_values = set(map(_canonical, anomaly_values))
        self._labels = np.empty(0, np.int8)
        self._present = False
        self._incidents = 0
        self._open: dict[object, int] = {}
        self._anomalies: dict[object, list[tuple[float, int]]] = {}  # recent times, with incidents

    def withhold(self, block: Block) -> None:
        block.events, values = _split_off(block.events, self.name)
        self._present = self._present or any(_canonical(value) is not None for value in values)
        labels = self._read(values)
        block.skip(
            {
                at: f"the label {str(values[at])!r:.60} is not 0, 1, true or false: "
                "name the anomalies' label with --anomaly-value"
                for at in np.flatnonzero(labels == UNREADABLE).tolist()
            }
        )
        self._labels = labels[labels != UNREADABLE]

    def truth(self, results: Results) -> np.ndarray:
        labels = self._labels[results.index]
        if not (self._open or (labels == ANOMALY).any()):
            return labels.astype(int)
        truth = labels.tolist()
        for at, (label, key) in enumerate(zip(truth, results.keys or repeat(None), strict=False)):
            if label == ANOMALY:
                truth[at] = self._open.get(key) or self._begin_incident(key)
            elif label == NORMAL and key in self._open:
                del self._open[key]
        self._note_anomalies(results, truth)
        return np.array(truth, int)

    def during(self, alert: Alert) -> int:
        start, end = alert.span or (0.0, 0.0)
        anomalies = reversed(self._anomalies.get(alert.key, []))
        return next((number for time, number in anomalies if start <= time <= end), NORMAL)

    def _note_anomalies(self, results: Results, truth: list[int]) -> None:
        for anomalies in self._anomalies.values():
            del anomalies[:-REMEMBERED]
        for at in np.flatnonzero((np.array(truth) > NORMAL) & ~np.isnan(results.time)).tolist():
            anomalies = self._anomalies.setdefault(results.keys[at] if results.keys else None, [])
            if not anomalies or abs(results.time[at] - anomalies[-1][0]) >= 1:
                anomalies.append((float(results.time[at]), truth[at]))

    def check(self) -> None:
        if not self._present:
            raise InputError(f"no event has a value in the label field {self.name!r}")

    def _begin_incident(self, key: object) -> int:
        self._incidents += 1
        self._open[key] = self._incidents
        return self._incidents

    def _read(self, values: Column) -> np.ndarray:
        if isinstance(values, np.ndarray):
            distinct, positions = np.unique(values, return_inverse=True)
            return self._read(distinct.tolist())[positions]
        labels = {value: self._label(_canonical(value)) for value in set(values)}
        return np.fromiter(map(labels.__getitem__, values), np.int8, len(values))

    def _label(self, value: object) -> int:
        if self.anomaly_values:
            return ANOMALY if value in self.anomaly_values else NORMAL
        return SPELLINGS.get(value, UNREADABLE)


def _canonical(value: object) -> float | str | None:
    """One form for all the spellings of a value.

    >>> [_canonical(value) for value in (1, "1.0", "1,0", True, " Attack", "NA")]
    [1.0, 1.0, 1.0, 'true', 'attack', None]
    """
    text = str(value).strip()
    if value is None or is_missing(text):
        return None
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return text.casefold()


def _split_off(events: list[Event] | Table, name: str) -> tuple[list[Event] | Table, Column]:
    """The events without a field, and its values. The caller's events are left as they are."""
    if isinstance(events, Table):
        columns = dict(events.columns)
        values = columns.pop(name, None)
        if events and not columns:
            raise InputError(f"there is no field to score besides the label {name!r}")
        return Table(columns), [None] * len(events) if values is None else values
    copies = list(map(dict, events))
    return copies, [_pop(event, name) for event in copies]


def _pop(event: Event, name: str) -> Any:
    """Remove a field, which may be nested, and return its value in a hashable form."""
    if name in event:
        value = event.pop(name)
        return str(value) if isinstance(value, list | dict) else value
    for outer, inner in event.items():
        if isinstance(inner, dict) and name.startswith(f"{outer}."):
            event[outer] = dict(inner)
            return _pop(event[outer], name.removeprefix(f"{outer}."))
    return None
