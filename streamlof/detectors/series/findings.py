"""Running rows through a series, and noting for each what its strongest signal saw."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamlof.compiled import kernel, step
from streamlof.detectors.series import signals
from streamlof.detectors.series.series import Series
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
_VALUE, _SHAPE, _INCREMENT, _FROZEN, _MISSING = range(
    4, 9
)  # the rest are in the order of the views
# A detector's stand-in for an unknown value drifts, which looks like news once it is all there is.
GONE = 64  # rows, after which a missing field reads as its usual value
TELLING = 0.8  # spreads; a view whose errors are larger says no more than the usual value

ROW = np.dtype(
    [
        ("strength", "f8"),
        ("spike", "f8"),  # the strength that the row has by itself
        ("dependence", "f8"),  # of rows on earlier ones, from 0 to 1
        ("step", "f8"),  # the usual seconds between rows, or 0
        ("is_unsettled", "?"),
    ],
    align=True,
)
FIELD = np.dtype(
    [
        ("reading", "f8"),  # never on the harmless side of its usual value
        ("level", "f8"),  # where it stood before
        ("energy", "f8"),  # its part in the strongest signal
        ("observed", "f8"),
        ("usual", "f8"),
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
            _describe(series, field, fields[row, field])
        series.finish(rows[row], times[row], mode)
        out[row].is_unsettled = series.views.is_unsettled


@step
def _describe(series: Series, field: int, finding: Any) -> None:
    views, lead = series.views, series.lead
    reading, view = views.readings.current[field], signals.VIEW_OF[lead]
    finding.reading = finding.observed = reading
    readings = views.readings
    if readings.is_position[field] and readings.roles[field] != GAUGE:
        finding.reading = 0.0
    elif math.isnan(reading) and views.runs.absences[field] >= GONE:
        finding.reading = views.scales.centres[field]
    elif views.directions[field] * (reading - views.usual(field)) < 0:
        finding.reading = views.usual(field)
    level = views.forecast.levels[field]
    finding.level = views.levels.anchors[field] if view == signals.ANCHOR else level
    finding.is_away = views.levels.distance(field, level) > 1
    finding.energy = views.errors.energy(lead, field)
    finding.usual, finding.basis = views.expected[view, field], view
    if views.runs.is_long(field, views.has_changed(field, reading)):
        finding.is_away = True
        is_missing = 2 * views.runs.absences[field] > views.runs.lengths[field]
        run = views.runs.absences[field] if is_missing else views.runs.lengths[field]
        finding.observed, finding.usual = run + 1, views.runs.usual(field)
        finding.basis = _MISSING if is_missing else _FROZEN
        return
    spread = TELLING * views.scales.spreads[field]
    is_idle = view < signals.ANCHOR and views.errors.variances[view, field] >= spread * spread
    is_idle |= view == signals.FORECAST and views.dependence.degree == 0
    if is_idle or math.isnan(finding.usual):
        finding.usual, finding.basis = views.scales.centres[field], _VALUE
    elif lead >= signals.SHAPE:
        finding.basis = _SHAPE
    if readings.roles[field] == COUNTER:
        finding.basis = _INCREMENT
