"""Incremental local outlier probabilities."""

from collections.abc import Callable, Hashable
from typing import Any

from streamlof.detectors import parameters
from streamlof.detectors.inputs import Event
from streamlof.detectors.kernels.loop import OutlierProbability
from streamlof.detectors.windowed import NeighborDetector
from streamlof.storable import storable


@storable("IncrementalLoOP")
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
        return OutlierProbability(self._graph(), parameters.positive("extent", self.extent))
