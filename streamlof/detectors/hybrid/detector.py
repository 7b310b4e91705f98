"""The default detector."""

from collections.abc import Hashable
from typing import Any

from streamlof.detectors import parameters
from streamlof.detectors.engine.detector import WindowedDetector
from streamlof.detectors.engine.feed import Feed
from streamlof.detectors.hybrid.hybrid import Hybrid
from streamlof.storage.state import storable

WARM_UP = 32


@storable
class HybridDetector(WindowedDetector):
    """Nearest neighbours and an isolation forest together, with nothing to tune or scale.

    The score is in [0, 1). An ordinary event gets about 0.1, and one at the fringe of the usual
    0.5. Further out, score / (1 - score) grows in step with the distance. It is 0.0 for the first
    32 events, and settles after about 250.

    Parameters
    ----------
    seed
        With a seed, scores depend on the events learned and on nothing else.
    window_size
        The most events that are kept, or None for no bound. Neighbours are among the latest 512.
    window_time
        Keep only events within this many seconds (or this timedelta) of the newest.
    time_field
        The field that holds an event's time, in place of the argument `t`. It is not a feature.

    Examples
    --------
    >>> detector = HybridDetector(seed=1)
    >>> for second in range(500):
    ...     detector.learn_one({"bytes": 1000 * (second % 17), "seconds": second % 5 / 100})
    >>> detector.score_one({"bytes": 8000, "seconds": 0.02}) < 0.2
    True
    >>> detector.score_one({"bytes": 8000, "seconds": 0.3}) > 0.9
    True

    """

    def __init__(
        self,
        seed: int | None = None,
        window_size: int | None = 2048,
        window_time: Any = None,
        time_field: Hashable = None,
    ) -> None:
        self.seed = seed
        self.window_size = window_size
        self.window_time = window_time
        self.time_field = time_field
        self._start()

    def _new_feed(self) -> Feed:
        return self._feed_for(Hybrid(parameters.seed(self.seed)), least=WARM_UP, warm_up=WARM_UP)
