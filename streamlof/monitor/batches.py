"""A batch of events, sorted into runs that one model can score in one call."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamlof.features.events import MAX_MAGNITUDE, Event
from streamlof.features.kinds import FEATURE_KINDS
from streamlof.monitor.model import Model, Recipe
from streamlof.monitor.scoring import is_compiled
from streamlof.sources.table import Column, Table

CHUNK = 16_384  # events; bounds the working memory, and the evicted models that wait to be scored
TABLE_CELLS = 1 << 21  # the same for a table, whose events are far smaller
THREADED_RUN = 24  # events; in shorter runs, too much of the time is spent holding the GIL
MAX_THREADS = 8


@dataclass
class Run:
    """Events of one key that are encoded to one width, and their places among the accepted."""

    model: Model
    places: Any = field(default_factory=list)
    rows: Any = field(default_factory=list)
    commonest: list[dict[Any, str]] = field(default_factory=list)  # empty without categories
    verdicts: Any = None
    blames: Any = None


@dataclass
class Batch:
    """Events that have been encoded but not scored. The lists run over the accepted events."""

    index: Any = field(default_factory=list)
    keys: list[Any] = field(default_factory=list)
    times: Any = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    rejected: list[tuple[int, str]] = field(default_factory=list)


def score_runs(runs: list[Run], times: np.ndarray, recipe: Recipe) -> None:
    """Fill in each run's verdicts. Keys share no state, so long runs are spread over the cores."""
    by_model: dict[Model, list[Run]] = {}
    for run in runs:
        by_model.setdefault(run.model, []).append(run)

    def score(own_runs: list[Run]) -> None:
        for run in own_runs:
            run.places, rows = np.asarray(run.places), np.asarray(run.rows, float)
            run.verdicts, run.blames = run.model.score(rows, times[run.places], recipe)

    threads = min(len(by_model), _cores(), MAX_THREADS)
    if threads > 1 and len(times) >= THREADED_RUN * len(runs) and is_compiled(recipe.detector):
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(score, by_model.values()))
    else:
        score(runs)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
