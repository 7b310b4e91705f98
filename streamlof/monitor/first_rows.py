"""A key's rows during its warm-up, which is all that most of many keys ever have."""

import itertools
from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np

from streamlof.detectors.series.series import WARM_UP
from streamlof.monitor.stages import Recipe, Rules, Stages
from streamlof.storage.state import Stateful, checked, require

Columns = list[tuple[Any, str]]


class FirstRows(Stateful):
    """Stages take ten times the room of these rows, and nothing alerts yet. So they are built when
    the warm-up ends, or when someone asks for a score, and can be dropped and built again.
    """

    uncounted = ("stages", "recipe", "scores")

    def __init__(self, columns: Columns) -> None:
        self.columns = columns  # the encoder's
        self.values, self.times, self.widths = array("d"), array("d"), array("I")
        self.is_held = True  # by a key
        self.stages: Stages | None = None
        self.recipe: Recipe | None = None  # by which those were built,
        self.scores: list[float] = []  # and what they gave

    def __len__(self) -> int:
        return len(self.times)

    def __getstate__(self) -> dict[str, Any]:
        return {name: np.array(getattr(self, name)) for name in ("values", "times", "widths")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        FirstRows.__init__(self, [])
        widths = checked(state, "widths", np.uintc, None)
        values, times = np.asarray(state["values"], float), np.asarray(state["times"], float)
        fits = values.shape == (widths.sum(),) and times.shape == widths.shape
        grows = len(widths) < WARM_UP and (widths[:-1] <= widths[1:]).all()
        require(fits and grows and not np.isinf(values).any(), "the first rows are malformed")
        self.values.frombytes(values.tobytes())
        self.times.frombytes(times.tobytes())
        self.widths.frombytes(widths.tobytes())

    def append(self, row: list[float], time: float) -> None:
        self.values.fromlist(row)
        self.times.append(time)
        self.widths.append(len(row))

    def blocks(self, first: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The rows from this one on and their times, in blocks of one width."""
        cell = sum(self.widths[:first]) if first else 0
        for width, alike in itertools.groupby(self.widths[first:]):
            count = len(list(alike))
            rows = np.frombuffer(self.values[cell : cell + count * width]).reshape(count, width)
            yield rows, np.frombuffer(self.times[first : first + count])
            cell, first = cell + count * width, first + count

    def catch_up(self, recipe: Recipe, rules: Rules) -> Stages:
        """The stages that have learned all the rows."""
        stages, self.stages = self.stages, None  # so that an error leaves none half taught
        if stages is None or recipe is not self.recipe:
            stages, self.recipe, self.scores = Stages(recipe, self.columns), recipe, []
        for rows, times in self.blocks(len(self.scores)):
            self.scores += stages.score(rows, times, recipe, rules, True).verdicts["score"].tolist()
        self.stages = stages
        return stages
