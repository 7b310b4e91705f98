"""Distances between vectors that are mostly zeros, at a cost that follows their other values."""

from typing import Any

import numpy as np

from streamlof.compiled import inlined_step, step
from streamlof.compiled.arrays import extended, zeros
from streamlof.compiled.lanes import LANES, broadcast, load, lowest_bit, store
from streamlof.detectors.index.metric import KEY_SLACK, MANHATTAN, key_limit
from streamlof.detectors.index.query import NeighborQuery
from streamlof.detectors.index.vectors import Vectors

ROUNDING = 1e-10  # of a sum of up to 50,000 terms, as a share of their magnitudes
EXACT = 2.0**50  # sums of whole numbers are not rounded below this


class SparseSpace(Vectors):
    """For unscaled metrics that are sums over the axes. Its keys are those of a `VectorSpace`.

    A point's key to the query is its key to the origin, corrected on the few axes where the query
    is not 0. That estimate may be rounded differently, so it only picks the points whose keys are
    then summed in order. Between whole numbers, such as counts, it is exact already.
    """

    columns: np.ndarray  # [axis, location]
    used: np.ndarray  # [location, place]: the axes on which it is not 0, in order
    sizes: np.ndarray  # [location]: how many those are
    norms: np.ndarray  # [location]: its key to the origin; NaN if it is free
    slack: np.ndarray  # [location]: 0 if its numbers are whole, or else `ROUNDING`
    limits: np.ndarray  # [location]
    # The same for the query point:
    own: np.ndarray
    size: int
    norm: float
    own_slack: float
    keys: np.ndarray  # [location]: the estimates
    scratch = (*Vectors.scratch, "own", "keys")

    def __init__(self, metric: int, scale: bool) -> None:
        super().__init__(metric, scale)
        self.columns, self.used = np.zeros((self.extra_axes(), 0)), np.zeros((0, 0), np.uint16)
        self.sizes = np.zeros(0, np.int64)
        self.norms = self.slack = self.limits = self.keys = np.zeros(0)

    def make_room(self, locations: int) -> None:
        if (new := locations + -locations % LANES - len(self.norms)) > 0:
            length = len(self.norms) + new
            self.columns, before = zeros((len(self.columns), length), np.dtype(float)), self.columns
            self.columns[:, : length - new] = before
            self.norms = np.append(self.norms, np.full(new, np.nan))
            for name in ("used", "sizes", "slack", "limits", "keys"):
                setattr(self, name, extended(getattr(self, name), length))

    def clear(self) -> None:
        self.columns[:], self.norms[:] = 0.0, np.nan

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        super().keep_columns(kept, capacity)
        extra, most = self.extra_axes(), self.sizes.max(initial=0)
        axes, used = np.r_[:extra, kept + extra], self.used[:, :most]
        self.columns = extended(self.columns[axes], capacity + extra)
        self.used = np.zeros((len(used), capacity + extra), np.uint16)
        self.used[:, :most] = np.searchsorted(axes, used)[:, : capacity + extra]
        self.own = np.zeros(capacity + extra + 1, np.uint16)

    @step
    def has_room(self) -> bool:
        return True

    @step
    def begin_query_at(self, location: int) -> None:
        self.axes, self.point[:] = len(self.point), 0.0
        for axis in self.used[location, : self.sizes[location]]:
            self.point[axis] = self.columns[axis, location]

    @step
    def add(self, location: int) -> None:
        """Store the point of the last search."""
        for place in range(self.size):
            axis = self.used[location, place] = self.own[place]
            self.columns[axis, location] = self.point[axis]
        self.sizes[location], self.norms[location] = self.size, self.norm
        self.slack[location], self.limits[location] = self.own_slack, 0.0

    @step
    def remove(self, location: int) -> None:
        for axis in self.used[location, : self.sizes[location]]:
            self.columns[axis, location] = 0.0
        self.sizes[location], self.norms[location] = 0, np.nan

    @step
    def set_search_radius(self, location: int, search_radius: float) -> None:
        self.limits[location] = key_limit(self.metric, search_radius)

    @step
    def search(self, query: NeighborQuery, nearest: bool, reverse: bool) -> None:
        self.estimate()
        bound = np.inf if nearest else -np.inf
        for start in range(0, len(self.keys), LANES):
            slack = load(self.slack, start) + broadcast(self.own_slack)
            least = load(self.keys, start) - slack * (
                load(self.norms, start) + broadcast(self.norm)
            )
            hits = least <= broadcast(bound)
            hits |= least <= load(self.limits, start) if reverse else 0
            while hits:
                location, hits = start + lowest_bit(hits), hits & hits - 1
                is_exact = self.slack[location] + self.own_slack == 0
                key = self.keys[location] if is_exact else self.key_to(location)
                if reverse and key <= self.limits[location]:
                    query.reverse.append(location, key)
                if key <= bound:
                    query.offer(location, key)
                    bound = query.search_radius() * KEY_SLACK
        self.translate_keys(query.reverse.distances[: query.reverse.count])
        if nearest:
            query.offered.keep_within(bound)
            self.translate_keys(query.offered.distances[: query.offered.count])
            self.translate_keys(query.best.values)

    @step
    def estimate(self) -> None:
        point, own, keys, size = self.point, self.own, self.keys, 0
        for start in range(0, self.axes - LANES + 1, LANES):
            hits = broadcast(0.0) < abs(load(point, start))
            while hits:
                own[size], size, hits = start + lowest_bit(hits), size + 1, hits & hits - 1
        for axis in range(self.axes - self.axes % LANES, self.axes):
            own[size], size = axis, size + (point[axis] != 0)
        self.size, self.norm, is_whole = size, 0.0, True
        for location in range(len(keys)):
            keys[location] = self.norms[location]
        for axis in own[:size]:
            self.norm += self.term(point[axis])
            is_whole &= point[axis] == np.floor(point[axis])
            column, here = self.columns[axis], broadcast(point[axis])
            for start in range(0, len(keys), LANES):
                there = load(column, start)
                store(keys, start, load(keys, start) + (self.term(there - here) - self.term(there)))
        self.own_slack = 0.0 if is_whole and self.norm < EXACT else ROUNDING

    @step
    def key_to(self, location: int) -> float:
        """Summed over the axes on which either point is not 0, in order."""
        own, used = self.own[: self.size], self.used[location, : self.sizes[location]]
        key, at = 0.0, 0
        for axis in used:
            while at < len(own) and own[at] <= axis:
                key, at = key + self.term(self.point[own[at]]) * (own[at] < axis), at + 1
            key += self.term(self.columns[axis, location] - self.point[axis])
        for axis in own[at:]:
            key += self.term(self.point[axis])
        return key

    @inlined_step
    def term(self, difference: Any) -> Any:
        return abs(difference) if self.metric == MANHATTAN else difference * difference
