"""What a source of distances reports about one point: its nearest and reverse neighbours."""

import numpy as np

from streamlof.compiled import Struct, inlined_step, step
from streamlof.detectors.kernels.smallest import Smallest
from streamlof.storable import storable

NONE = -1


@storable("sightings")
class Sightings(Struct):
    """A list of locations, each with its distance."""

    count: int
    locations: np.ndarray
    distances: np.ndarray
    scratch = ("count", "locations", "distances")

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


@storable("probe")
class Probe(Struct):
    """A source calls `start`, then `offer` and `reverse.append` as it meets locations, then `sort`.

    It may skip any location beyond `horizon()`, and need not list in `reverse` any location
    whose own horizon falls short of the point.
    """

    depth: int  # how many of the nearest locations are wanted, ties apart
    twin: int  # the location at distance 0, or NONE; it is not among the nearest
    nearest: Sightings  # every location within the horizon, nearest first
    reverse: Sightings
    offered: Sightings
    best: Smallest
    scratch = ("twin",)

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.nearest, self.reverse, self.offered = Sightings(), Sightings(), Sightings()
        self.best = Smallest(depth)

    def reserve(self, locations: int) -> None:
        for sightings in (self.nearest, self.reverse, self.offered):
            sightings.reserve(max(locations, self.depth))

    @step
    def start(self) -> None:
        self.twin = NONE
        self.reverse.count = self.offered.count = 0
        self.best.fill(np.inf)

    @step
    def horizon(self) -> float:
        """The distance to the `depth`-th nearest location, or infinity with fewer."""
        return self.best.values[self.depth - 1]

    @inlined_step
    def offer(self, location: int, distance: float) -> None:
        if distance == 0:
            self.twin = location
            return
        self.offered.append(location, distance)
        self.best.insert(distance)

    @step
    def sort(self) -> None:
        """Fill `nearest`, where `best` has already worked out each location's place."""
        nearest, offered, horizon = self.nearest, self.offered, self.horizon()
        offered.keep_within(horizon)
        nearest.count = inside = self.best.rank(horizon)
        for place in range(inside):
            nearest.distances[place] = 0.0
        for index in range(offered.count):
            location, distance = offered.locations[index], offered.distances[index]
            if distance == horizon:
                nearest.append(location, distance)
                continue
            place = self.best.rank(distance)
            while nearest.distances[place] != 0:  # taken by a tie
                place += 1
            nearest.locations[place] = location
            nearest.distances[place] = distance
