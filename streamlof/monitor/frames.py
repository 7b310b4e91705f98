"""Results as pandas frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamlof.events.frames import is_pandas

EVENT_COLUMNS = ("score", "severity", "alert", "incident", "warming_up")
ALERT_COLUMNS = (
    "row",
    "time",
    "key",
    "score",
    "severity",
    "incident",
    "summary",
    "causes",
    "event",
)
RECORD_COLUMNS = (
    *("id", "state", "key", "incident", "group", "start", "end", "last_seen", "row"),
    *("severity", "resolution", "summary", "causes"),
)


def of_events(results: Any) -> Any:
    import pandas

    columns = {} if np.isnan(results.time).all() else {"time": as_times(results.time, results)}
    columns |= {} if results.keys is None else {"key": results.keys}
    columns |= {name: getattr(results, name) for name in EVENT_COLUMNS}
    return pandas.DataFrame(columns, index=labels(results, results.index))


def of_alerts(results: Any) -> Any:
    rows = np.array([alert.row for alert in results.alerts], int)
    positions = results.index[np.searchsorted(results.row, rows)]
    return _frame(results.alerts, ALERT_COLUMNS, results).set_axis(labels(results, positions))


def of_incidents(results: Any) -> Any:
    latest = {record.id: record for record in results.incidents}
    frame = _frame(list(latest.values()), RECORD_COLUMNS, results).set_index("id")
    # The resolution has a column of its own, so the summary says what happened.
    return frame.assign(
        summary=[each._replace(resolution=None).summary for each in latest.values()]
    )


def labels(results: Any, positions: np.ndarray) -> Any:
    """The input's own, or else the positions in it."""
    has_own = is_pandas(results.source, "DataFrame", "Series")
    return results.source.index[positions] if has_own else positions


def as_times(seconds: Any, results: Any) -> Any:
    """As the input's index has them, if it has times; otherwise in the monitor's zone."""
    import pandas

    whole = np.round(np.asarray(seconds, float) * 1e6)
    times = pandas.to_datetime(whole, unit="us", utc=True, errors="coerce")
    index: Any = getattr(results.source, "index", None)
    times = times.tz_convert(getattr(index, "tz", None) or results.timezone)
    return times.tz_localize(None) if is_pandas(index, "DatetimeIndex") and not index.tz else times


def _frame(entries: Sequence[Any], names: Sequence[str], results: Any) -> Any:
    import pandas

    columns = {name: [getattr(entry, name) for entry in entries] for name in names}
    for name in columns.keys() & {"time", "start", "end", "last_seen"}:
        columns[name] = as_times(columns[name], results)
    return pandas.DataFrame(columns)
