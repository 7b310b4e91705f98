"""The exact neighbour graph of a window, under insertion and deletion."""

from typing import Any

import numpy as np

from streamlof.compiled import Struct, inlined_step, kernel, step
from streamlof.detectors.kernels.arrays import counted_on, extended
from streamlof.detectors.kernels.lists import Neighborhood, NeighborLists
from streamlof.detectors.kernels.probe import NONE, Probe, Sightings
from streamlof.detectors.kernels.window import Window
from streamlof.storable import storable

CACHED_LOCATIONS = 1500  # about how many lists stay in a core's own cache
SORTED_FROM = 20_000  # events, from which a rebuild gains by taking near ones together


@storable("graph")
class Graph(Struct):
    """An update surveys around one location and visits the reverse neighbours that it finds.

    Distances come from the space alone. Scores come from neighbourhoods, which are views that
    last until the next survey.
    """

    space: Any  # a VectorSpace or a TableSpace
    lists: NeighborLists
    probe: Probe
    locations: np.ndarray  # [row of the window]
    spare: np.ndarray  # from `used` on, the free locations
    used: int
    outdated: bool  # distances have changed, and the graph is not yet built again
    touched: np.ndarray  # the locations whose neighbourhoods the last update changed
    n_touched: int
    surveyed: bool  # the probe holds both searches around the event aimed at
    scratch = ("touched", "n_touched", "surveyed")

    def __init__(self, space: Struct, k: int, copies_count: bool) -> None:
        depth = k + max(k // 2, 3) + 1  # spares, so that a deletion seldom forces a search
        self.space = space
        self.lists = NeighborLists(k, copies_count, depth)
        self.probe = Probe(depth)
        self.locations = np.zeros(0, np.uint32)
        self.spare = np.zeros(0, np.uint32)

    def make_room(self, window: Window) -> None:
        if len(self.locations) < len(window.ring):
            self.locations = extended(self.locations, len(window.ring))
        if self.used == len(self.spare):
            length = min(max(2 * self.used, 16), window.size + 1)
            self.touched = np.zeros(length, np.uint32)
            self.lists.reserve(length)
            self.probe.reserve(length)
            self.surveyed = False
            self.spare = counted_on(self.spare, length)
        self.space.make_room(len(self.spare))

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.space.keep_columns(kept, capacity)
        self.surveyed = False

    def needs_rebuild(self, window: Window) -> bool:
        """Let the space take new scales, and say whether distances have changed."""
        self.surveyed = False
        self.outdated |= self.space.review(window)
        return self.outdated

    def rebuild(self, window: Window) -> None:
        self.outdated, self.surveyed = True, False
        self.space.clear()
        self.lists.nodes[:] = 0
        self.spare = np.arange(len(self.spare), dtype=np.uint32)
        self.used = 0
        rows = window.rows()
        if len(rows) >= SORTED_FROM and window.width:
            from scipy.spatial import KDTree

            rows = rows[KDTree(window.values[rows, : window.width]).indices]
        while len(rows):
            rows = rows[self.build(window, rows) :]
            self.make_room(window)
        self.outdated = False

    @kernel
    def build(self, window: Window, rows: np.ndarray) -> int:
        """Place rows while there is room, and return how many. After the last, make all lists."""
        for index in range(len(rows)):
            if not self.has_room():
                return index
            self.space.look_away()
            self.space.aim(window.values[rows[index], : window.width])
            self.survey(False, True)  # horizons are 0 as yet, so this finds only a twin
            reverse = self.probe.reverse
            location = reverse.locations[0] if reverse.count else self.add_location()
            self.locations[rows[index]] = location
            self.lists.nodes[location].events += 1
        for location in range(self.used):
            self.survey_location(location, True, False)
            self.fill_list(location)
        for location in range(self.used):
            self.lists.update_k_distance(location)
        return len(rows)

    @step
    def has_room(self) -> bool:
        return self.used < len(self.spare) and self.space.has_room()

    @step
    def survey(self, nearest: bool, reverse: bool) -> None:
        self.probe.start()
        self.space.survey(self.probe, nearest, reverse)
        if nearest:
            self.probe.sort()

    @step
    def survey_event(self, event: np.ndarray, reverse: bool) -> None:
        """Learning an event straight after scoring it finds this done."""
        if not self.surveyed:
            self.space.look_away()
        if self.space.aim(event):
            self.survey(True, reverse)
            self.surveyed = reverse

    @step
    def survey_location(self, location: int, nearest: bool, reverse: bool) -> None:
        self.surveyed = False
        self.space.aim_at(location)
        self.survey(nearest, reverse)

    @step
    def enter(self, window: Window, row: int) -> None:
        self.survey_event(window.values[row, : window.width], True)
        self.surveyed = False
        location = self.probe.twin
        if location == NONE:
            location = self.add_location()
            self.fill_list(location)
        self.locations[row] = location
        self.update(location, 1)

    @step
    def leave(self, row: int) -> None:
        location = self.locations[row]
        self.survey_location(location, False, True)
        if self.lists.nodes[location].events == 1:
            self.space.remove(location)
            self.used -= 1
            self.spare[self.used] = location
        self.update(location, -1)

    @step
    def add_location(self) -> int:
        location = self.spare[self.used]
        self.used += 1
        self.space.add(location)
        return location

    @step
    def fill_list(self, location: int) -> None:
        self.lists.fill(location, self.probe.nearest, self.probe.horizon())
        self.space.set_horizon(location, self.probe.horizon())

    @step
    def update(self, location: int, change: int) -> None:
        """Add or remove one event at the surveyed location: first lists, then k-distances."""
        lists = self.lists
        lists.set_k_distance(location, 0.0)  # withdraws its events from the rims' sums
        lists.nodes[location].events += change
        self.update_lists(location, change)
        if lists.nodes[location].events:
            self.touch(location)
        for index in range(self.n_touched):
            touched = self.touched[index]
            while not lists.update_k_distance(touched):
                self.survey_location(touched, True, False)
                self.fill_list(touched)

    @step
    def update_lists(self, location: int, change: int) -> None:
        lists, reverse = self.lists, self.probe.reverse
        events = lists.nodes[location].events
        appeared, vanished = events == change, events == 0
        self.n_touched = 0
        self.prefetch(reverse)
        for index in range(reverse.count):
            other, distance = reverse.locations[index], reverse.distances[index]
            node = lists.nodes[other]
            if other == location or distance > node.horizon:
                continue
            if distance <= node.k_distance or node.horizon == np.inf:
                self.touch(other)
            if distance == node.horizon:
                node.rim_events += change
                node.rim_locations += appeared - vanished
            elif vanished:
                lists.drop_neighbor(other, location)
            elif appeared and lists.add_neighbor(other, location, distance):
                self.space.set_horizon(other, node.horizon)

    @step
    def prefetch(self, sightings: Sightings) -> None:
        """Lists lie all over memory; asking for them together overlaps the waits."""
        if self.used > CACHED_LOCATIONS:
            for index in range(sightings.count):
                self.lists.prefetch(sightings.locations[index])

    @step
    def touch(self, location: int) -> None:
        self.touched[self.n_touched] = location
        self.n_touched += 1

    @step
    def locate(self, event: np.ndarray, will_learn: bool) -> Neighborhood:
        """The neighbourhood of an event that is not stored."""
        self.survey_event(event, will_learn)
        self.prefetch(self.probe.nearest)
        twin = self.probe.twin
        return self.surveyed_neighborhood(0 if twin == NONE else self.lists.nodes[twin].events)

    @inlined_step
    def recall(self, location: int) -> Neighborhood:
        """The neighbourhood of a stored event."""
        node = self.lists.nodes[location]
        if node.k_distance < node.horizon:
            return self.lists.listed_neighborhood(location)
        self.survey_location(location, True, False)  # for the rim, which is not listed
        return self.surveyed_neighborhood(node.events - 1)

    @step
    def surveyed_neighborhood(self, copies: int) -> Neighborhood:
        nearest = self.probe.nearest
        locations, distances = nearest.locations, nearest.distances
        size = self.lists.kth(locations, nearest.count, copies)[0] + 1
        while 0 < size < nearest.count and distances[size] == distances[size - 1]:
            size += 1
        return Neighborhood(locations[:size], distances[:size], self.probe.twin, copies)
