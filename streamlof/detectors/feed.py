"""Feeding events with named features to an engine."""

import concurrent.futures
import functools
import math
import threading
from collections.abc import Callable, Hashable
from typing import Any

import numba
import numpy as np

from streamlof.compiled.dicts import python_dict
from streamlof.detectors import explanation, inputs
from streamlof.detectors.columns import Columns
from streamlof.detectors.inputs import Event, Rows, Time
from streamlof.detectors.kernels.engine import CHECK, FIND, LEARN, NEED_TIMES, SCORE, Batch, Engine
from streamlof.storable import storable

SMALL_BATCH = 16  # rows that are copied into the standing batch, rather than given a new one
ROWS_PER_THREAD = 1000  # fewer are scored before a thread has started


@storable("feed")
class Feed:
    """Kernels run without the GIL and share scratch space, so a lock lets one call in at a time."""

    def __init__(self, engine: Engine, time_field: Hashable) -> None:
        self.__setstate__({"engine": engine, "time_field": time_field, "columns": Columns()})

    def __getstate__(self) -> dict[str, Any]:
        return {"engine": self.engine, "time_field": self.time_field, "columns": self.columns}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.engine: Engine = state["engine"]
        self.time_field: Hashable = state["time_field"]
        self.columns: Columns = state["columns"]
        self.lock = threading.RLock()
        self.timed = self.engine.window.span < math.inf
        self.names: tuple | None = None  # those that `batch` is set up for
        self.offered: dict[Hashable, int] = {}
        self.batch = _small_batch(0)

    def one(self, x: Event, t: Time, mode: int) -> float:
        if type(x) is not dict or self.time_field is not None:
            x = inputs.as_dict(x)
            time = x.pop(self.time_field, None)
            t = time if t is None else t
        t = inputs.seconds(t) if self.timed and mode in NEED_TIMES else 0.0
        self.lock.acquire()  # `with` would cost a tenth of the call
        try:
            score, done = self.run_dict(self.engine.address, x, self.columns.index, t, mode)
            if done == 0:  # a new key or a bad value
                return self.many(inputs.as_row(x), t, mode).item()
            if done < 0:
                self._maintain(tuple(x))
            return score
        finally:
            self.lock.release()

    def many(self, X: Any, t: Any, mode: int) -> np.ndarray:
        (names, values), time_column = inputs.as_rows(X, self.time_field)
        count = len(values)
        if count == 0:
            return np.zeros(0)
        times = None
        if self.timed and mode in NEED_TIMES:
            times = inputs.all_seconds(time_column if t is None else t, count)
        with self.lock:
            if names != self.names:
                self._address(names)
            if count > SMALL_BATCH:
                batch = Batch(values, np.zeros(count) if times is None else times)
                batch.columns = self.batch.columns
                with self.engine.learning(count if mode == LEARN else 0):
                    self._drive(batch, count, mode)
                return batch.scores
            self.batch.rows[:count, : len(names)] = values
            if times is not None:
                self.batch.times[:count] = times
            self._drive(self.batch, count, mode)
            return self.batch.scores[:count].copy()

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
            stored, window = list(self.columns.index), self.engine.window.events()
        names, (event,) = inputs.as_row(dict.fromkeys(stored, 0.0) | x)
        window = np.pad(window, ((0, 0), (0, len(names) - len(stored))))
        return explanation.shares(names, explanation.departures(event, window))

    @functools.cached_property
    def run(self) -> Callable[..., int]:
        return self._compile(Engine.run, numba.typeof(self.batch), *[numba.int64] * 3)

    @functools.cached_property
    def run_dict(self) -> Callable[..., tuple[float, int]]:
        return self._compile(Engine.run_dict, python_dict, python_dict, numba.float64, numba.int64)

    def _compile(self, kernel: Any, *types: Any) -> Callable:
        """The machine code itself, which spares each call the dispatch by type."""
        return kernel.compile((numba.typeof(self.engine), *types))

    def _address(self, names: tuple) -> None:
        """Set the standing batch up for these features."""
        columns, offered = self.columns.look_up(names, self.engine)
        if len(names) > len(self.batch.columns) or len(self.batch.columns) > len(self.engine.event):
            self.batch = _small_batch(len(self.engine.event))
        self.batch.columns[: len(names)] = columns
        self.batch.width = len(names)
        self.names, self.offered = names, offered

    def _drive(self, batch: Batch, count: int, mode: int) -> None:
        """Run a batch through the engine, seeing to its needs on the way."""
        names = self.names or ()
        done = self._start(batch, count, mode)
        if done == 0:
            Rows(names, batch.rows[:count, : batch.width]).check()
        while done < 0:
            self._maintain(names)
            if self.names is None:
                self.names = names
                batch.columns[: batch.width] = self.columns.look_up(names, self.engine)[0]
            done = self.run(self.engine, batch, ~done, count, mode)

    def _start(self, batch: Batch, count: int, mode: int) -> int:
        """New features keep their columns only if the batch is valid and is learned."""
        window, index = self.engine.window, self.columns.index
        if self.offered and mode & LEARN and self.run(self.engine, batch, 0, count, CHECK):
            index.update(self.offered)
            self.offered = {}
        window.width = len(index) + len(self.offered)
        try:
            if mode == SCORE and count >= 2 * ROWS_PER_THREAD:
                return self._score_on_threads(batch, count)
            return self.run(self.engine, batch, 0, count, mode)
        finally:
            window.width = len(index)

    def _maintain(self, current: tuple) -> None:
        self.engine.make_room()
        if self.engine.until_review == 0:
            self.engine.review()
            if self.columns.release_unused(current, self.engine):
                self.names = None

    def _score_on_threads(self, batch: Batch, count: int) -> int:
        """Threads that find the same lrd stale write the same value, so they need no lock."""
        if not self.run(self.engine, batch, 0, count, CHECK):
            return 0
        threads = min(count // ROWS_PER_THREAD, numba.config.NUMBA_NUM_THREADS)
        ends = np.linspace(0, count, threads + 1).astype(int).tolist()

        def score(start: int, end: int) -> int:
            return self.run(self.engine.fork(), batch, start, end, SCORE)

        with concurrent.futures.ThreadPoolExecutor(threads) as pool:
            return max(pool.map(score, ends, ends[1:]))


def _small_batch(width: int) -> Batch:
    return Batch(np.zeros((SMALL_BATCH, width)), np.zeros(SMALL_BATCH))
