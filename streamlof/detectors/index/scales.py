"""Robust per-feature scales, taken from the window and kept until they have moved."""

import math
from typing import Any, TypedDict

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.detectors.engine.window import Window
from streamlof.storage.state import checked, require, typed

TOLERANCE = 1.25  # far beyond sampling noise in a full window, and too little to change a verdict
_NORMAL_IQR = 1.349


def centres_and_spreads(events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median and spread, leaving out NaN. A constant column has the spread 0.

    The spread is the standard deviation that the interquartile range implies. Where the quartiles
    coincide, it is the root mean square deviation from the median.
    """
    ordered = np.sort(events, axis=0)
    known = np.count_nonzero(ordered == ordered, axis=0)
    last = np.maximum(known - 1, 0)
    ranks = np.array([last // 4, last // 2, last - last // 4])
    lower, median, upper = np.nan_to_num(np.take_along_axis(ordered, ranks, axis=0))
    spreads = (upper - lower) / _NORMAL_IQR
    if (flat := spreads == 0).any():
        squares = np.square(ordered[:, flat] - median[flat]) / (last[flat] + 1)
        spreads[flat] = np.sqrt(np.nansum(squares, axis=0))
    return median, spreads


class ScalesState(TypedDict):
    centres: np.ndarray
    weights: np.ndarray
    first_change: float


class Scales(Struct):
    """What each feature's differences are multiplied by: 1 throughout, unless active."""

    active: bool
    ignored: np.ndarray  # [column]
    centres: np.ndarray  # [column]
    weights: np.ndarray  # [column]; 0 while every stored event has the centre's value
    first_change: float  # how many spreads the first departure from a constant counts as

    def __init__(self, active: bool) -> None:
        self.active = active
        self.ignored = np.zeros(0, np.bool_)
        self.centres = np.zeros(0)
        self.weights = np.zeros(0)
        self.first_change = 1.0

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        new = capacity - len(kept)
        self.ignored = np.append(self.ignored[kept], np.zeros(new, np.bool_))
        self.centres = np.append(self.centres[kept], np.zeros(new))
        self.weights = np.append(self.weights[kept], np.full(new, float(not self.active)))

    def ignore(self, first: int, ignored: np.ndarray) -> None:
        """Choose which columns from `first` on to leave out. Stored events must agree on them."""
        self.ignored[first:] = ignored
        self.weights[first:] = ~ignored & (not self.active)

    def review(self, window: Window) -> bool:
        """Take new scales if any has moved, and say whether that happened."""
        self.first_change = math.sqrt(window.count)  # as its root mean square would have it
        centres, spreads = centres_and_spreads(window.events())
        if (flat := spreads == 0).any():  # what was put for unknown values may still differ
            stored = window.values[window.rows(), : window.width][:, flat]
            centres[flat], spreads[flat] = centres_and_spreads(stored)
        weights = np.divide(1, spreads, out=np.zeros_like(spreads), where=spreads > 0)
        weights[self.ignored[: window.width]] = 0
        old = self.weights[: window.width]
        if (weights <= old * TOLERANCE).all() and (old <= weights * TOLERANCE).all():
            return False
        self.centres = np.append(centres, self.centres[window.width :])
        self.weights = np.append(weights, self.weights[window.width :])
        return True

    def state(self, width: int) -> ScalesState:
        centres, weights = self.centres[:width].copy(), self.weights[:width].copy()
        return {"centres": centres, "weights": weights, "first_change": self.first_change}

    def restore(self, data: Any, width: int) -> None:
        state = typed(data, ScalesState)
        self.centres = checked(state, "centres", float, width)
        self.weights = checked(state, "weights", float, width)
        self.first_change = state["first_change"]
        require((self.weights >= 0).all() and 0 <= self.first_change < 1e6, "a scale is impossible")

    @step
    def weight(self, column: int, value: float) -> float:
        """Stored events all agree on a constant feature, so its weight is still free to choose."""
        if self.weights[column] > 0 or self.ignored[column] or value == self.centres[column]:
            return self.weights[column]
        return self.first_change / abs(value - self.centres[column])
