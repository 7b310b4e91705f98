"""Any river detector or pipeline, driven a block of rows at a time."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from river import base

from streamlof.detectors.foreign import is_ours
from streamlof.storable import storable


def seeded(detector: Any, seed: int | None) -> Any:
    """An untrained copy, in which every model that has no seed takes its own from `seed`."""
    if not all(hasattr(detector, method) for method in ("clone", "score_one", "learn_one")):
        raise TypeError(f"the detector must be a river detector or pipeline, not {detector!r:.80}")
    copy = detector.clone()
    if seed is None:
        return copy
    unseeded = (model for model in _models(copy) if getattr(model, "seed", 0) is None)
    for model, own_seed in zip(unseeded, itertools.count(seed)):
        model.seed = own_seed
    return copy.clone()


def _models(part: object) -> Iterator[Any]:
    if isinstance(part, base.Base):
        yield part
        part = vars(part)
    if isinstance(part, dict | list | tuple):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from _models(inner)


@storable("Scorer")
class Scorer:
    """One key's own copy of the detector."""

    def __init__(self, prototype: Any) -> None:
        self.detector = prototype.clone()
        self.known: dict[Any, float] = {}

    def score_learn(self, names: tuple, rows: np.ndarray, times: np.ndarray | None) -> np.ndarray:
        if not names:
            return np.zeros(len(rows))
        if is_ours(self.detector):
            return self.detector.score_learn_rows(names, rows, times)
        return np.array([self._score_learn_one(names, row) for row in rows.tolist()], float)

    def _score_learn_one(self, names: tuple, row: list[float]) -> float:
        # One NaN poisons river's running statistics, so an unknown keeps its last known value.
        self.known |= {name: x for name, x in zip(names, row, strict=True) if not math.isnan(x)}
        score = self.detector.score_one(dict(self.known))
        self.detector.learn_one(dict(self.known))
        return np.nan_to_num(score) if not math.isfinite(score) else score
