"""The common methods for a river detector or pipeline that is not one of ours."""

import collections
import numbers
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamlof.detectors import explanation, inputs
from streamlof.detectors.base import Detector
from streamlof.detectors.inputs import Event, Time
from streamlof.detectors.kernels.batch import CHECK, LARGEST, LEARN

REMEMBERED = 256  # events, for explanations


def is_ours(detector: Any) -> bool:
    """Not `isinstance`, which river lets look through a pipeline to its last step."""
    return issubclass(type(detector), Detector)


def adapt(detector: Any) -> Detector:
    if is_ours(detector):
        return detector
    if isinstance(detector, type) or not all(
        hasattr(detector, method) for method in ("learn_one", "score_one")
    ):
        raise TypeError(f"a detector must be a river anomaly detector, not {detector!r:.80}")
    return Foreign(detector)


class Foreign(Detector):
    """Events go to the detector as they are but for unknown values, and times do not."""

    def __init__(self, detector: Any) -> None:
        self.detector = detector
        self._recent: collections.deque[dict] = collections.deque(maxlen=REMEMBERED)

    def explain_one(self, x: Event) -> dict[Hashable, float]:
        event = _numbers(x)
        window = [[past.get(name, 0.0) for name in event] for past in map(_numbers, self._recent)]
        parts = explanation.departures(np.array([*event.values()], float), np.array(window, float))
        return explanation.shares(list(event), parts)

    def _one(self, x: Event, t: Time, mode: int) -> float:
        if mode == CHECK:
            return 0.0
        x = self._without_unknowns(x)
        score = self.detector.score_one(x)
        if mode & LEARN:
            self.detector.learn_one(x)
            self._recent.append(dict(x) if isinstance(x, dict) else {})
        return score

    def _without_unknowns(self, x: Event) -> Event:
        """One NaN poisons river's running statistics, so the previous event's value stands in."""
        if not isinstance(x, dict) or not any(map(_is_unknown, x.values())):
            return x
        previous = self._recent[-1] if self._recent else {}
        filled = {name: previous.get(name) if _is_unknown(v) else v for name, v in x.items()}
        return {name: value for name, value in filled.items() if value is not None}

    def _many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        return np.array([self._one(x, None, mode) for x in inputs.as_events(X)], float)


def _is_unknown(value: Any) -> bool:
    return value is None or (isinstance(value, numbers.Real) and value != value)


def _numbers(x: dict) -> dict:
    return {
        name: value
        for name, value in x.items()
        if isinstance(value, numbers.Real) and not abs(float(value)) > LARGEST
    }
