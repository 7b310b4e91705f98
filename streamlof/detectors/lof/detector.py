"""The LOF family as river models."""

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from streamlof.detectors import parameters
from streamlof.detectors.engine.detector import WindowedDetector
from streamlof.detectors.engine.model import Model
from streamlof.detectors.index.metric import METRICS
from streamlof.detectors.index.table_space import TableSpace
from streamlof.detectors.index.vector_space import VectorSpace
from streamlof.detectors.inputs import Event
from streamlof.detectors.lof.factor import OutlierFactor
from streamlof.detectors.lof.function_feed import MOST_LOCATIONS, FunctionFeed
from streamlof.detectors.lof.graph import Graph
from streamlof.detectors.lof.probability import OutlierProbability
from streamlof.storage.state import storable

MOST_NEIGHBORS = 10_000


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
        self._start()

    def forget_one(self, x: Event) -> None:
        """Delete the oldest stored event that equals `x`, or raise KeyError."""
        self._feed.forget(x)

    def window_scores(self) -> np.ndarray:
        """The score of each stored event among the others, oldest first."""
        with self._lock:
            engine = self._feed.engine
            if (count := engine.window.count_at(math.nan)) < engine.warm_up:
                return np.zeros(count)
            return engine.model.window_scores(engine.window)

    def _new_feed(self) -> Any:
        k = parameters.whole("n_neighbors", self.n_neighbors, 1, MOST_NEIGHBORS)
        feed = self._feed_for(self._model(), least=k + 1, warm_up=k + 1)
        return FunctionFeed(feed, self.metric) if callable(self.metric) else feed

    def _model(self) -> Model:
        return OutlierFactor(self._graph(), self._may_be_sparse())

    def _may_be_sparse(self) -> bool:
        return self.metric in ("euclidean", "manhattan", "cosine") and not self.scale

    def _graph(self) -> Graph:
        copies_count = parameters.one_of("duplicates", self.duplicates, ("distinct", "count"))
        return Graph(self._space(), self.n_neighbors, bool(copies_count))

    def _space(self) -> VectorSpace | TableSpace:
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


@storable
class IncrementalLOF(NeighborDetector):
    """The exact Local Outlier Factor (Breunig et al. 2000) over a sliding window.

    The score is how many times denser an event's neighbours lie than it does: about 1 inside a
    cluster, and well above for an outlier. It is 0.0 until the window holds `n_neighbors + 1`
    events. While they are all the same, it is 1.0 for that event and 100.0 for any other.

    Parameters
    ----------
    n_neighbors
        The paper's k. Every event tied with the k-th is a neighbour too.
    window_size
        The most events that are kept, or None for no bound.
    window_time
        Keep only events within this many seconds (or this timedelta) of the newest.
    time_field
        The field that holds an event's time, in place of the argument `t`. It is not a feature.
    metric
        "euclidean", "manhattan", "chebyshev", "cosine", or a symmetric function of two events,
        which can then be anything, such as strings or sets.
    duplicates
        With "distinct", copies of an event count once towards k. With "count", each counts.
    scale
        Measure each feature in its own robust spread, taken from the window.

    Examples
    --------
    >>> lof = IncrementalLOF(n_neighbors=3)
    >>> for value in range(1, 8):
    ...     lof.learn_one({"x": value})
    >>> round(lof.score_one({"x": 4.5}), 2), round(lof.score_one({"x": 20}), 2)
    (0.91, 6.07)

    """

    _baseline = 1.0


@storable
class IncrementalLoOP(NeighborDetector):
    """Exact Local Outlier Probabilities (Kriegel et al. 2009) over a sliding window.

    The score is in [0, 1]: 0 for an event that lies as densely as its neighbours, and near 1 for
    one that lies far more sparsely than is usual in the window.

    Parameters
    ----------
    extent
        The paper's lambda, in standard deviations. It changes the contrast, not the order.

    The other parameters are those of `IncrementalLOF`.

    Examples
    --------
    >>> loop = IncrementalLoOP(n_neighbors=3)
    >>> for value in range(1, 8):
    ...     loop.learn_one({"x": value})
    >>> loop.score_one({"x": 4.5}), round(loop.score_one({"x": 20}), 2)
    (0.0, 1.0)

    """

    def __init__(
        self,
        n_neighbors: int = 20,
        window_size: int | None = 1000,
        window_time: Any = None,
        time_field: Hashable = None,
        metric: str | Callable[[Event, Event], float] = "euclidean",
        duplicates: str = "distinct",
        scale: bool = False,
        extent: float = 3.0,
    ) -> None:
        self.extent = extent
        super().__init__(
            n_neighbors, window_size, window_time, time_field, metric, duplicates, scale
        )

    def _model(self) -> OutlierProbability:
        return OutlierProbability(
            self._graph(), self._may_be_sparse(), parameters.positive("extent", self.extent)
        )
