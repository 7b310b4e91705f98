"""The loop that every windowed detector runs: read an event, score it, slide the window."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamlof.compiled import Struct, kernel, kernel_with_gil, step
from streamlof.compiled.dicts import END, UNREADABLE, next_number
from streamlof.detectors.kernels.batch import (
    CHECK,
    FIND,
    LARGEST,
    LEARN,
    SCORE,
    SMALLEST,
    Batch,
    is_valid,
)
from streamlof.detectors.kernels.window import Window
from streamlof.storable import storable

LARGE_BATCH = 20_000  # events


@storable("engine")
class Engine(Struct):
    """A window, and a model that is told of each event that enters or leaves it.

    The model has the steps `score(event, will_learn)`, `enter(window, row)`, `leave(row)`,
    `catch_up(window)` and `has_room()`. Between kernel calls it is asked to `make_room(window)`,
    to `review(window)` now and then, which `columns_in_use()` and to `keep_columns(...)`.
    """

    window: Window
    model: Any
    warm_up: int  # with fewer events in the window, scores are 0
    until_review: int
    muted: bool  # the model is told nothing
    event: np.ndarray  # [column]
    unknown: np.ndarray  # [column]
    scratch = ("muted", "event", "unknown")

    def __init__(self, window: Window, model: Struct, warm_up: int) -> None:
        self.window = window
        self.model = model
        self.warm_up = warm_up
        self.until_review = 1
        self.keep_columns(np.zeros(0, int), 0)
        self.make_room()

    def make_room(self) -> None:
        self.window.make_room()
        self.model.make_room(self.window)

    def review(self) -> None:
        """Let the model look over the window, and say after how many events it wants to again."""
        self.until_review = max(self.model.review(self.window), 1)

    @contextlib.contextmanager
    def learning(self, count: int) -> Iterator[None]:
        """Around a batch that is only learned. If it is large, a model may be rebuilt instead."""
        can_rebuild = getattr(self.model, "follows_from_window", False)
        self.muted = can_rebuild and count >= max(self.window.count, LARGE_BATCH)
        try:
            yield
        finally:
            if self.muted:
                self.muted = False
                self.model.rebuild(self.window)

    def columns_in_use(self) -> np.ndarray:
        """Whether anything would be lost with each column."""
        used = np.count_nonzero(self.window.events(), axis=0) > 0
        used[self.model.columns_in_use()] = True
        return used

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        """Renumber the kept columns from 0, drop the others, and leave room for `capacity`."""
        self.window.keep_columns(kept, capacity)
        self.model.keep_columns(kept, capacity)
        self.event = np.zeros(capacity)
        self.unknown = np.zeros(capacity, np.bool_)

    @kernel
    def run(self, batch: Batch, start: int, end: int, mode: int) -> int:
        """Take the events from `start` to `end`, and return how far it got.

        Once the engine needs room or a review, it stops and returns the complement (~) of that.
        With an invalid value anywhere in the batch, it does nothing and returns 0.
        """
        if start == 0 and not is_valid(batch.rows[:end]):
            return 0
        if mode & LEARN and not self.is_ready():  # the last call was interrupted
            return ~start
        for index in range(start, end if mode != CHECK else 0):
            self.clear_event()
            for feature in range(len(batch.columns)):
                self.put(batch.columns[feature], batch.rows[index, feature])
            batch.scores[index] = self.take(batch.times[index], mode, mode != SCORE)
            if mode & LEARN and not self.is_ready():
                return ~(index + 1)
        return end

    @kernel_with_gil
    def run_dict(self, x: Any, index: Any, time: float, mode: int) -> tuple[float, int]:
        """`run` for one dict, whose keys `index` gives columns: its score, and how far it got."""
        self.clear_event()
        position, column, value = next_number(x, 0, index)
        while column != END:
            if column == UNREADABLE or abs(value) > LARGEST:
                return 0.0, 0
            self.put(column, value)
            position, column, value = next_number(x, position, index)
        if mode & LEARN and not self.is_ready():
            return 0.0, 0
        score = self.take(time, mode, True)
        return score, ~1 if mode & LEARN and not self.is_ready() else 1

    @kernel
    def forget(self, position: int) -> None:
        self.model.leave(self.window.remove(position))
        self.model.catch_up(self.window)

    @step
    def clear_event(self) -> None:
        for column in range(self.window.width):
            self.event[column] = 0.0
            self.unknown[column] = False

    @step
    def put(self, column: int, value: float) -> None:
        if value != value:
            self.unknown[column] = True
            value = self.window.median(column)
        self.event[column] = value if abs(value) >= SMALLEST else 0.0

    @step
    def take(self, time: float, mode: int, will_learn: bool) -> float:
        """Do with the event what the mode says."""
        if mode == FIND:
            return float(self.window.find(self.event, self.unknown))
        score = 0.0
        if mode & SCORE and self.window.count >= self.warm_up:
            score = self.model.score(self.event[: self.window.width], will_learn)
        if mode & LEARN and not self.window.has_expired(time):
            self.learn(time)
        return score

    @step
    def learn(self, time: float) -> None:
        window = self.window
        row = window.add(self.event, self.unknown, time)
        if not self.muted:
            self.model.enter(window, row)
        while window.is_overfull():
            row = window.remove(0)
            if not self.muted:
                self.model.leave(row)
        if not self.muted:
            self.model.catch_up(window)
        self.until_review -= 1

    @step
    def is_ready(self) -> bool:
        return self.until_review > 0 and self.window.has_room() and self.model.has_room()
