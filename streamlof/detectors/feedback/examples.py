"""Events with their scores: the latest that were learned, and those that have labels."""

from collections import deque
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np

from streamlof.detectors.inputs import Rows

REMEMBERED = 256  # recent events, whose first scores a label can still find
MAX_LABELS = 192


class Examples(NamedTuple):
    names: list[Hashable]
    values: np.ndarray  # [event, feature]
    scores: np.ndarray

    def take(self, events: Any) -> "Examples":
        return Examples(self.names, self.values[events], self.scores[events])

    def matches(self, event: "Examples") -> np.ndarray:
        """Which of these are equal to one event."""
        values = joined([self, event]).values
        unknown = np.isnan(values[-1])
        return np.where(unknown, np.isnan(values[:-1]), values[:-1] == values[-1]).all(axis=1)


def no_examples() -> Examples:
    return Examples([], np.zeros((0, 0)), np.zeros(0))


def joined(parts: Iterable[Examples]) -> Examples:
    """With every feature that is not 0 throughout, in an order that does not depend on theirs."""
    parts = [part for part in parts if len(part.scores)]
    if not parts:
        return no_examples()
    names = sorted({name for part in parts for name in part.names}, key=repr)
    columns = {name: column for column, name in enumerate(names)}
    values, start = np.zeros((sum(len(part.scores) for part in parts), len(names))), 0
    for part in parts:
        own = slice(None) if part.names == names else [columns[name] for name in part.names]
        values[start : start + len(part.scores), own] = part.values
        start += len(part.scores)
    if not (used := (values != 0).any(axis=0)).all():
        names, values = [names[at] for at in np.flatnonzero(used)], values[:, used]
    return Examples(names, values, np.concatenate([part.scores for part in parts]))


class Recent:
    """Dicts are kept as they come, and become a table only when a label needs one."""

    def __init__(self, table: Examples) -> None:
        self._table = table
        self.dicts: deque[tuple[dict, float]] = deque(maxlen=REMEMBERED)
        self._batches: list[Examples] = []

    def add_rows(self, rows: Rows, scores: np.ndarray) -> None:
        self._take_dicts()
        self._batches.append(Examples(list(rows.names), rows.values.copy(), scores.copy()))
        while sum(len(batch.scores) for batch in self._batches[1:]) >= REMEMBERED:
            del self._batches[0]

    def table(self) -> Examples:
        self._take_dicts()
        if self._batches:
            latest = joined([self._table, *self._batches]).take(slice(-REMEMBERED, None))
            self._table, self._batches = joined([latest]), []
        return self._table

    def _take_dicts(self) -> None:
        if self.dicts:
            self._batches.append(from_dicts(*zip(*self.dicts, strict=True)))
            self.dicts.clear()


def from_dicts(events: Iterable[dict], scores: Iterable[float]) -> Examples:
    """Whatever is no number is left out, since it may be for a pipeline's earlier steps."""
    events = list(events)
    names = list(dict.fromkeys(name for x in events for name in x))
    rows = [
        list(x.values()) if list(x) == names else [x.get(n, 0.0) for n in names] for x in events
    ]
    return Examples(names, as_floats(rows), np.array(list(scores), float))


def as_floats(rows: list[list[Any]]) -> np.ndarray:
    try:
        return np.array(rows, float)
    except (TypeError, ValueError, OverflowError):
        return np.array([list(map(_as_float, row)) for row in rows])


def _as_float(value: Any) -> float:
    try:
        return np.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan
