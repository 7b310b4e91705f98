"""Each field's usual value, and how far from it the field usually goes."""

import math

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing
from streamlof.compiled.selection import median, select
from streamlof.features.sampling import GOLDEN

SAMPLE = 512  # readings of each field
MEMORY = 10_000  # readings for which one stays in the sample, on average
FIRST_FIT = 16  # readings
WILDEST = 20.0  # times the 95th percentile: the most that one deviation counts for
NO_UNIT = 1e-150  # that of a constant


@step
def is_due(count: int) -> bool:
    """Whether to fit anew after this many rows: every 8 at first, and every 256 from 4,096 on."""
    interval = 8
    while interval < 256 and 32 * interval <= count:
        interval *= 2
    return count >= FIRST_FIT and count & (interval - 1) == 0


class Scales(Growing):
    """Fitted to a reservoir sample that favours the last few weeks of minute data."""

    phase: float  # which readings are sampled
    sample: np.ndarray  # [field, place]
    centres: np.ndarray  # the median
    units: np.ndarray  # the RMS deviation of the readings that deviate; 0 if none ever has
    spreads: np.ndarray  # the RMS deviation of all, which is less if the field is mostly constant
    work: np.ndarray
    scratch = ("work",)
    fixed = ("phase",)

    def __init__(self, seed: int) -> None:
        self.phase = seed % 1009 / 1009

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        size = min(rows, SAMPLE)
        by_field = dict.fromkeys(("centres", "units", "spreads"), (width,))
        return {"sample": (width, size), "work": (size,), **by_field}

    @step
    def unit(self, field: int, reading: float) -> float:
        """A field that has never moved takes its first move as its unit."""
        unit = self.units[field] or abs(reading - self.centres[field])
        return unit if unit > NO_UNIT else NO_UNIT

    @step
    def learn(self, field: int, reading: float, age: int) -> None:
        """`age` is the number of the field's readings before this one."""
        if age == 0:
            self.centres[field], self.units[field], self.spreads[field] = reading, 0.0, 0.0
        if self.units[field] == 0:
            self.units[field] = abs(reading - self.centres[field])
        place = age
        if age >= SAMPLE:
            draw = age * GOLDEN + self.phase
            place = int((draw - math.floor(draw)) * min(age + 1, MEMORY))
        if place < SAMPLE:
            self.sample[field, place] = reading
        if is_due(age + 1):
            self.fit(field, min(age + 1, SAMPLE))

    @step
    def fit(self, field: int, size: int) -> None:
        sample, work = self.sample[field], self.work
        for place in range(size):
            work[place] = sample[place]
        centre = self.centres[field] = median(work[:size])
        moved = 0
        for place in range(size):
            work[moved] = abs(sample[place] - centre)
            moved += work[moved] > 0
        if moved:
            limit = WILDEST * select(work[:moved], (moved - 1) * 19 // 20)
            total = 0.0
            for place in range(moved):
                total += min(work[place] / limit, 1.0) ** 2
            self.units[field] = limit * math.sqrt(total / moved)
        self.spreads[field] = self.units[field] * math.sqrt(max(moved, 1) / size)
