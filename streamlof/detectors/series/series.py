"""The score of a series: its calibrated signals' agreement, or one of them that is far out."""

import math

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Sized
from streamlof.detectors.series.calibration import Calibration
from streamlof.detectors.series.modes import FOLLOW, LEARN
from streamlof.detectors.series.signals import (
    DAY,
    ERROR,
    RELATION,
    SHAPE,
    SIGNAL_COUNT,
    SPIKE,
    WEEK,
)
from streamlof.detectors.series.views import Views
from streamlof.features.slots import slot_of

WARM_UP = 128  # rows

# For each signal: its weight in the consensus, the excess at which it is an alert by itself, and
# the least distance between its marks.
WEIGHT, ALONE, RESOLUTION = range(3)
PARTS = np.array(
    [
        (1.0, 2.35, 1e-3),  # SPIKE
        (1.5, 7.0, 1e-3),  # ERROR
        (0.5, 3.2, 1e-3),  # RELATION
        (1.0, 6.0, 1e-3),  # DAY
        (0.0, 5.0, 1e-3),  # WEEK
        (0.0, 2.5, 0.15),  # LEVEL
        (0.0, 2.5, 0.15),  # STUCK
        (1.5, 5.0, 1e-3),  # SHAPE
        (1.0, 7.0, 1e-3),  # LONG_SHAPE
    ]
)
# The consensus that is an alert, by [slow, several fields]. Sums over several fields stray less
# from their marks, and a slow stream can afford more false alerts a row.
AGREED = np.array([[2.3, 1.35], [1.4, 1.1]])
SLOW_STEP = 290.0  # seconds
HABITUAL, MOST_HABITUAL = 0.85, 1.4  # the excess of a daily habit: a share of that, and at most
# A daily job that comes early or late is new to the shapes and the seasons, which are held back.
AFTER_JOB = 80.0  # rows
SATURATION = 6.0  # the excess beyond which a signal adds to the consensus in step, not as a square
DEPENDENT_MARGIN = 0.25  # where the consensus counts in full, a lone signal counts this much less


class Series(Sized):
    """Strength is 1 at an alert, and grows as the square of the signals."""

    parts: np.ndarray
    views: Views
    calibration: Calibration
    excused: float  # the rows for which a daily job still holds signals back
    # Of the row at hand:
    excusing: float  # those rows, this one among them
    spike: float  # the strength that it has by itself
    lead: int  # its strongest signal
    fixed = ("parts",)
    scratch = (*Sized.scratch, "excusing", "spike", "lead")

    def __init__(self, seed: int, is_timed: bool) -> None:
        self.parts = PARTS
        self.views, self.calibration = Views(seed, is_timed), Calibration(is_timed)

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return {}

    def learned(self) -> int:
        return self.views.count

    def width_of(self, part: str, width: int) -> int:
        return SIGNAL_COUNT if part == "calibration" else width

    @step
    def score(self, row: np.ndarray, time: float, mode: int) -> float:
        """Score a row. `finish` must come before the next."""
        slot = slot_of(time)
        self.views.measure(row, time, slot, mode)
        self.calibration.look_up(slot)
        is_job = self.calibration.is_habit(SPIKE, self.views.values[SPIKE])
        self.excusing = AFTER_JOB if is_job else max(self.excused - 1, 0.0)
        strength = self.combine()
        return strength if self.views.count >= WARM_UP else 0.0

    @step
    def finish(self, row: np.ndarray, time: float, mode: int) -> None:
        if mode == LEARN:
            self.calibration.learn(self.views.values, slot_of(time))
            self.views.learn(row, time, slot_of(time))
        if mode >= FOLLOW:
            self.views.follow(row, time)
            self.excused = self.excusing

    @step
    def combine(self) -> float:
        views, calibration, parts = self.views, self.calibration, self.parts
        is_sole, continuity = len(views.points) == 1, views.continuity()
        agreed = AGREED[int(views.clock.usual_step >= SLOW_STEP), int(not is_sole)]
        habitual = min(HABITUAL * agreed, MOST_HABITUAL)
        total, weight, strongest, self.lead, self.spike = 0.0, 0.0, 0.0, SPIKE, 0.0
        for signal in range(SIGNAL_COUNT):
            excess = calibration.excess(
                signal, views.values[signal], parts[signal, RESOLUTION], habitual
            )
            if math.isnan(excess):
                continue
            if self.excusing and (signal >= SHAPE or signal in (DAY, WEEK)):
                excess = min(excess, 1.0)
            total += parts[signal, WEIGHT] * excess * excess / (1 + excess / SATURATION)
            weight += parts[signal, WEIGHT]
            # A sole field has no relation to break: that signal is its distance from its mean.
            needed = parts[ERROR if signal == RELATION and is_sole else signal, ALONE]
            alone = calibration.strength(signal, excess, needed)
            alone *= 1 - DEPENDENT_MARGIN * views.dependence.degree
            alone *= continuity if signal >= SHAPE else 1.0
            if signal == SPIKE:
                self.spike = alone * alone
            if alone > strongest and views.values[signal] > 0:
                strongest, self.lead = alone, signal
        mean = total / weight if weight else 0.0
        # The excess that would give this mean if every signal had it.
        half = mean / SATURATION / 2
        consensus = (half + math.sqrt(half * half + mean)) / agreed
        return max(consensus * views.dependence.degree * continuity, strongest) ** 2
