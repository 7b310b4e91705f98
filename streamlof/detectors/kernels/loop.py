"""Local outlier probabilities, kept exact on the graph."""

import math

import numpy as np

from streamlof.compiled import inlined_step, kernel, step
from streamlof.detectors.kernels.arrays import extended
from streamlof.detectors.kernels.graph import Graph
from streamlof.detectors.kernels.lists import Neighborhood
from streamlof.detectors.kernels.lof import GraphModel
from streamlof.detectors.kernels.window import Window
from streamlof.storable import storable

# Finding whose PLOF an update has changed takes a survey for each location that it touched. Up
# to this many locations for each survey, it is cheaper to take them all as changed.
LOCATIONS_PER_SURVEY = 100
HIGHEST_PLOF = 1e140  # so that the squares can be summed
ROUNDING = 1e-13  # in a window of equally dense points, the normaliser would magnify it


@storable("loop-model")
class OutlierProbability(GraphModel):
    """The paper's lambda cancels out of PLOF, so only the normaliser has it."""

    extent: float
    deviations: np.ndarray  # [location]: the standard distance to its neighbours
    squares: np.ndarray  # [location]: its events' total squared PLOF
    stale: np.ndarray  # [location]: whether that is out of date
    normaliser: float

    def __init__(self, graph: Graph, extent: float) -> None:
        self.graph = graph
        self.extent = extent
        self.deviations = np.zeros(0)
        self.squares = np.zeros(0)
        self.stale = np.zeros(0, np.bool_)

    def make_room(self, window: Window) -> None:
        self.graph.make_room(window)
        if len(self.stale) < (length := len(self.graph.spare)):
            self.deviations = extended(self.deviations, length)
            self.squares = extended(self.squares, length)
            self.stale = extended(self.stale, length)

    def rebuild(self, window: Window) -> None:
        self.graph.rebuild(window)
        self.make_room(window)
        self.start_over(window)

    @kernel
    def start_over(self, window: Window) -> None:
        for location in range(len(self.stale)):
            self.stale[location] = True
            if self.graph.lists.nodes[location].events:
                self.update_deviation(location)
        self.catch_up(window)

    @step
    def enter(self, window: Window, row: int) -> None:
        self.graph.enter(window, row)
        self.follow_update(row)

    @step
    def leave(self, row: int) -> None:
        self.graph.leave(row)
        self.follow_update(row)

    @step
    def follow_update(self, row: int) -> None:
        graph = self.graph
        self.stale[graph.locations[row]] = True
        for index in range(graph.n_touched):
            self.update_deviation(graph.touched[index])
        if graph.used <= LOCATIONS_PER_SURVEY * graph.n_touched:
            self.stale[:] = True
            return
        for index in range(graph.n_touched):
            graph.survey_location(graph.touched[index], False, True)
            reverse = graph.probe.reverse
            for place in range(reverse.count):
                other = reverse.locations[place]
                self.stale[other] |= reverse.distances[place] <= graph.lists.nodes[other].k_distance

    @step
    def update_deviation(self, location: int) -> None:
        self.deviations[location] = self.deviation(self.graph.recall(location))

    @step
    def catch_up(self, window: Window) -> None:
        """Bring the normaliser up to date. It is summed afresh, so that it cannot drift."""
        total = 0.0
        for location in range(len(self.stale)):
            if self.stale[location]:
                self.stale[location] = False
                self.squares[location] = 0.0
                events = self.graph.lists.nodes[location].events
                if events:
                    plof = self.plof(self.graph.recall(location), self.deviations[location])
                    self.squares[location] = events * plof * plof
            total += self.squares[location]
        self.normaliser = self.extent * math.sqrt(total / window.count)

    @step
    def deviation(self, hood: Neighborhood) -> float:
        """The root mean square distance, taken in units of the largest so as not to overflow."""
        size = len(hood.locations)
        if size == 0:
            return 0.0
        total, events, unit = 0.0, hood.copies, hood.distances[size - 1]
        for place in range(size):
            there = self.graph.lists.nodes[hood.locations[place]].events
            total += there * (hood.distances[place] / unit) ** 2
            events += there
        return unit * math.sqrt(total / events)

    @step
    def measure(self, location: int) -> float:
        return self.deviations[location]

    @inlined_step
    def plof(self, hood: Neighborhood, deviation: float) -> float:
        if deviation == 0:
            return 0.0
        plof = deviation / self.graph.lists.mean_over(hood, self) - 1
        return min(plof, HIGHEST_PLOF) if abs(plof) > ROUNDING else 0.0

    @step
    def judge(self, hood: Neighborhood) -> float:
        plof = self.plof(hood, self.deviation(hood))
        return math.erf(plof / (self.normaliser * math.sqrt(2))) if plof > 0 else 0.0
