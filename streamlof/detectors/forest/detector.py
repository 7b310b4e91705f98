"""The sliding-window isolation forest."""

from collections.abc import Hashable
from typing import Any

from streamlof.detectors import parameters
from streamlof.detectors.engine.detector import WindowedDetector
from streamlof.detectors.engine.feed import Feed
from streamlof.detectors.forest.forest import Forest
from streamlof.storage.state import storable

WARM_UP = 16  # trees on fewer events give nearly the same score to everything
MOST_TREES = 100_000


@storable
class WindowedIsolationForest(WindowedDetector):
    """An isolation forest (Liu et al. 2008) whose trees are renewed one at a time.

    The score is in (0, 1): about 0.5 or less for an ordinary event, and nearer 1 the fewer random
    splits it takes to isolate one. It is 0.0 until the window holds 16 events, or is full.

    Parameters
    ----------
    n_trees
        Each is renewed once per window, so no event pays for a whole refit.
    sample_size
        How many of the window's events a tree is grown on.
    window_size
        The most events that are kept, or None for no bound.
    window_time
        Keep only events within this many seconds (or this timedelta) of the newest.
    time_field
        The field that holds an event's time, in place of the argument `t`. It is not a feature.
    seed
        With a seed, scores depend on the events learned and on nothing else.

    Examples
    --------
    >>> forest = WindowedIsolationForest(seed=1)
    >>> for value in range(500):
    ...     forest.learn_one({"x": value % 10, "y": value % 7})
    >>> forest.score_one({"x": 5, "y": 3}) < 0.5 < forest.score_one({"x": 50, "y": -9})
    True

    """

    def __init__(
        self,
        n_trees: int = 100,
        sample_size: int = 256,
        window_size: int | None = 2048,
        window_time: Any = None,
        time_field: Hashable = None,
        seed: int | None = None,
    ) -> None:
        self.n_trees = n_trees
        self.sample_size = sample_size
        self.window_size = window_size
        self.window_time = window_time
        self.time_field = time_field
        self.seed = seed
        self._start()

    def _new_feed(self) -> Feed:
        forest = Forest(
            parameters.whole("n_trees", self.n_trees, 1, MOST_TREES),
            parameters.whole("sample_size", self.sample_size, 2),
            parameters.seed(self.seed),
        )
        return self._feed_for(forest, least=2, warm_up=WARM_UP)
