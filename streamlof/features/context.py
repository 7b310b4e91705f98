"""One key's rows as a detector's named inputs, with context when there is a time."""

import sys
from typing import Any

import numpy as np

from streamlof.events.schema import FEATURE_KINDS
from streamlof.features.kernels.context import HISTORY, PROFILE, expand, is_counter
from streamlof.storage.state import Stateful, require


class Context(Stateful):
    """Follows the columns of an `Encoder`, and names the inputs that each one gives."""

    timed: bool
    names: tuple[Any, ...]
    histories: np.ndarray
    profiles: np.ndarray

    def __init__(self, timed: bool) -> None:
        self.timed = timed
        self.names = ()
        self.histories = np.zeros(0, HISTORY)
        self.profiles = np.zeros(0, PROFILE)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # numba recognises these very dtypes at once, and compares equal copies field by field.
        super().__setstate__(state)
        self.histories = self.histories.view(HISTORY).flatten()
        self.profiles = self.profiles.view(PROFILE).flatten()
        widths = np.where(self.histories["is_number"] & self.timed, 3, 1)
        fits = np.array_equal(
            np.r_[self.histories["column"], len(self.names)], np.r_[0, widths.cumsum()]
        )
        require(fits and len(self.profiles) == len(widths) * self.timed, "the fields disagree")
        require((self.profiles["visits"] >= 0).all(), "a count is negative")

    def add(self, columns: list[tuple[Any, str]], guessed: list[bool], late: bool) -> None:
        """Append fields. Only a field whose kind was guessed may turn out to be a counter."""
        added = np.zeros(len(columns), HISTORY)
        inputs = [self.inputs_of(name, kind) for name, kind in columns]
        added["column"] = np.cumsum([len(self.names), *map(len, inputs)])[:-1]
        added["is_number"] = [kind == "number" for _, kind in columns]
        added["is_late"] = late
        added["may_count"] = guessed
        self.names += tuple(name for names in inputs for name in names)
        self.histories = np.concatenate([self.histories, added], dtype=HISTORY)
        if self.timed:
            blank = np.zeros(len(columns), PROFILE)
            self.profiles = np.concatenate([self.profiles, blank], dtype=PROFILE)

    def inputs_of(self, name: Any, kind: str) -> list[Any]:
        if kind != "number":
            return [f"{name} (rarity)"] if kind in FEATURE_KINDS else []
        views = ("change", "time of day") if self.timed else ()
        return [name, *(sys.intern(f"{name} ({view})") for view in views)]

    def is_counter(self, column: int) -> bool:
        return bool(is_counter(self.histories.view(np.recarray)[column]))

    def expand(self, values: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Learn rows; return their readings (event, field, view) and the detector's inputs."""
        return expand(self.histories, self.profiles, values, times, len(self.names))
