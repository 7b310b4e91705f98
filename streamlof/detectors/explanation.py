"""Which features set an event apart from the window."""

from collections.abc import Hashable, Sequence

import numpy as np

from streamlof.detectors.index.scales import centres_and_spreads

NEIGHBORS = 10
FURTHEST = 1e100  # spreads; any departure from a constant is this far


def departures(event: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Each feature's part in the squared distance from an event to its nearest in the window.

    Features are measured in their own spreads, so units do not matter. NaN makes no difference.
    """
    if len(window) == 0:
        return np.zeros(len(event))
    _, spreads = centres_and_spreads(window)
    with np.errstate(all="ignore"):
        gaps = np.minimum(np.abs(window - event) / spreads, FURTHEST)
    squares = np.square(np.nan_to_num(gaps, copy=False))
    count = min(NEIGHBORS, len(window))
    return squares[np.argpartition(squares.sum(axis=1), count - 1)[:count]].sum(axis=0)


def shares(names: Sequence[Hashable], parts: np.ndarray) -> dict[Hashable, float]:
    """Parts as shares of their sum, largest first. Where nothing stands out, all are equal."""
    if not parts.any():
        parts = np.ones(len(names))
    fractions = (parts / parts.sum()).tolist()
    return {names[index]: fractions[index] for index in np.argsort(-parts, kind="stable")}
