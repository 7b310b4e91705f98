"""Distances between vectors: an exact search through the tree of boxes."""

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.lanes import (
    LANES,
    broadcast,
    load,
    lowest_bit,
    maximum,
    minimum,
    reduce_min,
    store,
)
from streamlof.detectors.index.leaf_index import BOXES, SLOTS, LeafIndex
from streamlof.detectors.index.metric import (
    COSINE,
    KEY_SLACK,
    accumulate,
    capped,
    key_limit,
    tile_keys,
)
from streamlof.detectors.index.query import NONE, Candidates, NeighborQuery
from streamlof.detectors.index.vectors import Vectors

MOST_LEVELS = 16  # a new level takes BOXES / 2 splits of the one below, so this is never reached


class VectorSpace(Vectors):
    """A node is skipped when its box is beyond both the query's search radius and those of all its
    points. The gap to a box is computed as a distance is, so rounding never hides a point. Where
    nothing can be skipped, this is the plain pass plus one box for every leaf.
    """

    index: LeafIndex
    keys: np.ndarray  # [slot of a leaf]
    gaps: np.ndarray  # [level, box]: keys of the gaps to a branch's boxes; infinite once visited
    scratch = (*Vectors.scratch, "keys", "gaps")

    def __init__(self, metric: int, scale: bool) -> None:
        super().__init__(metric, scale)
        self.index = LeafIndex()
        self.index.keep_columns(np.zeros(0, int), self.extra_axes())
        self.keys = np.zeros(SLOTS)
        self.gaps = np.zeros((MOST_LEVELS, BOXES))

    def make_room(self, locations: int) -> None:
        self.index.make_room(locations)

    def clear(self) -> None:
        self.index.clear()

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        extra = self.extra_axes()
        super().keep_columns(kept, capacity)
        self.index.keep_columns(np.r_[:extra, kept + extra], capacity + extra)

    @step
    def has_room(self) -> bool:
        return self.index.has_room()

    @step
    def begin_query_at(self, location: int) -> None:
        self.axes = self.index.width
        for axis in range(self.axes):
            self.point[axis] = self.index.get(self.index.slots[location], axis)
            self.weights[axis] = 1.0 if self.metric == COSINE else self.scales.weights[axis]

    @step
    def add(self, location: int) -> None:
        """Store the query's event."""
        for column in range(self.axes - self.extra_axes()):
            self.scales.weights[column] = self.scales.weight(column, self.event[column])
        self.index.insert(location, self.point[: self.axes], self.weights)
        self.index.tighten()

    @step
    def remove(self, location: int) -> None:
        """Drop the queried location."""
        self.index.remove(location, self.point, self.weights)

    @step
    def set_search_radius(self, location: int, search_radius: float) -> None:
        self.index.set_limit(self.index.slots[location], key_limit(self.metric, search_radius))

    @step
    def search(self, query: NeighborQuery, nearest: bool, reverse: bool) -> None:
        self.walk(query, nearest, reverse)
        self.translate(query.reverse)
        if nearest:
            query.offered.keep_within(query.search_radius() * KEY_SLACK)
            self.translate(query.offered)
            self.translate_keys(query.best.values)
            if query.duplicate != NONE:
                query.duplicate = self.index.entries[query.duplicate]

    @step
    def walk(self, query: NeighborQuery, nearest: bool, reverse: bool) -> None:
        """Depth first and nearest box first, so that the search radius shrinks early."""
        index = self.index
        node, bound = index.root, np.inf if nearest else -1.0
        while True:
            if index.nodes[node].level:
                self.measure_gaps(node)
                box = self.next_box(node, bound, reverse)
            else:
                bound = self.scan(node, query, bound, reverse)
                box = -1
            while box < 0:
                if node == index.root:
                    return
                node = index.nodes[node].slot // SLOTS
                box = self.next_box(node, bound, reverse)
            node = index.entries[box]

    @step
    def measure_gaps(self, branch: int) -> None:
        node, cells = self.index.nodes[branch], self.index.cells
        for lane in range(0, node.size, LANES):
            tile = (branch * SLOTS + lane) // LANES
            lows, highs = cells[tile], cells[tile + BOXES // LANES]
            keys = broadcast(0.0)
            for axis in range(self.axes):
                here = broadcast(self.point[axis])
                gaps = maximum(load(lows, axis * LANES) - here, here - load(highs, axis * LANES))
                gaps = maximum(gaps, broadcast(0.0)) * broadcast(self.weights[axis])
                keys = accumulate(self.metric, keys, gaps)
            store(self.gaps[node.level], lane, capped(self.metric, keys))
        self.gaps[node.level, node.size :] = np.inf

    @step
    def next_box(self, branch: int, bound: float, reverse: bool) -> int:
        """The nearest box within the bound, or else any within its own limit, or -1."""
        gaps, hits = self.gaps[self.index.nodes[branch].level], 0
        nearest = reduce_min(minimum(load(gaps, 0), load(gaps, LANES)))
        for lane in range(0, BOXES, LANES):
            reach = broadcast(min(nearest, bound))
            if reverse and nearest > bound:
                reach = load(self.index.limits, branch * SLOTS + lane)
            lanes = load(gaps, lane)
            hits |= ((lanes <= reach) & (lanes < broadcast(np.inf))) << lane
        if not hits:
            return -1
        gaps[lowest_bit(hits)] = np.inf
        return branch * SLOTS + lowest_bit(hits)

    @step
    def scan(self, leaf: int, query: NeighborQuery, bound: float, reverse: bool) -> float:
        """Report a leaf's slots and keys to the query, and return the new bound on keys."""
        index, keys, point = self.index, self.keys, self.point[: self.axes]
        first, size = leaf * SLOTS, index.nodes[leaf].size
        near = covering = 0
        for lane in range(0, size, LANES):
            tile = index.cells[(first + lane) // LANES]
            lanes = tile_keys(self.metric, tile, point, self.weights)
            store(keys, lane, lanes)
            near |= (lanes <= broadcast(bound)) << lane
            if reverse:
                covering |= (lanes <= load(index.limits, first + lane)) << lane
        occupied = ~(-2 << size - 1) if size else 0
        near, covering = near & occupied, covering & occupied
        while covering:
            query.reverse.append(first + lowest_bit(covering), keys[lowest_bit(covering)])
            covering &= covering - 1
        if not near:
            return bound
        while near:
            query.offer(first + lowest_bit(near), keys[lowest_bit(near)])
            near &= near - 1
        return query.search_radius() * KEY_SLACK

    @step
    def translate(self, candidates: Candidates) -> None:
        """From slots and keys to locations and distances."""
        locations, distances = candidates.locations, candidates.distances
        for place in range(candidates.count):
            locations[place] = self.index.entries[locations[place]]
        self.translate_keys(distances[: candidates.count])
