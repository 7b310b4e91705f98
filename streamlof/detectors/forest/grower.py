"""Growing one isolation tree on a sample of the window."""

from typing import Any

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.detectors.engine.window import Window
from streamlof.detectors.forest.random_state import RandomState

# A node that is still to be grown, over sample[start:end]. Its first `constants` candidates are
# known not to vary.
TASK = np.dtype([(name, np.int64) for name in ("node", "depth", "start", "end", "constants")])


def average_path_lengths(largest: int) -> np.ndarray:
    """c(n) = 2 H(n - 1) - 2 (n - 1) / n, for n from 0 to `largest`."""
    n = np.arange(2, largest + 1)
    return np.r_[0, 0, 2 * np.cumsum(1 / (n - 1)) - 2 * (n - 1) / n]


class Grower(Struct):
    """Grows depth first, so that a node knows which columns its ancestors found constant."""

    random: RandomState
    path_lengths: np.ndarray  # [n]: c(n)
    sample: np.ndarray  # rows of the window
    values: np.ndarray  # the sample's values in the column being tried
    drawn: np.ndarray  # [position in the window]; all False between trees
    candidates: np.ndarray  # a permutation of the columns
    tasks: np.ndarray

    def __init__(self, seed: int | None) -> None:
        self.random = RandomState(seed)

    def reserve(self, sample_size: int, depth: int, rows: int) -> None:
        self.path_lengths = average_path_lengths(sample_size)
        self.sample = np.zeros(sample_size, np.uint32)
        self.values = np.zeros(sample_size)
        self.drawn = np.zeros(rows, np.bool_)
        self.tasks = np.zeros(depth + 1, TASK)

    def keep_columns(self, capacity: int) -> None:
        self.candidates = np.zeros(capacity, np.uint32)

    @step
    def draw_sample(self, window: Window) -> int:
        """Floyd's sampling without replacement."""
        size = min(len(self.sample), window.count)
        for index in range(size):
            last = window.count - size + index
            position = self.random.below(last + 1)
            self.sample[index] = last if self.drawn[position] else position
            self.drawn[self.sample[index]] = True
        for index in range(size):
            self.drawn[self.sample[index]] = False
            self.sample[index] = window.row(self.sample[index])
        return size

    @step
    def grow(self, window: Window, forest: Any, root: int) -> None:
        """Fill in a tree. A leaf gets its path length as a multiple of the sample's average."""
        size = self.draw_sample(window)
        for column in range(window.width):
            self.candidates[column] = column
        node, depth, start, end, constants, waiting = root, 0, 0, size, 0, 0
        while True:
            middle = start
            if end - start > 1 and 1 << depth < size:
                constants, split = self.choose_split(window, start, end, constants)
                if constants < window.width:
                    forest.set_split(node, self.candidates[constants], split)
                    middle = self.partition(start, end, split)
            if middle > start:
                right = self.tasks[waiting]
                right.node, right.depth, right.constants = 2 * node + 1, depth + 1, constants
                right.start, right.end = middle, end
                node, depth, end, waiting = 2 * node, depth + 1, middle, waiting + 1
                continue
            length = (depth + self.path_lengths[end - start]) / self.path_lengths[size]
            forest.set_leaf(node, depth, length if size > 1 else 1.0)
            if not waiting:
                return
            waiting -= 1
            task = self.tasks[waiting]
            node, depth, constants = task.node, task.depth, task.constants
            start, end = task.start, task.end

    @step
    def choose_split(
        self, window: Window, start: int, end: int, constants: int
    ) -> tuple[int, float]:
        """Try random candidates until one varies; it is left straight after the constant ones."""
        candidates, sample, values = self.candidates, self.sample[start:end], self.values[start:end]
        while constants < window.width:
            pick = constants + self.random.below(window.width - constants)
            column = candidates[pick]
            candidates[pick], candidates[constants] = candidates[constants], column
            low, high = np.inf, -np.inf
            for index in range(len(sample)):
                values[index] = value = window.values[sample[index], column]
                low, high = min(low, value), max(high, value)
            if low < high:
                split = low + self.random.uniform() * (high - low)
                return constants, split if low < split < high else high
            constants += 1
        return constants, np.inf

    @step
    def partition(self, start: int, end: int, split: float) -> int:
        """Move the rows below the split to the front, without a branch to mispredict."""
        sample, values = self.sample[start:end], self.values[start:end]
        left = 0
        for index in range(len(sample)):
            sample[index], sample[left] = sample[left], sample[index]
            left += values[index] < split
        return start + left
