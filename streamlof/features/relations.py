"""What each field should be, given the others in its row."""

import math

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing
from streamlof.compiled.linear import sweep
from streamlof.features.scales import NO_UNIT, is_due

MOST_FIELDS = 64  # the cost grows with their square
MEMORY = 8192  # rows
TRUSTED = 6.0  # units from the mean: the most that one reading counts for
RIDGE = 0.15**2  # in square units: no relation is taken to be more exact than this


class Relations(Growing):
    """The linear regression of each field on the rest, from the inverse of their covariance."""

    count: int
    means: np.ndarray
    covariance: np.ndarray
    slopes: np.ndarray  # [other, field]
    expected: np.ndarray  # of the row at hand
    deviations: np.ndarray
    scratch = ("expected", "deviations")

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        width = min(width, MOST_FIELDS)
        by_field = dict.fromkeys(("means", "expected", "deviations"), (width,))
        return {"covariance": (width, width), "slopes": (width, width), **by_field}

    @step
    def measure(self, readings: np.ndarray, levels: np.ndarray) -> None:
        """A field's recent level stands in for a reading that is unknown."""
        expected, deviations = self.expected, self.deviations
        for field in range(len(expected)):
            reading = levels[field] if math.isnan(readings[field]) else readings[field]
            expected[field], deviations[field] = self.means[field], reading - self.means[field]
        for other in range(len(expected)):
            slopes, deviation = self.slopes[other], deviations[other]
            for field in range(len(expected)):
                expected[field] += slopes[field] * deviation

    @step
    def restart(self, field: int, reading: float) -> None:
        if field < len(self.means):
            self.means[field], self.deviations[field] = reading, 0.0
            self.covariance[field] = self.covariance[:, field] = 0.0
            self.slopes[field] = self.slopes[:, field] = 0.0

    @step
    def learn(self, ages: np.ndarray, units: np.ndarray) -> None:
        self.count += 1
        rate, deviations = 1 / min(self.count, MEMORY), self.deviations
        for field in range(len(deviations)):
            limit = TRUSTED * units[field]
            deviations[field] = min(max(deviations[field], -limit), limit)
            self.means[field] += deviations[field] / min(ages[field] + 1, MEMORY)
        for other in range(len(deviations)):
            row, factor = self.covariance[other], rate * deviations[other]
            for field in range(len(deviations)):
                row[field] = (1 - rate) * row[field] + factor * deviations[field]
        if is_due(self.count):
            self.fit(units)

    @step
    def fit(self, units: np.ndarray) -> None:
        slopes, width = self.slopes, len(self.means)
        scales = self.deviations
        for field in range(width):
            scales[field] = max(units[field], math.sqrt(self.covariance[field, field]), NO_UNIT)
        for other in range(width):
            for field in range(width):
                slopes[other, field] = self.covariance[other, field] / scales[other] / scales[field]
            slopes[other, other] += RIDGE + width / self.count
        sweep(slopes, width)
        for field in range(width):
            factor, slopes[field, field] = -scales[field] / slopes[field, field], 0.0
            for other in range(width):
                slopes[other, field] *= factor / scales[other] if units[other] else 0.0
