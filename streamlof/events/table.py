"""Events stored column by column."""

import itertools
import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, overload

import numpy as np

Event = dict[str, Any]

LIST_CHUNK = 65_536  # events
TABLE_CELLS = 1 << 21
NUMBERS = frozenset({float, int, bool, type(None)})


class Coded(Sequence[Any]):
    """A column whose values repeat: a list of them, and each row's place in that list.

    >>> list(Coded(["GET", "POST"], np.array([0, 0, 1])).map(str.lower))
    ['get', 'get', 'post']
    """

    def __init__(self, values: list[Any], codes: np.ndarray) -> None:
        self.values, self.codes = values, codes

    @classmethod
    def of(cls, rows: Sequence[Any]) -> "Coded":
        """Equal values become one, as 1 and True do."""
        places = dict(zip(dict.fromkeys(rows), itertools.count()))
        return cls(list(places), np.fromiter(map(places.__getitem__, rows), np.int64, len(rows)))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, index: Any) -> Any:
        codes = self.codes[index]
        return Coded(self.values, codes) if codes.ndim else self.values[codes]

    def __iter__(self) -> Iterator[Any]:
        return map(self.values.__getitem__, self.codes.tolist())

    def map(self, convert: Callable[[Any], Any]) -> "Coded":
        return Coded(list(map(convert, self.values)), self.codes)

    def compact(self) -> "Coded":
        """Without the values that no row has."""
        is_used = np.zeros(len(self.values), bool)
        is_used[self.codes] = True
        values = list(itertools.compress(self.values, is_used.tolist()))
        return Coded(values, (np.cumsum(is_used) - 1)[self.codes])

    def merged(self) -> "Coded":
        """With each value only once."""
        distinct = Coded.of(self.values)
        return Coded(distinct.values, distinct.codes[self.codes])


Column = np.ndarray | list | Coded


class Table(Sequence[Event]):
    """A sequence of events, held as columns of equal length.

    A column is a float64 array in which NaN is a missing value, or a list or a `Coded` in
    which None is.

    >>> Table({"host": ["a", "b"], "load": np.array([0.5, np.nan])})[1]
    {'host': 'b', 'load': None}
    """

    def __init__(self, columns: dict[Any, Column]) -> None:
        self.columns = columns

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @overload
    def __getitem__(self, index: int) -> Event: ...

    @overload
    def __getitem__(self, index: slice) -> "Table": ...

    def __getitem__(self, index: int | slice) -> "Event | Table":
        if isinstance(index, slice):
            return Table({name: column[index] for name, column in self.columns.items()})
        position, event = range(len(self))[index], {}
        for name, column in self.columns.items():
            if isinstance(column, np.ndarray):
                event[name] = value if (value := column[position].item()) == value else None
            else:
                event[name] = column[position]
        return event

    def __iter__(self) -> Iterator[Event]:
        for row in zip(*map(as_list, self.columns.values()), strict=True):
            yield dict(zip(self.columns, row, strict=True))

    def take(self, positions: Iterable[int]) -> "Table":
        """The rows at these positions."""
        places = np.fromiter(positions, np.int64)
        rows = places.tolist()
        return Table(
            {
                name: [column[i] for i in rows] if isinstance(column, list) else column[places]
                for name, column in self.columns.items()
            }
        )


def as_table(events: Any, time: Hashable = None) -> Table | None:
    """A 2-D array or a pandas, polars or pyarrow frame as a table; None for anything else.

    The column `time` is left in numpy's own type.
    """
    if isinstance(events, np.ndarray) and events.ndim == 2:
        if events.dtype.kind in "biuf":
            return Table(dict(enumerate(np.ma.filled(events.T.astype(float), np.nan))))
        return Table(dict(enumerate(events.T.tolist())))

    import narwhals

    frame = narwhals.from_native(events, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        return None
    columns = frame.iter_columns()
    return Table({c.name: c.to_numpy() if c.name == time else _frame_column(c) for c in columns})


def _frame_column(series: Any) -> Column:
    if (kind := series.dtype).is_float() or kind.is_integer():
        floats = series.to_numpy().astype(float, copy=False)
        if kind.is_float() or not (np.abs(floats) >= 2**53).any():
            return floats
    return series.to_list()


def transposed(events: Sequence[Mapping], absent: Any = None, verbatim: Sequence = ()) -> Table:
    """Flat events as a table. The fields in `verbatim` keep their values' types."""
    columns: dict[Any, Column] = {}
    for name in dict.fromkeys(itertools.chain.from_iterable(events)):
        columns[name] = values = [event.get(name, absent) for event in events]
        if name not in verbatim and NUMBERS.issuperset(map(type, values)):
            with suppress(OverflowError):
                columns[name] = np.array(values, float)
    return Table(columns)


def chunks(events: Any) -> Iterator[Sequence[Any]]:
    """Cut an iterable of events, a table or a data frame into sequences of bounded length."""
    if isinstance(events, Mapping | str | bytes | os.PathLike):
        fix = (
            "for one event, call process"
            if isinstance(events, Mapping)
            else "for a file, pass its path to streamlof.evaluation.evaluate, or a frame of it"
        )
        raise TypeError(f"expected events or a data frame, not one {type(events).__name__}: {fix}")
    table = events if isinstance(events, Sequence | Iterator) else as_table(events)
    if isinstance(table, Table):
        size = TABLE_CELLS // max(len(table.columns), 1) + 1
        return (table[start : start + size] for start in range(0, len(table), size))
    remaining = iter(events)
    return iter(lambda: list(itertools.islice(remaining, LIST_CHUNK)), [])


def as_list(column: Column) -> list:
    """A column's values, with None for those that are missing."""
    if isinstance(column, np.ndarray):
        return [None if value != value else value for value in column.tolist()]
    return column if isinstance(column, list) else list(column)
