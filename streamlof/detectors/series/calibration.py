"""Calibration: how far a signal stands above the peaks that it has reached before.

A signal's past is cut into blocks, and each block counts once, by its peak. So autocorrelation
does not inflate the evidence, an incident counts for only the few blocks that it lasts, and
whatever comes in more than one block in nine is a habit.
"""

import math
from typing import ClassVar

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing
from streamlof.compiled.selection import median, partition, select
from streamlof.features.slots import DAY, HOUR, Slots

BLOCK = 32  # rows
MEMORY, RECENT, LEAST_BLOCKS = 1024, 128, 3  # blocks
INCIDENT = 4  # blocks on either side of a peak, which are taken to have the same cause
HIGH_SHARE = 0.11  # of the blocks peak above `high`
HABIT_DAYS, LEAST_DAYS = 7, 3
CLEAR_HABIT = 3.0  # excess
# A tail is the part of the way from a signal's median to `high` that lies above its median peak.
BELL_TAIL, BULK_TAIL, HEAVY_TAIL = 0.3, 0.35, 0.6
PRIOR_TAIL, PRIOR_BLOCKS = 0.27, 8
# In multiples of the way from the median to the median peak:
CLEAR = 1.8  # how far above that peak a spike stands clear of a bell curve
EARLY_MARGIN = 3.0  # the least by which `high` is above it, divided by the number of blocks
MOST_REACH = 2.0  # times the way from the median to `high`: the most that old extremes raise it
HEAVY_MARGIN = 0.4  # how much more excess the heaviest tail needs for an alert
SOFTNESS = 0.2


class Peaks(Growing):
    """Two marks for each signal: `low`, which ordinary rows often pass, and `high`."""

    counts: np.ndarray
    block: np.ndarray  # [signal, row]: the one that is being filled
    peaks: np.ndarray  # [signal, block]: rings
    medians: np.ndarray
    centres: np.ndarray  # the median of its values
    low: np.ndarray
    high: np.ndarray
    heaviness: np.ndarray  # of its tail, from 0 for a bell curve's to 1
    work: np.ndarray
    scratch = ("work",)
    dtypes: ClassVar = {"counts": int}

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        blocks = min(rows // BLOCK, MEMORY)
        return {
            "block": (width, BLOCK),
            "peaks": (width, blocks),
            "medians": (width, blocks),
            "work": (blocks,),
            **dict.fromkeys(("counts", "centres", "low", "high", "heaviness"), (width,)),
        }

    @step
    def is_ready(self, signal: int) -> bool:
        return self.counts[signal] >= LEAST_BLOCKS * BLOCK

    @step
    def learn(self, signal: int, value: float, is_sharp: bool) -> None:
        block = self.block[signal]
        block[self.counts[signal] % BLOCK] = value
        self.counts[signal] += 1
        if self.counts[signal] % BLOCK:
            return
        blocks = self.counts[signal] // BLOCK
        for other in block:
            value = max(value, other)
        self.peaks[signal, (blocks - 1) % MEMORY] = value
        self.medians[signal, (blocks - 1) % MEMORY] = median(block)
        if blocks >= LEAST_BLOCKS and blocks % min(1 + blocks // 32, 16) == 0:
            self.fit(signal, blocks, is_sharp)

    @step
    def fit(self, signal: int, blocks: int, is_sharp: bool) -> None:
        size = min(blocks, MEMORY)
        peaks, recent = self.work[:size], self.work[: min(size, RECENT)]
        _copy_latest(self.medians[signal], blocks, peaks)
        centre = median(peaks)
        _copy_latest(self.peaks[signal], blocks, peaks)
        second, high = _second(peaks), _high(recent)  # first, since selecting reorders them
        high, middle = max(high, _high(peaks)), median(peaks)
        # Spikes that stand clear of a bell curve, too seldom to be a habit, leave no mark.
        bulk = partition(peaks, 0, size, middle + CLEAR * (middle - centre))
        if (
            is_sharp
            and size // 2 < bulk < size
            and size - bulk <= HIGH_SHARE * size + math.sqrt(size) / 4 + 1
        ):
            bulk_high, bulk_middle = _high(peaks[:bulk]), median(peaks[:bulk])
            if _tail(centre, bulk_middle, bulk_high, bulk) < BULK_TAIL:
                high, middle = bulk_high, bulk_middle
        # A few blocks seldom include a high peak, so at first assume one.
        tail = _tail(centre, middle, high, size)
        high = max(high, middle + EARLY_MARGIN * (middle - centre) / size)
        heaviness = min(max((tail - BELL_TAIL) / (HEAVY_TAIL - BELL_TAIL), 0.0), 1.0)
        self.centres[signal] = centre
        self.low[signal], self.heaviness[signal] = (centre + middle) / 2, heaviness
        # A heavy tail that has twice gone much farther will do so again.
        reach = min((second - centre) / 10 - (high - centre), MOST_REACH * (high - centre))
        self.high[signal] = high + heaviness * max(reach, 0.0)


@step
def _tail(centre: float, middle: float, high: float, blocks: int) -> float:
    tail = (high - middle) / (high - centre) if high > centre else 1.0
    return (blocks * tail + PRIOR_BLOCKS * PRIOR_TAIL) / (blocks + PRIOR_BLOCKS)


@step
def _copy_latest(ring: np.ndarray, count: int, latest: np.ndarray) -> None:
    for back in range(len(latest)):
        latest[back] = ring[(count - 1 - back) & (MEMORY - 1)]


@step
def _second(peaks: np.ndarray) -> float:
    """The highest peak apart from the highest incident's."""
    top, second = 0, -np.inf
    for block in range(len(peaks)):  # `np.argmax` would have scipy imported to load the kernel
        top = block if peaks[block] > peaks[top] else top
    for block in range(len(peaks)):
        if abs(block - top) > INCIDENT:
            second = max(second, peaks[block])
    return second


@step
def _high(peaks: np.ndarray) -> float:
    above = min(1 + int(HIGH_SHARE * len(peaks)), len(peaks) // 3)
    return select(peaks, len(peaks) - 1 - above)


class Calibration(Growing):
    """Raises `high` at the times of day at which a signal has peaked on most of the last days."""

    marks: Peaks
    slots: Slots  # each signal's peak in each
    habits: np.ndarray  # [signal]: the peak that it mostly reaches about now
    peaks: np.ndarray  # [signal, day]: those that it reached
    scratch = ("habits", "peaks")

    def __init__(self, is_timed: bool) -> None:
        self.marks, self.slots = Peaks(), Slots(HABIT_DAYS if is_timed else 0)

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return {"habits": (width,), "peaks": (width, HABIT_DAYS)}

    @step
    def excess(self, signal: int, value: float, resolution: float, habitual: float) -> float:
        """About 0 up to `low`, and 1 at `high`, which is taken to be at least `resolution` above.

        A daily habit gets at most `habitual`. It is NaN without a value, or with too short a past.
        """
        if not self.marks.is_ready(signal):
            return math.nan
        low, high = self.marks.low[signal], self.marks.high[signal]
        if value < low:
            excess = (value - low) / max(low - self.marks.centres[signal], resolution)
        else:
            habit = (self.habits[signal] - low) / habitual
            excess = (value - low) / max(high - low, habit, resolution)
        # A soft hinge, which keeps the order of ordinary values too.
        excess = min(max(excess, -1e6), 1e12)
        return (excess + math.sqrt(excess * excess + SOFTNESS**2)) / 2

    @step
    def is_habit(self, signal: int, value: float) -> bool:
        """Whether a value is clearly high, and the signal is in the habit of being so about now."""
        low, high = self.marks.low[signal], self.marks.high[signal]
        return value > high and min(value, self.habits[signal]) - low > CLEAR_HABIT * (high - low)

    @step
    def strength(self, signal: int, excess: float, needed: float) -> float:
        """An excess as a share of the one that is an alert by itself. Heavy tails need more."""
        return excess / needed / (1 + HEAVY_MARGIN * self.marks.heaviness[signal])

    @step
    def look_up(self, slot: float) -> None:
        """A habit may move by an hour, as it does when the clocks change."""
        if slot == self.slots.looked_up:
            return
        self.slots.looked_up, peaks, days = slot, self.peaks, 0
        for day in range(0 if math.isnan(slot) else HABIT_DAYS):
            peaks[:, days], was_seen = -1e300, False
            for offset in range(-HOUR - 1, HOUR + 2):
                place = self.slots.find(slot - (day + 1) * DAY + offset)
                was_seen |= place >= 0
                for signal in range(len(peaks) if place >= 0 else 0):
                    if self.slots.values[place, signal] > peaks[signal, days]:
                        peaks[signal, days] = self.slots.values[place, signal]
            days += was_seen
        reached = max(LEAST_DAYS, days // 2 + 1)
        for signal in range(len(peaks)):
            is_known = days >= reached
            self.habits[signal] = (
                select(peaks[signal, :days], days - reached) if is_known else -np.inf
            )

    @step
    def learn(self, values: np.ndarray, slot: float) -> None:
        """A signal that has no value in this row is NaN. The first is of the row by itself."""
        place = self.slots.open(slot)
        for signal in range(len(values)):
            if not math.isnan(values[signal]):
                self.marks.learn(signal, values[signal], signal == 0)
                if place >= 0 and not values[signal] <= self.slots.values[place, signal]:
                    self.slots.values[place, signal] = values[signal]
