"""Feature bagging over the local outlier factor."""

import itertools
import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamlof.detectors import parameters
from streamlof.detectors.ensemble.bag import Bag
from streamlof.detectors.index.metric import METRICS
from streamlof.detectors.lof.detector import NeighborDetector
from streamlof.detectors.lof.factor import OutlierFactor
from streamlof.storage.state import storable

MOST_MEMBERS = 1000


@storable
class FeatureBagging(NeighborDetector):
    """The sum of exact LOFs over random subsets of the features (Lazarevic and Kumar 2005).

    An outlier that irrelevant features drown out for one member stands out for another. An
    ordinary event scores about `n_estimators`.

    Parameters
    ----------
    n_estimators
        Each member has from half to all but one of the first event's features. A feature that
        appears later joins three members in four.
    seed
        Fixes the subsets.

    The other parameters are those of `IncrementalLOF`, but the metric is a built-in one.

    Examples
    --------
    >>> bag = FeatureBagging(n_estimators=5, n_neighbors=3, seed=1)
    >>> bag.learn_many([{"x": i, "y": i % 3, "z": 50 * (i == 4)} for i in range(9)])
    >>> bag.window_ranking().tolist().index(4) < 5
    True

    """

    def __init__(
        self,
        n_estimators: int = 10,
        n_neighbors: int = 20,
        window_size: int | None = 1000,
        window_time: Any = None,
        time_field: Hashable = None,
        metric: str = "euclidean",
        duplicates: str = "distinct",
        scale: bool = False,
        seed: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.seed = seed
        super().__init__(
            n_neighbors, window_size, window_time, time_field, metric, duplicates, scale
        )

    @property
    def _baseline(self) -> float:
        return float(self.n_estimators)

    @property
    def subsets(self) -> list[list[Hashable]]:
        """Each member's features."""
        engine = self._feed.engine
        return [list(itertools.compress(engine.names(), ~row)) for row in engine.model.ignored()]

    def window_ranking(self) -> np.ndarray:
        """The stored events' positions (0 is the oldest), most anomalous first.

        It is breadth first: every member's top event, then every member's second, and so on.
        """
        with self._lock:
            engine = self._feed.engine
            if (count := engine.window.count_at(math.nan)) < engine.warm_up:
                return np.arange(count)
            scores = engine.model.member_scores(engine.window)
        turns = np.argsort(-scores, axis=1, kind="stable").T.ravel()
        return turns[np.sort(np.unique(turns, return_index=True)[1])]

    def _model(self) -> Bag:
        parameters.one_of("metric", self.metric, METRICS)
        count = parameters.whole("n_estimators", self.n_estimators, 1, MOST_MEMBERS)
        members = tuple(OutlierFactor(self._graph()) for _ in range(count))
        return Bag(members, parameters.seed(self.seed))
