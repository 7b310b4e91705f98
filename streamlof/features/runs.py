"""For how long each field has been frozen or missing, and for how long it usually is."""

import math
from typing import ClassVar

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing

LEAST_CHANGES = 32  # before a field's runs are known
USUAL_RUNS, MARGIN = 64.0, 32.0  # a run is stuck when it outlasts this many usual ones, and rows
NOTABLE_RUNS = 16.0
ACCEPTED = 256  # rows, after which a stuck field is no longer news
MEMORY = 1024  # runs


class Runs(Growing):
    """A run is the rows from one change of a field to the next. An unknown reading is no change."""

    lengths: np.ndarray  # of the present run
    absences: np.ndarray  # the latest rows of it that had no reading
    changes: np.ndarray
    means: np.ndarray  # of the lengths of past runs,
    squares: np.ndarray  # and of their squares
    stuck: np.ndarray  # the rows learned for which it has been stuck
    dtypes: ClassVar = {"changes": int, "stuck": int}

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return dict.fromkeys(self._offsets, (width,))

    @step
    def usual(self, field: int) -> float:
        """The mean length of the run that a row is in, which a few long runs make long."""
        return self.squares[field] / self.means[field] if self.means[field] else 1.0

    @step
    def is_stuck(self, field: int, has_changed: bool) -> bool:
        is_known = self.changes[field] >= LEAST_CHANGES and self.stuck[field] < ACCEPTED
        if has_changed or not is_known:
            return False
        return self.lengths[field] + 1 > USUAL_RUNS * self.usual(field) + MARGIN

    @step
    def is_long(self, field: int, has_changed: bool) -> bool:
        """Whether the run is the likeliest reason for an alert that the field has a part in."""
        is_known = self.changes[field] >= LEAST_CHANGES and not has_changed
        return is_known and self.lengths[field] >= NOTABLE_RUNS * self.usual(field)

    @step
    def restart(self, field: int) -> None:
        self.changes[field] = self.stuck[field] = 0
        self.lengths[field] = self.absences[field] = self.means[field] = 0.0

    @step
    def learn(self, field: int, has_changed: bool) -> None:
        if not has_changed:
            self.stuck[field] += self.is_stuck(field, has_changed)
            return
        self.changes[field] += 1
        self.stuck[field] = 0
        length, rate = self.lengths[field], 1 / min(self.changes[field], MEMORY)
        self.means[field] += rate * (length - self.means[field])
        self.squares[field] += rate * (length * length - self.squares[field])

    @step
    def follow(self, field: int, reading: float, has_changed: bool) -> None:
        self.lengths[field] = 1.0 if has_changed else self.lengths[field] + 1
        self.absences[field] = self.absences[field] + 1 if math.isnan(reading) else 0.0
