"""The severity at which each key alerts."""

import functools
from collections.abc import Mapping
from fnmatch import fnmatchcase
from numbers import Real
from typing import Any

from streamlof.monitor.combination import MAX_SEVERITY


class Thresholds:
    """A key has the threshold under its own name, or that of the first pattern that fits it.

    >>> thresholds = Thresholds(4, {"db-*": 6, "db-1": 3})
    >>> [thresholds.of(key) for key in ("web", "db-1", "db-2")]
    [4.0, 3.0, 6.0]
    """

    def __init__(self, default: Any, by_key: Mapping[Any, Any]) -> None:
        self.default = _checked(default)
        self.by_key = {str(pattern): _checked(value) for pattern, value in by_key.items()}
        self.of = functools.lru_cache(1 << 17)(self._find) if by_key else self._find

    def _find(self, key: Any) -> float:
        if not self.by_key:
            return self.default
        fitting = (self.by_key[each] for each in self.by_key if fnmatchcase(str(key), each))
        return self.by_key.get(str(key)) or next(fitting, self.default)


def _checked(threshold: Any) -> float:
    if not (isinstance(threshold, Real) and 0 < float(threshold) <= MAX_SEVERITY):
        raise ValueError(f"threshold must be above 0 and at most 12, not {threshold!r}")
    return float(threshold)
