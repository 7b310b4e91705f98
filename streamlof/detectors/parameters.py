"""Checks of constructor arguments, so that a bad one is refused before any event."""

import datetime
import math
import numbers
from collections.abc import Hashable
from typing import Any

import numpy as np

from streamlof.events.times import duration

MOST_EVENTS = 2**31 - 2  # the kernels count in 32 bits


def whole(name: str, value: Any, least: int, most: int = MOST_EVENTS) -> int:
    if isinstance(value, bool | np.timedelta64) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if not least <= int(value) <= most:
        bound = f"at least {least:,}" if int(value) < least else f"at most {most:,}"
        raise ValueError(f"{name} must be {bound}, not {value!r}")
    return int(value)


def positive(name: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be positive and finite, not {value!r}")
    return float(value)


def one_of(name: str, value: Any, choices: tuple) -> int:
    """The value's place among the choices."""
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def seed(value: Any) -> int | None:
    return None if value is None else whole("seed", value, 0, 2**64 - 1)


def window(size: Any, time: Any, time_field: Any, least: int) -> tuple[int, float]:
    """A window's bounds in events and in seconds."""
    if not isinstance(time_field, Hashable):
        raise TypeError(f"time_field must be the name of one field, not {time_field!r}")
    if isinstance(time, datetime.timedelta | np.timedelta64):
        time = duration(time)
    return (
        MOST_EVENTS if size is None else whole("window_size", size, least),
        math.inf if time is None else positive("window_time", time),
    )
