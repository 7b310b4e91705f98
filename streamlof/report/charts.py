"""The report's geometry: data to SVG coordinates. Nothing here grows with the stream."""

import math
from dataclasses import dataclass

import numpy as np

from streamlof.evaluation.ranking import Curve
from streamlof.evaluation.timeline import Timeline
from streamlof.evaluation.wording import moment

WIDTH = 1000  # of the timeline
PANEL_HEIGHT = 120
CURVE_SIDE = 300
TIME_TICKS = 5
HEADROOM = 1.1
# Peaks this far above the usual peak would flatten the rest of a linear axis.
LOGARITHMIC_RATIO = 50


@dataclass(frozen=True)
class Axis:
    """A panel's vertical scale."""

    low: float
    high: float
    logarithmic: bool

    @classmethod
    def covering(cls, low: float, peaks: np.ndarray, reach: float = -math.inf) -> "Axis":
        high = max(float(peaks.max()), reach) * HEADROOM
        usual = max(float(np.median(peaks)), 1.0)
        return cls(low, high if high > low else low + 1, high > LOGARITHMIC_RATIO * usual)

    def y(self, values: np.ndarray | float) -> np.ndarray:
        warp = np.arcsinh if self.logarithmic else np.asarray
        share = (warp(values) - warp(self.low)) / (warp(self.high) - warp(self.low))
        return np.round(PANEL_HEIGHT * (1 - share), 1)

    def ticks(self) -> list[tuple[float, str]]:
        if self.logarithmic:
            decades = int(math.log10(self.high))
            values = np.append(0, 10.0 ** np.arange(decades, 0, -math.ceil(decades / 4)))
        else:
            step = _round_step((self.high - self.low) / 4)
            values = np.arange(math.ceil(self.low / step), self.high / step + 1e-9) * step
        return [(float(self.y(value)), f"{value:g}") for value in values if value >= self.low]


def _round_step(least: float) -> float:
    decade = 10.0 ** math.floor(math.log10(least))
    return next(step * decade for step in (1, 2, 2.5, 5, 10) if step * decade >= least)


class TimelineChart:
    """Scores above severities, over the events in their order of arrival."""

    def __init__(self, timeline: Timeline, threshold: float) -> None:
        self.timeline = timeline
        self.edges = self.x(np.arange(len(timeline) + 1) * timeline.width)
        self.score = Axis.covering(min(timeline["low"].min(), 0), timeline["high"])
        self.severity = Axis.covering(0, timeline["severity"], reach=threshold)

    def x(self, rows: np.ndarray | float) -> np.ndarray:
        return np.round(WIDTH * np.minimum(rows / self.timeline.events, 1), 1)

    def score_band(self) -> str:
        return self._band(self.score.y(self.timeline["high"]), self.score.y(self.timeline["low"]))

    def severity_band(self) -> str:
        peaks = self.severity.y(self.timeline["severity"])
        return self._band(peaks, np.full_like(peaks, PANEL_HEIGHT))

    def alerts(self) -> list[tuple[float, float, int]]:
        """The position and number of the alerts in each bin that has any."""
        bins = np.flatnonzero(self.timeline["alerts"])
        xs = np.round((self.edges[bins] + self.edges[bins + 1]) / 2, 1)
        ys = self.severity.y(self.timeline["severity"][bins])
        return list(zip(xs, ys, self.timeline["alerts"][bins].astype(int), strict=True))

    def labelled_spans(self) -> list[tuple[float, float]]:
        """The left edge and width of each run of bins with labelled anomalies."""
        changes = np.diff(self.timeline["anomalies"] > 0, prepend=False, append=False)
        spans = self.edges[changes].reshape(-1, 2)
        return [(left, max(round(right - left, 1), 1.0)) for left, right in spans]

    def ticks(self) -> list[tuple[float, str, str]]:
        """The position, row and time of each tick."""
        bins = np.unique(np.linspace(0, len(self.timeline) - 1, TIME_TICKS).astype(int))
        return [
            (self.edges[at], f"row {at * self.timeline.width:,}", moment(self.timeline["time"][at]))
            for at in bins
        ]

    def _band(self, top: np.ndarray, bottom: np.ndarray) -> str:
        xs = np.repeat(self.edges, 2)[1:-1]
        return _points(np.append(xs, xs[::-1]), np.repeat(np.append(top, bottom[::-1]), 2))


def roc_line(curve: Curve) -> str:
    shown = _distinguishable(curve)
    false = np.column_stack([curve.false_above[shown], curve.false[shown]]).ravel() / curve.normal
    recall = np.repeat(np.append(0, curve.recall[shown]), 2)
    return _unit_square(np.concatenate([[0], false, [1]]), recall)


def precision_recall_line(curve: Curve) -> str:
    """The steps whose area is the average precision."""
    shown = _distinguishable(curve)
    recall = np.repeat(np.append(0, curve.recall[shown]), 2)[1:-1]
    return _unit_square(recall, np.repeat(curve.precision[shown], 2))


def _distinguishable(curve: Curve) -> np.ndarray:
    """The thresholds on both sides of each move by a unit of the drawing, and the two ends."""
    travelled = np.floor((curve.recall + curve.false / curve.normal) * CURVE_SIDE)
    moves = np.flatnonzero(np.diff(travelled))
    return np.unique(np.concatenate([[0, len(travelled) - 1], moves, moves + 1]))


def _unit_square(xs: np.ndarray, ys: np.ndarray) -> str:
    return _points(xs * CURVE_SIDE, (1 - ys) * CURVE_SIDE)


def _points(xs: np.ndarray, ys: np.ndarray) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))
