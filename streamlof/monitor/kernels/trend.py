"""A recent mean, judged by its own past. It reveals what no single event does."""

from typing import Any

import numpy as np

from streamlof.compiled import step
from streamlof.monitor.kernels.tail import TAIL, forget, record, surprise

TREND = np.dtype([("mean", "f8"), ("surprise", "f8"), ("tail", TAIL)], align=True)


@step
def follow(trend: Any, value: float, span: int, direction: int) -> None:
    """Average over about `span` values. With a direction, a mean of the other sign is harmless."""
    trend.mean += (value - trend.mean) / span
    size = abs(trend.mean) if direction * trend.mean >= 0 else 0.0
    # When a constant first moves, that event is the news, and not the mean that follows it.
    trend.surprise = surprise(trend.tail, size) if trend.tail.peaks[0] else 0.0
    record(trend.tail, size)


@step
def restart(trend: Any) -> None:
    trend.mean = 0.0
    forget(trend.tail)
