"""The common methods for a river detector or pipeline that is not one of ours."""

import collections
import copy
import numbers
import threading
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamlof.detectors import explanation, inputs
from streamlof.detectors.base import Detector
from streamlof.detectors.engine.batch import CHECK, LARGEST, LEARN
from streamlof.detectors.inputs import Event, Time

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
        fix = f": write {detector.__name__}()" if isinstance(detector, type) else ""
        raise TypeError(f"a detector must be a river anomaly detector, not {detector!r:.80}{fix}")
    return RiverAdapter(detector)


class RiverAdapter(Detector):
    """Events go to the detector as they are but for unknown values, and times do not."""

    _recent: collections.deque[dict]

    def __init__(self, detector: Any) -> None:
        self.detector = detector
        self._start()

    def explain_one(self, x: Event) -> dict[Hashable, float]:
        event = _numbers(x)
        window = [[past.get(name, 0.0) for name in event] for past in map(_numbers, self._recent)]
        parts = explanation.departures(np.array([*event.values()], float), np.array(window, float))
        return explanation.shares(list(event), parts)

    def _assemble(self) -> dict[str, Any]:
        return {"_recent": collections.deque(maxlen=REMEMBERED), "_lock": threading.RLock()}

    def _state(self) -> list[dict]:
        return list(self._recent)

    def _restore(self, state: Any) -> None:
        self._recent.extend(state)

    def _one(self, x: Event, t: Time, mode: int) -> float:
        if mode == CHECK:
            return 0.0
        with self._lock:
            x = self._without_unknowns(inputs.as_dict(x) if isinstance(x, np.ndarray) else x)
            score = self.detector.score_one(copy.copy(x))
            if mode & LEARN:
                self._recent.append(dict(x) if isinstance(x, dict) else {})
                self.detector.learn_one(copy.copy(x))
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
