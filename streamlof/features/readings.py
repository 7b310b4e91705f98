"""What is worth watching in each number: its value, or its increments if it is a running total."""

import math
from typing import ClassVar

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing

# What a field has shown itself to be. A position counts rows or bytes, and says nothing.
UNDECIDED, GAUGE, COUNTER = range(3)
COUNTER_RISES = 16  # by chance, 16 rises in a row have odds of 1 in 17!
ROUNDING = 1e-14  # of a value: a smaller difference comes from arithmetic


class Readings(Growing):
    """A field that has only ever risen is a counter, until it falls other than by restarting."""

    roles: np.ndarray
    is_position: np.ndarray  # its name says that, if it counts, it counts rows or bytes
    rises: np.ndarray
    ages: np.ndarray  # the readings learned since it appeared or changed its role
    last_values: np.ndarray
    last_readings: np.ndarray
    was_absent: np.ndarray
    current: np.ndarray  # the row at hand; NaN where it has no reading
    scratch = ("current",)
    unknown = ("last_values", "last_readings")
    dtypes: ClassVar = {
        "roles": np.int8,
        "is_position": bool,
        "was_absent": bool,
        "rises": int,
        "ages": int,
    }

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return dict.fromkeys(self._offsets, (width,))

    @step
    def measure(self, values: np.ndarray, is_overdue: bool) -> None:
        """An increment that spans a restart, or more than one step, is unknown."""
        for field in range(len(values)):
            reading = value = values[field]
            if self.roles[field] == COUNTER:
                reading -= self.last_values[field]
                if reading < 0 or is_overdue or self.was_absent[field] or self.is_position[field]:
                    reading = math.nan
            if abs(reading - self.last_readings[field]) <= ROUNDING * abs(value):
                reading = self.last_readings[field]
            self.current[field] = reading

    @step
    def learn(self, values: np.ndarray) -> None:
        for field in range(len(values)):
            value, last, role = values[field], self.last_values[field], self.roles[field]
            self.ages[field] += not math.isnan(self.current[field])
            if role == GAUGE:
                continue
            self.rises[field] += value - last > ROUNDING * abs(value)
            if last - value > ROUNDING * abs(value):
                is_restart = role == COUNTER and 0 <= value < last / 2
                self.roles[field] = COUNTER if is_restart else GAUGE
            elif self.rises[field] >= COUNTER_RISES:
                self.roles[field] = COUNTER
            if (role == COUNTER) != (self.roles[field] == COUNTER):
                self.ages[field] = 0

    @step
    def follow(self, values: np.ndarray) -> None:
        for field in range(len(values)):
            self.was_absent[field] = math.isnan(values[field])
            if not self.was_absent[field]:
                self.last_values[field] = values[field]
            if not math.isnan(self.current[field]):
                self.last_readings[field] = self.current[field]
