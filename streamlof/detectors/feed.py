"""Feeding events with named features to an engine."""

import concurrent.futures
import math
import threading
from collections.abc import Hashable
from typing import Any

import numba
import numpy as np

from streamlof.detectors import explanation, inputs
from streamlof.detectors.columns import Columns
from streamlof.detectors.entry_points import entry_points
from streamlof.detectors.inputs import Event, Rows, Time
from streamlof.detectors.kernels.batch import CHECK, FIND, LEARN, NEED_TIMES, SCORE, Batch
from streamlof.detectors.kernels.engine import Engine
from streamlof.storable import storable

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
        self.code = entry_points(self.engine._numba_type_)
        self.lock = threading.RLock()
        self.timed = self.engine.window.span < math.inf
        self.names: tuple | None = None  # the last batch's features, and their columns
        self.offered: dict[Hashable, int] = {}
        self.places = np.zeros(0, np.uint32)

    def one(self, x: Event, t: Time, mode: int) -> float:
        if type(x) is not dict or self.time_field is not None:
            x = inputs.as_dict(x)
            time = x.pop(self.time_field, None)
            t = time if t is None else t
        t = inputs.seconds(t) if self.timed and mode in NEED_TIMES else 0.0
        self.lock.acquire()  # `with` would cost a tenth of the call
        try:
            score, done = self.code.run_dict(self.engine.address, x, self.columns.index, t, mode)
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
        if self.timed and mode in NEED_TIMES:
            times = inputs.all_seconds(time_column if t is None else t, count)
        else:
            times = np.zeros(count)
        with self.lock:
            if names != self.names:
                self._address(names)
            batch = Batch(values, self.places, times, np.empty(count))
            if mode == LEARN:
                with self.engine.learning(count):
                    self._drive(names, batch, mode)
            else:
                self._drive(names, batch, mode)
        return batch.scores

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

    def _address(self, names: tuple) -> None:
        columns, self.offered = self.columns.look_up(names, self.engine)
        self.names, self.places = names, np.array(columns, np.uint32)

    def _drive(self, names: tuple, batch: Batch, mode: int) -> None:
        """Run a batch through the engine, seeing to its needs on the way."""
        start = self._start_with_new_columns if self.offered else self._start
        done = start(batch, mode)
        if done == 0:
            Rows(names, batch.rows).check()
        while done < 0:
            self._maintain(names)
            if self.names is None:
                self._address(names)
                batch = batch._replace(columns=self.places)
            done = self.code.run(self.engine, batch, ~done, len(batch.rows), mode)

    def _start(self, batch: Batch, mode: int) -> int:
        count = len(batch.rows)
        if mode == SCORE and count >= 2 * ROWS_PER_THREAD:
            return self._score_on_threads(batch, count)
        return self.code.run(self.engine.address, batch, 0, count, mode)

    def _start_with_new_columns(self, batch: Batch, mode: int) -> int:
        """New features keep their columns only if the batch is valid and is learned."""
        window, index = self.engine.window, self.columns.index
        if mode & LEARN and self._start(batch, CHECK):
            index.update(self.offered)
            self.offered = {}
        window.width = len(index) + len(self.offered)
        try:
            return self._start(batch, mode)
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
        if not self._start(batch, CHECK):
            return 0
        threads = min(count // ROWS_PER_THREAD, numba.config.NUMBA_NUM_THREADS)
        ends = np.linspace(0, count, threads + 1).astype(int).tolist()

        def score(start: int, end: int) -> int:
            return self.code.run(self.engine.fork(), batch, start, end, SCORE)

        with concurrent.futures.ThreadPoolExecutor(threads) as pool:
            return max(pool.map(score, ends, ends[1:]))
