"""Whether a stream's rows depend on earlier ones, as in metrics, or not, as in a shuffled table."""

import math

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing

MEMORY = 8192  # rows
FARTHEST = 2.0  # units: the most that one reading counts for
CLEAR = 0.05  # autocorrelation beyond what chance explains


class Dependence(Growing):
    """The lag-1 autocorrelation of the fields, each weighted by its variance."""

    centres: np.ndarray  # a mean of the readings: a median may jump, which looks like dependence
    last: np.ndarray  # deviation from that
    means: np.ndarray
    squares: np.ndarray
    products: np.ndarray
    degree: float  # from 0, for independent rows, to 1

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return dict.fromkeys(("centres", "last", "means", "squares", "products"), (width,))

    @step
    def learn(self, field: int, reading: float, age: int, unit: float) -> None:
        deviation = (reading - self.centres[field]) / unit if age else 0.0
        deviation, rate = min(max(deviation, -FARTHEST), FARTHEST), 1 / min(age + 1, MEMORY)
        self.centres[field] = self.centres[field] + rate * deviation * unit if age else reading
        self.means[field] += rate * (deviation - self.means[field])
        self.squares[field] += rate * (deviation * deviation - self.squares[field])
        self.products[field] += rate * (deviation * self.last[field] - self.products[field])
        self.last[field] = deviation

    @step
    def autocorrelation(self, field: int) -> float:
        """Its magnitude, from 0 to 1."""
        variance = self.squares[field] - self.means[field] ** 2
        return min(abs(self.products[field] - self.means[field] ** 2) / max(variance, 1e-12), 1.0)

    @step
    def fit(self, ages: np.ndarray) -> None:
        excess, variance = 0.0, 1e-12
        for field in range(len(ages)):
            if ages[field]:
                own = self.squares[field] - self.means[field] ** 2
                chance = 2 / math.sqrt(min(ages[field], MEMORY))
                excess += own * (self.autocorrelation(field) - chance)
                variance += own
        self.degree = min(max(excess / variance / CLEAR, 0.0), 1.0)
