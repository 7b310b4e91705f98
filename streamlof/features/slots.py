"""A row of numbers for each quarter of an hour in the last few weeks."""

import math

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing

SECONDS = 900
HOUR, DAY, WEEK = 4, 96, 672  # in slots


@step
def slot_of(time: float) -> float:
    """NaN without a time, or for one so large that days are lost in rounding."""
    return np.floor(time / SECONDS) if abs(time) < 1e15 else math.nan


class Slots(Growing):
    """Only the slots that had a row are held, in the order of time."""

    most: int
    count: int
    numbers: np.ndarray  # of each slot, counted from 1970
    values: np.ndarray  # [place, column]
    looked_up: float  # the slot for which the owner holds what it found here, or NaN
    fixed = ("most",)
    scratch = ("looked_up",)
    unknown = ("values",)

    def __init__(self, days: int) -> None:
        self.most = (days + 2) * DAY if days else 0

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        self.looked_up = math.nan
        return {"numbers": (min(rows, self.most),), "values": (min(rows, self.most), width)}

    @step
    def find(self, slot: float) -> int:
        """The place of a slot, or -1."""
        low, high = 0, min(self.count, len(self.numbers))
        while low < high:
            middle = (low + high) // 2
            if self.numbers[middle] == slot:
                return middle
            low, high = (middle + 1, high) if self.numbers[middle] < slot else (low, middle)
        return -1

    @step
    def open(self, slot: float) -> int:
        """The place in which to record a row of this slot, or -1 if it is too late or has no time.

        A slot that lies more than a day ahead of the row came from a wrong time, and is dropped.
        """
        if math.isnan(slot) or self.most == 0:
            return -1
        self.count = min(self.count, self.most)
        if self.count and self.numbers[self.count - 1] > slot + DAY:
            self.count, self.looked_up = self.count - 1, math.nan
        if self.count and self.numbers[self.count - 1] >= slot:
            return self.count - 1 if self.numbers[self.count - 1] <= slot + 1 else -1
        if self.count == self.most:
            self.drop_oldest_day()
        self.numbers[self.count] = slot
        self.values[self.count] = math.nan
        self.count += 1
        return self.count - 1

    @step
    def drop_oldest_day(self) -> None:
        self.count, self.looked_up = self.count - DAY, math.nan
        for place in range(self.count):
            self.numbers[place] = self.numbers[place + DAY]
            for column in range(self.values.shape[1]):
                self.values[place, column] = self.values[place + DAY, column]
