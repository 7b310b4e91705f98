"""The sliding window: the events that a detector remembers, oldest first."""

import numpy as np

from streamlof.compiled import Struct, step
from streamlof.detectors.kernels.arrays import counted_on, extended, with_columns
from streamlof.detectors.kernels.selection import select
from streamlof.storable import storable


@storable("window")
class Window(Struct):
    """An event keeps its row until it leaves; its position is its rank by age."""

    size: int  # the most events that are kept
    span: float  # the most time that is kept; if infinite, events are as old as their arrival
    newest: float
    count: int
    width: int  # the columns in use; the others hold zeros
    values: np.ndarray  # [row, column], with the median in place of an unknown value
    unknown: np.ndarray  # [row, column]
    times: np.ndarray  # [row]
    ring: np.ndarray  # every row: `count` in use from `head` on, then the free ones
    head: int
    pile: np.ndarray
    scratch = ("pile",)

    def __init__(self, size: int, span: float) -> None:
        self.size = size
        self.span = span
        self.newest = -np.inf
        self.values = np.zeros((0, 0))
        self.unknown = np.zeros((0, 0), np.bool_)
        self.times = np.zeros(0)
        self.ring = np.zeros(0, np.uint32)

    def make_room(self) -> None:
        """Leave a free row. An event enters before the oldest leaves, so a full window has one."""
        if not self.has_room():
            length = min(max(2 * self.count, 16), self.size + 1)
            self.values = extended(self.values, length)
            self.unknown = extended(self.unknown, length)
            self.times = extended(self.times, length)
            self.pile = np.zeros(length)
            self.ring, self.head = counted_on(self.rows(), length), 0

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.values = with_columns(self.values, kept, capacity)
        self.unknown = with_columns(self.unknown, kept, capacity)
        self.width = len(kept)

    def rows(self) -> np.ndarray:
        """The rows in use, oldest first."""
        return np.concatenate([self.ring[self.head :], self.ring[: self.head]])[: self.count]

    def events(self) -> np.ndarray:
        """A copy of the events, oldest first, with NaN for what is unknown."""
        rows = self.rows()
        events = self.values.take(rows, axis=0)
        events[self.unknown.take(rows, axis=0)] = np.nan
        return events[:, : self.width]

    @step
    def has_room(self) -> bool:
        return self.count < len(self.ring)

    @step
    def place(self, position: int) -> int:
        place = self.head + position
        return place if place < len(self.ring) else place - len(self.ring)

    @step
    def row(self, position: int) -> int:
        return self.ring[self.place(position)]

    @step
    def swap_with_older(self, position: int) -> None:
        here, older = self.place(position), self.place(position - 1)
        self.ring[here], self.ring[older] = self.ring[older], self.ring[here]

    @step
    def has_expired(self, time: float) -> bool:
        return self.newest - time > self.span

    @step
    def is_overfull(self) -> bool:
        return self.count > self.size or self.has_expired(self.times[self.row(0)])

    @step
    def add(self, event: np.ndarray, unknown: np.ndarray, time: float) -> int:
        """Store an event after all that are no newer, and return its row."""
        position = self.count
        row = self.row(position)
        for column in range(self.width):
            self.values[row, column] = event[column]
            self.unknown[row, column] = unknown[column]
        self.times[row] = time
        self.newest = max(self.newest, time)
        self.count += 1
        while position > 0 and self.times[self.row(position - 1)] > time:
            self.swap_with_older(position)
            position -= 1
        return row

    @step
    def remove(self, position: int) -> int:
        """Free the row at a position, and return it."""
        for later in range(position, 0, -1):
            self.swap_with_older(later)
        row = self.row(0)
        self.head = self.place(1)
        self.count -= 1
        return row

    @step
    def find(self, event: np.ndarray, unknown: np.ndarray) -> int:
        """The position of the oldest equal event, or -1."""
        for position in range(self.count):
            row = self.row(position)
            for column in range(self.width):
                if self.unknown[row, column] != unknown[column]:
                    break
                if self.values[row, column] != event[column] and not unknown[column]:
                    break
            else:
                return position
        return -1

    @step
    def pile_up(self, column: int, first: int) -> int:
        """Put a column's known values from a position on in `pile`, and return how many."""
        pile, known = self.pile, 0
        for position in range(first, self.count):
            row = self.row(position)
            pile[known] = self.values[row, column]
            known += not self.unknown[row, column]
        return known

    @step
    def median(self, column: int) -> float:
        """The median of a column's known values, or 0 if it has none."""
        values = self.pile[: self.pile_up(column, 0)]
        if len(values) == 0:
            return 0.0
        half = len(values) // 2
        upper = select(values, half)
        if len(values) % 2:
            return upper
        lower = values[0]
        for index in range(half):
            lower = max(lower, values[index])
        return (lower + upper) / 2
