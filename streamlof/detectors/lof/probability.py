"""Local outlier probabilities, kept exact on the graph."""

import math

import numpy as np

from streamlof.compiled import inlined_step, kernel, step
from streamlof.compiled.arrays import extended
from streamlof.compiled.sums import add_exactly
from streamlof.detectors.engine.window import Window
from streamlof.detectors.index.query import REVERSE
from streamlof.detectors.lof.factor import OutlierFactor
from streamlof.detectors.lof.graph import Graph
from streamlof.detectors.lof.lists import Neighborhood

# A PLOF changes with its neighbours' deviations. Up to this many locations for each that changed,
# looking through all the lists is cheaper than a query for each one's reverse neighbours.
LOCATIONS_PER_QUERY = 250
HIGHEST_PLOF = 1e140  # so that the squares can be summed
ROUNDING = 1e-13  # in a window of equally dense points, the normaliser would magnify it


class OutlierProbability(OutlierFactor):
    """The paper's lambda cancels out of PLOF, so only the normaliser has it."""

    extent: float
    deviations: np.ndarray  # [location]: the standard distance to its neighbours
    squares: np.ndarray  # [location]: its events' total squared PLOF
    stale: np.ndarray  # [location]: whether that is out of date
    changed: np.ndarray  # [location]: whether its reverse neighbours are yet to be marked stale
    normaliser: float

    def __init__(self, graph: Graph, extent: float) -> None:
        self.graph = graph
        self.extent = extent
        self.deviations = np.zeros(0)
        self.squares = np.zeros(0)
        self.stale = self.changed = np.zeros(0, np.bool_)

    def make_room(self, window: Window) -> None:
        self.graph.make_room(window)
        if len(self.stale) < (length := len(self.graph.free)):
            self.deviations = extended(self.deviations, length)
            self.squares = extended(self.squares, length)
            self.stale, self.changed = np.zeros((2, length), np.bool_)

    def rebuild(self, window: Window) -> None:
        super().rebuild(window)
        self.stale = self.stale[:0]  # so that `make_room` gives this copy arrays of its own
        self.make_room(window)
        self.start_over(window)

    @kernel
    def start_over(self, window: Window) -> None:
        for location in range(len(self.stale)):
            self.stale[location] = True
            if self.graph.lists.records[location].events:
                self.update_deviation(location)
        self.finish_update(window)

    @step
    def enter(self, window: Window, row: int) -> None:
        self.graph.insert(window, row)
        self.follow_update(row)

    @step
    def leave(self, row: int) -> None:
        self.graph.delete(row)
        self.follow_update(row)

    @step
    def follow_update(self, row: int) -> None:
        graph = self.graph
        self.stale[graph.locations[row]] = True
        for index in range(graph.n_affected):
            location = graph.affected[index]
            self.update_deviation(location)
            if graph.used <= LOCATIONS_PER_QUERY * graph.n_affected:
                self.stale[location] = self.changed[location] = True
                continue
            graph.query_location(location, REVERSE)
            reverse = graph.query.reverse
            for place in range(reverse.count):
                other = reverse.locations[place]
                self.stale[other] |= (
                    reverse.distances[place] <= graph.lists.records[other].k_distance
                )

    @step
    def update_deviation(self, location: int) -> None:
        self.deviations[location] = self.deviation(self.graph.stored_neighborhood(location))

    @step
    def finish_update(self, window: Window) -> None:
        """Bring the normaliser up to date. It is summed afresh, so that it cannot drift."""
        total = error = 0.0
        any_changed = False
        for changed in self.changed:
            any_changed |= changed
        for location in range(len(self.stale)):
            if self.stale[location] or (any_changed and self.has_changed_neighbor(location)):
                self.stale[location] = False
                self.squares[location] = 0.0
                events = self.graph.lists.records[location].events
                if events:
                    plof = self.plof(
                        self.graph.stored_neighborhood(location), self.deviations[location]
                    )
                    self.squares[location] = events * plof * plof
            total, error = add_exactly(total, error, self.squares[location])
        self.changed[:] = False
        self.normaliser = self.extent * math.sqrt((total + error) / window.count)

    @inlined_step
    def has_changed_neighbor(self, location: int) -> bool:
        lists = self.graph.lists
        found = lists.records[location].k_distance == lists.records[location].search_radius
        for neighbor in lists.listed_neighborhood(location).locations:
            found |= self.changed[neighbor]
        return found

    @step
    def deviation(self, neighborhood: Neighborhood) -> float:
        """The root mean square distance, taken in units of the largest so as not to overflow."""
        size = len(neighborhood.locations)
        if size == 0:
            return 0.0
        total, error, events, unit = 0.0, 0.0, neighborhood.copies, neighborhood.distances[size - 1]
        for place in range(size):
            there = self.graph.lists.records[neighborhood.locations[place]].events
            square = (neighborhood.distances[place] / unit) ** 2
            total, error = add_exactly(total, error, there * square)
            events += there
        return unit * math.sqrt((total + error) / events)

    @step
    def measure(self, location: int) -> float:
        return self.deviations[location]

    @inlined_step
    def plof(self, neighborhood: Neighborhood, deviation: float) -> float:
        if deviation == 0:
            return 0.0
        plof = deviation / self.graph.lists.mean_over(neighborhood, self) - 1
        return min(plof, HIGHEST_PLOF) if abs(plof) > ROUNDING else 0.0

    @step
    def score_neighborhood(self, neighborhood: Neighborhood) -> float:
        plof = self.plof(neighborhood, self.deviation(neighborhood))
        return math.erf(plof / (self.normaliser * math.sqrt(2))) if plof > 0 else 0.0
