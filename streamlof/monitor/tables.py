"""Events column by column, which is the quick way in for those that hold only numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamlof.events.limits import MAX_MAGNITUDE
from streamlof.events.records import SCALARS, Event
from streamlof.events.schema import FEATURE_KINDS
from streamlof.events.table import Table, transposed
from streamlof.monitor.model import Model

CHUNK = 16_384  # events; bounds the working memory, and the evicted models that wait to be scored


def as_columns(events: Sequence[Event], *verbatim: str | None) -> Table | None:
    """Flat dicts that all have the same fields as a table, or else None."""
    if set(map(type, events)) != {dict} or any(e.keys() != events[0].keys() for e in events):
        return None
    table = transposed(events, verbatim=verbatim)
    lists = (column for column in table.columns.values() if type(column) is list)
    return table if all(SCALARS.issuperset(map(type, column)) for column in lists) else None


def matrix(table: Table, model: Model, places: np.ndarray) -> np.ndarray:
    """Rows as the model's encoder would give them, if all are valid numbers in fields it knows."""
    encoder = model.encoder
    if model.census.is_running or encoder.maps.kept or encoder.count < encoder.trial_end:
        raise ValueError("the fields are changing")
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
