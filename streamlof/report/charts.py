"""The geometry of the timeline and the curves. Nothing here grows with the stream."""

from typing import Any

import numpy as np

from streamlof.evaluation.ranking import Curve
from streamlof.evaluation.timeline import Timeline
from streamlof.report.axes import Across, Axis, points

CURVE_SIDE = 100
CURVE_STEPS = 400  # along a side
LONGEST_GAP = 0.5  # of a stream's time; with a longer one, or a wild time, its axis is by row


class TimelineChart:
    """Severities and scores, by time if the events came in about that order."""

    def __init__(self, timeline: Timeline, threshold: float, zone: str) -> None:
        self.timeline = timeline
        self.rows = np.minimum(np.arange(len(timeline) + 1) * timeline.width, timeline.events)
        times = np.append(timeline["time"], timeline["last_time"][-1])
        ordered = np.maximum.accumulate(times)
        whole = ordered[-1] - ordered[0]
        is_timed = (
            whole > 0
            and max(np.diff(ordered).max(), 10 * (ordered - times).max()) < LONGEST_GAP * whole
        )
        places = ordered if is_timed else self.rows
        self.across = Across(float(places[0]), float(places[-1]), zone if is_timed else None)
        self.edges = self.across.x(places)
        self.score = Axis.covering(min(timeline["low"].min(), 0), timeline["high"])
        self.severity = Axis.covering(0, timeline["severity"], reach=threshold)

    def x(self, rows: Any) -> Any:
        return np.round(np.interp(rows, self.rows, self.edges), 2)

    def score_band(self) -> str:
        return self._band(self.score.y(self.timeline["high"]), self.score.y(self.timeline["low"]))

    def severity_band(self) -> str:
        peaks = self.severity.y(self.timeline["severity"])
        return self._band(peaks, np.full_like(peaks, 100))

    def alerts(self) -> list[tuple[float, float]]:
        """The place of each bin that has any."""
        bins = np.flatnonzero(self.timeline["alerts"])
        xs = np.round((self.edges[bins] + self.edges[bins + 1]) / 2, 2)
        return list(zip(xs, self.severity.y(self.timeline["severity"][bins]), strict=True))

    def labelled_spans(self) -> list[tuple[float, float]]:
        """The left edge and width of each run of bins with labelled anomalies."""
        changes = np.diff(self.timeline["anomalies"] > 0, prepend=False, append=False)
        spans = self.edges[changes].reshape(-1, 2)
        return [(left, max(round(right - left, 2), 0.15)) for left, right in spans]

    def _band(self, top: np.ndarray, bottom: np.ndarray) -> str:
        xs = np.repeat(self.edges, 2)[1:-1]
        return points(np.append(xs, xs[::-1]), np.repeat(np.append(top, bottom[::-1]), 2))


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
    travelled = np.floor((curve.recall + curve.false / curve.normal) * CURVE_STEPS)
    moves = np.flatnonzero(np.diff(travelled))
    return np.unique(np.concatenate([[0, len(travelled) - 1], moves, moves + 1]))


def _unit_square(xs: np.ndarray, ys: np.ndarray) -> str:
    return points(xs * CURVE_SIDE, (1 - ys) * CURVE_SIDE)
