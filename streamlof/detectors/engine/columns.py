"""Which column of the window each named feature has."""

import functools
import re
from collections.abc import Hashable

import numpy as np

MOST_FEATURES = 50_000


class Columns:
    """A feature gets a column when it is first learned, and loses it once nothing needs it.

    Columns beyond the window's width hold zeros, so a new feature can borrow one for a score.
    It keeps the column only if the engine learns it, which widens the window.
    """

    def __init__(self, names: list[Hashable]) -> None:
        self.index = {name: column for column, name in enumerate(names)}
        self._last: tuple[tuple | None, np.ndarray] = None, np.zeros(0, np.uint32)

    def look_up(self, names: tuple, width: int) -> np.ndarray:
        """Each name's column. New names join `index` after its first `width`."""
        index = self.index
        if len(index) == width and names == self._last[0]:
            return self._last[1]
        self._last = None, self._last[1]
        while len(index) > width:
            index.popitem()
        new = sorted((name for name in names if name not in index), key=natural_order)
        refuse_too_many(total := width + len(new))
        index.update(zip(new, range(width, total), strict=True))
        self._last = names, np.array([index[name] for name in names], np.uint32)
        return self._last[1]


def refuse_too_many(features: int) -> None:
    if features > MOST_FEATURES:
        raise ValueError(f"{features:,} features are more than the {MOST_FEATURES:,} allowed")


@functools.lru_cache(maxsize=4096, typed=True)
def natural_order(name: Hashable) -> tuple:
    """Sorted, so that key order never matters; and f2 before f10, as an array would have them."""
    parts = re.split(r"(\d{1,18})", str(name))
    return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], repr(name)
