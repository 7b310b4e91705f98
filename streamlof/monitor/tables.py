"""Events column by column, which is the quick way in for those that hold only numbers."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from streamlof.features.events import MAX_MAGNITUDE, SCALARS, Event
from streamlof.features.kinds import FEATURE_KINDS
from streamlof.monitor.model import Model
from streamlof.sources.table import Column, Table

CHUNK = 16_384  # events; bounds the working memory, and the evicted models that wait to be scored
LIST_CHUNK = 4 * CHUNK
TABLE_CELLS = 1 << 21
_NUMBERS = frozenset({float, int, bool, type(None)})


def chunks(events: Any) -> Iterator[Sequence[Event]]:
    """Cut an iterable of events, a table or a data frame into sequences of bounded length."""
    if isinstance(events, Mapping | str | bytes):
        raise TypeError(f"expected events or a data frame, not one {type(events).__name__}")
    if not isinstance(events, Sequence | Iterator):
        events = _as_table(events)
    if isinstance(events, Table):
        size = TABLE_CELLS // max(len(events.columns), 1) + 1
        return (events[start : start + size] for start in range(0, len(events), size))
    remaining = iter(events)
    return iter(lambda: list(itertools.islice(remaining, LIST_CHUNK)), [])


def _as_table(events: Any) -> Table | Iterable[Event]:
    if isinstance(events, np.ndarray) and events.ndim == 2:
        columns = np.ma.filled(events.T.astype(float), np.nan)
        return Table(dict(enumerate(columns)))  # type: ignore[arg-type]

    import narwhals

    frame = narwhals.from_native(events, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        return events
    return Table({series.name: _as_column(series) for series in frame.iter_columns()})


def _as_column(series: Any) -> Column:
    if series.dtype.is_float() or series.dtype.is_integer():
        floats = series.to_numpy().astype(float)
        if series.dtype.is_float() or not (np.abs(floats) >= 2**53).any():
            return floats
    return series.to_list()


def transposed(events: Sequence[Event], *verbatim: str | None) -> Table | None:
    """Flat dicts that all have the same fields as a table, or else None."""
    if set(map(type, events)) != {dict} or len(set(map(len, events))) != 1:
        return None
    columns: dict[str, Column] = {}
    try:
        for name in events[0]:
            values = list(map(operator.itemgetter(name), events))
            types = set(map(type, values))
            if not types <= SCALARS:
                return None
            is_numeric = types <= _NUMBERS and name not in verbatim
            columns[name] = np.array(values, float) if is_numeric else values
    except (KeyError, OverflowError):
        return None
    return Table(columns)


def matrix(table: Table, model: Model, places: np.ndarray) -> np.ndarray:
    """Rows as the model's encoder would give them, if all are valid numbers in fields it knows."""
    encoder = model.encoder
    rows = np.full((len(places), len(encoder.columns)), np.nan)
    for name, column in table.columns.items():
        if encoder.kinds.get(name, "number") not in FEATURE_KINDS:
            continue
        if not isinstance(column, np.ndarray):
            raise TypeError(f"{name!r} is not a column of numbers")
        values = column if len(places) == len(column) else column[places]
        if name in encoder.numbers:
            rows[:, encoder.numbers[name]] = values
        elif not np.isnan(values).all():
            raise KeyError(name)
    if (np.abs(rows) > MAX_MAGNITUDE).any():
        raise ValueError("a number is out of range")
    return rows


def places_by_key(keys: list[Any]) -> dict[Any, np.ndarray]:
    """The positions of each key, with the keys in the order of their last appearance."""
    codes = {key: code for code, key in enumerate(reversed(dict.fromkeys(reversed(keys))))}
    coded = np.fromiter(map(codes.__getitem__, keys), np.int64, len(keys))
    ends = np.cumsum(np.bincount(coded))
    return dict(zip(codes, np.split(np.argsort(coded, kind="stable"), ends[:-1]), strict=True))
