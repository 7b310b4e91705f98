"""Each field's next reading, by autoregression on its last few."""

import math
from typing import ClassVar

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing
from streamlof.compiled.linear import sweep
from streamlof.compiled.selection import median
from streamlof.features.scales import is_due

RECENT = 32  # rows, whose median is a field's level
LEVEL_EVERY = 4  # rows
LAGS = 8
MEMORY = 8192  # rows
TRUSTED = 6.0  # units from the level; a row that goes farther has less weight in the fit
RIDGE = 1e-4


class Forecast(Growing):
    """It regresses differences from the level, so that the fit still holds after a level shift."""

    recent: np.ndarray  # [field, row]: a ring
    turn: np.ndarray  # [0]: the next place in the rings, modulo RECENT
    levels: np.ndarray
    moments: np.ndarray  # [field, i, j]: of the lags and, last, the reading that followed them
    coefficients: np.ndarray  # [field, lag]
    expected: np.ndarray  # of the row at hand
    terms: np.ndarray  # [field, i]: its lags, less the level
    work: np.ndarray
    system: np.ndarray
    scratch = ("expected", "terms", "work", "system")
    dtypes: ClassVar = {"turn": np.uint8}

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return {
            "recent": (width, RECENT),
            "turn": (1,),
            "levels": (width,),
            "moments": (width, LAGS + 1, LAGS),
            "coefficients": (width, LAGS),
            "expected": (width,),
            "terms": (width, LAGS),
            "work": (RECENT,),
            "system": (LAGS, LAGS + 1),
        }

    @step
    def measure(self, field: int) -> float:
        level, turn, change = self.levels[field], np.int64(self.turn[0]), 0.0
        for lag in range(LAGS):
            term = self.recent[field, (turn - 1 - lag) & (RECENT - 1)] - level
            self.terms[field, lag] = term
            change += self.coefficients[field, lag] * term
        self.expected[field] = level + change
        return level + change

    @step
    def restart(self, field: int, reading: float) -> None:
        self.recent[field] = self.levels[field] = self.expected[field] = reading
        self.moments[field] = self.coefficients[field] = self.terms[field] = 0.0

    @step
    def learn(self, field: int, reading: float, age: int, unit: float) -> None:
        terms, moments = self.terms[field], self.moments[field]
        target = reading - self.levels[field]
        farthest = max(abs(target), TRUSTED * unit)
        for lag in range(LAGS):
            farthest = max(farthest, abs(terms[lag]))
        rate = 1 / min(age + 1, MEMORY)
        kept, weight = 1 - rate, rate * (TRUSTED * unit / farthest) ** 2
        for i in range(LAGS + 1):
            factor = weight * (terms[i] if i < LAGS else target)
            for j in range(LAGS):
                moments[i, j] = kept * moments[i, j] + factor * terms[j]
        if is_due(age + 1):
            self.fit(field, age + 1)

    @step
    def fit(self, field: int, count: int) -> None:
        moments, system, variance = self.moments[field], self.system, 1e-300
        for lag in range(LAGS):
            variance = max(variance, moments[lag, lag])
        for i in range(LAGS):
            for j in range(LAGS + 1):
                system[i, j] = moments[j, i] / variance
            system[i, i] += RIDGE + 1 / count
        sweep(system, LAGS)
        for lag in range(LAGS):
            self.coefficients[field, lag] = system[lag, LAGS]

    @step
    def follow(self, readings: np.ndarray, fills_gaps: bool) -> None:
        """An unknown reading is taken to be the expected one, kept within the recent range."""
        turn = self.turn[0] % RECENT
        for field in range(len(readings)):
            reading, recent = readings[field], self.recent[field]
            if math.isnan(reading):
                if not fills_gaps:
                    continue
                least = most = recent[0]
                for earlier in recent:
                    least, most = min(least, earlier), max(most, earlier)
                reading = min(max(least, self.expected[field]), most)
            recent[turn] = reading
            if turn % LEVEL_EVERY == 0:
                for place in range(RECENT):
                    self.work[place] = recent[place]
                self.levels[field] = median(self.work)
        self.turn[0] = (turn + 1) % RECENT
