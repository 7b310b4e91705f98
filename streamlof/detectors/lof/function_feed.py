"""Feeding events of any kind to an engine whose distances come from a Python function."""

import copy
import numbers
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from streamlof.detectors import explanation, inputs
from streamlof.detectors.engine.batch import FIND, LARGEST, LEARN, SMALLEST
from streamlof.detectors.engine.engine import Engine
from streamlof.detectors.engine.feed import Feed
from streamlof.detectors.inputs import Event, Time
from streamlof.storage.state import checked, require

MOST_LOCATIONS = 10_000  # the table of their distances takes 800 MB
SLOT, SERIAL = 0, 1


class FunctionFeed:
    """The function is called once for each stored location, before anything changes.

    The engine sees an event as two numbers: its slot in the table of distances, which copies
    share, and a serial number.
    """

    def __init__(self, feed: Feed, metric: Callable) -> None:
        self.time_field, feed.time_field = feed.time_field, None
        self.feed, self.lock, self.metric = feed, feed.lock, metric
        self.events: dict[int, Event] = {}  # by serial number
        self.founders: dict[int, Event] = {}  # by slot: the event that distances were measured to
        self.measured: tuple[Event, int] | None = None  # the last event scored, and its slot

    @property
    def engine(self) -> Engine:
        return self.feed.engine

    def one(self, x: Event, t: Time, mode: int) -> float:
        if t is None and isinstance(x, Mapping):
            t = x.get(self.time_field)
        x = self._without_time(x)
        with self.lock:
            if not (self.measured and _equal(self.measured[0], x)):
                self.measured = None
                self.measured = self._measure(x)
            (event, slot), serial = self.measured, next(reversed(self.events), 0) + 1
            if mode & LEARN:
                self.measured = None
                if len(self.events) > 2 * self.engine.window.count:
                    self.events = {old: self.events[old] for old in sorted(self._column(SERIAL))}
                self.events[serial] = event
            return self.feed.one({SLOT: slot, SERIAL: serial}, t, mode)

    def many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        """The function may fail on any event, so a copy learns the batch and then takes over."""
        events = inputs.as_events(X)
        times: Any = [None] * len(events)
        if t is not None and self.feed.timed:
            times = inputs.all_seconds(t, len(events)).tolist()
        with self.lock:
            draft = self._draft() if mode & LEARN else self
            scores = [draft.one(x, time, mode) for x, time in zip(events, times, strict=True)]
            vars(self).update(vars(draft))
        return np.array(scores, float)

    def forget(self, x: Event) -> None:
        with self.lock:
            self.measured, x = None, self._without_time(x)
            self.feed.one({}, None, FIND)  # which first settles a jump in time
            for position, serial in enumerate(self._column(SERIAL)):
                if _equal(self.events[serial], x):
                    return self.engine.forget(position)
        raise KeyError(f"no event in the window equals {x!r:.200}")

    def explain(self, x: Event) -> dict[Hashable, float]:
        """How far each field alone would take the nearest stored event from where it is."""
        x = self._without_time(x)
        if not isinstance(x, Mapping):
            return {"event": 1.0}
        with self.lock:
            stored = [self.events[serial] for serial in self._column(SERIAL)]
        nearest = min(stored, key=lambda event: self._distance(x, event), default=x)
        parts = [self._distance({**nearest, name: value}, nearest) for name, value in x.items()]
        return explanation.shares(list(x), np.array(parts))

    def state(self) -> dict[str, Any]:
        return {
            "engine": self.feed.state(),
            "events": dict(self.events),
            "founders": dict(self.founders),
            "distances": self.engine.model.graph.space.table.copy(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.events, self.founders = dict(state["events"]), dict(state["founders"])
        table = checked(state, "distances", float, None, None)
        slots = state["engine"]["window"]["values"][:, :1]
        require(np.array_equal(table, table.T), "distances are not symmetric")
        require(((slots >= 0) & (slots < len(table))).all(), "distances are missing")
        self.engine.model.graph.space.table = table
        self.feed.restore(state["engine"])

    def _column(self, column: int) -> list[int]:
        return self.engine.window.events()[:, column : column + 1].ravel().astype(int).tolist()

    def _without_time(self, x: Event) -> Event:
        if self.time_field is None or not isinstance(x, Mapping):
            return x
        return {name: value for name, value in x.items() if name != self.time_field}

    def _measure(self, x: Event) -> tuple[Event, int]:
        """A copy of an event, and its slot: that of a stored event at distance 0, or a free one."""
        if not self.engine.is_ready():
            self.feed.maintain((SLOT, SERIAL))
        live, event = dict.fromkeys(self._column(SLOT)), copy.deepcopy(x)
        if len(live) > MOST_LOCATIONS:
            raise ValueError(f"a distance function allows {MOST_LOCATIONS:,} distinct events")
        slots, distances = list(live), [self._distance(x, self.founders[slot]) for slot in live]
        if 0 in distances:
            return event, slots[distances.index(0)]
        table = self.engine.model.graph.space.table
        free = next(slot for slot in range(len(table)) if slot not in live)
        table[free, slots] = table[slots, free] = distances
        self.founders[free] = event
        return event, free

    def _distance(self, a: Event, b: Event) -> float:
        distance: Any = self.metric(a, b)
        is_number = isinstance(distance, float | int | numbers.Real)
        if not is_number or not 0 <= distance <= LARGEST:
            raise ValueError(f"a distance must be finite and not negative, but is {distance!r:.80}")
        return distance if distance >= SMALLEST else 0.0

    def _draft(self) -> "FunctionFeed":
        draft = copy.copy(self)
        draft.feed = self.feed.draft()
        draft.events, draft.founders = dict(self.events), dict(self.founders)
        return draft


def _equal(a: Event, b: Event) -> bool:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.array_equal(a, b)
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_equal(a[name], b[name]) for name in a)
    return bool(a == b)
