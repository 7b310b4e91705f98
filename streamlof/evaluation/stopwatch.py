"""Timing a monitor.

A batch says nothing about the wait for one event, so a few events of each batch are handed over
alone, as a live stream would, and timed. A monitor's results do not depend on how its input is cut.
"""

from time import perf_counter

import numpy as np
from numba.core.event import install_timer

from streamlof.events.table import Event, Table
from streamlof.monitor import Monitor, Results

SAMPLE_ONE_IN = 1000
FIRST_SAMPLES = 200  # taken one in ten, so that a short stream has percentiles too
PERCENTILES = {"p50": 50, "p95": 95, "p99": 99, "max": 100}


class Stopwatch:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self.seconds = self.compiling = 0.0
        self.latencies: list[float] = []

    def process(self, events: list[Event] | Table, learn: bool) -> Results:
        early = min(FIRST_SAMPLES - len(self.latencies), len(events) // 10)
        batched = len(events) - max(early, len(events) // SAMPLE_ONE_IN)
        parts = [self._timed(events[:batched], learn)[0]]
        for at in range(batched, len(events)):
            results, seconds = self._timed(events[at : at + 1], learn)
            parts.append(results)
            if len(results):
                self.latencies.append(seconds)
        return Results.join(parts)

    def latency_us(self) -> dict[str, float] | None:
        if not self.latencies:
            return None
        values = np.percentile(self.latencies, list(PERCENTILES.values())) * 1e6
        return dict(zip(PERCENTILES, values.tolist(), strict=True), samples=len(self.latencies))

    def _timed(self, events: list[Event] | Table, learn: bool) -> tuple[Results, float]:
        """The results, and the seconds that they took apart from compiling or loading kernels."""
        pauses: list[float] = []
        with install_timer("numba:compiler_lock", pauses.append):
            start = perf_counter()
            results = self.monitor.process_many(events, learn=learn)
            end = perf_counter()
        seconds = end - start - sum(pauses)
        self.seconds += seconds
        self.compiling += sum(pauses)
        return results, seconds
