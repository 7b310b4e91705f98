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
    return in_turns((run, events[warm_up:]))[0]


def in_turns(*contenders: tuple[Callable[[Any], object], Any], runs: int = RUNS) -> list[float]:
    """Microseconds per event for each (run, events). They alternate, to share any slow spell."""
    times: list[list[float]] = [[] for _ in contenders]
    for turn in range(runs):
        for (run, events), own in zip(contenders, times, strict=True):
            size = len(events) // runs
            own.append(seconds(run, events[turn * size :][:size]) / size * 1e6)
    return list(map(statistics.median, times))


def in_blocks(run: Callable[[Any], object], size: int) -> Callable[[Any], object]:
    return lambda rows: [run(rows[start : start + size]) for start in range(0, len(rows), size)]
