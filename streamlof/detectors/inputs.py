"""What callers pass (dicts, arrays, frames, times) as floats, or an error that names the cause."""

import datetime
import math
import numbers
import sys
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from streamlof.detectors.kernels.batch import LARGEST

Event = Any  # a dict of numbers, or anything that a distance function takes
Time = float | datetime.datetime | None

_EPOCH = np.datetime64(0, "s")
_NO_TIME = "with window_time, every event needs a time: pass t, or name a time_field"


class Rows(NamedTuple):
    """A batch of events: `values[i, j]` is the feature `names[j]` of event i, or NaN."""

    names: tuple[Hashable, ...]
    values: np.ndarray

    def events(self) -> list[dict]:
        return [dict(zip(self.names, row, strict=True)) for row in self.values.tolist()]

    def check(self) -> None:
        """Raise for the first value that is out of range."""
        for index, feature in np.argwhere(np.abs(self.values) > LARGEST)[:1]:
            row = index if len(self.values) > 1 else None
            number(self.names[feature], self.values[index, feature].item(), row)


def number(name: Hashable, value: Any, row: int | None = None) -> float:
    if type(value) is float and not abs(value) > LARGEST:
        return value
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return math.nan
    feature = f"feature {name!r}" if row is None else f"feature {name!r} in row {row}"
    if isinstance(value, str | bytes | complex | np.ndarray) or not hasattr(value, "__float__"):
        raise TypeError(f"{feature} must be a number, not {value!r:.80}")
    if abs(value) > LARGEST:
        raise ValueError(f"{feature} must be within ±{LARGEST:g}, not {value!s:.40}")
    return float(value)


def as_dict(x: Any) -> dict:
    """A dict of the caller's own."""
    if type(x) is dict:
        return x.copy()
    if isinstance(x, np.ndarray) and x.ndim == 1:
        return dict(enumerate(x.tolist()))
    if not hasattr(x, "items"):
        raise TypeError(f"an event must be a dict of numbers, not {type(x).__name__}")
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
    if isinstance(t, datetime.datetime):
        return (t if t.tzinfo else t.replace(tzinfo=datetime.UTC)).timestamp()
    if isinstance(t, datetime.date | np.datetime64):
        return float((np.datetime64(t) - _EPOCH) / np.timedelta64(1, "s"))
    if not isinstance(t, numbers.Real):
        raise TypeError(f"a time must be a number of seconds or a datetime, not {t!r:.80}")
    return float(t)


def all_seconds(t: Any, count: int) -> np.ndarray:
    """One time for each of `count` events, from as many or from one for all."""
    if not isinstance(t, Iterable) or isinstance(t, str):
        return np.full(count, seconds(t), float)
    times = np.asarray(t)
    if times.shape != (count,):
        raise ValueError(f"t must have one time for each of the {count} events, not {times.size}")
    if times.dtype.kind == "M":
        times = (times - _EPOCH) / np.timedelta64(1, "s")
    if times.dtype.kind in "iuf" and np.isfinite(times).all():
        return times.astype(float)
    return np.array([seconds(time) for time in times.tolist()], float)


def as_rows(X: Any, time_field: Hashable = None) -> tuple[Rows, Any]:
    """A batch's features, and its `time_field` column if it has one."""
    if not isinstance(X, Rows):
        numeric = _numeric_rows(X)
        if numeric is None:
            columns = _columns(X)
            return _stack(columns, len(X), time_field), columns.get(time_field)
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

    import narwhals

    return narwhals.from_native(X, eager_only=True).rows(named=True)


def _numeric_rows(X: Any) -> Rows | None:
    """A matrix or a pandas frame that holds nothing but numbers, taken whole."""
    if isinstance(X, np.ndarray) and X.ndim == 2:
        names, values = tuple(range(X.shape[1])), X
        if isinstance(X, np.ma.MaskedArray):
            values = np.array(X.tolist(), float).reshape(X.shape)  # masked is None, then NaN
    elif _is_pandas(X) and X.columns.is_unique:
        names, values = tuple(X.columns.tolist()), X.to_numpy()
    else:
        return None
    return Rows(names, np.ascontiguousarray(values, float)) if values.dtype.kind in "biuf" else None


def _is_pandas(X: Any) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def _columns(X: Any) -> dict[Hashable, np.ndarray]:
    if isinstance(X, list | tuple):
        if all(isinstance(x, Mapping) for x in X):
            names = dict.fromkeys(name for x in X for name in x)
            return {name: np.fromiter((x.get(name, 0) for x in X), object) for name in names}
        X = np.array(X, object)
    if isinstance(X, np.ndarray):
        if X.ndim != 2:
            raise ValueError(f"a batch must have two dimensions (events, features), not {X.ndim}")
        return dict(enumerate(X.T))

    import narwhals

    frame = narwhals.from_native(X, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        raise TypeError(f"a batch must be a 2-D array or a data frame, not {type(X).__name__}")
    return {column.name: column.to_numpy() for column in frame.iter_columns()}


def _stack(columns: dict[Hashable, np.ndarray], count: int, time_field: Hashable) -> Rows:
    names = tuple(name for name in columns if name != time_field)
    values = np.empty((len(names), count))
    for feature, name in enumerate(names):
        column = columns[name]
        if column.dtype.kind in "biuf":
            values[feature] = column
        elif column.dtype.kind in "mM":
            raise TypeError(f"feature {name!r} holds times: name it as time_field, or drop it")
        else:
            values[feature] = [
                number(name, value, row) for row, value in enumerate(column.tolist())
            ]
    return Rows(names, np.ascontiguousarray(values.T))
