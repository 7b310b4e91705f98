"""Whether a field has left the level at which it was steady, by a step or by a slow climb."""

from typing import ClassVar

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing

LEAVES, RETURNS = 5.5, 4.5  # spreads from the anchor
ORDINARY = 3.0  # spreads from the usual value
ACCEPTED = 256  # rows, after which a new level is no longer news
FIRST_ANCHOR = 128  # readings


class Levels(Growing):
    """A field's usual value and spread follow a slow climb, and so hide it. Its anchor is a copy
    of them from when its level was last within a spread of that value.
    """

    anchors: np.ndarray
    spreads: np.ndarray
    away: np.ndarray  # the rows for which it has been far from its anchor
    dtypes: ClassVar = {"away": int}

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return dict.fromkeys(self._offsets, (width,))

    @step
    def distance(self, field: int, level: float) -> float:
        """In spreads, or 0 if the field has no anchor yet."""
        return (
            abs(level - self.anchors[field]) / self.spreads[field] if self.spreads[field] else 0.0
        )

    @step
    def has_left(self, field: int, level: float) -> bool:
        limit = RETURNS if self.away[field] else LEAVES
        return self.distance(field, level) > limit and self.away[field] < ACCEPTED

    @step
    def learn(
        self,
        field: int,
        reading: float,
        level: float,
        age: int,
        centre: float,
        spread: float,
        wander: float,
    ) -> None:
        """A field that wanders gets that much more room than one that scatters."""
        is_home = abs(level - centre) <= spread and abs(reading - centre) <= ORDINARY * spread
        if age <= FIRST_ANCHOR or is_home:
            self.anchors[field], self.away[field] = centre, 0
            self.spreads[field] = spread + wander if age >= FIRST_ANCHOR else 0.0
        else:
            self.away[field] += self.has_left(field, level)
