"""The local outlier factor, read off the graph."""

import numpy as np

from streamlof.compiled import Struct, kernel, step
from streamlof.detectors.kernels.graph import Graph
from streamlof.detectors.kernels.lists import Neighborhood
from streamlof.detectors.kernels.window import Window
from streamlof.storable import storable

AWAY_FROM_THE_ONLY_LOCATION = 100.0
HIGHEST = 1e300


class GraphModel(Struct):
    """An engine's model that keeps a graph, and has a step to `judge` a neighbourhood."""

    graph: Graph

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def make_room(self, window: Window) -> None:
        self.graph.make_room(window)

    def review(self, window: Window) -> int:
        if self.graph.needs_rebuild(window):
            self.rebuild(window)
        return window.count if self.follows_from_window else window.count // 2

    @property
    def follows_from_window(self) -> bool:
        """Scales depend on when they were taken, too."""
        return not self.graph.space.is_scaled()

    def rebuild(self, window: Window) -> None:
        self.graph.rebuild(window)

    def columns_in_use(self) -> list[int]:
        return []

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.graph.keep_columns(kept, capacity)

    def window_scores(self, window: Window) -> np.ndarray:
        scores = np.zeros(len(self.graph.spare))
        self.score_locations(scores)
        return scores[self.graph.locations[window.rows()]]

    @kernel
    def score_locations(self, scores: np.ndarray) -> None:
        for location in range(len(scores)):
            if self.graph.lists.nodes[location].events:
                scores[location] = self.judge(self.graph.recall(location))

    @step
    def score(self, event: np.ndarray, will_learn: bool) -> float:
        return self.judge(self.graph.locate(event, will_learn))

    def judge(self, hood: Neighborhood) -> float:
        raise NotImplementedError

    @step
    def has_room(self) -> bool:
        return self.graph.has_room()

    @step
    def enter(self, window: Window, row: int) -> None:
        self.graph.enter(window, row)

    @step
    def leave(self, row: int) -> None:
        self.graph.leave(row)

    @step
    def catch_up(self, window: Window) -> None:
        pass


@storable("lof-model")
class OutlierFactor(GraphModel):
    @step
    def measure(self, location: int) -> float:
        return self.graph.lists.lrd(location)

    @step
    def judge(self, hood: Neighborhood) -> float:
        if self.graph.used == 1:
            return 1.0 if hood.copies else AWAY_FROM_THE_ONLY_LOCATION
        reach, events = self.graph.lists.reach_sum(hood)
        return min(self.graph.lists.mean_over(hood, self) * (reach / events), HIGHEST)
