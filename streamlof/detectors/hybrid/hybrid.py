"""The hybrid score: the strongest of three kinds of evidence, each in standard units."""

import math
from typing import Any, TypedDict

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.arrays import extended
from streamlof.detectors.engine.model import Model
from streamlof.detectors.engine.window import Window
from streamlof.detectors.forest.forest import Forest
from streamlof.detectors.hybrid.recent import RECENT, Recent
from streamlof.detectors.hybrid.robust_scale import RobustScale, RobustScaleState
from streamlof.storage.state import checked, require, typed

FIRST_MEASURED = 16  # events
DISTANCES = 1024  # the recent ones that say what distance is usual
LEAST_SPREAD = 0.1  # of those distances, in robust units: most are 0 among copies
FOREST_CENTRE, FOREST_SPREAD = 0.5, 0.075  # no anomaly; a typical 90th percentile less the median
EDGE_CENTRE, EDGE_SPREAD = 1.5, 0.125  # the extreme of 10,000 normal values counts for about 3
HINGE = 2.0  # the evidence at which an event begins to stand out
STRONGEST = 1e15  # beyond this, a score would round to 1


class HybridState(TypedDict):
    forest: Any
    scale: RobustScaleState
    recent: np.ndarray  # a ring of positions in the window, or -1
    turn: int  # the next of those to be replaced
    distances: np.ndarray
    recorded: int
    centre: float
    spread: float


class Hybrid(Model):
    """Neighbours find local anomalies, the forest finds clumps and bursts, and a feature's own
    range finds one spike among many. Each is blind where another sees, hence the maximum.
    """

    forest: Forest
    recent: Recent
    scale: RobustScale
    distances: np.ndarray  # a ring
    recorded: int
    centre: float
    spread: float
    weights: np.ndarray  # [column]
    event: np.ndarray  # [column]: the last one measured,
    width: int  # its width plus one, or 0 if anything has changed since,
    distance: float  # and its mean distance
    scratch = ("weights", "event")

    def __init__(self, seed: int | None) -> None:
        self.forest = Forest(50, 128, seed, thinning=4)  # which keeps a monitor's small keys small
        self.recent = Recent()
        self.scale = RobustScale()
        self.distances = np.zeros(0)
        self.spread = 1.0

    def make_room(self, window: Window) -> None:
        self.forest.make_room(window)
        self.recent.make_room(window)

    def review(self, window: Window) -> int:
        if window.count >= FIRST_MEASURED:
            self.measure(window)
        return min(window.count, RECENT) // 2

    def reviews_in_place(self) -> bool:
        return len(self.distances) == DISTANCES

    def measure(self, window: Window) -> None:
        self.scale.measure(window, RECENT)
        self.width = 0
        if self.recorded:
            ordered = np.sort(self.distances[: self.recorded])
            self.centre = centre = ordered.item(len(ordered) // 2)
            self.spread = ordered.item(len(ordered) * 9 // 10) - centre + LEAST_SPREAD
        if len(self.distances) < DISTANCES:  # enough to last until the next review
            self.distances = extended(self.distances, min(self.recorded + RECENT // 2, DISTANCES))

    def state(self, window: Window) -> HybridState:
        return {
            "forest": self.forest.state(window),
            "scale": self.scale.state(window.width),
            "recent": self.recent.positions(window),
            "turn": self.recent.turn,
            "distances": self.distances.copy(),
            "recorded": self.recorded,
            "centre": self.centre,
            "spread": self.spread,
        }

    def restore(self, data: Any, window: Window) -> None:
        state = typed(data, HybridState)
        self.forest.restore(state["forest"], window)
        self.scale.restore(state["scale"], window.width)
        self.recent.restore(checked(state, "recent", np.int32, None), state["turn"], window)
        self.distances, self.recorded = checked(state, "distances", float, None), state["recorded"]
        self.centre, self.spread = state["centre"], state["spread"]
        least, most = (min(self.recorded + more, DISTANCES) for more in (0, RECENT // 2))
        fits = 0 <= least <= len(self.distances) <= most and self.recorded < 2**62
        require(fits and self.centre >= 0 and self.spread > 0, "distances disagree")

    def columns_in_use(self) -> np.ndarray:
        return self.forest.columns_in_use()

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        for part in (self.forest, self.recent, self.scale):
            part.keep_columns(kept, capacity)
        self.weights, self.event, self.width = np.zeros(capacity), np.zeros(capacity), 0

    @step
    def score(self, event: np.ndarray, will_learn: bool) -> float:
        evidence = max(
            (self.mean_distance(event) - self.centre) / self.spread,
            (self.forest.score(event, will_learn) - FOREST_CENTRE) / FOREST_SPREAD,
            (self.scale.largest_deviation(event) - EDGE_CENTRE) / EDGE_SPREAD,
        )
        # A soft hinge: the odds fall towards 0 for weak evidence, and grow in step with strong.
        excess = min(evidence, STRONGEST) - HINGE
        odds = (excess + math.sqrt(excess * excess + 1)) / 2
        return odds / (1 + odds)

    @step
    def mean_distance(self, event: np.ndarray) -> float:
        """Learning an event straight after scoring it finds this done."""
        same = self.width == len(event) + 1
        for column in range(len(event)):
            same &= self.event[column] == event[column]
            self.event[column] = event[column]
        if not same:
            novelty = self.scale.weigh(event, self.weights)
            self.distance = self.recent.mean_distance(event, self.weights, novelty)
            self.width = len(event) + 1
        return self.distance

    @step
    def enter(self, window: Window, row: int) -> None:
        event = window.values[row, : window.width]
        if len(self.distances):
            self.distances[self.recorded % len(self.distances)] = self.mean_distance(event)
            self.recorded += 1
            self.scale.scale_first_changes(event)
        self.recent.add(row, event)
        self.width = 0

    @step
    def leave(self, row: int) -> None:
        self.recent.remove(row)
        self.width = 0

    @step
    def finish_update(self, window: Window) -> None:
        self.forest.finish_update(window)
