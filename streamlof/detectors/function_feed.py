"""Feeding events of any kind to an engine whose distances come from a Python function."""

import copy
import numbers
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from streamlof.detectors import explanation, inputs
from streamlof.detectors.feed import Feed
from streamlof.detectors.inputs import Event, Time
from streamlof.detectors.kernels.batch import LARGEST, LEARN, SCORE, SMALLEST
from streamlof.detectors.kernels.engine import Engine

MOST_LOCATIONS = 10_000  # the table of their distances takes 800 MB


class FunctionFeed:
    """The function is called once for each stored location, before anything changes.

    The engine sees events without features, and reads their distances from its table.
    """

    def __init__(self, engine: Engine, time_field: Hashable, metric: Callable) -> None:
        self.engine = engine
        self.time_field = time_field
        self.metric = metric
        self.blanks = Feed(engine, None)
        self.events: dict[int, Event] = {}  # by row of the window
        self.places: dict[int, Event] = {}  # by location: the event that founded it
        self.measured: list[Event] = []  # the event that the table's query row is for, if any

    @property
    def lock(self) -> Any:
        return self.blanks.lock

    def one(self, x: Event, t: Time, mode: int) -> float:
        if t is None and isinstance(x, Mapping):
            t = x.get(self.time_field)
        x = self._without_time(x)
        graph, window = self.engine.model.graph, self.engine.window
        with self.lock:
            if not (self.measured and _equal(self.measured[0], x)):
                self._measure(x)
            if not mode & LEARN:
                return self.blanks.one({}, t, mode)
            if graph.used >= MOST_LOCATIONS + 1:
                raise ValueError(f"a distance function allows {MOST_LOCATIONS:,} distinct events")
            if self.blanks.timed and window.has_expired(inputs.seconds(t)):
                return self.blanks.one({}, t, mode & SCORE)
            row, vacancy = int(window.row(window.count)), int(graph.spare[graph.used])
            score = self.blanks.one({}, t, mode)
            self.events[row] = self.measured.pop()
            if graph.locations[row] == vacancy:
                self.places[vacancy] = self.events[row]
            return score

    def many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        """The function may fail on any event, so a copy learns the batch and then takes over."""
        events = inputs.as_events(X)
        times: Any = [None] * len(events)
        if t is not None and self.blanks.timed:
            times = inputs.all_seconds(t, len(events)).tolist()
        with self.lock:
            feed = self._copy() if mode & LEARN else self
            scores = [feed.one(x, time, mode) for x, time in zip(events, times, strict=True)]
            feed.blanks.lock = self.lock
            vars(self).update(vars(feed))
        return np.array(scores, float)

    def forget(self, x: Event) -> None:
        with self.lock:
            x = self._without_time(x)
            for position, row in enumerate(self.engine.window.rows().tolist()):
                if _equal(self.events[row], x):
                    return self.engine.forget(position)
        raise KeyError(f"no event in the window equals {x!r:.200}")

    def explain(self, x: Event) -> dict[Hashable, float]:
        """How far each field alone would take the nearest stored event from where it is."""
        x = self._without_time(x)
        if not isinstance(x, Mapping):
            return {"event": 1.0}
        with self.lock:
            stored = [self.events[row] for row in self.engine.window.rows().tolist()]
        nearest = min(stored, key=lambda event: self._distance(x, event), default=x)
        parts = [self._distance({**nearest, name: value}, nearest) for name, value in x.items()]
        return explanation.shares(list(x), np.array(parts))

    def _without_time(self, x: Event) -> Event:
        if self.time_field is None or not isinstance(x, Mapping):
            return x
        return {name: value for name, value in x.items() if name != self.time_field}

    def _measure(self, x: Event) -> None:
        graph = self.engine.model.graph
        live = np.flatnonzero(graph.lists.nodes["events"]).tolist()
        self.measured.clear()
        graph.space.query[live] = [self._distance(x, self.places[location]) for location in live]
        self.measured.append(copy.deepcopy(x))

    def _distance(self, a: Event, b: Event) -> float:
        distance: Any = self.metric(a, b)
        is_number = isinstance(distance, float | int | numbers.Real)
        if not is_number or not 0 <= distance <= LARGEST:
            raise ValueError(f"a distance must be finite and not negative, but is {distance!r:.80}")
        return distance if distance >= SMALLEST else 0.0

    def _copy(self) -> "FunctionFeed":
        twin = FunctionFeed(copy.deepcopy(self.engine), self.time_field, self.metric)
        twin.events, twin.places = dict(self.events), dict(self.places)
        return twin


def _equal(a: Event, b: Event) -> bool:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.array_equal(a, b)
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(_equal(a[name], b[name]) for name in a)
    return bool(a == b)
