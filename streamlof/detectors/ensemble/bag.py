"""Local outlier factors on several subsets of one window's columns."""

from typing import Any, TypedDict

import numpy as np

from streamlof.compiled import step
from streamlof.detectors.engine.model import Model
from streamlof.detectors.engine.window import Window
from streamlof.detectors.lof.factor import OutlierFactor
from streamlof.storage.state import checked, require, typed

LATER_SHARE = 0.75  # of the members take a later feature: about as many as take a first one


class BagState(TypedDict):
    members: list[Any]
    ignored: np.ndarray  # [member, feature]
    seed: int
    drawn: bool
    released: int


class Bag(Model):
    """A free column's members are drawn ahead, so that a score can use it."""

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

    def state(self, window: Window) -> BagState:
        return {
            "members": [member.state(window) for member in self.members],
            "ignored": self.ignored()[:, : window.width],
            "seed": self.seed,
            "drawn": self.drawn,
            "released": self.released,
        }

    def restore(self, data: Any, window: Window) -> None:
        state, self.width = typed(data, BagState), window.width
        self.seed, self.drawn, self.released = state["seed"], state["drawn"], state["released"]
        require(min(self.seed, self.released) >= 0, "the random state is negative")
        self.ignore(0, checked(state, "ignored", bool, len(self.members), window.width))
        for member, own in zip(self.members, state["members"], strict=True):
            member.restore(own, window)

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
