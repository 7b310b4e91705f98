"""Any detector's scores on one scale."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from streamlof.detectors import parameters
from streamlof.detectors.adapter import adapt
from streamlof.detectors.base import Detector
from streamlof.detectors.engine.batch import LEARN, SCORE
from streamlof.detectors.ensemble.unifier import Unifier
from streamlof.detectors.inputs import Event, Time
from streamlof.detectors.lof.detector import IncrementalLOF
from streamlof.storage.state import storable

MOST_SCORES = 1_000_000


@storable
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

    _inner: Detector
    _unifier: Unifier

    def __init__(self, detector: Any, scaling: str = "gaussian", window_size: int = 1000) -> None:
        self.detector = detector
        self.scaling = scaling
        self.window_size = window_size
        self._start()

    def explain_one(self, x: Event) -> dict[Hashable, float]:
        return self._inner.explain_one(x)

    def _one(self, x: Event, t: Time, mode: int) -> float:
        with self._lock:
            scores = np.array([self._inner._one(x, t, _with_score(mode))], float)
            self._unifier.run(scores, bool(mode & LEARN))
        return scores.item()

    def _many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        with self._lock:
            scores = self._inner._many(X, t, _with_score(mode))
            self._unifier.run(scores, bool(mode & LEARN))
        return scores

    def _assemble(self) -> dict[str, Any]:
        inner = adapt(self.detector)
        unifier = Unifier(
            parameters.whole("window_size", self.window_size, 2, MOST_SCORES),
            bool(parameters.one_of("scaling", self.scaling, ("gaussian", "gamma"))),
            inner._baseline,
        )
        return {"_inner": inner, "_unifier": unifier, "_lock": inner._lock}

    def _state(self) -> dict[str, Any]:
        adapter = {} if self._inner is self.detector else {"adapter": self._inner._state()}
        return {"scores": self._unifier.state()} | adapter

    def _restore(self, state: Any) -> None:
        self._unifier.restore(state["scores"])
        if self._inner is not self.detector:
            self._inner._restore(state["adapter"])

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"detector": IncrementalLOF()}


def _with_score(mode: int) -> int:
    """To learn an event is to learn its score."""
    return mode | SCORE if mode & LEARN else mode
