"""How surprising a size is, judged by the few largest that came before.

Beyond the smallest of those, sizes are taken to fall off as a power law whose exponent is known
only through their spacing. Averaging over that doubt gives the chance of an excess y in log size as
(1 + y / S) ** -k, for k log spacings that sum to S. That holds for a Pareto tail of any
exponent and unit, and overstates the chance for a lighter one.
"""

from typing import Any

import numpy as np

from streamlof.compiled import step

PEAKS = 5
BLOCK = 16  # neighbouring events are alike, so each block of them offers only its largest
GENERATION = 1024  # blocks; a peak is remembered for one to two generations
MIN_BLOCKS = 6
PRIOR_SPACING = 0.2  # one imagined spacing, so that tied peaks leave room for a slightly larger one
MAX_SURPRISE = 12.0

TAIL = np.dtype(
    [
        ("peaks", "f8", PEAKS),  # descending
        ("young_peaks", "f8", PEAKS),  # those of this generation alone
        ("blocks", "i4"),
        ("filled", "i4"),
        ("largest", "f8"),  # in the block being filled
        ("held", "f8"),  # in the block before, held back so that an onset is not its own precedent
    ],
    align=True,
)


@step
def surprise(tail: Any, size: float) -> float:
    """-log10 of the chance of so large a size, or 0 if it is not beyond the smallest peak."""
    if size <= tail.peaks[PEAKS - 1] or tail.blocks < MIN_BLOCKS:
        return 0.0
    if tail.peaks[0] == 0:
        return MAX_SURPRISE
    last = PEAKS - 1
    while tail.peaks[last] == 0:
        last -= 1
    floor = tail.peaks[last]
    if size <= floor:
        return 0.0
    spacing = PRIOR_SPACING
    for rank in range(last):
        spacing += np.log(tail.peaks[rank] / floor)
    # The imagined spacing must not make a heavy tail look lighter, so it counts for less there.
    spacings = last + min(PRIOR_SPACING * (last + 1) / spacing, 1.0)
    beyond = spacings * np.log10(1 + np.log(size / floor) / spacing)
    return min(np.log10(tail.blocks * BLOCK / (last + 1)) + beyond, MAX_SURPRISE)


@step
def record(tail: Any, size: float) -> None:
    tail.largest = max(tail.largest, size)
    tail.filled += 1
    if tail.filled < BLOCK:
        return
    insert(tail.peaks, tail.held)
    insert(tail.young_peaks, tail.held)
    tail.held, tail.largest, tail.filled = tail.largest, 0.0, 0
    tail.blocks += 1
    if tail.blocks % GENERATION == 0:
        tail.blocks = GENERATION
        for rank in range(PEAKS):
            tail.peaks[rank], tail.young_peaks[rank] = tail.young_peaks[rank], 0.0


@step
def forget(tail: Any) -> None:
    tail.blocks, tail.filled, tail.largest, tail.held = 0, 0, 0.0, 0.0
    for rank in range(PEAKS):
        tail.peaks[rank] = tail.young_peaks[rank] = 0.0


@step
def insert(peaks: np.ndarray, size: float) -> None:
    for rank in range(len(peaks)):
        if size > peaks[rank]:
            peaks[rank], size = size, peaks[rank]
