"""The mean distance from an event to its nearest among the window's latest arrivals."""

import math

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.compiled.arrays import extended, with_columns
from streamlof.compiled.lanes import (
    LANES,
    broadcast,
    count_bits,
    load,
    lowest_bit,
    maximum,
    minimum,
    reduce_min,
    store,
)
from streamlof.detectors.engine.window import Window
from streamlof.detectors.index.metric import EUCLIDEAN, FARTHEST, tile_keys
from streamlof.detectors.index.smallest import Smallest
from streamlof.storage.state import require

RECENT = 512
BISECTIONS = 5
# k outnumbers any clump of anomalies up to this share of the events. It is at most two lanefuls.
EVENTS_PER_NEIGHBOR = 16


class Recent(Struct):
    """A ring of points. No list is stored, so the weights can change from one call to the next."""

    cells: np.ndarray  # [tile, column, lane], where slot = tile * LANES + lane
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
        tiles = math.ceil(min(len(window.ring), RECENT) / LANES)
        if (new := tiles * LANES - len(self.vacant)) > 0:
            self.cells = extended(self.cells, tiles)
            self.rows = extended(self.rows, tiles * LANES)
            self.keys = np.zeros(tiles * LANES)
            self.turn = len(self.vacant)
            self.vacant = np.append(self.vacant, np.full(new, np.inf))
        self.slots = extended(self.slots, len(window.ring))

    def positions(self, window: Window) -> np.ndarray:
        """Each slot's position in the window, or -1."""
        positions = np.zeros(len(window.ring), np.int32)
        positions[window.rows()] = np.arange(window.count)
        return np.where(self.vacant == 0, positions[self.rows], np.int32(-1))

    def restore(self, positions: np.ndarray, turn: int, window: Window) -> None:
        """Fill the slots from a window that was just restored, whose rows are its positions."""
        slots = np.flatnonzero(positions >= 0)
        rows, size = positions[slots], len(positions)
        require(0 <= turn < size <= RECENT and size % LANES == 0, "recent has the wrong length")
        require(
            len(np.unique(rows[rows < window.count])) == len(rows), "recent is not the window's"
        )
        self.cells, self.keys = extended(self.cells, size // LANES), np.zeros(size)
        self.cells[slots // LANES, :, slots % LANES] = window.values[rows]
        self.vacant, self.rows = np.where(positions < 0, np.inf, 0), np.zeros(size, np.uint32)
        self.slots = np.zeros(len(window.ring), np.uint16)
        self.rows[slots], self.slots[rows], self.turn, self.count = rows, slots, turn, len(rows)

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
        if self.rows[slot] == row and self.vacant[slot] == 0:
            self.vacant[slot] = np.inf
            self.count -= 1

    @step
    def mean_distance(self, event: np.ndarray, weights: np.ndarray, added: float) -> float:
        """Copies count as neighbours. Each squared distance has something `added` to it."""
        k = max((self.count + EVENTS_PER_NEIGHBOR - 1) // EVENTS_PER_NEIGHBOR, 1)
        keys, nearest = self.keys, self.nearest
        first = second = broadcast(np.inf)  # each lane's two smallest
        for tile in range(len(self.cells)):
            lanes = tile_keys(EUCLIDEAN, self.cells[tile], event, weights)
            lanes = lanes + load(self.vacant, tile * LANES)
            store(keys, tile * LANES, lanes)
            first, second = minimum(first, lanes), minimum(second, maximum(first, lanes))
        bound = self.tighten(-reduce_min(broadcast(0.0) - second), k)
        nearest.fill(bound)
        for start in range(0, len(keys), 4 * LANES):
            hits = 0
            for index in range(start, min(start + 4 * LANES, len(keys)), LANES):
                hits |= (load(keys, index) < broadcast(bound)) << index - start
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
                count += count_bits(load(keys, index) <= broadcast(middle))
            too_low, bound = (middle, bound) if count < k else (too_low, middle)
        return bound
