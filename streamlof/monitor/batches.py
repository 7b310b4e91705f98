"""A batch of events, sorted into runs that one model can score in one call."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamlof.features.events import MAX_MAGNITUDE, Event
from streamlof.features.kinds import FEATURE_KINDS
from streamlof.monitor.model import Model
from streamlof.sources.table import Column, Table

CHUNK = 16_384  # events; bounds the working memory, and the evicted models that wait to be scored


@dataclass
class Run:
    """Events of one key that are encoded to one width, and their places among the accepted."""

    model: Model
    places: Any = field(default_factory=list)
    rows: Any = field(default_factory=list)
    commonest: list[dict[Any, str]] = field(default_factory=list)  # empty without categories


@dataclass
class Batch:
    """Events that have been encoded but not scored. The lists run over the accepted events."""

    index: Any = field(default_factory=list)
    keys: list[Any] = field(default_factory=list)
    times: Any = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    rejected: list[tuple[int, str]] = field(default_factory=list)


def chunks(events: Any) -> Iterator[Sequence[Event]]:
    """Cut an iterable of events, a table or a data frame into sequences of bounded length."""
    if isinstance(events, Mapping | str | bytes):
        raise TypeError(f"expected events or a data frame, not one {type(events).__name__}")
    if not isinstance(events, Sequence | Iterator):
        events = _as_table(events)
    if isinstance(events, Table):
        return (events[start : start + CHUNK] for start in range(0, len(events), CHUNK))
    remaining = iter(events)
    return iter(lambda: list(itertools.islice(remaining, CHUNK)), [])


def _as_table(events: Any) -> Table | Iterable[Event]:
    if isinstance(events, np.ndarray) and events.ndim == 2:
        return Table(dict(enumerate(events.T.astype(float))))  # type: ignore[arg-type]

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


def matrix(table: Table, model: Model, places: np.ndarray) -> np.ndarray | None:
    """Rows as the model's encoder would give them, or None if it has to look at each event.

    It need not when every feature is a valid number in a field that it knows for one.
    """
    encoder = model.encoder
    rows = np.full((len(places), len(encoder.columns)), np.nan)
    for name, column in table.columns.items():
        if encoder.kinds.get(name, "number") not in FEATURE_KINDS:
            continue
        if not isinstance(column, np.ndarray):
            return None
        values = column if len(places) == len(column) else column[places]
        if name in encoder.numbers:
            rows[:, encoder.numbers[name]] = values
        elif not np.isnan(values).all():
            return None
    return None if (np.abs(rows) > MAX_MAGNITUDE).any() else rows


def places_by_key(keys: list[Any]) -> dict[Any, np.ndarray]:
    """The positions of each key, with the keys in the order of their last appearance."""
    codes = {key: code for code, key in enumerate(reversed(dict.fromkeys(reversed(keys))))}
    coded = np.fromiter(map(codes.__getitem__, keys), np.int64, len(keys))
    ends = np.cumsum(np.bincount(coded))
    return dict(zip(codes, np.split(np.argsort(coded, kind="stable"), ends[:-1]), strict=True))
