"""What pandas keeps outside a frame's columns, and data that is one column."""

import difflib
import sys
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

INDEX = "(index)"  # the time field of a monitor that takes its times from frames' indexes


def is_pandas(data: Any, *kinds: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, tuple(getattr(pandas, kind) for kind in kinds))


def as_two_dimensional(data: Any) -> Any:
    """A series, or a 1-D array or a list of numbers, as one feature. Anything else as it is."""
    if isinstance(data, list | tuple):
        is_numbers = len(data) > 0 and isinstance(data[0], int | float | np.number)
        return np.array(data, object if None in data else None)[:, None] if is_numbers else data
    if isinstance(data, np.ndarray):
        is_flat = data.ndim == 1 and not (len(data) and isinstance(data[0], Mapping))
        return data[:, None] if is_flat else data
    if type(data).__name__ == "Series" and not isinstance(next(iter(data), None), Mapping):
        return data.to_frame()
    return data


def index_times(data: Any) -> np.ndarray | None:
    """The times in a `DatetimeIndex`: in UTC if it has a zone, and otherwise as they are."""
    if not is_pandas(data, "DataFrame", "Series"):
        return None
    index = data.index.to_timestamp() if is_pandas(data.index, "PeriodIndex") else data.index
    return index.to_numpy("datetime64[us]") if is_pandas(index, "DatetimeIndex") else None


def is_in_order_of_time(data: Any) -> bool:
    """Whether it has an index of times that mostly go forward, unlike those of a shuffled frame."""
    times = index_times(data)
    return times is not None and 4 * int(np.count_nonzero(times[1:] < times[:-1])) < len(times)


def with_index(data: Any, key: Hashable, time: Hashable) -> Any:
    """A pandas frame with its key and its time among its columns, if they are in its index."""
    if not is_pandas(data, "DataFrame"):
        return data
    index = data.index.to_timestamp() if is_pandas(data.index, "PeriodIndex") else data.index
    for name in (key, time):
        if name is None or name in data.columns:
            continue
        if name in index.names or (name == time and is_pandas(index, "DatetimeIndex")):
            data = data.copy(deep=False)
            data[name] = index.get_level_values(name) if name in index.names else index
    return data


def require_columns(frame: Any, **wanted: Hashable) -> None:
    """Without its key or its time, every row would be rejected."""
    names = list(getattr(frame, "column_names", None) or frame.columns)
    for role, name in wanted.items():
        if name is not None and name not in names and str(name).partition(".")[0] not in names:
            (nearest,) = difflib.get_close_matches(str(name), list(map(str, names)) or [""], 1, 0.0)
            raise ValueError(
                f"the frame has no column {name!r} for the {role}; the nearest is {nearest!r}"
            )
