"""Feature bagging over the local outlier factor."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamlof.detectors import parameters
from streamlof.detectors.feed import Feed
from streamlof.detectors.kernels.bagging import Bag
from streamlof.detectors.kernels.lof import OutlierFactor
from streamlof.detectors.kernels.metric import METRICS
from streamlof.detectors.windowed import NeighborDetector
from streamlof.storable import storable

MOST_MEMBERS = 1000


@storable("FeatureBagging")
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

    _feed: Feed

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
        parameters.one_of("metric", metric, METRICS)
        super().__init__(
            n_neighbors, window_size, window_time, time_field, metric, duplicates, scale
        )
        self._baseline = float(n_estimators)

    @property
    def subsets(self) -> list[list[Hashable]]:
        """Each member's features."""
        index = self._feed.columns.index
        return [
            [name for name, column in index.items() if not ignored[column]]
            for ignored in self._feed.engine.model.ignored()
        ]

    def window_ranking(self) -> np.ndarray:
        """The stored events' positions (0 is the oldest), most anomalous first.

        It is breadth first: every member's top event, then every member's second, and so on.
        """
        with self._feed.lock:
            engine = self._feed.engine
            if engine.window.count < engine.warm_up:
                return np.arange(engine.window.count)
            scores = engine.model.member_scores(engine.window)
        turns = np.argsort(-scores, axis=1, kind="stable").T.ravel()
        return turns[np.sort(np.unique(turns, return_index=True)[1])]

    def _model(self) -> Bag:
        count = parameters.whole("n_estimators", self.n_estimators, 1, MOST_MEMBERS)
        members = tuple(OutlierFactor(self._graph()) for _ in range(count))
        return Bag(members, parameters.seed(self.seed))
