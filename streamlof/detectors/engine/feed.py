"""Feeding dicts and batches to an engine."""

import concurrent.futures
import copy
import math
import threading
from collections.abc import Hashable
from typing import Any, TypedDict

import numba
import numpy as np

from streamlof.detectors import explanation, inputs
from streamlof.detectors.engine.batch import (
    CHECK,
    DONE,
    FIND,
    LEARN,
    NEED_TIMES,
    PAUSED,
    REFUSED,
    SCORE,
    Batch,
)
from streamlof.detectors.engine.columns import MOST_FEATURES, Columns
from streamlof.detectors.engine.engine import Engine
from streamlof.detectors.engine.entry_points import entry_points
from streamlof.detectors.engine.window import WindowState
from streamlof.detectors.inputs import Event, Rows, Time
from streamlof.storage.state import require, typed

ROWS_PER_THREAD = 1000  # fewer are scored before a thread has started
LARGE_BATCH = 20_000  # events, from which rebuilding a model beats updating it


class EngineState(TypedDict):
    features: list[Any]
    window: WindowState
    until_review: int
    model: Any


class Feed:
    """Kernels run without the GIL and share scratch space, so a lock lets one call in at a time.

    An interrupt cannot stop a kernel, but can stop Python anywhere. So Python replaces arrays only
    in a copy of the engine, and then puts that in its place with one assignment.
    """

    def __init__(self, engine: Engine, time_field: Hashable) -> None:
        self.adopt(engine)
        self.time_field = time_field
        self.lock = threading.RLock()
        self.acquire, self.release = self.lock.acquire, self.lock.release
        self.timed = engine.window.span < math.inf

    def one(self, x: Event, t: Time, mode: int) -> float:
        if type(x) is not dict or self.time_field is not None:
            if isinstance(x, np.ndarray) and x.ndim == 1:
                return self.many(x[None], t, mode).item()
            x = inputs.as_dict(x)
            time = x.pop(self.time_field, None)
            t = time if t is None else t
        time = inputs.seconds(t) if self.timed and mode in NEED_TIMES else 0.0
        try:
            self.acquire()  # `with` would cost a tenth of the call
            engine = self.engine
            score = engine.code.run_dict(engine.address, x, engine.columns.index, time, mode)
            if score == score:
                return score
            if engine.status == REFUSED:  # a new key or a bad value, for example
                return self.many(inputs.as_row(x), t, mode).item()
            self.maintain(tuple(x))
            return engine.score
        finally:
            try:  # noqa: SIM105
                self.release()
            except RuntimeError:  # Ctrl-C came before it was acquired
                pass

    def many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        rows, time_column = inputs.as_rows(X, self.time_field)
        count, t = len(rows.values), time_column if t is None else t
        if count == 0:
            return np.zeros(0)
        with self.lock:
            if self.timed and (mode in NEED_TIMES or (self.engine.window.jumped and t is not None)):
                times = inputs.all_seconds(t, count)
            else:
                times = np.full(count, np.nan) if self.timed else np.zeros(count)
            is_large = mode == LEARN and count >= max(LARGE_BATCH, self.engine.window.count)
            if not (is_large and self.engine.model.follows_from_window()):
                return self._run(rows, isinstance(X, np.ndarray), times, mode)
            draft = self.draft()
            draft.engine.window_only = True
            scores = draft._run(rows, isinstance(X, np.ndarray), times, mode)
            draft.engine.window_only = False
            draft.engine.model.rebuild(draft.engine.window)
            self.adopt(draft.engine)
            return scores

    def forget(self, x: Event) -> None:
        with self.lock:
            position = int(self.one(x, None, FIND))
            if position < 0:
                raise KeyError(f"no event in the window equals {x!r:.200}")
            self.engine.forget(position)

    def explain(self, x: Event) -> dict[Hashable, float]:
        x = inputs.as_dict(x)
        x.pop(self.time_field, None)
        with self.lock:
            stored, window = self.engine.names(), self.engine.window.events()
        names, (event,) = inputs.as_row(dict.fromkeys(stored, 0.0) | x)
        window = np.pad(window, ((0, 0), (0, len(names) - len(stored))))
        return explanation.shares(names, explanation.departures(event, window))

    def state(self) -> EngineState:
        engine = self.engine
        return {
            "features": engine.names(),
            "window": engine.window.state(),
            "until_review": engine.until_review,
            "model": engine.model.state(engine.window),
        }

    def restore(self, data: Any) -> None:
        """Fill a new engine. Whatever the model can work out from the window, it does."""
        state, engine = typed(data, EngineState), self.engine
        width = len(state["features"])
        engine.columns, engine.until_review = Columns(state["features"]), state["until_review"]
        require(width == len(engine.columns.index) <= MOST_FEATURES, "features repeat")
        require(engine.until_review >= 0, "until_review is negative")
        engine.keep_columns(np.zeros(0, int), width)
        engine.window.restore(state["window"], width)
        engine.model.restore(state["model"], engine.window)
        engine.make_room()
        self.adopt(engine)

    def adopt(self, engine: Engine) -> None:
        """A model may have replaced a part by one of another class, which takes other code."""
        kind, engine.model = engine._numba_type_, engine.model
        if not engine.code or engine._numba_type_ is not kind:
            engine.code = entry_points(engine._numba_type_)
        self.engine: Engine = engine

    def maintain(self, current: tuple) -> None:
        """Give a paused engine what it needs. `current` are the features of the event at hand."""
        engine = self.engine
        has_room = engine.window.has_room() and engine.model.has_room()
        if not (
            has_room and engine.model.reviews_in_place() and len(current) == engine.window.width
        ):
            engine = engine.copy()
        if not has_room:
            engine.make_room()
        if engine.until_review == 0:
            engine.review(current)
        self.adopt(engine)

    def draft(self) -> "Feed":
        """A feed with a full copy of the engine, for a change that takes several kernel calls."""
        draft = copy.copy(self)
        draft.engine = self.engine.copy(arrays="all")
        return draft

    def _run(self, rows: Rows, unnamed: bool, times: np.ndarray, mode: int) -> np.ndarray:
        scores, done, count = np.empty(len(times)), 0, len(times)
        while done < count:
            columns = self._columns(rows.names, unnamed)
            batch = Batch(rows.values, columns, len(self.engine.columns.index), times, scores)
            if mode == SCORE and count >= 2 * ROWS_PER_THREAD:
                status, done = self._score_on_threads(batch, count)
            else:
                status, done = self.engine.code.run(self.engine.address, batch, done, count, mode)
            if status == DONE:
                break
            if status == PAUSED:
                self.maintain(rows.names)
            else:
                rows.check()
        return scores

    def _columns(self, names: tuple, unnamed: bool) -> np.ndarray:
        width = self.engine.window.width
        columns = self.engine.columns.look_up(names, width)
        if (needed := len(self.engine.columns.index)) > width:
            if needed > len(names):
                inputs.refuse_mixed_naming(names, unnamed, self.engine.names())
            if needed > len(self.engine.event):
                engine = self.engine.copy()
                engine.keep_columns(np.arange(width), needed + width // 4)
                self.adopt(engine)
        return columns

    def _score_on_threads(self, batch: Batch, count: int) -> tuple[int, int]:
        """Threads that find the same lrd stale write the same value, so they need no lock."""
        if self.engine.code.run(self.engine.address, batch, 0, count, CHECK)[0] == REFUSED:
            return REFUSED, 0
        threads = min(count // ROWS_PER_THREAD, numba.config.NUMBA_NUM_THREADS)
        ends = np.linspace(0, count, threads + 1).astype(int).tolist()
        engine = self.engine

        def score(start: int, end: int) -> int:
            return engine.code.run(engine.copy(arrays="scratch"), batch, start, end, SCORE)[0]

        with concurrent.futures.ThreadPoolExecutor(threads) as pool:
            return max(pool.map(score, ends, ends[1:])), 0
