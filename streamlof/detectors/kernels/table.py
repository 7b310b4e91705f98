"""Distances that Python supplies, kept so that no update has to call back for one."""

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.detectors.kernels.arrays import extended
from streamlof.detectors.kernels.probe import NONE, Probe
from streamlof.detectors.kernels.window import Window

ABSENT = -1.0


class TableSpace(Struct):
    """A source of distances for the graph, like `VectorSpace`. Python fills in `query`."""

    table: np.ndarray  # [location, location]
    query: np.ndarray  # [location]: its distance from the event at hand
    horizons: np.ndarray  # [location], or ABSENT
    target: int  # the location aimed at, or NONE for the event at hand

    def __init__(self) -> None:
        self.table = np.zeros((0, 0))
        self.query = np.zeros(0)
        self.horizons = np.zeros(0)

    def make_room(self, locations: int) -> None:
        if new := locations - len(self.table):
            self.table = np.pad(self.table, (0, new))
            self.query = extended(self.query, locations)
            self.horizons = np.append(self.horizons, np.full(new, ABSENT))

    def is_scaled(self) -> bool:
        return False

    def review(self, window: Window) -> bool:
        return False

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        pass

    @step
    def has_room(self) -> bool:
        return True

    @step
    def aim(self, event: np.ndarray) -> bool:
        """An event at distance 0 from a location is a copy, and shares all its distances."""
        self.target = NONE
        for location in range(len(self.query)):
            if self.query[location] == 0 and self.horizons[location] != ABSENT:
                self.target = location
                break
        return True

    @step
    def aim_at(self, location: int) -> None:
        self.target = location

    @step
    def look_away(self) -> None:
        pass

    @step
    def add(self, location: int) -> None:
        for other in range(len(self.query)):
            self.table[location, other] = self.table[other, location] = self.query[other]
        self.table[location, location] = 0.0

    @step
    def remove(self, location: int) -> None:
        self.horizons[location] = ABSENT

    @step
    def set_horizon(self, location: int, horizon: float) -> None:
        self.horizons[location] = horizon

    @step
    def survey(self, probe: Probe, nearest: bool, reverse: bool) -> None:
        distances = self.query if self.target == NONE else self.table[self.target]
        for location in range(len(distances)):
            distance, horizon = distances[location], self.horizons[location]
            if reverse and distance <= horizon:
                probe.reverse.append(location, distance)
            if nearest and distance <= probe.horizon() and horizon != ABSENT:
                probe.offer(location, distance)
