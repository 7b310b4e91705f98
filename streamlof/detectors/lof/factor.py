"""The local outlier factor, read off the graph."""

from typing import Any

import numpy as np

from streamlof.compiled import kernel, step
from streamlof.detectors.engine.model import Model
from streamlof.detectors.engine.window import Window
from streamlof.detectors.index.sparse_space import SparseSpace
from streamlof.detectors.index.vector_space import VectorSpace
from streamlof.detectors.index.vectors import Vectors
from streamlof.detectors.lof.graph import Graph
from streamlof.detectors.lof.lists import Neighborhood

AWAY_FROM_THE_ONLY_LOCATION = 100.0
HIGHEST = 1e300
SPARSE_FROM, LEAST_EVENTS = 96, 64  # features and events, from which a sparse space may pay
EVENTS_PER_FEATURE = 200  # beyond which a tree may gain more, by skipping events
SPARSE, DENSE = 1 / 24, 1 / 12  # shares of values that are not 0


class OutlierFactor(Model):
    graph: Graph

    def __init__(self, graph: Graph, may_be_sparse: bool = False) -> None:
        self.graph, self.may_be_sparse = graph, may_be_sparse

    @step
    def score(self, event: np.ndarray, will_learn: bool) -> float:
        return self.score_neighborhood(self.graph.neighborhood_of(event, will_learn))

    @step
    def score_neighborhood(self, neighborhood: Neighborhood) -> float:
        """LOF(p) = the mean lrd of p's neighbours, divided by p's own."""
        if self.graph.used == 1:
            return 1.0 if neighborhood.copies else AWAY_FROM_THE_ONLY_LOCATION
        reach, error, events = self.graph.lists.reach_sum(neighborhood)
        mean_lrd = self.graph.lists.mean_over(neighborhood, self)
        return min(mean_lrd * ((reach + error) / events), HIGHEST)

    @step
    def measure(self, location: int) -> float:
        return self.graph.lists.lrd(location)

    @step
    def enter(self, window: Window, row: int) -> None:
        self.graph.insert(window, row)

    @step
    def leave(self, row: int) -> None:
        self.graph.delete(row)

    def window_scores(self, window: Window) -> np.ndarray:
        scores = np.zeros(len(self.graph.free))
        self.score_locations(scores)
        return scores[self.graph.locations[window.rows()]]

    @kernel
    def score_locations(self, scores: np.ndarray) -> None:
        for location in range(len(scores)):
            if self.graph.lists.records[location].events:
                scores[location] = self.score_neighborhood(self.graph.stored_neighborhood(location))

    @step
    def has_room(self) -> bool:
        return self.graph.has_room()

    def make_room(self, window: Window) -> None:
        self.graph.make_room(window)

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.graph.keep_columns(kept, capacity)

    def review(self, window: Window) -> int:
        if self.follows_from_window():
            if self.better_space(window):
                self.rebuild(window)
            return window.count
        self.graph.reusable = False
        if self.graph.space.scales.review(window):
            self.rebuild(window)
        return window.count // 2

    def follows_from_window(self) -> bool:
        """Scales depend on when they were taken, too."""
        return not self.graph.space.is_scaled()

    def rebuild(self, window: Window) -> None:
        self.graph = self.graph.rebuilt(window, self.better_space(window))

    def better_space(self, window: Window) -> Vectors | None:
        """An empty one, if the events have become sparse or dense. The scores are the same."""
        space = self.graph.space
        was_sparse = isinstance(space, SparseSpace)
        if not (was_sparse or (self.may_be_sparse and window.width >= SPARSE_FROM)):
            return None
        if window.count < LEAST_EVENTS:
            return None
        share = DENSE if was_sparse else SPARSE
        is_sparse = window.nonzeros().sum() < window.count * window.width * share
        is_sparse = is_sparse and window.count <= EVENTS_PER_FEATURE * window.width
        if is_sparse == was_sparse:
            return None
        better = (SparseSpace if is_sparse else VectorSpace)(space.metric, scale=False)
        better.keep_columns(np.zeros(0, int), len(space.event))
        return better

    def state(self, window: Window) -> Any:
        return None if self.follows_from_window() else self.graph.space.scales.state(window.width)

    def restore(self, state: Any, window: Window) -> None:
        if not self.follows_from_window():
            self.graph.space.scales.restore(state, window.width)
        self.rebuild(window)
