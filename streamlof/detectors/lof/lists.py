"""Each location's neighbour list, k-distance and local reachability density."""

from typing import Any, NamedTuple

import numpy as np

from streamlof.compiled import Struct, inlined_step, step
from streamlof.compiled.arrays import extended
from streamlof.compiled.lanes import LANES, broadcast, count_bits, load, move, prefetch
from streamlof.compiled.sums import add_exactly
from streamlof.detectors.index.query import Candidates

STALE = 0.0

RECORD = np.dtype(
    {
        "names": [
            "search_radius",  # every location nearer than this is listed; those at it are ties
            "k_distance",
            "lrd",  # or STALE
            "tie_reach",  # the sum of the reachability distances to the ties' events
            "tie_error",  # what rounding took from that sum, so that it never drifts
            "tie_events",
            "tie_locations",
            "listed",
            "events",  # how many of the window's events are here
        ],
        "formats": 5 * [np.float64] + 4 * [np.int32],
        "itemsize": 64,
    }
)


class Neighborhood(NamedTuple):
    """The events within a point's k-distance: those at other locations, and its copies."""

    locations: np.ndarray
    distances: np.ndarray
    duplicate: int  # where the copies are
    copies: int


class NeighborLists(Struct):
    """A list has spares beyond k, nearest first.

    Any number of locations can tie at its search radius, so those are only counted. That is enough
    for lrd: reach(p, o) exceeds d(p, o) only when p is nearer to o than o's k-distance, and then p
    is on o's list, where `set_k_distance` finds it.

    Sums are rounded once, so no result depends on the order of ties, or on whether they are listed.
    """

    k: int
    depth: int  # a list is full with this many
    copies_count: bool  # towards k, or only distinct locations do
    records: np.ndarray  # [location]
    neighbors: np.ndarray  # [location, place]
    distances: np.ndarray  # [location, place]

    def __init__(self, k: int, copies_count: bool, depth: int) -> None:
        self.k, self.depth = k, depth
        self.copies_count = copies_count
        self.records = np.zeros(0, RECORD)
        self.neighbors = np.zeros((0, depth + -depth % LANES), np.uint32)
        self.distances = np.zeros(self.neighbors.shape)

    def reserve(self, locations: int) -> None:
        self.records = extended(self.records, locations)
        self.neighbors = extended(self.neighbors, locations)
        self.distances = extended(self.distances, locations)

    @step
    def prefetch(self, location: int) -> None:
        prefetch(self.records[location : location + 1])
        prefetch(self.neighbors[location])
        prefetch(self.distances[location])

    @step
    def fill(self, location: int, nearest: Candidates, search_radius: float) -> None:
        """Start a list afresh from all the locations within a search radius."""
        self.set_search_radius(location, search_radius)
        listed = 0
        for index in range(nearest.count):
            if nearest.distances[index] < search_radius:
                self.neighbors[location, index] = nearest.locations[index]
                self.distances[location, index] = nearest.distances[index]
                listed += 1
            else:
                self.add_tie(location, nearest.locations[index])
        self.records[location].listed = listed

    @step
    def add_neighbor(self, location: int, neighbor: int, distance: float) -> bool:
        """List a new location. If that fills the list, shrink its radius and return True."""
        record = self.records[location]
        neighbors, distances = self.neighbors[location], self.distances[location]
        place = self.rank(location, distance)
        for end in range(record.listed, place, -LANES):
            start = max(end - LANES, place)
            self.shift(location, start, end, +1)
        neighbors[place], distances[place] = neighbor, distance
        record.listed += 1
        if record.listed < self.depth:
            return False
        self.set_search_radius(location, distances[record.listed - 1])
        while record.listed and distances[record.listed - 1] == record.search_radius:
            record.listed -= 1
            self.add_tie(location, neighbors[record.listed])
        return True

    @step
    def drop_neighbor(self, location: int, neighbor: int, distance: float) -> None:
        record, place = self.records[location], self.rank(location, distance)
        neighbors = self.neighbors[location]
        while neighbors[place] != neighbor:  # a tie
            place += 1
        for start in range(place + 1, record.listed, LANES):
            self.shift(location, start, min(start + LANES, record.listed), -1)
        record.listed -= 1

    @inlined_step
    def rank(self, location: int, distance: float) -> int:
        """How many of the listed are nearer."""
        listed, rank = self.records[location].listed, 0
        for start in range(0, listed, LANES):
            nearer = load(self.distances[location], start) < broadcast(distance)
            rank += count_bits(nearer & (1 << min(listed - start, LANES)) - 1)
        return rank

    @inlined_step
    def shift(self, location: int, start: int, end: int, by: int) -> None:
        move(self.neighbors[location], start, start + by, end - start)
        move(self.distances[location], start, start + by, end - start)

    @step
    def set_search_radius(self, location: int, search_radius: float) -> None:
        record = self.records[location]
        record.search_radius = search_radius
        record.tie_reach = record.tie_error = 0.0
        record.tie_events = record.tie_locations = 0

    @step
    def add_tie(self, location: int, tie: int) -> None:
        self.count_tie(location, self.records[tie].events, self.records[tie].k_distance, +1)

    @inlined_step
    def count_tie(self, location: int, events: int, k_distance: float, sign: int) -> None:
        """Add to a location's boundary ties one with these events and k-distance, or remove it."""
        record = self.records[location]
        record.tie_events += sign * events
        record.tie_locations += sign * (events > 0)
        term = sign * events * max(k_distance, record.search_radius)
        record.tie_reach, record.tie_error = add_exactly(record.tie_reach, record.tie_error, term)

    @step
    def change_events(self, location: int, change: int) -> None:
        """Its k-distance is withdrawn first, since other locations' sums hold it once per event."""
        self.set_k_distance(location, 0.0)
        self.records[location].events += change

    @step
    def kth(self, neighbors: np.ndarray, count: int, copies: int) -> tuple[int, int]:
        """The place of the k-th among sorted neighbours, and how many are lacking if they end.

        Copies at distance 0 count, but the place is at least that of the nearest other location.
        """
        if not self.copies_count:
            wanted = max(self.k - min(copies, 1), 1)
            return min(wanted, count) - 1, max(wanted - count, 0)
        lacking = max(self.k - copies, 1)
        for place in range(count):
            lacking -= self.records[neighbors[place]].events
            if lacking <= 0:
                return place, 0
        return count - 1, lacking

    @step
    def update_k_distance(self, location: int) -> bool:
        """Read the k-distance off the list. Return False if the list has run too short."""
        record = self.records[location]
        record.lrd = STALE
        place, lacking = self.kth(self.neighbors[location], record.listed, record.events - 1)
        if not lacking or record.search_radius == np.inf:
            self.set_k_distance(location, self.distances[location, place] if record.listed else 0.0)
            return True
        tied = record.tie_events if self.copies_count else record.tie_locations
        if lacking <= tied and record.tie_locations > 1:  # a longer list could not hold the tie
            self.set_k_distance(location, record.search_radius)
            return True
        return False

    @step
    def set_k_distance(self, location: int, k_distance: float) -> None:
        """Change a k-distance, and with it the lrd of the locations nearer than the old or new."""
        record = self.records[location]
        old, record.k_distance = record.k_distance, k_distance
        if old == k_distance:
            return
        neighbors, distances = self.neighbors[location], self.distances[location]
        for place in range(record.listed):
            if distances[place] >= max(old, k_distance):
                break
            neighbor = neighbors[place]
            self.records[neighbor].lrd = STALE
            if distances[place] == self.records[neighbor].search_radius:
                self.count_tie(neighbor, record.events, old, -1)
                self.count_tie(neighbor, record.events, k_distance, +1)

    @inlined_step
    def listed_neighborhood(self, location: int) -> Neighborhood:
        """A location's neighbourhood, but for its boundary ties."""
        record, distances = self.records[location], self.distances[location]
        size = min(record.listed, self.k)
        while size and distances[size - 1] > record.k_distance:
            size -= 1
        while size < record.listed and distances[size] <= record.k_distance:
            size += 1
        neighbors = self.neighbors[location]
        return Neighborhood(neighbors[:size], distances[:size], location, record.events - 1)

    @inlined_step
    def reach_sum(self, neighborhood: Neighborhood) -> tuple[float, float, int]:
        """The sum of the reachability distances to its events, its error, and their number."""
        events, error = neighborhood.copies, 0.0
        total = events * self.records[neighborhood.duplicate].k_distance if events else 0.0
        for place in range(len(neighborhood.locations)):
            record = self.records[neighborhood.locations[place]]
            reach = max(record.k_distance, neighborhood.distances[place])
            total, error = add_exactly(total, error, record.events * reach)
            events += record.events
        return total, error, events

    @inlined_step
    def mean_over(self, neighborhood: Neighborhood, model: Any) -> float:
        """The mean of `model.measure(location)` over a neighbourhood's events."""
        events, error = neighborhood.copies, 0.0
        total = events * model.measure(neighborhood.duplicate) if events else 0.0
        for place in range(len(neighborhood.locations)):
            neighbor = neighborhood.locations[place]
            there = self.records[neighbor].events
            total, error = add_exactly(total, error, there * model.measure(neighbor))
            events += there
        return (total + error) / events

    @step
    def lrd(self, location: int) -> float:
        """The local reachability density, summed afresh at its first read after a change."""
        record = self.records[location]
        if record.lrd == STALE:
            total, error, events = self.reach_sum(self.listed_neighborhood(location))
            if record.k_distance == record.search_radius:
                total, error = add_exactly(total, error + record.tie_error, record.tie_reach)
                events += record.tie_events
            record.lrd = events / (total + error)
        return record.lrd
