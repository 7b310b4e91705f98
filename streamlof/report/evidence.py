"""The geometry of an incident's traces."""

import numpy as np

from streamlof.evaluation.incidents import Incident
from streamlof.evaluation.traces import Trace, expected_range
from streamlof.monitor.cases import NEARNESS
from streamlof.report.axes import Across, Axis, points


class TraceChart:
    """A field, with the range that it had before the incident, and the incident's extent."""

    def __init__(self, trace: Trace, incident: Incident, zone: str) -> None:
        places, values = trace.points()
        alert, record, cause = incident.alert, incident.record, trace.cause
        is_timed = record.start is not None
        extent = (
            (record.start, record.last_seen)
            if is_timed
            else (incident.first_row, incident.last_row)
        )
        start, end = (float(each or 0.0) for each in extent)
        usual = expected_range(places, values, start)
        # The model's own expectation allows for rhythms and for the other fields.
        expected = float(cause.usual) if cause.basis in NEARNESS and not trace.width else None
        self.title = trace.title
        self.axis = axis = Axis.around(np.append(values, [] if expected is None else expected))
        self.across = across = Across(
            float(places[0]), max(float(places[-1]), end), zone if is_timed else None
        )
        self.band = usual and (axis.y(usual[1]), max(axis.y(usual[0]) - axis.y(usual[1]), 1.0))
        self.extent = across.x(start), max(across.x(end) - across.x(start), 0.3)
        self.alert = across.x(alert.time if is_timed else alert.row)
        self.expected = None if expected is None else axis.y(expected)
        self.lines = _lines(across.x(places), axis.y(values))


def charts_of(incident: Incident, zone: str) -> list[TraceChart]:
    traces = (trace for trace in incident.traces if np.isfinite(trace.points()[1]).sum() > 1)
    return [TraceChart(trace, incident, zone) for trace in traces]


def _lines(xs: np.ndarray, ys: np.ndarray) -> list[str]:
    """One for each run of known values; a lone one is doubled, so that it shows as a dot.

    If the field is in few events, such as a message's number, the rest are no gaps.
    """
    known = np.flatnonzero(~np.isnan(ys))
    cuts = np.flatnonzero(np.diff(known) > 8 * np.median(np.diff(known))) + 1
    runs = (np.resize(run, max(len(run), 2)) for run in np.split(known, cuts))
    return [points(xs[run], ys[run]) for run in runs]
