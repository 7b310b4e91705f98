"""Tables that are keyed by data, and have to stay within a bound."""

from collections.abc import Callable
from typing import Any


def drop_lesser_half(table: dict, worth: Callable[[Any], Any] | None = None) -> None:
    """Delete the entries whose values are worth least; of equals, the older. Order is kept.

    >>> counts = {"a": 5, "b": 1, "c": 1, "d": 1}
    >>> drop_lesser_half(counts)
    >>> counts
    {'a': 5, 'd': 1}
    """
    ranked = sorted(table, key=(lambda name: worth(table[name])) if worth else table.__getitem__)
    for name in ranked[: len(table) // 2]:
        del table[name]


def merge_values(tally: dict[str, Any], old: list[str], new: str) -> None:
    """Count as one value what has been counted as several."""
    if total := sum(tally.pop(value, 0) for value in old):
        tally[new] = tally.get(new, 0) + total


def rename_values(tally: dict[str, Any], rename: Callable[[str], str]) -> None:
    for value in list(tally):
        if (renamed := rename(value)) != value:
            merge_values(tally, [value], renamed)
