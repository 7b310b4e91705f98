"""The sliding window: the events that a detector remembers, oldest first."""

import math
from typing import TypedDict

import numpy as np

from streamlof.compiled import Struct, inlined_step, step
from streamlof.compiled.arrays import counted_on, extended, with_columns
from streamlof.compiled.lanes import lowest_bit
from streamlof.compiled.selection import select
from streamlof.detectors.engine.batch import LARGEST
from streamlof.storage.state import checked, require


class WindowState(TypedDict):
    values: np.ndarray  # [event, feature], oldest first
    unknown: np.ndarray  # [event, feature]
    times: np.ndarray  # [event]
    newest: float
    jumped: bool


class Window(Struct):
    """An event keeps its row until it leaves; its position is its rank by age.

    One wrong time far in the future would expire every event, and all that follow it. So a jump
    of more than the span expires nothing until the next event has confirmed it.
    """

    size: int  # the most events that are kept
    span: float  # the most time that is kept; if infinite, events are as old as their arrival
    newest: float  # the latest time, but for an unconfirmed jump
    jumped: bool  # the last event is one
    count: int
    width: int  # the columns in use; the others hold zeros
    values: np.ndarray  # [row, column], with the median in place of an unknown value
    unknown: np.ndarray  # [row, column]
    times: np.ndarray  # [row]
    ring: np.ndarray  # every row: `count` in use from `head` on, then the free ones
    head: int
    # Only from the first unknown value on, so that other streams do not pay for them:
    keeps_medians: bool
    known: np.ndarray  # [column, word]: a bit for each row in use whose value is known
    medians: np.ndarray  # [column]; NaN once a known value has come or gone
    buffer: np.ndarray
    scratch = ("buffer", "known", "medians")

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
            length = min(max(1 << self.count.bit_length(), 16), self.size + 1)
            self.values = extended(self.values, length)
            self.unknown = extended(self.unknown, length)
            self.times = extended(self.times, length)
            self.buffer = np.zeros(length)
            self.ring, self.head = counted_on(self.rows(), length), 0
            self.drop_medians()

    def drop_medians(self) -> None:
        rows, columns = self.values.shape
        self.keeps_medians, self.medians = False, np.full(columns, np.nan)
        self.known = np.zeros((columns, rows // 64 + 1), np.int64)

    def keep_columns(self, kept: np.ndarray, capacity: int) -> None:
        self.values = with_columns(self.values, kept, capacity)
        self.unknown = with_columns(self.unknown, kept, capacity)
        self.width = len(kept)
        self.drop_medians()

    def rows(self) -> np.ndarray:
        """The rows in use, oldest first."""
        return np.concatenate([self.ring[self.head :], self.ring[: self.head]])[: self.count]

    def events(self) -> np.ndarray:
        """A copy of the events, oldest first, with NaN for what is unknown."""
        rows = self.rows()
        events = self.values.take(rows, axis=0)
        events[self.unknown.take(rows, axis=0)] = np.nan
        return events[:, : self.width]

    def nonzeros(self) -> np.ndarray:
        """[column]: how many events have anything but 0 in it."""
        is_nonzero = self.values != 0
        is_nonzero |= self.unknown
        return is_nonzero.take(self.rows(), axis=0)[:, : self.width].sum(axis=0, dtype=np.int32)

    def state(self) -> WindowState:
        rows = self.rows()
        return {
            "values": self.values[rows, : self.width],
            "unknown": self.unknown[rows, : self.width],
            "times": self.times[rows],
            "newest": self.newest,
            "jumped": self.jumped,
        }

    def restore(self, state: WindowState, width: int) -> None:
        self.times = times = checked(state, "times", float, None)
        self.values = checked(state, "values", float, len(times), width)
        self.unknown = checked(state, "unknown", bool, len(times), width)
        self.count, self.width, self.ring = len(times), width, np.arange(len(times), dtype="u4")
        self.newest, self.jumped = state["newest"], state["jumped"]
        require(self.count <= self.size, "it has more events than its window holds")
        require((np.abs(self.values) <= LARGEST).all(), "values are out of range")
        clock = np.r_[times[: self.count - self.jumped], self.newest, times[-1:][: self.jumped]]
        in_order = (clock[:-1] <= clock[1:]).all()
        require(in_order and self.newest < np.inf and self.count >= self.jumped, "times disagree")
        self.drop_medians()
        self.make_room()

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
    def contradicts_jump(self, time: float) -> bool:
        """Whether a time goes on from before the jump, and would be too late after it."""
        ahead = self.times[self.row(self.count - 1)]
        return time - self.newest <= self.span and ahead - time > self.span

    @step
    def count_at(self, time: float) -> int:
        """How many events an event of this time is scored against. NaN is an unknown time."""
        return 1 if self.jumped and not self.contradicts_jump(time) else self.count

    @step
    def resolve_jump(self, time: float) -> None:
        """Follow the jump, or else give its event the newest time before it."""
        row = self.row(self.count - 1)
        if not self.contradicts_jump(time):
            self.newest = self.times[row]
        self.times[row], self.jumped = self.newest, False

    @step
    def is_overfull(self) -> bool:
        return self.count > self.size or self.has_expired(self.times[self.row(0)])

    @step
    def add(self, event: np.ndarray, unknown: np.ndarray, time: float, warm_up: int) -> int:
        """Store an event after all that are no newer, and return its row."""
        position = self.count
        row = self.row(position)
        stored, stored_unknown, width = self.values[row], self.unknown[row], self.width
        for column in range(width):
            stored[column] = event[column]
        for column in range(width):
            stored_unknown[column] = unknown[column]
        if self.keeps_medians:
            self.flip(row)
        self.times[row] = time
        self.jumped = self.count >= warm_up and time - self.newest > self.span
        if not self.jumped:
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
        if self.keeps_medians:
            self.flip(row)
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
    def gather(self, column: int, first: int) -> int:
        """Put a column's known values from a position on in `buffer`, and return how many."""
        buffer, values, unknown, ring, known = self.buffer, self.values, self.unknown, self.ring, 0
        for place in range(self.head + first, self.head + self.count):
            row = ring[place if place < len(ring) else place - len(ring)]
            buffer[known] = values[row, column]
            known += not unknown[row, column]
        return known

    @step
    def flip(self, row: int) -> None:
        """A row has come into use, or gone out of it."""
        for column in range(len(self.medians)):
            if not self.unknown[row, column]:
                self.known[column, row >> 6] ^= 1 << (row & 63)
                self.medians[column] = np.nan

    @inlined_step
    def median(self, column: int) -> float:
        """The median of a column's known values, or 0 if it has none."""
        if math.isnan(self.medians[column]):
            self.medians[column] = self.find_median(column)
        return self.medians[column]

    @step
    def find_median(self, column: int) -> float:
        for position in range(0 if self.keeps_medians else self.count):
            self.flip(self.row(position))
        self.keeps_medians, count = True, 0
        for word in range(self.known.shape[1]):
            bits = self.known[column, word]
            while bits:
                self.buffer[count] = self.values[64 * word + lowest_bit(bits), column]
                bits, count = bits & bits - 1, count + 1
        values = self.buffer[:count]
        if count == 0:
            return 0.0
        half = len(values) // 2
        upper = select(values, half)
        if len(values) % 2:
            return upper
        lower = values[0]
        for index in range(half):
            lower = max(lower, values[index])
        return (lower + upper) / 2
