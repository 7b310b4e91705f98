"""Feeding events with named features to an engine."""

import concurrent.futures
import functools
import math
import struct
import threading
from collections.abc import Callable, Hashable
from typing import Any, SupportsIndex

import numba
import numpy as np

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
        self._make_batch(0)

    def one(self, x: Event, t: Time, mode: int) -> float:
        if type(x) is not dict or self.time_field is not None:
            x = inputs.as_dict(x)
            time = x.pop(self.time_field, None)
            t = time if t is None else t
        self.lock.acquire()  # `with` would cost a tenth of the call
        try:
            names = tuple(x)
            if names != self.names:
                self._address(names)
            try:
                self.pack(*x.values())
            except (struct.error, OverflowError):
                self.pack(*map(inputs.number, names, x.values()))
            if self.timed and mode in NEED_TIMES:
                self.batch.times[0] = inputs.seconds(t)
            if self.offered:
                self._drive(self.batch, 1, mode)
            elif (done := self.run(self.engine.address, self.batch.address, 0, 1, mode)) != 1:
                self._drive(self.batch, 1, mode, done)
            return self.scores[0]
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
        with self.lock:
            self.one(x, None, FIND)
            names = [*self.columns.index, *self.offered]
            event = np.zeros(len(names))
            event[self.batch.columns[: self.batch.width]] = self.batch.rows[0, : self.batch.width]
            window = np.pad(self.engine.window.events(), ((0, 0), (0, len(self.offered))))
        return explanation.shares(names, explanation.departures(event, window))

    @functools.cached_property
    def run(self) -> Callable[[SupportsIndex, SupportsIndex, int, int, int], int]:
        """The compiled `Engine.run` itself, which spares each call the dispatch by type."""
        types = numba.typeof(self.engine), numba.typeof(self.batch), *[numba.int64] * 3
        return Engine.run.compile(types)  # type: ignore[attr-defined]

    def _make_batch(self, capacity: int) -> None:
        self.batch = Batch(np.zeros((SMALL_BATCH, capacity)), np.zeros(SMALL_BATCH))
        self.scores: Any = self.batch.scores.data

    def _address(self, names: tuple) -> None:
        """Set the standing batch up for these features."""
        columns, offered = self.columns.look_up(names, self.engine)
        if len(names) > len(self.batch.columns) or len(self.batch.columns) > len(self.engine.event):
            self._make_batch(len(self.engine.event))
        self.batch.columns[: len(names)] = columns
        self.batch.width = len(names)
        self.pack = functools.partial(_packer(len(names)), self.batch.rows.data, 0)
        self.names, self.offered = names, offered

    def _drive(self, batch: Batch, count: int, mode: int, done: int | None = None) -> None:
        """Run a batch, or go on from a first call's result, and see to the engine's needs."""
        if done is None:
            done = self._start(batch, count, mode)
        if done == 0:
            Rows(self.names or (), batch.rows[:count, : batch.width]).check()
        while done < 0:
            self._maintain(batch)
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

    def _maintain(self, batch: Batch) -> None:
        self.engine.make_room()
        if self.engine.until_review == 0:
            self.engine.review()
            names = self.names or ()
            if self.columns.release_unused(names, self.engine):
                batch.columns[: batch.width] = self.columns.look_up(names, self.engine)[0]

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


@functools.lru_cache(maxsize=1024)
def _packer(count: int) -> Callable[..., None]:
    return struct.Struct(f"{count}d").pack_into
