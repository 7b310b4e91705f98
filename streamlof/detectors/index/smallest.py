"""The smallest few of a run of numbers, kept sorted in vector lanes."""

import numpy as np

from streamlof.compiled import Struct, inlined_step, step
from streamlof.compiled.lanes import (
    LANES,
    broadcast,
    count_bits,
    load,
    maximum,
    minimum,
    shift_in,
    store,
)


class Smallest(Struct):
    values: np.ndarray  # ascending
    scratch = ("values",)

    def __init__(self, count: int) -> None:
        self.values = np.zeros(count + -count % LANES)

    @step
    def fill(self, ceiling: float) -> None:
        for index in range(0, len(self.values), LANES):
            store(self.values, index, broadcast(ceiling))

    @inlined_step
    def insert(self, value: float) -> None:
        """No branch: each place takes the median of the value, its own and its predecessor's."""
        values, before = self.values, 0.0
        for index in range(0, len(values), LANES):
            lanes, last = load(values, index), values[index + LANES - 1]
            store(values, index, minimum(lanes, maximum(shift_in(before, lanes), broadcast(value))))
            before = last

    @step
    def rank(self, value: float) -> int:
        """How many are smaller."""
        rank = 0
        for index in range(0, len(self.values), LANES):
            rank += count_bits(load(self.values, index) < broadcast(value))
        return rank
