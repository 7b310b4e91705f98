"""The mean distance from an event to its nearest among the window's latest arrivals."""

import math

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.compiled.lanes import (
    LANES,
    count_bits,
    larger,
    least,
    load,
    lowest_bit,
    smaller,
    spread,
    store,
)
from streamlof.detectors.kernels.arrays import extended, with_columns
from streamlof.detectors.kernels.metric import EUCLIDEAN, FARTHEST, strip_keys
from streamlof.detectors.kernels.smallest import Smallest
from streamlof.detectors.kernels.window import Window
from streamlof.storable import storable

RECENT = 512
BISECTIONS = 5
# k outnumbers any clump of anomalies up to this share of the events. It is at most two lanefuls.
EVENTS_PER_NEIGHBOR = 16


@storable("recent")
class Recent(Struct):
    """A ring of points. No list is stored, so the weights can change from one call to the next."""

    cells: np.ndarray  # [strip, column, lane], where slot = strip * LANES + lane
    vacant: np.ndarray  # [slot]: infinity if so, or else 0
    rows: np.ndarray  # [slot]: its row in the window
    slots: np.ndarray  # [row]: its slot, unless that has been taken since
    turn: int
    count: int
    nearest: Smallest
    keys: np.ndarray  # [slot]
    scratch = ("keys",)

    def __init__(self) -> None:
        self.cells = np.zeros((0, 0, LANES))
        self.vacant = np.zeros(0)
        self.rows = np.zeros(0, np.uint32)
        self.slots = np.zeros(0, np.uint16)
        self.nearest = Smallest(RECENT // EVENTS_PER_NEIGHBOR)

    def make_room(self, window: Window) -> None:
        if len(self.slots) == len(window.ring):
            return
        strips = math.ceil(min(len(window.ring), RECENT) / LANES)
        if new := strips * LANES - len(self.vacant):
            self.cells = extended(self.cells, strips)
            self.rows = extended(self.rows, strips * LANES)
            self.keys = np.zeros(strips * LANES)
            self.turn = len(self.vacant)
            self.vacant = np.append(self.vacant, np.full(new, np.inf))
        self.slots = extended(self.slots, len(window.ring))

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.cells = with_columns(self.cells, kept, capacity)

    @step
    def add(self, row: int, event: np.ndarray) -> None:
        slot, self.turn = self.turn, (self.turn + 1) % len(self.vacant)
        self.count += self.vacant[slot] > 0
        self.vacant[slot], self.rows[slot], self.slots[row] = 0.0, row, slot
        for column in range(len(event)):
            self.cells[slot // LANES, column, slot % LANES] = event[column]

    @step
    def remove(self, row: int) -> None:
        slot = self.slots[row]
        if self.rows[slot] == row:
            self.vacant[slot] = np.inf
            self.count -= 1

    @step
    def mean_distance(self, event: np.ndarray, weights: np.ndarray, added: float) -> float:
        """Copies count as neighbours. Each squared distance has something `added` to it."""
        k = max((self.count + EVENTS_PER_NEIGHBOR - 1) // EVENTS_PER_NEIGHBOR, 1)
        keys, nearest = self.keys, self.nearest
        first = second = spread(np.inf)  # each lane's two smallest
        for strip in range(len(self.cells)):
            lanes = strip_keys(EUCLIDEAN, self.cells[strip], event, weights)
            lanes = lanes + load(self.vacant, strip * LANES)
            store(keys, strip * LANES, lanes)
            first, second = smaller(first, lanes), smaller(second, larger(first, lanes))
        bound = self.tighten(-least(spread(0.0) - second), k)
        nearest.fill(bound)
        for start in range(0, len(keys), 4 * LANES):
            hits = 0
            for index in range(start, min(start + 4 * LANES, len(keys)), LANES):
                hits |= (load(keys, index) < spread(bound)) << index - start
            while hits:
                nearest.insert(keys[start + lowest_bit(hits)])
                hits &= hits - 1
        total = 0.0
        for place in range(k):
            total += math.sqrt(min(nearest.values[place], FARTHEST**2) + added)
        return total / k

    @step
    def tighten(self, bound: float, k: int) -> float:
        """Lower a bound on the k-th smallest key by bisection: counting is cheaper than sorting."""
        keys, too_low = self.keys, 0.0
        for _ in range(BISECTIONS):
            middle, count = (too_low + bound) / 2, 0
            for index in range(0, len(keys), LANES):
                count += count_bits(load(keys, index) <= spread(middle))
            too_low, bound = (middle, bound) if count < k else (too_low, middle)
        return bound
