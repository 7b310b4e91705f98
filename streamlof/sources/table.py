"""Events stored column by column."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import numpy as np

Event = dict[str, Any]
Column = np.ndarray | list


class Table(Sequence[Event]):
    """A sequence of events, held as columns of equal length.

    A column is a float64 array in which NaN is a missing value, or a list in which None is.

    >>> Table({"host": ["a", "b"], "load": np.array([0.5, np.nan])})[1]
    {'host': 'b', 'load': None}
    """

    def __init__(self, columns: dict[str, Column]) -> None:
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
        position = range(len(self))[index]
        return next(iter(self[position : position + 1]))

    def __iter__(self) -> Iterator[Event]:
        for row in zip(*map(as_list, self.columns.values()), strict=True):
            yield dict(zip(self.columns, row, strict=True))

    def take(self, positions: Iterable[int]) -> "Table":
        """The rows at these positions."""
        rows = list(positions)
        return Table(
            {
                name: column[rows] if isinstance(column, np.ndarray) else [column[i] for i in rows]
                for name, column in self.columns.items()
            }
        )


def as_list(column: Column) -> list:
    """A column's values, with None for those that are missing."""
    if isinstance(column, np.ndarray):
        return [None if value != value else value for value in column.tolist()]
    return column
