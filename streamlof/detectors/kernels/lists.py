"""Each location's neighbour list, k-distance and local reachability density."""

from typing import Any, NamedTuple

import numpy as np

from streamlof.compiled import Struct, inlined_step, step
from streamlof.compiled.lanes import prefetch
from streamlof.detectors.kernels.arrays import extended
from streamlof.detectors.kernels.probe import Sightings
from streamlof.storable import storable

STALE = 0.0

NODE = np.dtype(
    {
        "names": [
            "horizon",  # every location nearer than this is listed; those at it are the rim
            "k_distance",
            "lrd",  # or STALE
            "rim_excess",  # the sum over the rim's events of reach(node, event) - horizon
            "rim_error",  # what rounding took from that sum, so that it never drifts
            "rim_events",
            "rim_locations",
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
    twin: int  # where the copies are
    copies: int


@storable("neighbor-lists")
class NeighborLists(Struct):
    """Copies of an event share one location. A list has spares beyond k, nearest first.

    Any number of locations can tie, so those at the horizon are only tallied. That is enough for
    lrd: reach(p, o) exceeds d(p, o) only when p is nearer to o than o's k-distance, and then p
    is on o's list, where `set_k_distance` finds it.
    """

    k: int
    copies_count: bool  # towards k, or only distinct locations do
    nodes: np.ndarray  # [location]
    neighbors: np.ndarray  # [location, place]
    distances: np.ndarray  # [location, place]

    def __init__(self, k: int, copies_count: bool, depth: int) -> None:
        self.k = k
        self.copies_count = copies_count
        self.nodes = np.zeros(0, NODE)
        self.neighbors = np.zeros((0, depth), np.uint32)
        self.distances = np.zeros((0, depth))

    def reserve(self, locations: int) -> None:
        self.nodes = extended(self.nodes, locations)
        self.neighbors = extended(self.neighbors, locations)
        self.distances = extended(self.distances, locations)

    @step
    def prefetch(self, location: int) -> None:
        prefetch(self.nodes[location : location + 1])
        prefetch(self.neighbors[location])
        prefetch(self.distances[location])

    @step
    def fill(self, location: int, nearest: Sightings, horizon: float) -> None:
        """Start a list afresh from all the locations within a horizon."""
        self.set_horizon(location, horizon)
        listed = 0
        for index in range(nearest.count):
            if nearest.distances[index] < horizon:
                self.neighbors[location, index] = nearest.locations[index]
                self.distances[location, index] = nearest.distances[index]
                listed += 1
            else:
                self.tally(location, nearest.locations[index])
        self.nodes[location].listed = listed

    @step
    def add_neighbor(self, location: int, neighbor: int, distance: float) -> bool:
        """List a new location. If that fills the list, draw the horizon in and return True."""
        node = self.nodes[location]
        neighbors, distances = self.neighbors[location], self.distances[location]
        place = node.listed
        while place > 0 and distances[place - 1] > distance:
            neighbors[place], distances[place] = neighbors[place - 1], distances[place - 1]
            place -= 1
        neighbors[place], distances[place] = neighbor, distance
        node.listed += 1
        if node.listed < len(neighbors):
            return False
        self.set_horizon(location, distances[node.listed - 1])
        while node.listed and distances[node.listed - 1] == node.horizon:
            node.listed -= 1
            self.tally(location, neighbors[node.listed])
        return True

    @step
    def drop_neighbor(self, location: int, neighbor: int) -> None:
        node = self.nodes[location]
        neighbors, distances = self.neighbors[location], self.distances[location]
        node.listed -= 1
        gap = 0
        while neighbors[gap] != neighbor:
            gap += 1
        for place in range(gap, node.listed):
            neighbors[place], distances[place] = neighbors[place + 1], distances[place + 1]

    @step
    def set_horizon(self, location: int, horizon: float) -> None:
        node = self.nodes[location]
        node.horizon = horizon
        node.rim_excess = node.rim_error = 0.0
        node.rim_events = node.rim_locations = 0

    @step
    def tally(self, location: int, member: int) -> None:
        """Add a location to another's rim."""
        self.nodes[location].rim_locations += 1
        self.nodes[location].rim_events += self.nodes[member].events
        self.add_excess(location, self.nodes[member].k_distance, self.nodes[member].events)

    @step
    def add_excess(self, location: int, k_distance: float, events: int) -> None:
        """Knuth's two-sum. Terms are multiples of the horizon's last bit, so nothing is lost."""
        node = self.nodes[location]
        term = max(k_distance - node.horizon, 0.0) * events
        total = node.rim_excess + term
        taken = total - node.rim_excess
        node.rim_error += (node.rim_excess - (total - taken)) + (term - taken)
        node.rim_excess = total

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
            lacking -= self.nodes[neighbors[place]].events
            if lacking <= 0:
                return place, 0
        return count - 1, lacking

    @step
    def update_k_distance(self, location: int) -> bool:
        """Read the k-distance off the list. Return False if the list has run too short."""
        node = self.nodes[location]
        node.lrd = STALE
        place, lacking = self.kth(self.neighbors[location], node.listed, node.events - 1)
        if not lacking or node.horizon == np.inf:
            self.set_k_distance(location, self.distances[location, place] if node.listed else 0.0)
            return True
        on_rim = node.rim_events if self.copies_count else node.rim_locations
        if lacking <= on_rim and node.rim_locations > 1:  # a longer list could not hold the tie
            self.set_k_distance(location, node.horizon)
            return True
        return False

    @step
    def set_k_distance(self, location: int, k_distance: float) -> None:
        """Change a k-distance, and with it the lrd of the locations nearer than the old or new."""
        node = self.nodes[location]
        old, node.k_distance = node.k_distance, k_distance
        if old == k_distance:
            return
        neighbors, distances = self.neighbors[location], self.distances[location]
        for place in range(node.listed):
            if distances[place] >= max(old, k_distance):
                break
            neighbor = neighbors[place]
            self.nodes[neighbor].lrd = STALE
            if distances[place] == self.nodes[neighbor].horizon:
                self.add_excess(neighbor, old, -node.events)
                self.add_excess(neighbor, k_distance, node.events)

    @inlined_step
    def listed_neighborhood(self, location: int) -> Neighborhood:
        """A location's neighbourhood, but for its rim."""
        node, distances = self.nodes[location], self.distances[location]
        size = min(node.listed, self.k)
        while size and distances[size - 1] > node.k_distance:
            size -= 1
        while size < node.listed and distances[size] <= node.k_distance:
            size += 1
        neighbors = self.neighbors[location]
        return Neighborhood(neighbors[:size], distances[:size], location, node.events - 1)

    @inlined_step
    def reach_sum(self, hood: Neighborhood) -> tuple[float, int]:
        """The sum of the reachability distances to a neighbourhood's events, and their number."""
        events = hood.copies
        total = events * self.nodes[hood.twin].k_distance if events else 0.0
        for place in range(len(hood.locations)):
            node = self.nodes[hood.locations[place]]
            total += node.events * max(node.k_distance, hood.distances[place])
            events += node.events
        return total, events

    @inlined_step
    def mean_over(self, hood: Neighborhood, model: Any) -> float:
        """The mean of `model.measure(location)` over a neighbourhood's events."""
        events = hood.copies
        total = events * model.measure(hood.twin) if events else 0.0
        for place in range(len(hood.locations)):
            neighbor = hood.locations[place]
            total += self.nodes[neighbor].events * model.measure(neighbor)
            events += self.nodes[neighbor].events
        return total / events

    @step
    def lrd(self, location: int) -> float:
        """The local reachability density, summed afresh at its first read after a change."""
        node = self.nodes[location]
        if node.lrd == STALE:
            total, events = self.reach_sum(self.listed_neighborhood(location))
            if node.k_distance == node.horizon:
                total += node.rim_events * node.horizon + (node.rim_excess + node.rim_error)
                events += node.rim_events
            node.lrd = events / total
        return node.lrd
