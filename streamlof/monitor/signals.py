"""The signals of an event by itself: the detector's score, and how rare its categories are.

The signals of its place in a series are `SeriesDetector`'s. All are calibrated alike.
"""

import math

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing
from streamlof.detectors.series.calibration import Calibration

DETECTOR = 0  # after it come two signals for each category: its rarity, and the mean of that
SMOOTHING = 16  # events
# The excess at which a signal is an alert, and the least distance between its marks.
DETECTOR_ALONE, DETECTOR_RESOLUTION = 3.0, 1e-9
HYBRID_ALONE, HYBRID_RESOLUTION = 4.5, 1.0
RARITY_ALONE, RARITY_RESOLUTION, MEAN_RARITY_RESOLUTION = 2.5, 1.4, 0.25
LONGEST_WARM_UP = 300  # events for which a detector's scores of 0 may mean that it is not ready
RESETTLING = 768.0  # events for a detector to get used to a change in its inputs,
FIRST_EVENTS = 16  # unless it comes this early


class EventSignals(Growing):
    """Its columns are the categories."""

    is_hybrid: bool
    calibration: Calibration
    has_scored: bool  # the detector has given a score other than 0
    muted: float  # events until its scores count again
    means: np.ndarray
    values: np.ndarray  # [signal], of the event at hand
    fixed = ("is_hybrid",)
    scratch = ("values",)

    def __init__(self, is_hybrid: bool, is_timed: bool) -> None:
        self.is_hybrid, self.calibration = is_hybrid, Calibration(is_timed)

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return {"means": (width,), "values": (1 + 2 * width,)}

    def width_of(self, part: str, width: int) -> int:
        return 1 + 2 * width

    @step
    def detector(self, score: float, count: int, dependence: float) -> float:
        """The strength of a score.

        The default detector is for independent events, so it gives way to the signals of the
        series as far as an event depends on earlier ones. A detector that the user chose does not.
        """
        is_ready = self.has_scored or score != 0 or count >= LONGEST_WARM_UP
        if self.is_hybrid:  # undo the squashing and the hinge, to get standard units
            odds = score / (1 - score)
            score = odds - 0.25 / odds
        is_sound = is_ready and not self.muted and math.isfinite(score)
        self.values[DETECTOR] = score if is_sound else math.nan
        if self.is_hybrid:
            return self.strength(DETECTOR, HYBRID_ALONE, HYBRID_RESOLUTION) * (1 - dependence)
        return self.strength(DETECTOR, DETECTOR_ALONE, DETECTOR_RESOLUTION)

    @step
    def category(self, column: int, rarity: float) -> float:
        """The strength of a rare value, or of a flood of them."""
        mean, signal = self.means[column], 1 + 2 * column
        self.values[signal] = rarity
        self.values[signal + 1] = mean + (rarity - mean) / SMOOTHING
        if not rarity > 0:
            return 0.0
        once = self.strength(signal, RARITY_ALONE, RARITY_RESOLUTION)
        return max(once, self.strength(signal + 1, RARITY_ALONE, MEAN_RARITY_RESOLUTION)) ** 2

    @step
    def strength(self, signal: int, needed: float, resolution: float) -> float:
        excess = self.calibration.excess(signal, self.values[signal], resolution, 1.0)
        return 0.0 if math.isnan(excess) else self.calibration.strength(signal, excess, needed)

    @step
    def finish(self, score: float, slot: float, learn: bool) -> None:
        for column in range(len(self.means)):
            mean = self.values[2 + 2 * column]
            if not math.isnan(mean):
                self.means[column] = mean if mean > 1e-30 else 0.0
        if learn:
            self.calibration.learn(self.values, slot)
            self.has_scored |= score != 0
            self.muted = max(self.muted - 1, 0.0)

    @step
    def mute(self, count: int) -> None:
        """Set the detector's scores aside, since its inputs have changed."""
        self.muted = RESETTLING if count >= FIRST_EVENTS else count
