"""The mean distance from an event to its nearest among the window's latest arrivals."""

import math

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.compiled.lanes import LANES, load, lowest_bit, spread, store
from streamlof.detectors.kernels.arrays import extended, with_columns
from streamlof.detectors.kernels.metric import EUCLIDEAN, strip_keys
from streamlof.detectors.kernels.smallest import Smallest
from streamlof.detectors.kernels.window import Window
from streamlof.storable import storable

RECENT = 512
EVENTS_PER_NEIGHBOR = 16  # k outnumbers any clump of anomalies up to this share of the events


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
    keys: np.ndarray  # [lane]
    scratch = ("keys",)

    def __init__(self) -> None:
        self.cells = np.zeros((0, 0, LANES))
        self.vacant = np.zeros(0)
        self.rows = np.zeros(0, np.uint32)
        self.slots = np.zeros(0, np.uint16)
        self.nearest = Smallest(RECENT // EVENTS_PER_NEIGHBOR)
        self.keys = np.zeros(LANES)

    def make_room(self, window: Window) -> None:
        if len(self.slots) == len(window.ring):
            return
        strips = math.ceil(min(len(window.ring), RECENT) / LANES)
        if new := strips * LANES - len(self.vacant):
            self.cells = extended(self.cells, strips)
            self.rows = extended(self.rows, strips * LANES)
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
        nearest = self.nearest
        nearest.clear()
        for strip in range(len(self.cells)):
            keys = strip_keys(EUCLIDEAN, self.cells[strip], event, weights)
            keys = keys + load(self.vacant, strip * LANES)
            store(self.keys, 0, keys)
            hits = keys < spread(nearest.values[k - 1])
            while hits:
                nearest.insert(self.keys[lowest_bit(hits)])
                hits &= hits - 1
        total = 0.0
        for place in range(k):
            total += math.sqrt(nearest.values[place] + added)
        return total / k
