"""What one field's own past says about its latest value."""

from typing import Any

import numpy as np

from streamlof.compiled import step
from streamlof.features.kernels.context import CHANGE, DAILY, VALUE, VIEWS
from streamlof.monitor.kernels import baseline as baselines
from streamlof.monitor.kernels.baseline import BASELINE, CLIP, SEED
from streamlof.monitor.kernels.tail import MAX_SURPRISE, TAIL, forget, record, surprise

DRIFT_RATE = 1 / 16
SPIKE_SURPRISE = 4.5  # at the edge of what a bell curve explains; each doubling adds 2

# One view of the latest event.
FINDING = np.dtype(
    [("deviation", "f8"), ("spreads", "f8"), ("surprise", "f8"), ("spike", "f8"), ("usual", "f8")],
    align=True,
)
FIELD = np.dtype(
    [
        ("is_number", "?"),
        ("is_excused", "?"),  # the latest value is far out, but in the direction that is harmless
        ("direction", "i1"),  # 1 if only rises matter, -1 if only falls do
        ("drift", "f8"),  # the recent mean deviation, which reveals a small shift that lasts
        ("drift_surprise", "f8"),
        ("drift_tail", TAIL),
        ("reported", "f8"),  # its largest deviation in the open incident
    ],
    align=True,
)
VIEW = np.dtype([("baseline", BASELINE), ("finding", FINDING)], align=True)


@step
def examine(field: Any, views: np.ndarray, readings: np.ndarray) -> None:
    """Write down the findings for one event's readings of a field, then learn them."""
    field.drift_surprise, field.is_excused = 0.0, False
    for index in range(len(views)):
        finding = views[index].finding
        finding.deviation = finding.spreads = finding.surprise = finding.spike = 0.0
    if np.isnan(readings[VALUE]):
        return
    if not field.is_number:
        examine_rarity(views[VALUE].finding, readings[VALUE])
        return
    for index in range(len(views)):
        # The return from a harmless fall is a rise, so a one-way field's changes say nothing.
        if not np.isnan(readings[index]) and not (index == CHANGE and field.direction):
            examine_view(field, views[index], index, readings)
    if len(views) == VIEWS:
        excuse_by_time_of_day(field, views, readings[DAILY])


@step
def examine_rarity(finding: Any, rarity: float) -> None:
    finding.deviation = finding.surprise = rarity
    finding.spreads = np.sqrt(2 * np.log(10) * rarity)  # as far out as a bell curve is so rare


@step
def examine_view(field: Any, view: Any, index: int, readings: np.ndarray) -> None:
    baseline, finding, reading = view.baseline, view.finding, readings[index]
    if baseline.count < SEED:
        baselines.seed(baseline, reading)
        return
    deviation = reading - baseline.centre
    spreads = baselines.standardise(baseline, deviation)
    if index == VALUE:
        follow_drift(field, baseline, deviation)
    # After a change of level the daily profile catches up, and its error shrinking is no news.
    is_news = index != DAILY or abs(reading) > abs(baseline.centre)
    if field.direction * deviation < 0:
        field.is_excused |= spreads > CLIP
    elif is_news:
        finding.deviation, finding.spreads = deviation, spreads
        finding.usual = baseline.centre if index == VALUE else readings[VALUE] - reading
        finding.surprise = surprise(baseline.tail, abs(deviation))
        ratio = baselines.spike_ratio(baseline, spreads)
        finding.spike = min(SPIKE_SURPRISE + 2 * np.log2(ratio), MAX_SURPRISE) if ratio else 0.0
    record(baseline.tail, abs(finding.deviation))
    baselines.learn(baseline, deviation, spreads)
    if baselines.has_shifted(baseline):
        baselines.restart(baseline)
        if index == VALUE:
            field.drift = 0.0
            forget(field.drift_tail)


@step
def follow_drift(field: Any, baseline: Any, deviation: float) -> None:
    limit = CLIP * np.sqrt(baseline.variance)
    field.drift += DRIFT_RATE * (min(max(deviation, -limit), limit) - field.drift)
    size = abs(field.drift) if field.direction * field.drift >= 0 else 0.0
    field.drift_surprise = surprise(field.drift_tail, size)
    record(field.drift_tail, size)


@step
def excuse_by_time_of_day(field: Any, views: np.ndarray, residual: float) -> None:
    """Drop the findings that are mostly explained by what happens every day at this time."""
    for index in (VALUE, CHANGE):
        finding = views[index].finding
        if abs(residual) < abs(finding.deviation) / 2:
            finding.surprise = finding.spike = 0.0
            if index == VALUE:
                field.drift_surprise = 0.0
