"""Timing by the wall clock. Each figure is the median of several runs over fresh events."""

import gc
import statistics
import time
from collections.abc import Callable
from typing import Any

RUNS = 5


def seconds(action: Callable[..., object], *arguments: Any) -> float:
    gc.collect()
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def microseconds_each(run: Callable[[Any], object], events: Any, warm_up: int = 0) -> float:
    """Per event, after `warm_up` events that are not timed."""
    if warm_up:
        run(events[:warm_up])
    size = (len(events) - warm_up) // RUNS
    parts = (events[warm_up + turn * size :][:size] for turn in range(RUNS))
    return statistics.median(seconds(run, part) for part in parts) / size * 1e6


def in_blocks(run: Callable[[Any], object], size: int) -> Callable[[Any], object]:
    return lambda rows: [run(rows[start : start + size]) for start in range(0, len(rows), size)]
