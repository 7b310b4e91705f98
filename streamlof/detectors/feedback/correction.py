"""What the labels make of a detector's evidence, for any event."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamlof.compiled import kernel, step
from streamlof.detectors.hybrid.hybrid import HINGE, STRONGEST

CLIP = 5.0  # standard deviations, beyond which all values of a feature are alike
MARGIN, SATURATION = 0.2, 0.7  # where an excursion begins, and over what distance it levels off
WEAKEST = -4.0  # of the hybrid's evidence
FARTHEST = 300.0  # of any evidence; its sinh is finite


class Correction(NamedTuple):
    centres: np.ndarray  # [feature]
    spreads: np.ndarray  # [feature]
    bounds: np.ndarray  # [lower or upper, feature]: beyond these the labels say ever less
    points: np.ndarray  # [feature, point], in standard deviations
    nearness: np.ndarray  # [point]: the weight of being near it
    excursions: np.ndarray  # [up or down, feature]: the weight of each
    reach: float
    slope: float
    intercept: float


class Scale(NamedTuple):
    """Evidence is the asinh of a score in standard units, which the hybrid's has been made from."""

    is_hybrid: bool
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def of(cls, scores: np.ndarray, is_hybrid: bool) -> "Scale":
        if is_hybrid:
            return cls(True)
        centre, high = np.quantile(scores, [0.5, 0.9]).tolist()
        return cls(False, centre, max(high - centre, float(scores.max() - centre) / 100) or 1.0)


@step
def excursion(units: Any) -> Any:
    """How far values are above the usual, from 0 to 1."""
    excess = np.maximum(units - MARGIN, 0.0) / SATURATION
    return excess / np.sqrt(1 + excess * excess)


@step
def evidence_of(score: float, is_hybrid: bool, centre: float, spread: float) -> float:
    if is_hybrid:
        odds = max(score / (1 - score), 1e-3)
        return math.asinh(max(odds - 0.25 / odds + HINGE, WEAKEST))
    return min(max(math.asinh((score - centre) / spread), -FARTHEST), FARTHEST)


@step
def score_of(evidence: float, is_hybrid: bool, centre: float, spread: float) -> float:
    standard = math.sinh(min(max(evidence, -FARTHEST), FARTHEST))
    if not is_hybrid:
        return centre + spread * standard
    excess = min(standard, STRONGEST) - HINGE
    root = math.hypot(excess, 1.0)
    odds = (excess + root) / 2 if excess > 0 else 0.5 / (root - excess)
    return odds / (1 + odds)


@kernel
def correct(
    rows: np.ndarray, scores: np.ndarray, table: np.ndarray, points: np.ndarray, numbers: np.ndarray
) -> None:
    """Correct the scores in place. `packed` gives the last three arguments."""
    centres, spreads, ups, downs = table[0], table[1], table[2], table[3]
    lows, highs = table[4], table[5]
    reach, slope, intercept = numbers[0], numbers[1], numbers[2]
    is_hybrid, centre, spread = numbers[3] > 0, numbers[4], numbers[5]
    nearness, squares = points[-1], np.empty(points.shape[1])
    for row in range(len(rows)):
        evidence, beyond = evidence_of(scores[row], is_hybrid, centre, spread), 0.0
        total = intercept + slope * evidence
        squares[:] = reach
        for feature in range(rows.shape[1]):
            unit = (rows[row, feature] - centres[feature]) / spreads[feature]
            unit = 0.0 if math.isnan(unit) else unit
            beyond = max(beyond, unit / highs[feature], unit / lows[feature])
            unit = min(max(unit, -CLIP), CLIP)
            total += (ups[feature] if unit > 0 else downs[feature]) * excursion(abs(unit))
            column = points[feature]
            for point in range(len(squares)):
                squares[point] += (column[point] - unit) ** 2
        for point in range(len(squares)):
            squares[point] = nearness[point] / squares[point]
        total += reach * squares.sum()
        total += min(max(2 * (beyond - 1), 0.0), 1.0) * max(evidence - total, 0.0)
        scores[row] = score_of(total, is_hybrid, centre, spread)


def packed(correction: Correction, scale: Scale) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In three arrays, since each argument of a kernel takes time to pass."""
    table = np.vstack(
        [correction.centres, correction.spreads, correction.excursions, correction.bounds]
    )
    points = np.vstack([correction.points, correction.nearness])
    numbers = [correction.reach, correction.slope, correction.intercept, *scale]
    return table, points, np.array(numbers, float)
