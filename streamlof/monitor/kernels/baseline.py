"""What is usual for one series of readings: its centre, its spread and the shape of its bulk."""

from typing import Any

import numpy as np

from streamlof.compiled import step
from streamlof.features.kernels.context import ranked
from streamlof.monitor.kernels.tail import TAIL, forget

MEMORY = 2000  # readings
SEED = 15  # readings whose median and quartiles start the estimates, so that no outlier does
SETTLED = 48  # readings after which the spread is good enough to measure the shape with
CLIP = 3.0  # spreads; the most that one reading can pull
BULK = 5.0  # spreads; a reading beyond is an outlier
SPIKE = 5.5  # spreads; a bell curve passes this once in 26 million readings
MAX_OUTLIERS = 0.025  # any more often, and they are part of what is usual
BELL_KURTOSIS = 3.25  # that of Student's t with 28 degrees of freedom; a bell curve has 3
MIN_KURTOSIS = 1.4  # any less, and the bulk is two values; a sine wave has 1.5
MAX_KURTOSIS = 6.0
BURST = 32  # the most outliers that one unbroken run counts for
SHIFT = 256  # a run this long is a new level
MAX_SHIFTS = 4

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
def clip(baseline: Any, deviation: float) -> float:
    limit = CLIP * np.sqrt(baseline.variance)
    return min(max(deviation, -limit), limit)


@step
def spike_line(baseline: Any) -> float:
    """The spreads beyond which a reading cannot have come from the bulk; infinite if unknown.

    Spikes lie outside the bulk, so they do not move this line however often they have come before.
    A heavy tail does, since it also fills the stretch between the centre and the spikes.
    """
    if baseline.count <= SETTLED or baseline.outliers > MAX_OUTLIERS:
        return np.inf
    if baseline.second_moment < 0.5:  # the bulk is one value, and the spread comes from outliers
        return np.inf
    kurtosis = baseline.fourth_moment / baseline.second_moment**2
    if not MIN_KURTOSIS < kurtosis < MAX_KURTOSIS:
        return np.inf
    excess = max(kurtosis - max(BELL_KURTOSIS, 3 + 2 * np.sqrt(24 / baseline.count)), 0.0)
    early = 1 + (250 / baseline.count) ** 3  # at first a heavy tail can pass for a bell
    return SPIKE * np.exp(2 * excess) * early


@step
def seed(baseline: Any, reading: float) -> None:
    baseline.seeds[baseline.count] = reading
    baseline.count += 1
    if baseline.count == SEED:
        baseline.centre = ranked(baseline.seeds, SEED // 2)
        quartiles = ranked(baseline.seeds, 3 * SEED // 4) - ranked(baseline.seeds, SEED // 4)
        baseline.variance = (quartiles / 1.35) ** 2


@step
def learn(baseline: Any, deviation: float, spreads: float, is_reluctant: bool) -> None:
    is_outlier = spreads > BULK
    baseline.run = baseline.run + 1 if spreads > CLIP else max(baseline.run - BURST, 0)
    if is_reluctant:
        return
    rate = 1 / min(baseline.count + 1, MEMORY)
    if baseline.run <= BURST:
        baseline.outliers += rate * (is_outlier - baseline.outliers)
    if is_outlier and spreads > spike_line(baseline):
        return
    baseline.count += 1
    if baseline.count > SETTLED and not is_outlier:
        weight = 1 / min(baseline.count - SETTLED, MEMORY)
        baseline.second_moment += weight * (spreads**2 - baseline.second_moment)
        baseline.fourth_moment += weight * (spreads**4 - baseline.fourth_moment)
    pull = clip(baseline, deviation)
    baseline.centre += rate * pull
    baseline.variance += rate * (
        (pull if baseline.variance else deviation) ** 2 - baseline.variance
    )
    if baseline.count == 4 * MEMORY:
        baseline.shifts = 0


@step
def has_shifted(baseline: Any, is_reluctant: bool) -> bool:
    """Each shift doubles the wait for the next, so levels that alternate are learned together."""
    return baseline.run >= SHIFT << (MAX_SHIFTS if is_reluctant else baseline.shifts)


@step
def restart(baseline: Any) -> None:
    baseline.count, baseline.run = 0, 0
    baseline.second_moment = baseline.fourth_moment = baseline.outliers = 0.0
    baseline.shifts = min(baseline.shifts + 1, MAX_SHIFTS)
    forget(baseline.tail)
