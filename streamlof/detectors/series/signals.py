"""The signals of a series: how far its latest rows are from what each view of its past expects."""

import math
from typing import ClassVar

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing
from streamlof.detectors.series.calibration import Peaks

# The views, each of which expects a value of each field.
VIEWS = FORECAST, OTHERS, DAILY, WEEKLY, ANCHOR = range(5)
SIGNALS = (
    SPIKE,  # the largest error of a forecast, against that field's own largest
    ERROR,  # the forecasts' errors over the last few rows
    RELATION,  # the field that has lately been farthest from what the others suggest
    DAY,  # the lasting difference from this time on earlier days
    WEEK,  # and from this time in earlier weeks
    LEVEL,  # a field has left its steady level
    STUCK,  # a field is frozen or missing
    SHAPE,  # the distance from the last dozen rows to the nearest earlier stretches
    LONG_SHAPE,  # and from the last thirty
) = range(9)
SIGNAL_COUNT, VIEW_COUNT = len(SIGNALS), len(VIEWS)
VIEW_OF = (FORECAST, FORECAST, OTHERS, DAILY, WEEKLY, ANCHOR, FORECAST, FORECAST, FORECAST)

SMOOTHING = 8  # rows
MEMORY = 8192  # rows, of the errors' variance
WILDEST, ORDINARY = 30.0, 4.0  # standard deviations: the most that one error adds to a variance
MOST_UNITS = 12.0  # and the most in the field's units, so that a run of errors cannot compound
FARTHEST = 1e3  # standard deviations
# Among several fields, no noise is taken to be less than these shares of a field's unit.
NOISE_FLOOR, SPIKE_FLOOR, SOLE_FLOOR = 0.15, 0.5, 1e-3
HEAVY_MARGIN = 2.0  # times its peak, by which the heaviest tail is scaled down further
KNOWN_PEAKS = 384  # rows, from which a field's own peak is known
BELL_PEAK = 2.8  # standard deviations: what a bell curve reaches in one block in nine


class Errors(Growing):
    """Turns each field's errors into its energy in each signal. A signal sums up those energies."""

    variances: np.ndarray  # [view, field]
    counts: np.ndarray
    ordinary: np.ndarray  # [field]: the variance of its forecast's errors, without the spikes
    sizes: Peaks  # of those errors
    smoothed: np.ndarray  # [signal, field], before the row at hand
    errors: np.ndarray  # [view, field], in that row; NaN where a view expects nothing
    energies: np.ndarray  # [signal, field], with that row; signed in DAY and WEEK
    scratch = ("errors", "energies")
    dtypes: ClassVar = {"counts": int}

    def __init__(self) -> None:
        self.sizes = Peaks()

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return {
            "ordinary": (width,),
            **dict.fromkeys(("variances", "counts", "errors"), (ANCHOR, width)),
            **dict.fromkeys(("smoothed", "energies"), (SHAPE, width)),
        }

    @step
    def measure(self, field: int, unit: float, least: float, most: float, is_sole: bool) -> None:
        """Only as much of an error counts as lies between `least` and `most`."""
        floor = unit * (SOLE_FLOOR if is_sole else NOISE_FLOOR)
        self.smooth(ERROR, field, self.standardised(FORECAST, field, floor, least, most) ** 2)
        self.smooth(RELATION, field, self.standardised(OTHERS, field, floor, least, most) ** 2)
        self.smooth(DAY, field, self.standardised(DAILY, field, floor, least, most))
        self.smooth(WEEK, field, self.standardised(WEEKLY, field, floor, least, most))
        usual = max(
            unit * (SOLE_FLOOR if is_sole else SPIKE_FLOOR),
            BELL_PEAK * math.sqrt(self.ordinary[field]),
            self.peak(field),
        )
        error = self.errors[FORECAST, field]
        spike = 0.0 if math.isnan(error) else abs(min(max(error, least), most)) / usual
        self.energies[SPIKE, field] = min(spike, FARTHEST) ** 2

    @step
    def clear(self, field: int) -> None:
        """A field has no part in the row at hand."""
        for view in range(ANCHOR):
            self.errors[view, field] = math.nan
        for signal in range(SHAPE):
            self.energies[signal, field] = 0.0

    @step
    def peak(self, field: int) -> float:
        """A heavy tail is scaled down, or its extremes would hide the other fields' spikes."""
        sizes = self.sizes
        margin = 1 + HEAVY_MARGIN * sizes.heaviness[field] * (len(self.ordinary) > 1)
        return sizes.high[field] * margin if sizes.counts[field] >= KNOWN_PEAKS else 0.0

    @step
    def standardised(self, view: int, field: int, floor: float, least: float, most: float) -> float:
        error = self.errors[view, field]
        if math.isnan(error) or self.counts[view, field] < SMOOTHING:
            return 0.0
        error = min(max(error, least), most) / math.sqrt(self.variances[view, field] + floor**2)
        return min(max(error, -FARTHEST), FARTHEST)

    @step
    def smooth(self, signal: int, field: int, value: float) -> None:
        before = self.smoothed[signal, field]
        after = before + (value - before) / SMOOTHING
        self.energies[signal, field] = after if abs(after) > 1e-30 else 0.0

    @step
    def energy(self, signal: int, field: int) -> float:
        """A field's part in a signal. Its part in a shape is taken to be that in the errors."""
        energy = self.energies[ERROR if signal >= SHAPE else signal, field]
        return energy * energy if signal in (DAY, WEEK) else energy

    @step
    def has_any(self, view: int) -> bool:
        """Whether a view has an error for some field."""
        for error in self.errors[view]:  # noqa: SIM110 (numba has no generators)
            if not math.isnan(error):
                return True
        return False

    @step
    def signal(self, signal: int) -> float:
        total, largest, width = 0.0, 0.0, len(self.ordinary)
        for field in range(width):
            energy = self.energy(signal, field)
            total, largest = total + energy, max(largest, energy)
        return math.sqrt(total / width if signal in (ERROR, DAY) else largest)

    @step
    def restart(self, field: int) -> None:
        self.counts[:, field] = self.sizes.counts[field] = 0
        self.energies[:, field] = self.variances[:, field] = self.ordinary[field] = 0.0

    @step
    def learn(self, field: int, unit: float) -> None:
        for view in range(ANCHOR):
            error = self.errors[view, field]
            if math.isnan(error):
                continue
            self.counts[view, field] += 1
            rate = 1 / min(self.counts[view, field], MEMORY)
            variance = self.variances[view, field]
            self.variances[view, field] = _updated(variance, error, WILDEST, unit, rate)
            if view == FORECAST:
                self.ordinary[field] = _updated(self.ordinary[field], error, ORDINARY, unit, rate)
                self.sizes.learn(field, abs(error), False)

    @step
    def follow(self) -> None:
        for signal in range(ERROR, LEVEL):
            for field in range(len(self.ordinary)):
                self.smoothed[signal, field] = self.energies[signal, field]


@step
def _updated(variance: float, error: float, limit: float, unit: float, rate: float) -> float:
    square = min(
        error * error, limit**2 * (variance + (NOISE_FLOOR * unit) ** 2), (MOST_UNITS * unit) ** 2
    )
    return variance + rate * (square - variance)
