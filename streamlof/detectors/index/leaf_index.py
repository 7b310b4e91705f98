"""A balanced tree of bounding boxes over nodes of points (an R-tree), laid out for vector lanes."""

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.compiled.arrays import counted_on, extended, with_columns
from streamlof.compiled.lanes import LANES, broadcast, count_bits, load, maximum, store

SLOTS = 4 * LANES  # a leaf has one for each point
BOXES = SLOTS // 2  # a branch keeps a child's lower corner in a slot, its upper one BOXES later
SPARSE = SLOTS // 4  # a leaf with fewer points hands them to its siblings
USUAL_FILL = SLOTS // 2

NODE = np.dtype([("size", np.int32), ("level", np.int32), ("slot", np.int64)])


class LeafIndex(Struct):
    """Node p owns the slots from p * SLOTS on, and uses the first `size`. Leaves are level 0.

    Each point has a limit. A box contains the points below it and bounds their limits. Removals
    leave boxes too large, which is safe; `tighten` works through them in turn.
    """

    width: int  # the columns in use; the others hold zeros
    root: int
    nodes: np.ndarray  # [node]; `slot` is where its box is
    cells: np.ndarray  # [tile, column, lane], where slot = tile * LANES + lane
    entries: np.ndarray  # [slot]: a location, or a child node
    limits: np.ndarray  # [slot]
    slots: np.ndarray  # [location]
    free: np.ndarray  # from `used` on, the free nodes
    used: int
    turn: int
    costs: np.ndarray  # [slot of a node]

    def __init__(self) -> None:
        self.nodes = np.zeros(1, NODE)
        self.cells = np.zeros((SLOTS // LANES, 0, LANES))
        self.entries = np.zeros(SLOTS, np.uint32)
        self.limits = np.zeros(SLOTS)
        self.slots = np.zeros(0, np.uint32)
        self.free = np.zeros(1, np.uint32)
        self.used = 1
        self.costs = np.zeros(SLOTS)

    def clear(self) -> None:
        self.nodes[:] = 0
        self.free = np.arange(len(self.free), dtype=np.uint32)
        self.root, self.used, self.turn = 0, 1, 0

    def make_room(self, locations: int) -> None:
        if locations > len(self.slots):
            self.slots = extended(self.slots, locations)
        length = max(len(self.nodes), locations // USUAL_FILL)
        if not self.has_room():
            length = max(length, self.used + self.used // 4 + self.nodes[self.root]["level"] + 2)
        if length > len(self.nodes):
            self.cells = extended(self.cells, length * SLOTS // LANES)
            self.entries = extended(self.entries, length * SLOTS)
            self.limits = extended(self.limits, length * SLOTS)
            self.free = counted_on(self.free, length)
            self.nodes = extended(self.nodes, length)

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.cells = with_columns(self.cells, kept, capacity)
        self.width = len(kept)

    @step
    def has_room(self) -> bool:
        """Whether an insertion could split a node at every level, and add a root."""
        root = self.nodes[self.root]
        if root["level"] == 0 and root["size"] < SLOTS:
            return True
        return self.used + root["level"] + 2 <= len(self.nodes)

    @step
    def get(self, slot: int, column: int) -> float:
        return self.cells[slot // LANES, column, slot % LANES]

    @step
    def set(self, slot: int, column: int, value: float) -> None:
        self.cells[slot // LANES, column, slot % LANES] = value

    @step
    def upper(self, node: int) -> int:
        """How many slots after its lower corner an entry's upper one is: a point is both."""
        return BOXES if self.nodes[node].level else 0

    @step
    def is_full(self, node: int) -> bool:
        return self.nodes[node].size == SLOTS - self.upper(node)

    @step
    def insert(self, location: int, point: np.ndarray, weights: np.ndarray) -> None:
        """Descend to the nearest leaf, splitting full nodes on the way."""
        self.width = len(point)
        if self.is_full(self.root):
            child, self.root = self.root, self.allocate(self.nodes[self.root].level + 1)
            self.append(self.root, child)
            self.fit(child)
        node = self.root
        while self.nodes[node].level:
            box = self.nearest_box(node, point, weights, -1)
            if self.is_full(self.entries[box]):
                self.split(self.entries[box], weights)
                halves = 1 << box % SLOTS | 1 << self.nodes[node].size - 1
                box = self.nearest_box(node, point, weights, halves)
            self.enclose(box, point)
            node = self.entries[box]
        slot = self.append(node, location)
        self.limits[slot] = 0.0
        for column in range(self.width):
            self.set(slot, column, point[column])

    @step
    def remove(self, location: int, point: np.ndarray, weights: np.ndarray) -> None:
        """Take a location out, with the nodes that it leaves empty. `point` is overwritten."""
        node = self.slots[location] // SLOTS
        self.vacate(self.slots[location])
        if node != self.root and self.nodes[node].size < SPARSE:
            self.dissolve(node, point, weights)
        while node != self.root and self.nodes[node].size == 0:
            self.release(node)
            self.vacate(self.nodes[node].slot)
            node = self.nodes[node].slot // SLOTS
        while self.nodes[self.root].level and self.nodes[self.root].size == 1:
            self.release(self.root)
            self.root = self.entries[self.root * SLOTS]

    @step
    def set_limit(self, slot: int, limit: float) -> None:
        self.limits[slot] = limit
        while slot // SLOTS != self.root:
            slot = self.nodes[slot // SLOTS].slot
            if self.limits[slot] >= limit:
                return
            self.limits[slot] = limit

    @step
    def tighten(self) -> None:
        """Refit one box in every few calls, so that each is refitted before half its points go."""
        self.turn += 1
        if self.turn % SPARSE == 0:
            node = self.turn // SPARSE % len(self.nodes)
            if node != self.root and self.nodes[node].size:
                self.fit(node)

    @step
    def allocate(self, level: int) -> int:
        node = self.free[self.used]
        self.used += 1
        self.nodes[node].level = level
        return node

    @step
    def release(self, node: int) -> None:
        self.used -= 1
        self.free[self.used] = node
        self.nodes[node].size = 0

    @step
    def link(self, slot: int, entry: int) -> None:
        self.entries[slot] = entry
        if self.nodes[slot // SLOTS].level:
            self.nodes[entry].slot = slot
        else:
            self.slots[entry] = slot

    @step
    def append(self, node: int, entry: int) -> int:
        slot = node * SLOTS + self.nodes[node].size
        self.nodes[node].size += 1
        self.link(slot, entry)
        return slot

    @step
    def copy_slot(self, source: int, target: int) -> None:
        upper = self.upper(source // SLOTS)
        self.limits[target] = self.limits[source]
        for column in range(self.width):
            self.set(target, column, self.get(source, column))
            self.set(target + upper, column, self.get(source + upper, column))

    @step
    def vacate(self, slot: int) -> None:
        """Close the gap with the node's last entry."""
        node = slot // SLOTS
        self.nodes[node].size -= 1
        last = node * SLOTS + self.nodes[node].size
        if last != slot:
            self.link(slot, self.entries[last])
            self.copy_slot(last, slot)

    @step
    def move(self, slot: int, node: int) -> None:
        self.copy_slot(slot, self.append(node, self.entries[slot]))
        self.vacate(slot)

    @step
    def enclose(self, box: int, point: np.ndarray) -> None:
        for column in range(self.width):
            self.set(box, column, min(self.get(box, column), point[column]))
            self.set(box + BOXES, column, max(self.get(box + BOXES, column), point[column]))

    @step
    def fit(self, node: int) -> None:
        """Shrink a node's box and limit to its entries."""
        box, upper = self.nodes[node].slot, self.upper(node)
        first, end = node * SLOTS, node * SLOTS + self.nodes[node].size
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
    def nearest_box(self, node: int, point: np.ndarray, weights: np.ndarray, among: int) -> int:
        """Of the boxes whose bits are set, the nearest, or -1. Their centres settle overlaps."""
        size, costs = self.nodes[node].size, self.costs
        for index in range(0, size, LANES):
            tile = (node * SLOTS + index) // LANES
            lows, highs, cost = self.cells[tile], self.cells[tile + BOXES // LANES], broadcast(0.0)
            for column in range(self.width):
                below = load(lows, column * LANES) - broadcast(point[column])
                above = broadcast(point[column]) - load(highs, column * LANES)
                gap = maximum(maximum(below, above), broadcast(0.0)) + abs(
                    below - above
                ) * broadcast(1 / 32)
                gap = gap * broadcast(weights[column])
                cost = cost + gap * gap
            store(costs, index, cost)
        nearest, least = -1, np.inf
        for index in range(size):
            if not costs[index] > least and among >> index & 1:
                nearest, least = node * SLOTS + index, costs[index]
        return nearest

    @step
    def split(self, node: int, weights: np.ndarray) -> None:
        """Move the upper half of a node, along the column that varies most, to a new sibling."""
        size, centres = self.nodes[node].size, self.costs
        widest, most = 0, -1.0
        for column in range(self.width):
            variation = self.centre(node, column) * weights[column]
            if variation > most:
                widest, most = column, variation
        self.centre(node, widest)
        sibling = self.allocate(self.nodes[node].level)
        self.append(self.nodes[node].slot // SLOTS, sibling)
        for index in range(size - 1, -1, -1):  # downwards, since a move disturbs later slots
            below = equal = 0
            for start in range(0, size, LANES):
                below += count_bits(load(centres, start) < broadcast(centres[index]))
            for earlier in range(index):
                equal += centres[earlier] == centres[index]
            if below + equal >= size // 2:
                self.move(node * SLOTS + index, sibling)
        self.fit(node)
        self.fit(sibling)

    @step
    def centre(self, node: int, column: int) -> float:
        """Note where along a column each entry is, and return their total absolute deviation."""
        size, upper, mean = self.nodes[node].size, self.upper(node), 0.0
        for index in range(size):
            slot = node * SLOTS + index
            self.costs[index] = self.get(slot, column) + self.get(slot + upper, column)
            mean += self.costs[index] / size
        deviation = 0.0
        for index in range(size):
            deviation += abs(self.costs[index] - mean)
        return deviation

    @step
    def dissolve(self, leaf: int, point: np.ndarray, weights: np.ndarray) -> None:
        """Hand each point to the nearest sibling, until one of them is full."""
        own = self.nodes[leaf].slot
        for slot in range(leaf * SLOTS + self.nodes[leaf].size - 1, leaf * SLOTS - 1, -1):
            for column in range(self.width):
                point[column] = self.get(slot, column)
            box = self.nearest_box(own // SLOTS, point, weights, ~(1 << own % SLOTS))
            if box < 0 or self.is_full(self.entries[box]):
                return
            self.enclose(box, point)
            self.limits[box] = max(self.limits[box], self.limits[slot])
            self.move(slot, self.entries[box])
