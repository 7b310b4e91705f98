"""About how many bytes a key's model takes with the default detector.

It is worked out, not measured, so that a replay evicts the same keys as the live run.
"""

import functools

from streamlof.features.rarity import MAX_VALUES


@functools.lru_cache(maxsize=4096)
def footprint(
    numbers: int, categories: int, fields: int, rows: int, is_timed: bool, is_log: bool
) -> int:
    """With room for this many rows."""
    inputs, signals = numbers + categories, 10 + 2 * categories
    detector = min(rows, 2048) * (24 + 9 * inputs) + min(rows, 512) * (240 + 8 * inputs)
    points = min(rows, 2048 if numbers > 1 else 20_480) + min(rows // 4, 5120)
    shapes = 4 * points * (min(numbers, 64) + 2)
    marks = 8 * (numbers + signals) * min(rows // 16, 2048)
    slots = 8 * (min(rows, 2208) * (numbers + 1) + min(rows, 864) * (signals + 2)) * is_timed
    values = 8 * numbers * min(rows, 512) + 150 * categories * min(rows, MAX_VALUES)
    spans = min(rows, 1024) * (200 + 30 * numbers + 120 * categories) * is_log
    return (
        spans + 60_000 + 2500 * inputs + 200 * fields + detector + shapes + marks + slots + values
    )
