"""The built-in distances. A search compares their keys, which spares it the square roots."""

import math
from typing import Any

import numpy as np

from streamlof.compiled import inlined_step, step
from streamlof.compiled.lanes import LANES, broadcast, load, maximum, minimum

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine")
EUCLIDEAN, MANHATTAN, CHEBYSHEV, COSINE = range(4)

FARTHEST = 1e153  # only scaling can stretch a distance past this; it is cut short there
KEY_SLACK = 1 + 1e-11  # keys that give one distance are within this factor of each other


@step
def accumulate(metric: int, keys: Any, differences: Any) -> Any:
    """Take one more feature into lanes of keys. For cosine, the points have unit length."""
    if metric == MANHATTAN:
        return keys + abs(differences)
    if metric == CHEBYSHEV:
        return maximum(keys, abs(differences))
    return keys + differences * differences


@step
def capped(metric: int, keys: Any) -> Any:
    squared = metric != MANHATTAN and metric != CHEBYSHEV
    return minimum(keys, broadcast(FARTHEST * FARTHEST if squared else FARTHEST))


@inlined_step
def tile_keys(metric: int, tile: np.ndarray, point: np.ndarray, weights: np.ndarray) -> Any:
    """The keys from a point to a tile of points, [axis, lane]. Subtracting keeps ties exact."""
    keys = broadcast(0.0)
    for axis in range(len(point)):
        differences = load(tile, axis * LANES) - broadcast(point[axis])
        keys = accumulate(metric, keys, differences * broadcast(weights[axis]))
    return capped(metric, keys)


@step
def distance_of(metric: int, key: float) -> float:
    if metric == EUCLIDEAN:
        return math.sqrt(key)
    if metric == COSINE:
        # Normalising blurs the last bits. Rounding 12 away (Veltkamp) lets right angles tie again.
        stretched = key * 4097
        return (stretched - (stretched - key)) / 2
    return key


@step
def key_limit(metric: int, distance: float) -> float:
    """A key that no point within the distance exceeds, however it was rounded."""
    if metric == EUCLIDEAN:
        return distance * distance * KEY_SLACK
    return 2 * distance * KEY_SLACK if metric == COSINE else distance
