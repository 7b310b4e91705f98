"""Any detector's scores on one scale."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from streamlof.detectors import parameters
from streamlof.detectors.base import Detector
from streamlof.detectors.foreign import Foreign, adapt
from streamlof.detectors.inputs import Event, Time
from streamlof.detectors.kernels.batch import LEARN, SCORE
from streamlof.detectors.kernels.unifier import Unifier
from streamlof.detectors.lof import IncrementalLOF
from streamlof.storable import storable

MOST_SCORES = 1_000_000


@storable("UnifiedScore")
class UnifiedScore(Detector):
    """A detector's score, regularised and scaled to [0, 1) (Kriegel et al. 2011).

    The score is 0 up to the mean of the recent scores. Above it, it is the share of the fitted
    distribution's upper part that lies lower, so 0.99 means the same for any detector. However
    extreme, a higher score stays higher. It is 0.0 for the first ten scores.

    Parameters
    ----------
    detector
        Any river anomaly detector, or a pipeline that ends in one.
    scaling
        The distribution that is fitted: "gaussian", or "gamma" for skewed scores.
    window_size
        How many recent scores it is fitted to.

    Examples
    --------
    >>> unified = UnifiedScore(IncrementalLOF())
    >>> unified.learn_many(np.random.default_rng(1).normal(size=(500, 2)))
    >>> unified.score_one({0: 0, 1: 0}) < 0.5, unified.score_one({0: 8, 1: 0}) > 0.999
    (True, True)

    """

    def __init__(self, detector: Any, scaling: str = "gaussian", window_size: int = 1000) -> None:
        self.scaling = scaling
        self.window_size = window_size
        self._inner = adapt(detector)
        self._unifier = Unifier(
            parameters.whole("window_size", window_size, 2, MOST_SCORES),
            bool(parameters.one_of("scaling", scaling, ("gaussian", "gamma"))),
            self._inner._baseline,
        )

    @property
    def detector(self) -> Any:
        return self._inner.detector if type(self._inner) is Foreign else self._inner

    def explain_one(self, x: Event) -> dict[Hashable, float]:
        return self._inner.explain_one(x)

    def _one(self, x: Event, t: Time, mode: int) -> float:
        scores = np.array([self._inner._one(x, t, _with_score(mode))], float)
        self._unifier.run(scores, bool(mode & LEARN))
        return scores.item()

    def _many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        scores = self._inner._many(X, t, _with_score(mode))
        self._unifier.run(scores, bool(mode & LEARN))
        return scores

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"detector": IncrementalLOF()}


def _with_score(mode: int) -> int:
    """To learn an event is to learn its score."""
    return mode | SCORE if mode & LEARN else mode
