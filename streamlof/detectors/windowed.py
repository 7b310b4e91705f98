"""Detectors that are one engine: a window, and a model of it."""

import abc
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from streamlof.compiled import Struct
from streamlof.detectors import parameters
from streamlof.detectors.base import Detector
from streamlof.detectors.feed import Feed
from streamlof.detectors.function_feed import MOST_LOCATIONS, FunctionFeed
from streamlof.detectors.inputs import Event, Time
from streamlof.detectors.kernels.batch import LEARN, SCORE
from streamlof.detectors.kernels.engine import Engine
from streamlof.detectors.kernels.graph import Graph
from streamlof.detectors.kernels.metric import METRICS
from streamlof.detectors.kernels.space import VectorSpace
from streamlof.detectors.kernels.table import TableSpace
from streamlof.detectors.kernels.window import Window

MOST_NEIGHBORS = 10_000


class WindowedDetector(Detector):
    _feed: Feed | FunctionFeed

    def learn_one(self, x: Event, t: Time = None) -> None:
        self._feed.one(x, t, LEARN)

    def score_one(self, x: Event, t: Time = None) -> float:
        return self._feed.one(x, t, SCORE)

    def explain_one(self, x: Event) -> dict[Hashable, float]:
        return self._feed.explain(x)

    def _one(self, x: Event, t: Time, mode: int) -> float:
        return self._feed.one(x, t, mode)

    def _many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        return self._feed.many(X, t, mode)


class NeighborDetector(WindowedDetector):
    """The LOF family. A subclass says what it reads off the neighbour graph."""

    def __init__(
        self,
        n_neighbors: int = 20,
        window_size: int | None = 1000,
        window_time: Any = None,
        time_field: Hashable = None,
        metric: str | Callable[[Event, Event], float] = "euclidean",
        duplicates: str = "distinct",
        scale: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.window_size = window_size
        self.window_time = window_time
        self.time_field = time_field
        self.metric = metric
        self.duplicates = duplicates
        self.scale = scale

        k = parameters.whole("n_neighbors", n_neighbors, 1, MOST_NEIGHBORS)
        window = Window(*parameters.window(window_size, window_time, time_field, least=k + 1))
        engine = Engine(window, self._model(), warm_up=k + 1)
        if callable(metric):
            self._feed = FunctionFeed(engine, time_field, metric)
        else:
            self._feed = Feed(engine, time_field)

    def forget_one(self, x: Event) -> None:
        """Delete the oldest stored event that equals `x`, or raise KeyError."""
        self._feed.forget(x)

    def window_scores(self) -> np.ndarray:
        """The score of each stored event among the others, oldest first."""
        with self._feed.lock:
            engine = self._feed.engine
            if engine.window.count < engine.warm_up:
                return np.zeros(engine.window.count)
            return engine.model.window_scores(engine.window)

    @abc.abstractmethod
    def _model(self) -> Struct: ...

    def _graph(self) -> Graph:
        copies_count = parameters.one_of("duplicates", self.duplicates, ("distinct", "count"))
        return Graph(self._space(), self.n_neighbors, bool(copies_count))

    def _space(self) -> Struct:
        parameters.one_of("scale", self.scale, (False, True))
        if not callable(self.metric):
            return VectorSpace(parameters.one_of("metric", self.metric, METRICS), self.scale)
        if self.scale:
            raise ValueError("scale=True needs a built-in metric: scale inside your function")
        if self.window_size is not None:
            parameters.whole(
                "with a distance function, window_size", self.window_size, 2, MOST_LOCATIONS
            )
        return TableSpace()
