"""Scaling scores to [0, 1] by a distribution fitted to the recent ones."""

import math
from typing import Any, TypedDict

import numpy as np

from streamlof.compiled import Struct, kernel, step
from streamlof.detectors.engine.batch import LARGEST
from streamlof.storage.state import checked, require, typed

WARM_UP = 10
CAP = 10.0  # standard deviations: what a score is remembered as, so that one cannot mask the next
THIN_TAIL = 1e-9  # below this a tail shrinks only logarithmically, so that it never rounds to 0


class UnifierState(TypedDict):
    recent: np.ndarray
    seen: int


class Unifier(Struct):
    gamma: bool
    baseline: float
    recent: np.ndarray  # a ring of regularised scores
    seen: int
    least: float
    mean: float
    deviation: float

    def __init__(self, size: int, gamma: bool, baseline: float) -> None:
        self.gamma = gamma
        self.baseline = baseline
        self.recent = np.zeros(size)

    def state(self) -> UnifierState:
        return {"recent": self.recent[: self.seen].copy(), "seen": self.seen}

    def restore(self, data: Any) -> None:
        state = typed(data, UnifierState)
        self.seen, size = state["seen"], len(self.recent)
        self.recent[: self.seen] = checked(state, "recent", float, min(self.seen, size))
        require(self.seen < 2**62 and np.abs(self.recent).max() <= LARGEST, "a score is impossible")
        if self.seen:
            self.fit(self.recent[(self.seen - 1) % size])

    @kernel
    def run(self, scores: np.ndarray, learn: bool) -> None:
        """Scale each score in place, and then, if asked, remember it."""
        for index in range(len(scores)):
            score = scores[index]
            regular = min(max(score, self.baseline, -LARGEST), LARGEST)
            scores[index] = self.scale(regular) if score == score else 0.0
            # Zeros before any other score are the detector's warm-up.
            if learn and score == score and (self.seen or score != 0):
                self.remember(regular)

    @step
    def is_warm(self) -> bool:
        return self.seen >= min(WARM_UP, len(self.recent))

    @step
    def scale(self, score: float) -> float:
        if not self.is_warm() or score <= self.mean:
            return 0.0
        excess = score - self.mean
        if self.deviation == 0:
            tail = 0.0
        elif self.gamma and self.mean > self.least:
            shape = ((self.mean - self.least) / self.deviation) ** 2
            at = shape * (score - self.least) / (self.mean - self.least)
            tail = gamma_tail(shape, at) / gamma_tail(shape, shape)
        else:
            tail = math.erfc(excess / (self.deviation * math.sqrt(2)))
        slow_tail = THIN_TAIL / (1 + math.log1p(min(excess / (self.deviation or 1.0), 1e300)))
        return 1 - min(max(tail, slow_tail), 1.0)

    @step
    def remember(self, score: float) -> None:
        if self.is_warm() and self.deviation > 0:
            score = min(score, self.mean + CAP * self.deviation)
        self.recent[self.seen % len(self.recent)] = score
        self.seen += 1
        self.fit(score)

    @kernel
    def fit(self, score: float) -> None:
        """The mean is summed relative to the latest score, so that equal scores give it exactly."""
        recent = self.recent[: self.seen]
        least, total, squares = score, 0.0, 0.0
        for value in recent:
            least, total = min(least, value), total + (value - score)
        mean = score + total / len(recent)
        for value in recent:
            squares += (value - mean) ** 2
        self.least, self.mean, self.deviation = least, mean, math.sqrt(squares / len(recent))


@step
def gamma_tail(shape: float, x: float) -> float:
    """The regularised upper incomplete gamma function: a series, or a continued fraction."""
    factor = math.exp(shape * math.log(x) - x - math.lgamma(shape)) if x < 1e100 else 0.0
    terms = 100 + int(10 * math.sqrt(shape))
    if x < shape + 1:
        term = total = 1 / shape
        for n in range(1, terms):
            term *= x / (shape + n)
            total += term
        return 1 - factor * total
    fraction = 0.0
    for n in range(terms, 0, -1):
        fraction = n * (shape - n) / (x - shape + 2 * n + 1 + fraction)
    return factor / (x - shape + 1 + fraction)
