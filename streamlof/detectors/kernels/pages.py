"""A balanced tree of bounding boxes over pages of points (an R-tree), laid out for vector lanes."""

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.compiled.lanes import LANES, count_bits, larger, load, spread, store
from streamlof.detectors.kernels.arrays import counted_on, extended, with_columns
from streamlof.storable import storable

SLOTS = 4 * LANES  # a leaf has one for each point
BOXES = SLOTS // 2  # a branch keeps a child's lower corner in a slot, its upper one BOXES later
SPARSE = SLOTS // 4  # a leaf with fewer points hands them to its siblings

PAGE = np.dtype([("size", np.int32), ("level", np.int32), ("slot", np.int64)])


@storable("pages")
class Pages(Struct):
    """Page p owns the slots from p * SLOTS on, and uses the first `size`. Leaves are level 0.

    Each point has a limit. A box contains the points below it and bounds their limits. Removals
    leave boxes too large, which is safe; `tighten` works through them in turn.
    """

    width: int  # the columns in use; the others hold zeros
    root: int
    pages: np.ndarray  # [page]; `slot` is where its box is
    cells: np.ndarray  # [strip, column, lane], where slot = strip * LANES + lane
    entries: np.ndarray  # [slot]: a location, or a child page
    limits: np.ndarray  # [slot]
    slots: np.ndarray  # [location]
    spare: np.ndarray  # from `used` on, the free pages
    used: int
    turn: int
    notes: np.ndarray  # [slot of a page]
    scratch = ("notes",)

    def __init__(self) -> None:
        self.pages = np.zeros(1, PAGE)
        self.cells = np.zeros((SLOTS // LANES, 0, LANES))
        self.entries = np.zeros(SLOTS, np.uint32)
        self.limits = np.zeros(SLOTS)
        self.slots = np.zeros(0, np.uint32)
        self.spare = np.zeros(1, np.uint32)
        self.used = 1
        self.notes = np.zeros(SLOTS)

    def clear(self) -> None:
        self.pages[:] = 0
        self.spare = np.arange(len(self.spare), dtype=np.uint32)
        self.root, self.used, self.turn = 0, 1, 0

    def make_room(self, locations: int) -> None:
        if locations > len(self.slots):
            self.slots = extended(self.slots, locations)
        if not self.has_room():
            length = self.used + self.used // 4 + self.pages[self.root]["level"] + 2
            self.cells = extended(self.cells, length * SLOTS // LANES)
            self.entries = extended(self.entries, length * SLOTS)
            self.limits = extended(self.limits, length * SLOTS)
            self.spare = counted_on(self.spare, length)
            self.pages = extended(self.pages, length)

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.cells = with_columns(self.cells, kept, capacity)
        self.width = len(kept)

    @step
    def has_room(self) -> bool:
        """Whether an insertion could split a page at every level, and add a root."""
        root = self.pages[self.root]
        if root["level"] == 0 and root["size"] < SLOTS:
            return True
        return self.used + root["level"] + 2 <= len(self.pages)

    @step
    def get(self, slot: int, column: int) -> float:
        return self.cells[slot // LANES, column, slot % LANES]

    @step
    def set(self, slot: int, column: int, value: float) -> None:
        self.cells[slot // LANES, column, slot % LANES] = value

    @step
    def upper(self, page: int) -> int:
        """How many slots after its lower corner an entry's upper one is: a point is both."""
        return BOXES if self.pages[page].level else 0

    @step
    def is_full(self, page: int) -> bool:
        return self.pages[page].size == SLOTS - self.upper(page)

    @step
    def insert(self, location: int, point: np.ndarray, weights: np.ndarray) -> None:
        """Descend to the nearest leaf, splitting full pages on the way."""
        self.width = len(point)
        if self.is_full(self.root):
            child, self.root = self.root, self.allocate(self.pages[self.root].level + 1)
            self.append(self.root, child)
            self.fit(child)
        page = self.root
        while self.pages[page].level:
            box = self.nearest_box(page, point, weights, -1)
            if self.is_full(self.entries[box]):
                self.split(self.entries[box], weights)
                halves = 1 << box % SLOTS | 1 << self.pages[page].size - 1
                box = self.nearest_box(page, point, weights, halves)
            self.enclose(box, point)
            page = self.entries[box]
        slot = self.append(page, location)
        self.limits[slot] = 0.0
        for column in range(self.width):
            self.set(slot, column, point[column])

    @step
    def remove(self, location: int, point: np.ndarray, weights: np.ndarray) -> None:
        """Take a location out, with the pages that it leaves empty. `point` is overwritten."""
        page = self.slots[location] // SLOTS
        self.vacate(self.slots[location])
        if page != self.root and self.pages[page].size < SPARSE:
            self.dissolve(page, point, weights)
        while page != self.root and self.pages[page].size == 0:
            self.release(page)
            self.vacate(self.pages[page].slot)
            page = self.pages[page].slot // SLOTS
        while self.pages[self.root].level and self.pages[self.root].size == 1:
            self.release(self.root)
            self.root = self.entries[self.root * SLOTS]

    @step
    def set_limit(self, slot: int, limit: float) -> None:
        self.limits[slot] = limit
        while slot // SLOTS != self.root:
            slot = self.pages[slot // SLOTS].slot
            if self.limits[slot] >= limit:
                return
            self.limits[slot] = limit

    @step
    def tighten(self) -> None:
        """Refit one box in every few calls, so that each is refitted before half its points go."""
        self.turn += 1
        if self.turn % SPARSE == 0:
            page = self.turn // SPARSE % len(self.pages)
            if page != self.root and self.pages[page].size:
                self.fit(page)

    @step
    def allocate(self, level: int) -> int:
        page = self.spare[self.used]
        self.used += 1
        self.pages[page].level = level
        return page

    @step
    def release(self, page: int) -> None:
        self.used -= 1
        self.spare[self.used] = page
        self.pages[page].size = 0

    @step
    def link(self, slot: int, entry: int) -> None:
        self.entries[slot] = entry
        if self.pages[slot // SLOTS].level:
            self.pages[entry].slot = slot
        else:
            self.slots[entry] = slot

    @step
    def append(self, page: int, entry: int) -> int:
        slot = page * SLOTS + self.pages[page].size
        self.pages[page].size += 1
        self.link(slot, entry)
        return slot

    @step
    def copy(self, source: int, target: int) -> None:
        upper = self.upper(source // SLOTS)
        self.limits[target] = self.limits[source]
        for column in range(self.width):
            self.set(target, column, self.get(source, column))
            self.set(target + upper, column, self.get(source + upper, column))

    @step
    def vacate(self, slot: int) -> None:
        """Close the gap with the page's last entry."""
        page = slot // SLOTS
        self.pages[page].size -= 1
        last = page * SLOTS + self.pages[page].size
        if last != slot:
            self.link(slot, self.entries[last])
            self.copy(last, slot)

    @step
    def move(self, slot: int, page: int) -> None:
        self.copy(slot, self.append(page, self.entries[slot]))
        self.vacate(slot)

    @step
    def enclose(self, box: int, point: np.ndarray) -> None:
        for column in range(self.width):
            self.set(box, column, min(self.get(box, column), point[column]))
            self.set(box + BOXES, column, max(self.get(box + BOXES, column), point[column]))

    @step
    def fit(self, page: int) -> None:
        """Shrink a page's box and limit to its entries."""
        box, upper = self.pages[page].slot, self.upper(page)
        first, end = page * SLOTS, page * SLOTS + self.pages[page].size
        for column in range(self.width):
            low, high = np.inf, -np.inf
            for slot in range(first, end):
                low = min(low, self.get(slot, column))
                high = max(high, self.get(slot + upper, column))
            self.set(box, column, low)
            self.set(box + BOXES, column, high)
        limit = 0.0
        for slot in range(first, end):
            limit = max(limit, self.limits[slot])
        self.limits[box] = limit

    @step
    def nearest_box(self, page: int, point: np.ndarray, weights: np.ndarray, among: int) -> int:
        """Of the boxes whose bits are set, the nearest, or -1. Their centres settle overlaps."""
        size, costs = self.pages[page].size, self.notes
        for index in range(0, size, LANES):
            strip = (page * SLOTS + index) // LANES
            lows, highs, cost = self.cells[strip], self.cells[strip + BOXES // LANES], spread(0.0)
            for column in range(self.width):
                below = load(lows, column * LANES) - spread(point[column])
                above = spread(point[column]) - load(highs, column * LANES)
                gap = larger(larger(below, above), spread(0.0)) + abs(below - above) * spread(
                    1 / 32
                )
                gap = gap * spread(weights[column])
                cost = cost + gap * gap
            store(costs, index, cost)
        nearest, least = -1, np.inf
        for index in range(size):
            if not costs[index] > least and among >> index & 1:
                nearest, least = page * SLOTS + index, costs[index]
        return nearest

    @step
    def split(self, page: int, weights: np.ndarray) -> None:
        """Move the upper half of a page, along the column that varies most, to a new sibling."""
        size, centres = self.pages[page].size, self.notes
        widest, most = 0, -1.0
        for column in range(self.width):
            variation = self.centre(page, column) * weights[column]
            if variation > most:
                widest, most = column, variation
        self.centre(page, widest)
        sibling = self.allocate(self.pages[page].level)
        self.append(self.pages[page].slot // SLOTS, sibling)
        for index in range(size - 1, -1, -1):  # downwards, since a move disturbs later slots
            below = equal = 0
            for start in range(0, size, LANES):
                below += count_bits(load(centres, start) < spread(centres[index]))
            for earlier in range(index):
                equal += centres[earlier] == centres[index]
            if below + equal >= size // 2:
                self.move(page * SLOTS + index, sibling)
        self.fit(page)
        self.fit(sibling)

    @step
    def centre(self, page: int, column: int) -> float:
        """Note where along a column each entry is, and return their total absolute deviation."""
        size, upper, mean = self.pages[page].size, self.upper(page), 0.0
        for index in range(size):
            slot = page * SLOTS + index
            self.notes[index] = self.get(slot, column) + self.get(slot + upper, column)
            mean += self.notes[index] / size
        deviation = 0.0
        for index in range(size):
            deviation += abs(self.notes[index] - mean)
        return deviation

    @step
    def dissolve(self, leaf: int, point: np.ndarray, weights: np.ndarray) -> None:
        """Hand each point to the nearest sibling, until one of them is full."""
        own = self.pages[leaf].slot
        for slot in range(leaf * SLOTS + self.pages[leaf].size - 1, leaf * SLOTS - 1, -1):
            for column in range(self.width):
                point[column] = self.get(slot, column)
            box = self.nearest_box(own // SLOTS, point, weights, ~(1 << own % SLOTS))
            if box < 0 or self.is_full(self.entries[box]):
                return
            self.enclose(box, point)
            self.limits[box] = max(self.limits[box], self.limits[slot])
            self.move(slot, self.entries[box])
