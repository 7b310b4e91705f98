"""Running rows through a series, and noting for each what its strongest signal saw."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamlof.compiled import kernel, step
from streamlof.detectors.series import signals
from streamlof.detectors.series.modes import LEARN
from streamlof.detectors.series.series import Series
from streamlof.detectors.series.views import Views
from streamlof.features.readings import COUNTER, GAUGE

# What a field's reading was compared with. `Cause` has a phrase for each.
BASES = (
    "recent",
    "relation",
    "time of day",
    "time of week",
    "value",
    "shape",
    "increment",
    "frozen",
    "missing",
)
# The first five are in the order of the views.
_VALUE, _SHAPE, _INCREMENT, _FROZEN, _MISSING = range(4, 9)
# A detector's stand-in for an unknown value drifts, which looks like news once it is all there is.
GONE = 64  # rows, after which a missing field reads as its usual value
FADING = 1 - 1 / 4096  # for each row
TELLING = 0.8  # spreads; a view whose errors are larger says no more than the usual value

ROW = np.dtype(
    [
        ("strength", "f8"),
        ("spike", "f8"),  # the strength that the row has by itself
        ("dependence", "f8"),  # of rows on earlier ones, from 0 to 1
        ("step", "f8"),  # the usual seconds between rows, or 0
        ("is_unsettled", "?"),  # see `Views`
    ],
    align=True,
)
FIELD = np.dtype(
    [
        ("reading", "f8"),  # as a detector of events should get it
        ("level", "f8"),  # where it stood before
        ("energy", "f8"),  # its part in the strongest signal
        ("observed", "f8"),
        ("usual", "f8"),
        ("ordinary", "f8"),  # how far apart those two have lately been in rows that were no anomaly
        ("basis", "i4"),
        ("is_away", "?"),  # from its steady level, or from changing
    ],
    align=True,
)


class Findings(NamedTuple):
    rows: np.ndarray
    fields: np.ndarray  # [row, field]


def rows_per_piece(width: int) -> int:
    """How many rows to examine at once, so that their findings stay in the processor's cache."""
    return max(32_768 // (width + 1), 16)


def examine(series: Series, rows: np.ndarray, times: np.ndarray, mode: int) -> Findings:
    """The series must have room for the rows, which are float64 in C order."""
    findings = Findings(np.empty(len(rows), ROW), np.empty(rows.shape, FIELD))
    _run(series, rows, times, mode, *findings)
    return findings


@kernel
def _run(
    series: Series, rows: np.ndarray, times: np.ndarray, mode: int, out: Any, fields: Any
) -> None:
    for row in range(len(rows)):
        out[row].strength = series.score(rows[row], times[row], mode)
        out[row].spike, out[row].dependence = series.spike, series.views.dependence.degree
        out[row].step = series.views.clock.usual_step
        for field in range(rows.shape[1]):
            if series.views.is_log and math.isnan(series.views.readings.current[field]):
                _describe_absent(series.views, field, fields[row, field])
                continue
            _describe(series.views, series.lead, field, fields[row, field])
            _follow_ordinary(
                series.views, field, fields[row, field], mode == LEARN and out[row].strength < 1
            )
        series.finish(rows[row], times[row], mode)
        out[row].is_unsettled = series.views.is_unsettled


@step
def _describe(views: Views, lead: int, field: int, finding: Any) -> None:
    reading, view = views.readings.current[field], signals.VIEW_OF[lead]
    level, runs = views.forecast.levels[field], views.runs
    is_stuck = runs.is_long(field, views.has_changed(field, reading))
    finding.reading, finding.energy = _for_detector(views, field), views.errors.energy(lead, field)
    finding.level = views.levels.anchors[field] if view == signals.ANCHOR else level
    finding.is_away = is_stuck or views.levels.distance(field, level) > 1
    if is_stuck:
        is_missing = 2 * runs.absences[field] > runs.lengths[field]
        finding.observed = 1 + (runs.absences[field] if is_missing else runs.lengths[field])
        finding.usual, finding.basis = runs.usual(field), _MISSING if is_missing else _FROZEN
        return
    finding.observed, finding.usual = reading, views.expected[view, field]
    finding.basis = _SHAPE if lead >= signals.SHAPE else view
    if not _is_telling(views, view, field):
        finding.usual, finding.basis = views.scales.centres[field], _VALUE
    if views.readings.roles[field] == COUNTER:
        finding.basis = _INCREMENT


@step
def _describe_absent(views: Views, field: int, finding: Any) -> None:
    finding.usual = finding.level = views.scales.centres[field]
    finding.reading = 0.0 if _is_position(views, field) else finding.usual
    finding.observed, finding.energy, finding.ordinary = math.nan, 0.0, views.ordinary[field]
    finding.basis, finding.is_away = _VALUE, False


@step
def _follow_ordinary(views: Views, field: int, finding: Any, is_ordinary: bool) -> None:
    finding.ordinary, distance = views.ordinary[field], abs(finding.observed - finding.usual)
    if is_ordinary and finding.basis < _FROZEN and math.isfinite(distance):
        views.ordinary[field] = max(distance, views.ordinary[field] * FADING)


@step
def _for_detector(views: Views, field: int) -> float:
    """A reading, with nothing left in it that is not worth an alert."""
    readings = views.readings
    reading = readings.current[field]
    if _is_position(views, field):
        return 0.0
    if math.isnan(reading) and views.runs.absences[field] >= GONE:
        return views.scales.centres[field]
    is_harmless = views.directions[field] * (reading - views.usual(field)) < 0
    return views.usual(field) if is_harmless else reading


@step
def _is_position(views: Views, field: int) -> bool:
    return views.readings.is_position[field] and views.readings.roles[field] != GAUGE


@step
def _is_telling(views: Views, view: int, field: int) -> bool:
    """Whether what a view expects says more than the field's usual value does."""
    if view == signals.ANCHOR:
        return True
    if view == signals.FORECAST and views.dependence.degree == 0:
        return False
    is_known = not math.isnan(views.expected[view, field])
    return (
        is_known
        and views.errors.variances[view, field] < (TELLING * views.scales.spreads[field]) ** 2
    )
