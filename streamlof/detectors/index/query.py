"""What a source of distances reports about one point: its nearest and reverse neighbours."""

import numpy as np

from streamlof.compiled import Struct, inlined_step, step
from streamlof.detectors.index.smallest import Smallest

NONE = -1
NEAREST, REVERSE = 1, 2  # the neighbours that a query wants, alone or together


class Candidates(Struct):
    """A list of locations, each with its distance."""

    count: int
    locations: np.ndarray
    distances: np.ndarray
    scratch = ("locations", "distances")

    def reserve(self, length: int) -> None:
        self.locations = np.zeros(length, np.uint32)
        self.distances = np.zeros(length)

    @step
    def append(self, location: int, distance: float) -> None:
        self.locations[self.count] = location
        self.distances[self.count] = distance
        self.count += 1

    @step
    def keep_within(self, limit: float) -> None:
        locations, distances, kept = self.locations, self.distances, 0
        for index in range(self.count):
            locations[kept] = locations[index]
            distances[kept] = distance = distances[index]
            kept += distance <= limit
        self.count = kept


class NeighborQuery(Struct):
    """Between `start` and `sort`, a space calls `offer` and `reverse.append` for what it meets.

    It may skip any location beyond `search_radius()`, and need not list in `reverse` any location
    whose own search radius falls short of the point.
    """

    depth: int  # how many of the nearest locations are wanted, ties apart
    duplicate: int  # the location at distance 0, or NONE; it is not among the nearest
    nearest: Candidates  # every location within the search radius, nearest first
    reverse: Candidates
    offered: Candidates
    best: Smallest

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.nearest, self.reverse, self.offered = Candidates(), Candidates(), Candidates()
        self.best = Smallest(depth)

    def reserve(self, locations: int) -> None:
        for candidates in (self.nearest, self.reverse, self.offered):
            candidates.reserve(max(locations, self.depth))

    @step
    def start(self) -> None:
        self.duplicate = NONE
        self.reverse.count = self.offered.count = 0
        self.best.fill(np.inf)

    @step
    def search_radius(self) -> float:
        """The distance to the `depth`-th nearest location, or infinity with fewer."""
        return self.best.values[self.depth - 1]

    @inlined_step
    def offer(self, location: int, distance: float) -> None:
        if distance == 0:
            self.duplicate = location
            return
        self.offered.append(location, distance)
        self.best.insert(distance)

    @step
    def sort(self) -> None:
        """Fill `nearest`, where `best` has already worked out each location's place."""
        nearest, offered, radius = self.nearest, self.offered, self.search_radius()
        offered.keep_within(radius)
        nearest.count = inside = self.best.rank(radius)
        for place in range(inside):
            nearest.distances[place] = 0.0
        for index in range(offered.count):
            location, distance = offered.locations[index], offered.distances[index]
            if distance == radius:
                nearest.append(location, distance)
                continue
            place = self.best.rank(distance)
            while nearest.distances[place] != 0:  # taken by a tie
                place += 1
            nearest.locations[place] = location
            nearest.distances[place] = distance
