"""Local outlier probabilities, kept exact on the graph."""

import math

import numpy as np

from streamlof.compiled import inlined_step, kernel, step
from streamlof.compiled.arrays import extended
from streamlof.compiled.lanes import LANES
from streamlof.compiled.sums import add_exactly, sum_exactly
from streamlof.detectors.engine.window import Window
from streamlof.detectors.index.query import REVERSE
from streamlof.detectors.lof.factor import OutlierFactor
from streamlof.detectors.lof.graph import Graph
from streamlof.detectors.lof.lists import Neighborhood

# A PLOF changes with its neighbours' deviations. Up to this many locations for each that changed,
# looking through all the lists is cheaper than a query for each one's reverse neighbours.
LOCATIONS_PER_QUERY = 250
TIED = -1  # a neighbourhood that reaches the boundary ties, which are not listed
HIGHEST_PLOF = 1e140  # so that the squares can be summed
ROUNDING = 1e-13  # in a window of equally dense points, the normaliser would magnify it


class OutlierProbability(OutlierFactor):
    """The paper's lambda cancels out of PLOF, so only the normaliser has it."""

    extent: float
    deviations: np.ndarray  # [location]: the standard distance to its neighbours
    totals: np.ndarray  # [location]: that, times its events
    sizes: np.ndarray  # [location]: its listed neighbours, or TIED
    counts: np.ndarray  # [location]: the events in its neighbourhood
    squares: np.ndarray  # [location]: its events' total squared PLOF
    stale: np.ndarray  # [location]: whether that is out of date
    changed: np.ndarray  # [location]: whether its reverse neighbours are yet to be marked stale
    events: int  # in the window
    normaliser: float  # or NaN, until a score needs it
    scratch = ("squares", "stale", "changed")

    def __init__(self, graph: Graph, may_be_sparse: bool, extent: float) -> None:
        super().__init__(graph, may_be_sparse)
        self.extent = extent
        self.deviations = self.totals = self.counts = self.squares = np.zeros(0)
        self.sizes = np.zeros(0, np.int32)
        self.stale = self.changed = np.zeros(0, np.bool_)

    def make_room(self, window: Window) -> None:
        self.graph.make_room(window)
        if len(self.stale) < (length := len(self.graph.free)):
            self.reserve(length + -length % LANES)

    def reserve(self, length: int) -> None:
        for name in ("deviations", "totals", "sizes", "counts", *self.scratch):
            setattr(self, name, extended(getattr(self, name), length))

    def rebuild(self, window: Window) -> None:
        super().rebuild(window)
        self.make_room(window)
        self.reserve(len(self.stale))  # so that this copy has arrays of its own
        self.start_over(window)

    @kernel
    def start_over(self, window: Window) -> None:
        for location in range(len(self.graph.free)):
            self.stale[location], self.sizes[location] = True, 0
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
        self.stale[graph.locations[row]], self.sizes[graph.locations[row]] = True, 0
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
        record, neighborhood = (
            self.graph.lists.records[location],
            self.graph.stored_neighborhood(location),
        )
        deviation, self.counts[location] = self.deviation(neighborhood)
        self.deviations[location], self.totals[location] = deviation, record.events * deviation
        is_listed = record.k_distance < record.search_radius
        self.sizes[location] = len(neighborhood.locations) if is_listed else TIED

    @step
    def finish_update(self, window: Window) -> None:
        self.events, self.normaliser = window.count, math.nan

    @step
    def update_normaliser(self) -> None:
        """It is summed afresh, so that it cannot drift."""
        stale, changed, sizes, squares = self.stale, self.changed, self.sizes, self.squares
        neighbors, any_changed = self.graph.lists.neighbors, False
        for location in range(len(changed)):
            any_changed |= changed[location]
        for location in range(len(neighbors) if any_changed else 0):
            found = stale[location] | (sizes[location] == TIED)
            own = neighbors[location]
            for at in range(0, 0 if found else sizes[location], 4):  # a few too many do no harm
                found |= changed[own[at]] | changed[own[at + 1]]
                found |= changed[own[at + 2]] | changed[own[at + 3]]
            stale[location] = found
        for location in range(len(neighbors)):
            if stale[location]:
                stale[location] = changed[location] = False
                squares[location] = self.square(location)
        self.normaliser = self.extent * math.sqrt(sum_exactly(squares) / self.events)

    @inlined_step
    def square(self, location: int) -> float:
        events, deviation = self.graph.lists.records[location].events, self.deviations[location]
        if events == 0 or deviation == 0:
            return 0.0
        if self.sizes[location] == TIED:
            mean = self.graph.lists.mean_over(self.graph.stored_neighborhood(location), self)
        else:
            total, error, totals = (events - 1) * deviation, 0.0, self.totals
            for neighbor in self.graph.lists.neighbors[location, : self.sizes[location]]:
                total, error = add_exactly(total, error, totals[neighbor])
            mean = (total + error) / self.counts[location]
        return events * _plof(deviation, mean) ** 2

    @step
    def deviation(self, neighborhood: Neighborhood) -> tuple[float, int]:
        """The root mean square distance to its events, and their number.

        It is taken in units of the largest distance, so as not to overflow.
        """
        size = len(neighborhood.locations)
        if size == 0:
            return 0.0, neighborhood.copies
        total, error, events, unit = 0.0, 0.0, neighborhood.copies, neighborhood.distances[size - 1]
        records, inverse = self.graph.lists.records, 1 / unit
        for place in range(size):
            there = records[neighborhood.locations[place]].events
            share = neighborhood.distances[place] * inverse
            total, error = add_exactly(total, error, there * (share * share))
            events += there
        return unit * math.sqrt((total + error) / events), events

    @step
    def measure(self, location: int) -> float:
        return self.deviations[location]

    @step
    def score_neighborhood(self, neighborhood: Neighborhood) -> float:
        deviation, _ = self.deviation(neighborhood)
        if deviation == 0:
            return 0.0
        plof = _plof(deviation, self.graph.lists.mean_over(neighborhood, self))
        if plof > 0 and math.isnan(self.normaliser):
            self.update_normaliser()
        return math.erf(plof / (self.normaliser * math.sqrt(2))) if plof > 0 else 0.0


@inlined_step
def _plof(deviation: float, neighbors_deviation: float) -> float:
    plof = deviation / neighbors_deviation - 1
    return min(plof, HIGHEST_PLOF) if abs(plof) > ROUNDING else 0.0
