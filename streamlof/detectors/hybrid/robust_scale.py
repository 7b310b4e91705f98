"""What is usual for each feature: the hybrid detector's units."""

import math
from typing import TypedDict

import numpy as np

from streamlof.compiled import Struct, kernel, step
from streamlof.compiled.arrays import extended
from streamlof.compiled.selection import select
from streamlof.detectors.engine.window import Window
from streamlof.storage.state import checked, require

CLIPPED = 0.9  # deviations beyond this quantile count as it, so that no outlier blinds a feature
EDGE = 0.99  # the quantile of deviations that marks the edge of a feature's range
RARE = 0.05  # a feature is rare if it leaves its median in a smaller share of events
NOVELTY = 25.0  # units: about what a rare feature's one departure from its median amounts to


class RobustScaleState(TypedDict):
    units: np.ndarray  # [medians, weights, edges; feature]
    rare: np.ndarray
    rare_changes: int
    few: float


class RobustScale(Struct):
    """A feature's unit is its mean deviation from the median, over the events where it has one.

    Leaving out zeros lets one rule serve continuous, binary and mostly constant features. Rare
    features weigh more, unless there are so many that some rare change is itself common.
    """

    medians: np.ndarray  # [column]
    weights: np.ndarray  # [column]: one over the unit; 0 for a constant feature
    edges: np.ndarray  # [column]: one over the deviation at the edge
    rare: np.ndarray  # [column]
    rare_changes: int  # in all the rare features together
    few: float  # the number of changes below which a feature is rare

    def __init__(self) -> None:
        self.medians, self.weights, self.edges = np.zeros((3, 0))
        self.rare = np.zeros(0, np.bool_)

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.medians = extended(self.medians[kept], capacity)
        self.weights = extended(self.weights[kept], capacity)
        self.edges = extended(self.edges[kept], capacity)
        self.rare = extended(self.rare[kept], capacity)

    def state(self, width: int) -> RobustScaleState:
        units = np.array([self.medians, self.weights, self.edges])[:, :width]
        rare = self.rare[:width].copy()
        return {"units": units, "rare": rare, "rare_changes": self.rare_changes, "few": self.few}

    def restore(self, state: RobustScaleState, width: int) -> None:
        self.medians, self.weights, self.edges = checked(state, "units", float, 3, width)
        self.rare = checked(state, "rare", bool, width)
        self.rare_changes, self.few = state["rare_changes"], state["few"]
        require(0 <= self.few < 1e6 and (self.weights >= 0).all(), "a unit is impossible")

    @kernel
    def measure(self, window: Window, newest: int) -> None:
        """Take everything afresh from the known values of the window's newest events."""
        first = max(window.count - newest, 0)
        self.few, self.rare_changes = RARE * (window.count - first), 0
        for column in range(window.width):
            changes = self.measure_column(column, window.buffer[: window.gather(column, first)])
            self.rare[column] = changes < self.few
            self.rare_changes += changes if changes < self.few else 0

    @step
    def measure_column(self, column: int, values: np.ndarray) -> int:
        """Return how many values differ from the median. They are overwritten."""
        median = select(values, len(values) // 2) if len(values) else 0.0
        changes = 0
        for index in range(len(values)):
            values[changes] = deviation = abs(values[index] - median)
            changes += deviation > 0
        self.medians[column], self.weights[column], self.edges[column] = median, 0.0, 0.0
        if changes:
            clipped, edge = int(CLIPPED * (changes - 1)), int(EDGE * (changes - 1))
            total = select(values[:changes], clipped) * (changes - clipped)
            for index in range(clipped):
                total += values[index]
            self.weights[column] = changes / total
            self.edges[column] = 1 / select(values[clipped:changes], edge - clipped)
        return changes

    @step
    def scale_first_changes(self, event: np.ndarray) -> None:
        """A constant feature that changes takes that change as its unit, until next measured."""
        for column in range(len(event)):
            if self.weights[column] == 0 and event[column] != self.medians[column]:
                weight = 1 / abs(event[column] - self.medians[column])
                self.weights[column] = self.edges[column] = weight
                self.rare[column] = True
                self.rare_changes += 1

    @step
    def weigh(self, event: np.ndarray, weights: np.ndarray) -> float:
        """Fill in the weights, and return the squared distance that the constant features add."""
        boost, novelty = max(self.few / max(self.rare_changes, 1), 1.0), 0.0
        for column in range(len(event)):
            median = self.medians[column]
            weights[column] = self.weights[column] * (boost if self.rare[column] else 1.0)
            if weights[column] == 0 and event[column] != median:
                change = abs(event[column] - median) / (abs(median) or 1.0)
                novelty += (NOVELTY * (1 + math.log1p(change))) ** 2
        return novelty

    @step
    def largest_deviation(self, event: np.ndarray) -> float:
        """The largest deviation of any feature, as a multiple of its edge."""
        most = 0.0
        for column in range(len(event)):
            most = max(most, abs(event[column] - self.medians[column]) * self.edges[column])
        return most
