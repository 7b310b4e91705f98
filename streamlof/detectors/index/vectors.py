"""What the spaces of vectors share: the query point, as the metric sees it."""

import math
from typing import ClassVar

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.detectors.engine.batch import LARGEST
from streamlof.detectors.index.metric import COSINE, distance_of
from streamlof.detectors.index.scales import Scales


class Vectors(Struct):
    """A source of distances for the graph: `begin_query` at a point, then `search` around it."""

    metric: int
    scales: Scales
    axes: int  # the coordinates in use
    point: np.ndarray  # [axis]
    weights: np.ndarray  # [axis]
    event: np.ndarray  # [column]: what `point` was made from
    scratch: ClassVar[tuple[str, ...]] = ("point", "weights", "event")

    def __init__(self, metric: int, scale: bool) -> None:
        self.metric = metric
        self.scales = Scales(scale)

    def is_scaled(self) -> bool:
        return self.scales.active

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.scales.keep_columns(kept, capacity)
        self.point = np.zeros(capacity + self.extra_axes())
        self.weights = np.zeros(capacity + self.extra_axes())
        self.event = np.zeros(capacity)

    @step
    def extra_axes(self) -> int:
        """Under cosine, axis 0 is the zero vector's own: it is at right angles to all others."""
        return 1 if self.metric == COSINE else 0

    @step
    def begin_query(self, event: np.ndarray) -> bool:
        """Take an event as the query point, and say whether it differs from the last one."""
        last, moved = self.event, self.axes != len(event) + self.extra_axes()
        self.axes = len(event) + self.extra_axes()
        for column in range(len(event)):
            moved |= last[column] != event[column]
            last[column] = event[column]
        if moved and self.metric == COSINE:
            self.normalise(event)
        elif moved:
            point, weights, scales = self.point, self.weights, self.scales.weights
            for column in range(len(event)):
                point[column], weights[column] = event[column], scales[column]
            for column in range(len(event) if self.scales.active else 0):
                weights[column] = self.scales.weight(column, event[column])
        return moved

    @step
    def normalise(self, event: np.ndarray) -> None:
        """Dividing by the largest coordinate first makes multiples of one vector coincide."""
        point, largest, squares = self.point, 0.0, 0.0
        for column in range(len(event)):
            offset = event[column] - self.scales.centres[column]
            scaled = offset * self.scales.weight(column, event[column])
            point[1 + column] = max(min(scaled, LARGEST), -LARGEST)
            largest = max(largest, abs(point[1 + column]))
        point[0] = 0.0 if largest else 1.0
        for axis in range(self.axes):
            point[axis] /= largest or 1.0
            squares += point[axis] * point[axis]
        for axis in range(self.axes):
            point[axis] /= math.sqrt(squares)
            self.weights[axis] = 1.0

    @step
    def end_query(self) -> None:
        """Make the next `begin_query` start afresh."""
        self.axes = -1

    @step
    def translate_keys(self, keys: np.ndarray) -> None:
        metric = self.metric
        for place in range(len(keys)):
            keys[place] = distance_of(metric, keys[place]) if keys[place] < np.inf else np.inf
