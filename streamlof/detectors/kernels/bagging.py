"""Local outlier factors on several subsets of one window's columns."""

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.detectors.kernels.lof import OutlierFactor
from streamlof.detectors.kernels.window import Window
from streamlof.storable import storable

LATER_SHARE = 0.75  # of the members take a later feature: about as many as take a first one


@storable("bagging-model")
class Bag(Struct):
    """An engine's model. A free column's members are drawn ahead, so that a score can use it."""

    members: tuple[OutlierFactor, ...]
    seed: int
    drawn: bool  # the subsets of the first event's features
    width: int  # of the window, when last seen
    released: int  # columns so far; with a free column's number, it seeds that column's draw

    def __init__(self, members: tuple[OutlierFactor, ...], seed: int | None) -> None:
        self.members = members
        self.seed = int(np.random.default_rng(seed).integers(2**63))

    def ignored(self) -> np.ndarray:
        """[member, column]: what each member leaves out."""
        return np.array([member.graph.space.scales.ignored for member in self.members])

    def make_room(self, window: Window) -> None:
        for member in self.members:
            member.make_room(window)

    def review(self, window: Window) -> int:
        if not self.drawn:
            self.drawn = True
            self.draw_subsets(window.width)
        self.width = window.width
        return min(member.review(window) for member in self.members)

    def draw_subsets(self, width: int) -> None:
        """As in the paper, each member has from half the features to all but one."""
        random, ignored = np.random.default_rng(self.seed), self.ignored()
        least = max(width // 2, 1)
        for subset in ignored:
            size = random.integers(least, max(width - 1, least), endpoint=True)
            subset[:width] = random.permutation(width) >= size
        self.ignore(0, ignored)

    def columns_in_use(self) -> list[int]:
        return []

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.released += max(self.width - len(kept), 0)
        self.width = len(kept)
        ignored = np.zeros((len(self.members), capacity - len(kept)), np.bool_)
        for column, members in enumerate(ignored.T, len(kept)):
            draws = np.random.default_rng([self.seed, self.released + column]).random(len(members))
            members[:] = draws > max(LATER_SHARE, draws.min())
        for member in self.members:
            member.keep_columns(kept, capacity)
        self.ignore(len(kept), ignored)

    def ignore(self, first: int, ignored: np.ndarray) -> None:
        for member, columns in zip(self.members, ignored, strict=True):
            member.graph.space.scales.ignore(first, columns)

    def member_scores(self, window: Window) -> np.ndarray:
        return np.array([member.window_scores(window) for member in self.members])

    def window_scores(self, window: Window) -> np.ndarray:
        return self.member_scores(window).sum(axis=0)

    @step
    def score(self, event: np.ndarray, will_learn: bool) -> float:
        total = 0.0
        for member in self.members:
            total += member.score(event, will_learn)
        return total

    @step
    def has_room(self) -> bool:
        room = True
        for member in self.members:
            room &= member.has_room()
        return room

    @step
    def enter(self, window: Window, row: int) -> None:
        for member in self.members:
            member.enter(window, row)

    @step
    def leave(self, row: int) -> None:
        for member in self.members:
            member.leave(row)

    @step
    def catch_up(self, window: Window) -> None:
        pass
