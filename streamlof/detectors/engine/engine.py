"""The loop that every windowed detector runs: read an event, score it, slide the window."""

from typing import Any

import numpy as np

from streamlof.compiled import Struct, inlined_step, kernel, kernel_with_gil, step
from streamlof.compiled.dicts import END, next_number
from streamlof.detectors.engine.batch import (
    CHECK,
    DONE,
    FIND,
    LARGEST,
    LEARN,
    PAUSED,
    REFUSED,
    SCORE,
    SMALLEST,
    Batch,
    is_valid,
)
from streamlof.detectors.engine.columns import Columns
from streamlof.detectors.engine.window import Window


class Engine(Struct):
    """A window, and a `Model` that is told of each event that enters or leaves it."""

    window: Window
    model: Any
    warm_up: int  # with fewer events in the window, scores are 0
    until_review: int  # events
    window_only: bool  # the model is told nothing, since it is about to be rebuilt
    status: int  # of the last dict,
    score: float  # and its score
    event: np.ndarray  # [column]
    unknown: np.ndarray  # [column]
    scratch = ("event", "unknown")

    def __init__(self, window: Window, model: Struct, warm_up: int) -> None:
        self.window = window
        self.model = model
        self.warm_up = warm_up
        self.until_review = 1
        self.columns = Columns([])
        self.keep_columns(np.zeros(0, int), 0)
        self.make_room()
        self.code: Any = None  # see `entry_points`

    @step
    def process(self, time: float, mode: int, will_learn: bool) -> float:
        """Do with `event` what the mode says."""
        window, score = self.window, 0.0
        if mode & SCORE and window.count_at(time) >= self.warm_up:
            score = self.model.score(self.event[: window.width], will_learn)
        if mode & (LEARN | FIND) and window.jumped:
            window.resolve_jump(time)
            self.slide()
        if mode & LEARN and not window.has_expired(time):
            row = window.add(self.event, self.unknown, time, self.warm_up)
            if not self.window_only:
                self.model.enter(window, row)
            self.slide()
            self.until_review -= 1
        return float(window.find(self.event, self.unknown)) if mode == FIND else score

    @step
    def slide(self) -> None:
        while self.window.is_overfull():
            row = self.window.remove(0)
            if not self.window_only:
                self.model.leave(row)
        if not self.window_only:
            self.model.finish_update(self.window)

    @kernel
    def run(self, batch: Batch, start: int, end: int, mode: int) -> tuple[int, int]:
        """Process the events from `start` to `end`. Returns the status, and how far it got."""
        if start == 0 and not is_valid(batch.rows[:end]):
            return REFUSED, start
        if mode == CHECK or not self.is_ready():
            return DONE if mode == CHECK else PAUSED, start
        width, self.window.width = self.window.width, batch.width
        for index in range(start, end):
            self.clear_event()
            for feature in range(len(batch.columns)):
                self.put(batch.columns[feature], batch.rows[index, feature])
            batch.scores[index] = self.process(batch.times[index], mode, mode != SCORE)
            if mode & LEARN and not self.is_ready():
                return PAUSED, index + 1
        if not mode & LEARN:
            self.window.width = width
        return DONE, end

    @kernel_with_gil
    def run_dict(self, x: Any, index: Any, time: float, mode: int) -> float:
        """The score of one ordinary dict, whose keys `index` gives columns.

        A tuple would be slow to return, so unless it is DONE it returns NaN and sets `status`.
        """
        self.status = REFUSED
        if self.window.jumped or not self.is_ready():
            return np.nan
        self.clear_event()
        position, column, value = next_number(x, 0, index)
        while column != END:
            if not 0 <= column < self.window.width or abs(value) > LARGEST:
                return np.nan
            self.put(column, value)
            position, column, value = next_number(x, position, index)
        self.score, self.status = self.process(time, mode, True), PAUSED
        return self.score if self.is_ready() else np.nan

    @kernel
    def forget(self, position: int) -> None:
        self.model.leave(self.window.remove(position))
        self.model.finish_update(self.window)

    @inlined_step
    def clear_event(self) -> None:
        event, unknown, width = self.event, self.unknown, self.window.width
        for column in range(width):
            event[column] = 0.0
            unknown[column] = False

    @inlined_step
    def put(self, column: int, value: float) -> None:
        if value != value:
            self.unknown[column] = True
            value = self.window.median(column)
        self.event[column] = value if abs(value) >= SMALLEST else 0.0

    @inlined_step
    def is_ready(self) -> bool:
        return self.until_review > 0 and self.window.has_room() and self.model.has_room()

    def make_room(self) -> None:
        self.window.make_room()
        self.model.make_room(self.window)

    def review(self, current: tuple) -> None:
        """Let the model refit, and drop the columns that neither it nor the window needs."""
        self.until_review = max(self.model.review(self.window), 1)
        if self.window.width in (0, len(current)):
            return
        names, wanted = self.names(), set(current)
        used = self.window.nonzeros() > 0
        used[self.model.columns_in_use()] = True
        kept = np.flatnonzero(used | [name in wanted for name in names])
        if len(kept) <= 0.9 * len(names):
            self.keep_columns(kept, len(kept))
            self.columns = Columns([names[column] for column in kept])

    def names(self) -> list:
        return list(self.columns.index)[: self.window.width]

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        """Renumber the kept columns from 0, drop the others, and leave room for `capacity`."""
        self.window.keep_columns(kept, capacity)
        self.model.keep_columns(kept, capacity)
        self.event = np.zeros(capacity)
        self.unknown = np.zeros(capacity, np.bool_)
