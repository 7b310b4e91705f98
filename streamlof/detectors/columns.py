"""Which column of the window each named feature has."""

import functools
import re
from collections.abc import Hashable

import numpy as np

from streamlof.detectors.kernels.engine import Engine
from streamlof.storable import storable

MOST_FEATURES = 50_000


@storable("columns")
class Columns:
    """A feature gets a column when it is first learned, and loses it once nothing needs it."""

    def __init__(self) -> None:
        self.index: dict[Hashable, int] = {}

    def look_up(self, names: tuple, engine: Engine) -> tuple[list[int], dict[Hashable, int]]:
        """Each name's column, and those of them that are only on offer, to names that have none.

        A free column holds zeros, so it can be lent for a score without changing anything.
        """
        index = self.index
        try:
            return [index[name] for name in names], {}
        except KeyError:
            new = sorted((name for name in names if name not in index), key=_natural_order)
        width = len(index) + len(new)
        if width > MOST_FEATURES:
            raise ValueError(f"{width:,} features are more than the {MOST_FEATURES:,} allowed")
        if width > len(engine.event):
            engine.keep_columns(np.arange(len(index)), width + len(index) // 4)
        offered = {name: column for column, name in enumerate(new, len(index))}
        return [index[name] if name in index else offered[name] for name in names], offered

    def release_unused(self, current: tuple, engine: Engine) -> bool:
        """Give back the columns of features that have left, and say whether any were worth it."""
        if len(current) == len(self.index):
            return False
        used = engine.columns_in_use()
        used[[self.index[name] for name in current]] = True
        kept = np.flatnonzero(used)
        if len(kept) > 0.9 * len(used):
            return False
        engine.keep_columns(kept, len(kept))
        names = list(self.index)
        self.index = {names[old]: new for new, old in enumerate(kept)}
        return True


@functools.lru_cache(maxsize=4096, typed=True)
def _natural_order(name: Hashable) -> tuple:
    """Sorted, so that key order never matters; and f2 before f10, as an array would have them."""
    parts = re.split(r"(\d{1,18})", str(name))
    return [int(part) if odd % 2 else part for odd, part in enumerate(parts)], repr(name)
