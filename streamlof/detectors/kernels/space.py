"""Distances between vectors: an exact search through the pages."""

import math

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.compiled.lanes import LANES, larger, least, load, lowest_bit, smaller, spread, store
from streamlof.detectors.kernels.batch import LARGEST
from streamlof.detectors.kernels.metric import (
    COSINE,
    KEY_SLACK,
    accumulate,
    capped,
    distance_of,
    key_limit,
    strip_keys,
)
from streamlof.detectors.kernels.pages import BOXES, SLOTS, Pages
from streamlof.detectors.kernels.probe import NONE, Probe, Sightings
from streamlof.detectors.kernels.scales import Scales
from streamlof.detectors.kernels.window import Window
from streamlof.storable import storable

MOST_LEVELS = 16  # a new level takes BOXES / 2 splits of the one below, so this is never reached


@storable("vector-space")
class VectorSpace(Struct):
    """A source of distances for the graph: it is aimed at a point, and surveys around it.

    A page is skipped when its box is beyond both the probe's horizon and the horizons of all its
    points. The gap to a box is computed as a distance is, so rounding never hides a point. Where
    nothing can be skipped, this is the plain pass plus one box for every leaf.
    """

    metric: int
    scales: Scales
    pages: Pages
    axes: int  # the coordinates in use
    point: np.ndarray  # [axis]
    weights: np.ndarray  # [axis]
    event: np.ndarray  # [column]: what `point` was made from
    keys: np.ndarray  # [slot of a leaf]
    gaps: np.ndarray  # [level, box]: keys of the gaps to a branch's boxes; infinite once visited
    scratch = ("axes", "point", "weights", "event", "keys", "gaps")

    def __init__(self, metric: int, scale: bool) -> None:
        self.metric = metric
        self.scales = Scales(scale)
        self.pages = Pages()
        self.pages.keep_columns(np.zeros(0, int), self.extra_axes())
        self.keys = np.zeros(SLOTS)
        self.gaps = np.zeros((MOST_LEVELS, BOXES))

    def make_room(self, locations: int) -> None:
        self.pages.make_room(locations)

    def is_scaled(self) -> bool:
        return self.scales.active

    def clear(self) -> None:
        self.pages.clear()

    def review(self, window: Window) -> bool:
        """Whether distances have changed, so that the graph has to be built again."""
        return self.scales.review(window)

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        extra = self.extra_axes()
        self.scales.keep_columns(kept, capacity)
        self.pages.keep_columns(np.r_[:extra, kept + extra], capacity + extra)
        self.point = np.zeros(capacity + extra)
        self.weights = np.zeros(capacity + extra)
        self.event = np.zeros(capacity)

    @step
    def extra_axes(self) -> int:
        """Under cosine, axis 0 is the zero vector's own: it is at right angles to all others."""
        return 1 if self.metric == COSINE else 0

    @step
    def has_room(self) -> bool:
        return self.pages.has_room()

    @step
    def aim(self, event: np.ndarray) -> bool:
        """Aim at an event, and say whether it differs from the last one."""
        moved = self.axes != len(event) + self.extra_axes()
        self.axes = len(event) + self.extra_axes()
        for column in range(len(event)):
            moved |= self.event[column] != event[column]
            self.event[column] = event[column]
        if moved and self.metric == COSINE:
            self.aim_along(event)
        elif moved:
            for column in range(len(event)):
                self.point[column] = event[column]
                self.weights[column] = self.scales.weight(column, event[column])
        return moved

    @step
    def aim_along(self, event: np.ndarray) -> None:
        """Dividing by the largest coordinate first makes multiples of one vector coincide."""
        point, largest, squares = self.point, 0.0, 0.0
        for column in range(len(event)):
            offset = event[column] - self.scales.centres[column]
            scaled = offset * self.scales.weight(column, event[column])
            point[1 + column] = max(min(scaled, LARGEST), -LARGEST)
            largest = max(largest, abs(point[1 + column]))
        point[0] = 0.0 if largest else 1.0
        for axis in range(self.axes):
            point[axis] /= largest or 1.0
            squares += point[axis] * point[axis]
        for axis in range(self.axes):
            point[axis] /= math.sqrt(squares)
            self.weights[axis] = 1.0

    @step
    def aim_at(self, location: int) -> None:
        self.axes = self.pages.width
        for axis in range(self.axes):
            self.point[axis] = self.pages.get(self.pages.slots[location], axis)
            self.weights[axis] = 1.0 if self.metric == COSINE else self.scales.weights[axis]

    @step
    def look_away(self) -> None:
        """Make the next `aim` start afresh."""
        self.axes = -1

    @step
    def add(self, location: int) -> None:
        """Store the event aimed at."""
        for column in range(self.axes - self.extra_axes()):
            self.scales.weights[column] = self.scales.weight(column, self.event[column])
        self.pages.insert(location, self.point[: self.axes], self.weights)
        self.pages.tighten()

    @step
    def remove(self, location: int) -> None:
        """Drop the location aimed at."""
        self.pages.remove(location, self.point, self.weights)

    @step
    def set_horizon(self, location: int, horizon: float) -> None:
        self.pages.set_limit(self.pages.slots[location], key_limit(self.metric, horizon))

    @step
    def survey(self, probe: Probe, nearest: bool, reverse: bool) -> None:
        self.walk(probe, nearest, reverse)
        self.translate(probe.reverse)
        if nearest:
            probe.offered.keep_within(probe.horizon() * KEY_SLACK)
            self.translate(probe.offered)
            self.translate_keys(probe.best.values)
            if probe.twin != NONE:
                probe.twin = self.pages.entries[probe.twin]

    @step
    def walk(self, probe: Probe, nearest: bool, reverse: bool) -> None:
        """Depth first and nearest box first, so that the horizon closes in early."""
        pages = self.pages
        page, bound = pages.root, np.inf if nearest else -1.0
        while True:
            if pages.pages[page].level:
                self.measure_gaps(page)
                box = self.next_box(page, bound, reverse)
            else:
                bound = self.scan(page, probe, bound, reverse)
                box = -1
            while box < 0:
                if page == pages.root:
                    return
                page = pages.pages[page].slot // SLOTS
                box = self.next_box(page, bound, reverse)
            page = pages.entries[box]

    @step
    def measure_gaps(self, branch: int) -> None:
        page, cells = self.pages.pages[branch], self.pages.cells
        for index in range(0, page.size, LANES):
            strip = (branch * SLOTS + index) // LANES
            lows, highs = cells[strip], cells[strip + BOXES // LANES]
            keys = spread(0.0)
            for axis in range(self.axes):
                here = spread(self.point[axis])
                gaps = larger(load(lows, axis * LANES) - here, here - load(highs, axis * LANES))
                gaps = larger(gaps, spread(0.0)) * spread(self.weights[axis])
                keys = accumulate(self.metric, keys, gaps)
            store(self.gaps[page.level], index, capped(self.metric, keys))
        self.gaps[page.level, page.size :] = np.inf

    @step
    def next_box(self, branch: int, bound: float, reverse: bool) -> int:
        """The nearest box within the bound, or else any within its own limit, or -1."""
        gaps, hits = self.gaps[self.pages.pages[branch].level], 0
        nearest = least(smaller(load(gaps, 0), load(gaps, LANES)))
        for index in range(0, BOXES, LANES):
            reach = spread(min(nearest, bound))
            if reverse and nearest > bound:
                reach = load(self.pages.limits, branch * SLOTS + index)
            lanes = load(gaps, index)
            hits |= ((lanes <= reach) & (lanes < spread(np.inf))) << index
        if not hits:
            return -1
        gaps[lowest_bit(hits)] = np.inf
        return branch * SLOTS + lowest_bit(hits)

    @step
    def scan(self, leaf: int, probe: Probe, bound: float, reverse: bool) -> float:
        """Report a leaf's slots and keys to the probe, and return the new bound on keys."""
        pages, keys, point = self.pages, self.keys, self.point[: self.axes]
        first, size = leaf * SLOTS, pages.pages[leaf].size
        near = covering = 0
        for index in range(0, size, LANES):
            strip = pages.cells[(first + index) // LANES]
            lanes = strip_keys(self.metric, strip, point, self.weights)
            store(keys, index, lanes)
            near |= (lanes <= spread(bound)) << index
            if reverse:
                covering |= (lanes <= load(pages.limits, first + index)) << index
        occupied = ~(-2 << size - 1) if size else 0
        near, covering = near & occupied, covering & occupied
        while covering:
            probe.reverse.append(first + lowest_bit(covering), keys[lowest_bit(covering)])
            covering &= covering - 1
        if not near:
            return bound
        while near:
            probe.offer(first + lowest_bit(near), keys[lowest_bit(near)])
            near &= near - 1
        return probe.horizon() * KEY_SLACK

    @step
    def translate(self, sightings: Sightings) -> None:
        """From slots and keys to locations and distances."""
        locations, distances = sightings.locations, sightings.distances
        for index in range(sightings.count):
            locations[index] = self.pages.entries[locations[index]]
        self.translate_keys(distances[: sightings.count])

    @step
    def translate_keys(self, keys: np.ndarray) -> None:
        metric = self.metric
        for index in range(len(keys)):
            keys[index] = distance_of(metric, keys[index]) if keys[index] < np.inf else np.inf
