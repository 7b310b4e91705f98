"""Quickselect, without allocation and without branches to mispredict."""

import numpy as np

from streamlof.compiled import step


@step
def select(values: np.ndarray, rank: int) -> float:
    """The value of a rank, which is moved to that index, with those of lower rank before it."""
    start, end = 0, len(values)
    while True:
        a, b, c = values[start], values[(start + end) // 2], values[end - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        below = partition(values, start, end, pivot)
        if rank < below:
            end = below
        elif below > start:
            start = below
        else:  # the pivot is the least value: set its copies aside
            start = partition(values, start, end, np.nextafter(pivot, np.inf))
            if rank < start:
                return pivot


@step
def partition(values: np.ndarray, start: int, end: int, pivot: float) -> int:
    """Move the values below the pivot to the front, and return where they end."""
    boundary = start
    for index in range(start, end):
        value = values[index]
        values[index] = values[boundary]
        values[boundary] = value
        boundary += value < pivot
    return boundary


@step
def median(values: np.ndarray) -> float:
    """The upper median, which is one of the values. They are reordered."""
    return select(values, len(values) // 2)
