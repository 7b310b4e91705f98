"""The columns that are added to each row."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from streamlof.monitor import Alert, Cause, Results
from streamlof.monitor.as_json import to_json
from streamlof.monitor.findings import Finding
from streamlof.monitor.results import IncidentRecord

Verdict = dict[str, Any]  # by column; those that it lacks are null

CAUSE = pa.struct(
    {
        "field": pa.string(),
        "value": pa.string(),
        "usual": pa.string(),
        "share": pa.float64(),
        "basis": pa.string(),
    }
)
CAUSES = pa.list_(pa.field("element", CAUSE))
MOMENT = pa.timestamp("us", "UTC")
RECORD = pa.struct(
    {
        "state": pa.string(),
        "id": pa.string(),
        "start": MOMENT,
        "last_seen": MOMENT,
        "end": MOMENT,
        "severity": pa.float64(),
        "causes": CAUSES,
        "resolution": pa.string(),
        "summary": pa.string(),
    }
)
ALWAYS = {
    "score": pa.float64(),
    "severity": pa.float64(),
    "alert": pa.bool_(),
    "incident": pa.int64(),
    "warming_up": pa.bool_(),
    "explanation": pa.string(),
    "causes": CAUSES,
    "late": pa.bool_(),
    "rejected": pa.string(),
}
OF_SPANS = {
    "span": pa.struct({"start": MOMENT, "end": MOMENT}),
    "examples": pa.list_(pa.field("element", pa.string())),
}


def schema(spans: bool, incidents: bool) -> pa.Schema:
    return pa.schema(
        ALWAYS | (OF_SPANS if spans else {}) | ({"record": RECORD} if incidents else {})
    )


def place_alerts(
    results: Results, places: np.ndarray
) -> tuple[dict[int, Alert], list[tuple[int, Alert]]]:
    """The alerts that input rows carry, and those that need a row of their own, by input row.

    A row carries its event's alert, or else that of an interval whose verdict it shares.
    """
    carried: dict[int, Alert] = {}
    others = []
    for alert in sorted(results.alerts, key=lambda alert: alert.span is not None):
        if any(cause.basis == "silence" for cause in alert.causes):
            continue  # the clock of all keys has told it
        at = alert.row - results.row[0]
        row, verdict = int(places[at]), (results.severity[at], results.incident[at])
        if row in carried or (alert.span and verdict != (alert.severity, alert.incident)):
            others.append((row, alert))
        else:
            carried[row] = alert
    return carried, others


def of_events(
    results: Results,
    places: np.ndarray,
    late: np.ndarray,
    alerts: dict[int, Alert],
    rejected: dict[int, str],
    schema: pa.Schema,
) -> list[pa.Array]:
    """The input rows' columns, given the row of each accepted event and those of the others."""
    size = len(places) + len(rejected)
    is_rejected = np.ones(size, bool)
    is_rejected[places] = False

    def spread(values: np.ndarray, nulls: bool = bool(rejected)) -> pa.Array:
        column = np.zeros(size, values.dtype)
        column[places] = values
        return pa.array(column, mask=is_rejected if nulls else None)

    is_alert = np.zeros(size, bool)
    is_alert[list(alerts)] = True
    dense = {
        "score": spread(results.score),
        "severity": spread(results.severity),
        "alert": pa.array(is_alert),
        "incident": spread(results.incident),
        "warming_up": spread(results.warming_up),
        "late": spread(late, nulls=False),
    }
    rare = {row: of_alert(alert) for row, alert in alerts.items()}
    rare |= {row: {"rejected": cause} for row, cause in rejected.items()}
    return [dense[f.name] if f.name in dense else _sparse(rare, size, f) for f in schema]


def of_added_rows(verdicts: Iterable[Verdict], schema: pa.Schema) -> list[pa.Array]:
    """The columns of rows that are no event."""
    rows = [{"warming_up": False, "late": False} | verdict for verdict in verdicts]
    return pa.RecordBatch.from_pylist(rows, schema).columns


def of_alert(alert: Alert | Finding) -> Verdict:
    """A finding is the clock's, which does not know a key's incidents."""
    verdict: Verdict = {
        "severity": alert.severity,
        "alert": True,
        "incident": alert.incident if isinstance(alert, Alert) else None,
        "explanation": "; ".join(map(str, alert.causes)),
        "causes": list(map(_of_cause, alert.causes)),
    }
    if alert.span:
        verdict["span"] = tuple(map(_microseconds, alert.span))
        verdict["examples"] = [to_json(event).decode() for event in alert.examples]
    return verdict


def of_record(record: IncidentRecord) -> Verdict:
    fields = {field.name: getattr(record, field.name) for field in RECORD}
    fields |= {f.name: _microseconds(fields[f.name]) for f in RECORD if f.type == MOMENT}
    fields["causes"] = list(map(_of_cause, record.causes))
    return {"alert": False, "incident": record.incident, "record": fields}


def _of_cause(cause: Cause) -> tuple[Any, ...]:
    return cause.field, str(cause.value), str(cause.usual), cause.share, cause.basis


def _microseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1e6)


def _sparse(verdicts: dict[int, Verdict], size: int, field: pa.Field) -> pa.Array:
    """A column that is null but for these rows."""
    if not verdicts:
        return pa.nulls(size, field.type)
    picks = np.zeros(size, np.int64)
    picks[list(verdicts)] = np.arange(1, len(verdicts) + 1)
    values = (verdict.get(field.name) for verdict in verdicts.values())
    return pa.array([None, *values], field.type).take(picks)
