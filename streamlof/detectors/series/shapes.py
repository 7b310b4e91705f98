"""The distance from a stream's latest stretch to the nearest earlier one.

This is the left matrix profile, with exponential weights in place of a fixed length. The squared
distance to the stretch that ends at row i then follows from the last row's distance to the one
that ends at i - 1, so a row costs one pass over the memory, whatever the length of a stretch.
"""

import math
from typing import ClassVar

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing
from streamlof.compiled.lanes import LANES, broadcast, load, minimum, reduce_min, store
from streamlof.detectors.series.modes import FOLLOW, LEARN

MOST_FIELDS = 64
OFFSET_SHARE = 0.8  # with one field, this much of a difference in level is not one of shape
FARTHEST = 30.0  # square units: the most that one point counts for
DRIFT = 1024.0  # units by which a field may move from its origin before float32 is too coarse
_TINY = 1e-15  # keeps distances from decaying into subnormal numbers, which are slow


class Shapes(Growing):
    """A point is the mean of `stride` rows. Points are kept in a ring, as float32 in tiles."""

    stride: int
    span: int  # points: the mean age of those in a stretch
    memory: int  # points
    excluded: int  # the latest tiles, which overlap the stretch
    count: int  # points learned
    points: np.ndarray  # [tile, field, lane], in steps from the field's origin
    origins: np.ndarray
    steps: np.ndarray
    levels: np.ndarray  # [point]: the first field's mean over the stretch that ends there
    level: float  # and over the latest
    distances: np.ndarray  # [LANES + point]: squared, to the stretch that ends there
    sums: np.ndarray  # [field]: of the rows so far in the next point
    pending: float  # how many those are
    distance: float  # of the last whole point, or NaN
    point: np.ndarray
    weights: np.ndarray
    fixed = ("stride", "span", "memory", "excluded")
    scratch = ("point", "weights")
    unknown = ("distance",)
    dtypes: ClassVar = dict.fromkeys(
        ("points", "levels", "distances", "point", "weights"), np.float32
    )

    def __init__(self, stride: int, span: int, memory: int, excluded: int) -> None:
        self.stride, self.span, self.memory, self.excluded = stride, span, memory, excluded
        self.distance = math.nan

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        width, tiles = min(width, MOST_FIELDS), -(-min(rows // self.stride, self.memory) // LANES)
        return {
            "points": (tiles, width, LANES),
            "levels": (tiles * LANES,),
            "distances": ((tiles + 1) * LANES,),
            **dict.fromkeys(("origins", "steps", "sums", "point", "weights"), (width,)),
        }

    @step
    def measure(self, values: np.ndarray, units: np.ndarray, mode: int) -> float:
        """The distance in units, with this row last. A field whose unit is 0 is left out."""
        follow, learn = mode >= FOLLOW, mode == LEARN
        if self.pending + 1 < self.stride:
            if follow:
                self.pending += 1
                for field in range(len(self.sums)):
                    self.sums[field] += values[field]
            return self.distance
        for field in range(len(self.sums)):
            mean, own_step = (self.sums[field] + values[field]) / self.stride, self.steps[field]
            own_step = own_step or units[field]
            self.point[field] = _in_steps(mean - self.origins[field], own_step)
            self.weights[field] = min(own_step / units[field], 1e15) if units[field] else 0.0
        level = self.level + (self.point[0] - self.level) / self.span
        distance = self.search(level, follow)
        if follow:
            self.level, self.distance, self.pending = level, distance, 0.0
            self.sums[:] = 0.0
        if learn:
            place = self.count % self.memory
            for field in range(len(self.sums)):
                self.points[place // LANES, field, place % LANES] = self.point[field]
            self.levels[place] = level
            self.count += 1
        return distance

    @step
    def search(self, level: float, follow: bool) -> float:
        """The distance to the nearest stretch, or NaN if there is none yet."""
        distances, width = self.distances, len(self.point)
        size = min(self.count, len(self.levels))
        tiles, newest = (size + LANES - 1) // LANES, (self.count - 1) % self.memory // LANES
        # Before the first point, a stream is taken to have stayed at it.
        distances[LANES - 1] = distances[LANES + (size - 1 if self.count > self.memory else 0)]
        kept, rate = broadcast(np.float32(1 - 1 / self.span)), broadcast(np.float32(1 / self.span))
        share = math.sqrt(OFFSET_SHARE) * self.weights[0] if width == 1 else 0.0
        here, share = broadcast(np.float32(level)), broadcast(np.float32(share))
        farthest, least = broadcast(np.float32(FARTHEST)), broadcast(np.float32(np.inf))
        first, first_weight = broadcast(self.point[0]), broadcast(self.weights[0])
        points, levels, excluded = self.points, self.levels, self.excluded
        for tile in range(tiles - 1, -1, -1):  # downwards, since each reads the place before it
            start = tile * LANES
            differences = (load(points, start * width) - first) * first_weight
            squares = broadcast(np.float32(_TINY)) + differences * differences
            for field in range(1, width):
                differences = load(points, start * width + field * LANES) - broadcast(
                    self.point[field]
                )
                differences = differences * broadcast(self.weights[field])
                squares = squares + differences * differences
            total = kept * load(distances, start + LANES - 1) + rate * minimum(squares, farthest)
            if follow:
                store(distances, start + LANES, total)
            if (newest - tile if tile <= newest else newest - tile + tiles) >= excluded:
                offsets = (load(levels, start) - here) * share
                offsets = minimum(offsets * offsets, total * broadcast(np.float32(OFFSET_SHARE)))
                least = minimum(least, total - offsets)
        nearest = reduce_min(least)
        return math.sqrt(nearest) if nearest < np.inf else math.nan

    @step
    def rebase(self, field: int, centre: float, unit: float, forget: bool) -> None:
        """Express a field's points anew if its scale has moved far, or if it starts afresh."""
        if field >= len(self.steps):
            return
        origin, old_step = self.origins[field], self.steps[field]
        is_near = abs(centre - origin) <= DRIFT * unit and unit / DRIFT <= old_step <= DRIFT * unit
        if is_near and not forget:
            return
        self.origins[field], self.steps[field] = centre, unit
        old_step, shift = (0.0, 0.0) if forget else (old_step, origin - centre)
        for tile in range(len(self.points)):
            for lane in range(LANES):
                point = self.points[tile, field, lane]
                self.points[tile, field, lane] = _in_steps(point * old_step + shift, unit)
        if field == 0:
            self.level = _in_steps(self.level * old_step + shift, unit)
            for place in range(len(self.levels)):
                self.levels[place] = _in_steps(self.levels[place] * old_step + shift, unit)
        if forget:
            self.sums[field] = self.pending * centre


@step
def _in_steps(difference: float, size: float) -> float:
    return min(max(difference / size, -1e7), 1e7) if size else 0.0
