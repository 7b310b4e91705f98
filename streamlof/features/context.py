"""One key's rows as a detector's named inputs, with context when there is a time."""

import sys
from typing import Any

import numpy as np

from streamlof.features.kernels.context import HISTORY, PROFILE, expand, is_counter
from streamlof.features.kinds import FEATURE_KINDS
from streamlof.storable import storable


@storable("Context")
class Context:
    """Follows the columns of an `Encoder`, and names the inputs that each one gives."""

    def __init__(self, timed: bool) -> None:
        self.timed = timed
        self.names: tuple[Any, ...] = ()
        self.histories = np.zeros(0, HISTORY)
        self.profiles = np.zeros(0, PROFILE)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # numba recognises these very dtypes at once, and compares equal copies field by field.
        vars(self).update(state)
        self.histories, self.profiles = self.histories.view(HISTORY), self.profiles.view(PROFILE)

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
