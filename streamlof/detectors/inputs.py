"""What callers pass (dicts, arrays, frames, times) as floats, or an error that names the cause."""

import datetime
import math
import numbers
import sys
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamlof.detectors.engine.batch import LARGEST
from streamlof.events.frames import as_two_dimensional, index_times, is_pandas
from streamlof.events.table import Table, as_table, transposed
from streamlof.events.times import duration, parse_time

Event = Any  # a dict of numbers, or anything that a distance function takes
Time = float | datetime.datetime | None

_NO_TIME = "with window_time, every event needs a time: pass t, or name a time_field"


class Rows(NamedTuple):
    """A batch of events: `values[i, j]` is the feature `names[j]` of event i, or NaN."""

    names: tuple[Hashable, ...]
    values: np.ndarray

    def events(self) -> list[dict]:
        return [dict(zip(self.names, row, strict=True)) for row in self.values.tolist()]

    def check(self) -> None:
        """Raise for the first value that is out of range."""
        if np.count_nonzero(is_beyond := np.abs(self.values) > LARGEST):
            index, feature = np.argwhere(is_beyond)[0]
            row = index if len(self.values) > 1 else None
            number(self.names[feature], self.values[index, feature].item(), row)


def number(name: Hashable, value: Any, row: int | None = None) -> float:
    if type(value) is float and not abs(value) > LARGEST:
        return value
    if type(value) is int and abs(value) <= LARGEST:
        return float(value)
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return math.nan
    feature = f"feature {name!r}" if row is None else f"feature {name!r} in row {row}"
    if isinstance(value, datetime.date | datetime.timedelta):
        raise TypeError(f"{feature} holds a time: name it as time_field, or drop it")
    if isinstance(value, str | bytes | complex | np.ndarray) or not hasattr(value, "__float__"):
        fix = ": drop it, or use streamlof.Monitor, which takes text" * isinstance(value, str)
        raise TypeError(f"{feature} must be a number, not {value!r:.80}{fix}")
    if abs(value.item() if isinstance(value, np.generic) else value) > LARGEST:
        raise ValueError(f"{feature} must be within ±{LARGEST:g}, not {value!s:.40}")
    return float(value)


def as_dict(x: Any) -> dict:
    """A dict of the caller's own."""
    if type(x) is dict:
        return x.copy()
    if isinstance(x, np.ndarray) and x.ndim == 1:
        return dict(enumerate(x.tolist()))
    if not hasattr(x, "items") or getattr(x, "ndim", 1) > 1:
        fix = (
            "pass it to learn_many or score_many"
            if np.ndim(x) > 1
            else 'write {"value": x}' * np.isscalar(x)
        )
        raise TypeError(
            f"an event must be a dict of numbers, not {type(x).__name__}{fix and ': '}{fix}"
        )
    return dict(x.items())


def as_row(x: dict) -> Rows:
    return Rows(tuple(x), np.array([[number(name, value) for name, value in x.items()]]))


def seconds(t: Any) -> float:
    """A time in seconds. One without a zone is taken as UTC, where no hour is skipped."""
    if isinstance(t, float | int) and math.isfinite(t):
        return t
    if t is None:
        raise ValueError(_NO_TIME)
    if t != t or t in (math.inf, -math.inf):
        raise ValueError(f"a time must be finite, not {t!r}")
    if isinstance(t, datetime.date | np.datetime64):
        return parse_time(t)
    if not isinstance(t, numbers.Real):
        raise TypeError(f"a time must be a number of seconds or a datetime, not {t!r:.80}")
    return duration(t) if isinstance(t, np.timedelta64) else float(t)


def all_seconds(t: Any, count: int) -> np.ndarray:
    """One time for each of `count` events, from as many or from one for all."""
    if not isinstance(t, Iterable) or isinstance(t, str):
        return np.full(count, seconds(t), float)
    times = np.asarray(t)
    if times.shape != (count,):
        raise ValueError(f"t must have one time for each of the {count} events, not {times.size}")
    if times.dtype.kind in "mM":
        times = (times - np.zeros((), times.dtype)) / np.timedelta64(1, "s")
    if times.dtype.kind in "iuf" and np.isfinite(times).all():
        return times.astype(float)
    return np.array([seconds(time) for time in times.tolist()], float)


def as_rows(X: Any, time_field: Hashable = None, absent: float = 0) -> tuple[Rows, Any]:
    """A batch's features, and its times if it has a `time_field` column or a `DatetimeIndex`."""
    rows, times = _split(X, time_field, absent)
    return rows, index_times(X) if times is None else times


def _split(X: Any, time_field: Hashable, absent: float) -> tuple[Rows, Any]:
    if not isinstance(X, Rows):
        X = as_two_dimensional(X)
        numeric = _numeric_rows(X)
        if numeric is None:
            columns = _table(X, time_field, absent).columns
            times = columns.pop(time_field, None)
            return _stack(columns, len(X)), times
        X = numeric
    if time_field is None or time_field not in X.names:
        return X, None
    at = X.names.index(time_field)
    return Rows(X.names[:at] + X.names[at + 1 :], np.delete(X.values, at, 1)), X.values[:, at]


def as_events(X: Any) -> list[Event]:
    """A list's items are events as they are; the rows of an array or a frame become dicts."""
    if isinstance(X, list | tuple) and not isinstance(X, Rows):
        return list(X)
    if isinstance(X, Rows | np.ndarray):
        return as_rows(X)[0].events()
    return list(_table(as_two_dimensional(X), None))


def _numeric_rows(X: Any) -> Rows | None:
    """A matrix or a pandas frame that holds nothing but numbers, taken whole."""
    if type(X) is np.ndarray and X.ndim == 2:
        names, values = tuple(range(X.shape[1])), X
    elif is_pandas(X, "DataFrame") and X.columns.is_unique:
        names, values = tuple(X.columns.tolist()), X.to_numpy()
    else:
        return None
    return Rows(names, np.ascontiguousarray(values, float)) if values.dtype.kind in "biuf" else None


def _table(X: Any, time_field: Hashable, absent: float = 0) -> Table:
    if isinstance(X, list | tuple):
        if all(isinstance(x, Mapping) for x in X):
            return transposed(X, absent=absent)
        X = np.array(X, object)
    if isinstance(X, np.ndarray) and X.ndim != 2:
        raise ValueError(f"a batch must have two dimensions (events, features), not {X.ndim}")
    if (table := as_table(X, time_field)) is None:
        raise TypeError(f"a batch must be a 2-D array or a data frame, not {type(X).__name__}")
    return table


def _stack(columns: dict[Hashable, Any], count: int) -> Rows:
    values = np.empty((len(columns), count))
    for feature, (name, column) in enumerate(columns.items()):
        if isinstance(column, list) and not {bool}.issuperset(map(type, column)):
            column = [number(name, value, row) for row, value in enumerate(column)]
        values[feature] = column
    return Rows(tuple(columns), np.ascontiguousarray(values.T))


def refuse_mixed_naming(names: tuple, unnamed: bool, learned: list) -> None:
    """Between an array and a frame, every feature would silently be taken for a new one."""
    if unnamed:
        missing = next(name for name in learned if name not in names)
        raise ValueError(f"an array lacks the model's feature {missing!r}: pass a frame")
    if learned == list(range(len(names))) and all(isinstance(name, str) for name in names):
        raise ValueError("the model learned from an array, whose columns have no names: pass one")
