"""Distances that Python supplies, kept so that no update has to call back for one."""

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.compiled.arrays import extended
from streamlof.detectors.index.query import NeighborQuery

ABSENT = -1.0


class TableSpace(Struct):
    """A source of distances, like `VectorSpace`. An event's first number is its slot."""

    table: np.ndarray  # [slot, slot]
    slots: np.ndarray  # [location]
    search_radii: np.ndarray  # [location], or ABSENT
    queried: int  # a slot

    def __init__(self) -> None:
        self.table = np.zeros((0, 0))
        self.slots = np.zeros(0, np.uint32)
        self.search_radii = np.zeros(0)

    def make_room(self, locations: int) -> None:
        if locations > len(self.table):
            self.table = np.pad(self.table, (0, locations - len(self.table)))
        if new := locations - len(self.slots):
            self.slots = extended(self.slots, locations)
            self.search_radii = np.append(self.search_radii, np.full(new, ABSENT))

    def is_scaled(self) -> bool:
        return False

    def clear(self) -> None:
        self.search_radii[:] = ABSENT

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        pass

    @step
    def has_room(self) -> bool:
        return True

    @step
    def begin_query(self, event: np.ndarray) -> bool:
        self.queried = int(event[0])
        return True

    @step
    def begin_query_at(self, location: int) -> None:
        self.queried = self.slots[location]

    @step
    def end_query(self) -> None:
        pass

    @step
    def add(self, location: int) -> None:
        self.slots[location], self.search_radii[location] = self.queried, 0.0

    @step
    def remove(self, location: int) -> None:
        self.search_radii[location] = ABSENT

    @step
    def set_search_radius(self, location: int, radius: float) -> None:
        self.search_radii[location] = radius

    @step
    def search(self, query: NeighborQuery, nearest: bool, reverse: bool) -> None:
        distances = self.table[self.queried]
        for location in range(len(self.slots)):
            distance, radius = distances[self.slots[location]], self.search_radii[location]
            if reverse and distance <= radius:
                query.reverse.append(location, distance)
            if nearest and distance <= query.search_radius() and radius != ABSENT:
                query.offer(location, distance)
