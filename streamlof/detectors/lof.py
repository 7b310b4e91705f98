"""The incremental Local Outlier Factor."""

from streamlof.detectors.kernels.lof import OutlierFactor
from streamlof.detectors.windowed import NeighborDetector
from streamlof.storable import storable


@storable("IncrementalLOF")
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

    def _model(self) -> OutlierFactor:
        return OutlierFactor(self._graph())
