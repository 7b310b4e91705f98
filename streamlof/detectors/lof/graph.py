"""The incremental update of LOF (Pokrajac et al. 2007): an exact k-nearest-neighbour graph."""

from typing import Any

import numpy as np

from streamlof.compiled import Struct, inlined_step, kernel, step
from streamlof.compiled.arrays import counted_on, extended
from streamlof.detectors.engine.window import Window
from streamlof.detectors.index.query import NEAREST, NONE, REVERSE, Candidates, NeighborQuery
from streamlof.detectors.lof.lists import Neighborhood, NeighborLists

CACHED_LOCATIONS = 1500  # about how many lists stay in a core's own cache
SORTED_FROM = 20_000  # events, from which a rebuild gains by taking near ones together


class Graph(Struct):
    """Copies of an event share one *location*, and each location lists its nearest others."""

    @step
    def insert(self, window: Window, row: int) -> None:
        self.query_event(window.values[row, : window.width], NEAREST | REVERSE)
        location = self.query.duplicate
        if location == NONE:
            location = self.add_location()
            self.fill_list(location)
        self.locations[row] = location
        self.update(location, +1)

    @step
    def delete(self, row: int) -> None:
        location = self.locations[row]
        self.query_location(location, REVERSE)
        if self.lists.records[location].events == 1:
            self.remove_location(location)
        self.update(location, -1)

    @step
    def update(self, location: int, change: int) -> None:
        """One event arrives at the queried location, or leaves it."""
        # 1. Neighbours: the query has found them, and the location counts its events.
        self.lists.change_events(location, change)
        # 2. Reverse neighbours: it joins or leaves their lists. No other list can change.
        self.update_reverse_neighbors(location, change)
        # 3. k-distances: only those that had it within theirs read it off their list again.
        for index in range(self.n_affected):
            affected = self.affected[index]
            while not self.lists.update_k_distance(affected):  # the list has run too short
                self.query_location(affected, NEAREST)
                self.fill_list(affected)
        # 4. Densities: stage 3 has marked each lrd that changed, to be summed when next read.

    space: Any  # the source of distances: a VectorSpace, a SparseSpace or a TableSpace
    lists: NeighborLists
    query: NeighborQuery
    locations: np.ndarray  # [row of the window]
    free: np.ndarray  # from `used` on, the free locations
    used: int
    affected: np.ndarray  # the locations whose neighbourhoods the last update changed
    n_affected: int
    reusable: bool  # the query holds both searches around the space's current event

    def __init__(self, space: Struct, k: int, copies_count: bool) -> None:
        depth = k + max(k // 2, 3) + 1  # spares, so that a deletion seldom forces a search
        self.space = space
        self.lists = NeighborLists(k, copies_count, depth)
        self.query = NeighborQuery(depth)
        self.locations = np.zeros(0, np.uint32)
        self.free = np.zeros(0, np.uint32)

    @step
    def update_reverse_neighbors(self, location: int, change: int) -> None:
        lists, reverse = self.lists, self.query.reverse
        events = lists.records[location].events
        appeared, vanished = events == change, events == 0
        self.n_affected, self.reusable = 0, False
        self.prefetch(reverse)
        for index in range(reverse.count):
            other, distance = reverse.locations[index], reverse.distances[index]
            record = lists.records[other]
            if other == location or distance > record.search_radius:
                continue
            if distance <= record.k_distance or record.search_radius == np.inf:
                self.mark_affected(other)
            if distance == record.search_radius:
                lists.count_tie(other, events - change, 0.0, -1)
                lists.count_tie(other, events, 0.0, +1)
            elif vanished:
                lists.drop_neighbor(other, location, distance)
            elif appeared and lists.add_neighbor(other, location, distance):
                self.space.set_search_radius(other, record.search_radius)
        if not vanished:
            self.mark_affected(location)

    @step
    def neighborhood_of(self, event: np.ndarray, will_learn: bool) -> Neighborhood:
        """Of an event that is not stored. Like any neighbourhood, it lasts until the next query."""
        self.query_event(event, NEAREST | REVERSE if will_learn else NEAREST)
        self.prefetch(self.query.nearest)
        duplicate = self.query.duplicate
        copies = 0 if duplicate == NONE else self.lists.records[duplicate].events
        return self.queried_neighborhood(copies)

    @inlined_step
    def stored_neighborhood(self, location: int) -> Neighborhood:
        record = self.lists.records[location]
        if record.k_distance < record.search_radius:
            return self.lists.listed_neighborhood(location)
        self.query_location(location, NEAREST)  # for the boundary ties, which are not listed
        return self.queried_neighborhood(record.events - 1)

    @step
    def queried_neighborhood(self, copies: int) -> Neighborhood:
        nearest = self.query.nearest
        locations, distances = nearest.locations, nearest.distances
        size = self.lists.kth(locations, nearest.count, copies)[0] + 1
        while 0 < size < nearest.count and distances[size] == distances[size - 1]:
            size += 1
        return Neighborhood(locations[:size], distances[:size], self.query.duplicate, copies)

    @step
    def query_event(self, event: np.ndarray, wanted: int) -> None:
        """Learning an event straight after scoring it finds this done."""
        if not self.reusable:
            self.space.end_query()
        if self.space.begin_query(event):
            self.query_neighbors(wanted)
            self.reusable = wanted == NEAREST | REVERSE

    @step
    def query_location(self, location: int, wanted: int) -> None:
        self.reusable = False
        self.space.begin_query_at(location)
        self.query_neighbors(wanted)

    @step
    def query_neighbors(self, wanted: int) -> None:
        self.query.start()
        self.space.search(self.query, wanted & NEAREST != 0, wanted & REVERSE != 0)
        if wanted & NEAREST:
            self.query.sort()

    @step
    def add_location(self) -> int:
        location = self.free[self.used]
        self.used += 1
        self.space.add(location)
        return location

    @step
    def remove_location(self, location: int) -> None:
        self.space.remove(location)
        self.used -= 1
        self.free[self.used] = location

    @step
    def fill_list(self, location: int) -> None:
        self.lists.fill(location, self.query.nearest, self.query.search_radius())
        self.space.set_search_radius(location, self.query.search_radius())

    @step
    def mark_affected(self, location: int) -> None:
        self.affected[self.n_affected] = location
        self.n_affected += 1

    @step
    def prefetch(self, candidates: Candidates) -> None:
        """Lists lie all over memory; asking for them together overlaps the waits."""
        if self.used > CACHED_LOCATIONS:
            for index in range(candidates.count):
                self.lists.prefetch(candidates.locations[index])

    @step
    def has_room(self) -> bool:
        return self.used < len(self.free) and self.space.has_room()

    def make_room(self, window: Window) -> None:
        if len(self.locations) < len(window.ring):
            self.locations = extended(self.locations, len(window.ring))
        if self.used == len(self.free):
            length = min(max(2 * self.used, 16), window.size + 1)
            self.affected = np.zeros(length, np.uint32)
            self.lists.reserve(length)
            self.query.reserve(length)
            self.reusable = False
            self.free = counted_on(self.free, length)
        self.space.make_room(len(self.free))

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.space.keep_columns(kept, capacity)
        self.reusable = False

    def rebuilt(self, window: Window, space: Any = None) -> "Graph":
        """The graph of a window's events, built afresh, in a new space if one is given."""
        graph = self.copy(arrays="all")
        graph.space = space or graph.space
        graph.space.clear()
        graph.lists.records[:] = 0
        graph.free, graph.used = np.arange(len(self.free), dtype=np.uint32), 0
        graph.reusable, rows = False, window.rows()
        if len(rows) >= SORTED_FROM and window.width:
            from scipy.spatial import KDTree

            rows = rows[KDTree(window.values[rows, : window.width]).indices]
        graph.make_room(window)
        while len(rows):
            rows = rows[graph.build(window, rows) :]
            graph.make_room(window)
        return graph

    @kernel
    def build(self, window: Window, rows: np.ndarray) -> int:
        """Place rows while there is room, and return how many. After the last, make all lists."""
        for index in range(len(rows)):
            if not self.has_room():
                return index
            self.space.end_query()
            self.space.begin_query(window.values[rows[index], : window.width])
            self.query_neighbors(REVERSE)  # search radii are 0 as yet, so this finds a duplicate
            reverse = self.query.reverse
            location = reverse.locations[0] if reverse.count else self.add_location()
            self.locations[rows[index]] = location
            self.lists.records[location].events += 1
        for location in range(self.used):
            self.query_location(location, NEAREST)
            self.fill_list(location)
        for location in range(self.used):
            self.lists.update_k_distance(location)
        return len(rows)
