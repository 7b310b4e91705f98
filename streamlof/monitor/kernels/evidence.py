"""What one field's own past says about its latest value."""

from typing import Any

import numpy as np

from streamlof.compiled import step
from streamlof.features.kernels.context import CHANGE, DAILY, VALUE, VIEWS
from streamlof.monitor.kernels import baseline as baselines
from streamlof.monitor.kernels import trend as trends
from streamlof.monitor.kernels.baseline import BASELINE, BULK, CLIP, SEED
from streamlof.monitor.kernels.tail import MAX_SURPRISE, record, surprise
from streamlof.monitor.kernels.trend import TREND

BURST_SPAN, DRIFT_SPAN = 8, 16  # events
EXPLAINED = 0.8  # context counts if it leaves less than this share of the variance
CONVINCING = 5.0  # a surprise that needs no second witness

# One view of the latest event.
FINDING = np.dtype(
    [
        ("usual", "f8"),
        ("deviation", "f8"),
        ("spreads", "f8"),  # the deviation, standardised
        ("surprise", "f8"),  # beside the largest deviations so far
        ("outright", "f8"),  # a severity that stands whatever the other witnesses say
    ],
    align=True,
)
FIELD = np.dtype(
    [
        ("is_number", "?"),
        ("is_excused", "?"),  # the latest value is far out, but in the direction that is harmless
        ("direction", "i1"),  # 1 if only rises matter, -1 if only falls do
        ("burst", TREND),  # of its deviations, for several large ones in a row
        ("drift", TREND),  # of the same, clipped, for a small shift that lasts
        ("reported", "f8"),  # its largest deviation in the open incident
    ],
    align=True,
)
VIEW = np.dtype([("baseline", BASELINE), ("finding", FINDING)], align=True)


@step
def examine(field: Any, views: np.ndarray, readings: np.ndarray) -> None:
    """Write down the findings for one event's readings of a field, then learn them."""
    field.burst.surprise, field.drift.surprise, field.is_excused = 0.0, 0.0, False
    for index in range(len(views)):
        finding = views[index].finding
        finding.deviation = finding.spreads = finding.surprise = finding.outright = 0.0
    if np.isnan(readings[VALUE]):
        return
    if not field.is_number:
        examine_rarity(views[VALUE].finding, readings[VALUE])
        follow_trends(field, readings[VALUE], min(readings[VALUE], 1.0))
        return
    for index in range(len(views)):
        # The return from a harmless fall is a rise, so a one-way field's changes say nothing.
        if not np.isnan(readings[index]) and not (index == CHANGE and field.direction):
            examine_view(field, views[index], index, readings)
    if len(views) == VIEWS:
        doubt_idle_context(views)
        excuse_by_time_of_day(field, views, readings[DAILY])
        doubt_stale_profile(views[VALUE], views[DAILY].finding)


@step
def examine_rarity(finding: Any, rarity: float) -> None:
    finding.deviation = finding.outright = rarity
    finding.spreads = np.sqrt(2 * np.log(10) * rarity)  # as far out as a bell curve is so rare


@step
def examine_view(field: Any, view: Any, index: int, readings: np.ndarray) -> None:
    baseline, finding, reading = view.baseline, view.finding, readings[index]
    if baseline.count < SEED:
        baselines.seed(baseline, reading)
        return
    deviation = reading - baseline.centre
    spreads = baselines.standardise(baseline, deviation)
    finding.usual = baseline.centre if index == VALUE else readings[VALUE] - reading
    if index == VALUE:
        follow_trends(field, deviation, baselines.clip(baseline, deviation))
    # After a change of level the daily profile catches up, and its error shrinking is no news.
    is_news = index != DAILY or abs(reading) > abs(baseline.centre)
    if field.direction * deviation < 0:
        field.is_excused |= spreads > CLIP
    elif is_news:
        finding.deviation, finding.spreads = deviation, spreads
        finding.surprise = surprise(baseline.tail, abs(deviation))
        finding.outright = spike_severity(baseline, spreads)
    record(baseline.tail, abs(finding.deviation))
    # Taking a harmless fall for the new level would make the recovery from it a rise.
    is_reluctant = field.direction * deviation < 0 and spreads > BULK
    baselines.learn(baseline, deviation, spreads, is_reluctant)
    if baselines.has_shifted(baseline, is_reluctant):
        baselines.restart(baseline)
        if index == VALUE:
            trends.restart(field.burst)
            trends.restart(field.drift)


@step
def spike_severity(baseline: Any, spreads: float) -> float:
    ratio = spreads / baselines.spike_line(baseline) if spreads > BULK else 0.0
    return min(CONVINCING + 2 * np.log2(ratio), MAX_SURPRISE) if ratio >= 1 else 0.0


@step
def follow_trends(field: Any, deviation: float, clipped: float) -> None:
    trends.follow(field.burst, deviation, BURST_SPAN, field.direction)
    trends.follow(field.drift, clipped, DRIFT_SPAN, field.direction)


@step
def doubt_idle_context(views: np.ndarray) -> None:
    """Context that explains none of a field's variance only repeats its value, with more noise."""
    limit = EXPLAINED * views[VALUE].baseline.variance
    if views[CHANGE].baseline.variance > limit:
        views[CHANGE].finding.surprise = views[CHANGE].finding.outright = 0.0
    if views[DAILY].baseline.variance > limit:
        views[DAILY].finding.outright = 0.0


@step
def excuse_by_time_of_day(field: Any, views: np.ndarray, residual: float) -> None:
    """Drop the findings that are mostly explained by what happens every day at this time."""
    for index in (VALUE, CHANGE):
        finding = views[index].finding
        if abs(residual) < abs(finding.deviation) / 2:
            finding.surprise = finding.outright = 0.0
            if index == VALUE:
                field.burst.surprise = field.drift.surprise = 0.0


@step
def doubt_stale_profile(value: Any, daily: Any) -> None:
    """For days after a shift the profile holds old levels, far from any that the field now has."""
    reach = abs(value.finding.deviation) + CLIP * np.sqrt(value.baseline.variance)
    if value.baseline.shifts and abs(daily.deviation) > reach:
        daily.surprise = daily.outright = 0.0
