"""What is usual for one series of readings: its centre, its spread and the shape of its bulk."""

from typing import Any

import numpy as np

from streamlof.compiled import step
from streamlof.features.kernels.context import ranked
from streamlof.monitor.kernels.tail import TAIL, forget

MEMORY = 2000  # readings
SEED = 15  # readings whose median and quartiles start the estimates, so that no outlier does
CLIP = 3.0  # spreads; the most that one reading can pull
BULK = 5.0  # spreads; a reading beyond is an outlier
SPIKE = 5.5  # spreads; a bell curve passes this once in 26 million readings
MAX_OUTLIERS = 0.025  # any more often, and they are part of what is usual
MAX_KURTOSIS = 3.4  # that of Student's t with 19 degrees of freedom; a bell curve has 3
BURST = 32  # the most outliers that one unbroken run counts for
SHIFT = 256  # a run this long is a new level

BASELINE = np.dtype(
    [
        ("count", "i8"),
        ("centre", "f8"),
        ("variance", "f8"),
        ("second_moment", "f8"),  # of the bulk, in spreads
        ("fourth_moment", "f8"),
        ("outliers", "f8"),  # their share of the readings
        ("run", "i4"),
        ("shifts", "i4"),  # recent changes of level
        ("seeds", "f8", SEED),
        ("tail", TAIL),
    ],
    align=True,
)


@step
def standardise(baseline: Any, deviation: float) -> float:
    """A deviation in spreads. From a constant, any at all is vast."""
    if deviation == 0:
        return 0.0
    return min(abs(deviation) / np.sqrt(baseline.variance), 1e6)


@step
def is_bell(baseline: Any) -> bool:
    """Whether the bulk has tails no heavier than a bell curve's, within sampling error.

    Spikes lie outside the bulk, so they do not spoil this however often they have come before. A
    heavy tail does, since it also fills the stretch between the centre and the spikes.
    """
    if baseline.count <= 2 * SEED or baseline.outliers > MAX_OUTLIERS:
        return False
    limit = max(MAX_KURTOSIS, 3 + 3 * np.sqrt(24 / baseline.count))
    return baseline.fourth_moment < limit * baseline.second_moment**2


@step
def spike_ratio(baseline: Any, spreads: float) -> float:
    """A deviation over the largest that a bell curve explains; 0 if it is less, or no bell."""
    if spreads < SPIKE or not is_bell(baseline):
        return 0.0
    # Early on, a heavy tail can pass for a bell.
    ratio = spreads / (SPIKE * (1 + (150 / baseline.count) ** 2))
    return ratio if ratio >= 1 else 0.0


@step
def seed(baseline: Any, reading: float) -> None:
    baseline.seeds[baseline.count] = reading
    baseline.count += 1
    if baseline.count == SEED:
        baseline.centre = ranked(baseline.seeds, SEED // 2)
        quartiles = ranked(baseline.seeds, 3 * SEED // 4) - ranked(baseline.seeds, SEED // 4)
        baseline.variance = (quartiles / 1.35) ** 2


@step
def learn(baseline: Any, deviation: float, spreads: float) -> None:
    is_outlier = spreads > BULK
    baseline.run = baseline.run + 1 if spreads > CLIP else max(baseline.run - BURST, 0)
    rate = 1 / min(baseline.count + 1, MEMORY)
    if baseline.run <= BURST:
        baseline.outliers += rate * (is_outlier - baseline.outliers)
    if is_outlier and is_bell(baseline):
        return
    baseline.count += 1
    if not is_outlier:
        baseline.second_moment += rate * (spreads**2 - baseline.second_moment)
        baseline.fourth_moment += rate * (spreads**4 - baseline.fourth_moment)
    if spreads > CLIP and baseline.variance > 0:
        deviation = np.copysign(CLIP * np.sqrt(baseline.variance), deviation)
    baseline.centre += rate * deviation
    baseline.variance += rate * (deviation**2 - baseline.variance)
    if baseline.count == 4 * MEMORY:
        baseline.shifts = 0


@step
def has_shifted(baseline: Any) -> bool:
    """Each shift doubles the wait for the next, so levels that alternate are learned together."""
    return baseline.run >= SHIFT << baseline.shifts


@step
def restart(baseline: Any) -> None:
    baseline.count, baseline.run = 0, 0
    baseline.second_moment = baseline.fourth_moment = baseline.outliers = 0.0
    baseline.shifts = min(baseline.shifts + 1, 4)
    forget(baseline.tail)
