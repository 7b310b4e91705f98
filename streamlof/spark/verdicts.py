"""The columns that are added to each row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from streamlof.monitor import Alert, Cause, Results
from streamlof.monitor.as_json import to_json
from streamlof.monitor.findings import Finding

CAUSE = pa.struct(
    {
        "field": pa.string(),
        "value": pa.string(),
        "usual": pa.string(),
        "share": pa.float64(),
        "basis": pa.string(),
    }
)
MOMENT = pa.timestamp("us", "UTC")
SCHEMA = pa.schema(
    {
        "score": pa.float64(),
        "severity": pa.float64(),
        "alert": pa.bool_(),
        "incident": pa.int64(),
        "warming_up": pa.bool_(),
        "explanation": pa.string(),
        "causes": pa.list_(pa.field("element", CAUSE)),
        "late": pa.bool_(),
        "rejected": pa.string(),
        "span": pa.struct({"start": MOMENT, "end": MOMENT}),
        "examples": pa.list_(pa.field("element", pa.string())),
    }
)


def names(spans: bool) -> list[str]:
    return SCHEMA.names if spans else SCHEMA.names[:-2]


def spark_schema() -> Any:
    from pyspark.sql.pandas.types import from_arrow_schema

    return from_arrow_schema(SCHEMA)


def as_columns(
    results: Results, places: np.ndarray, late: np.ndarray, rejected: dict[int, str]
) -> list[pa.Array]:
    """The columns of `SCHEMA`, given the row of each accepted event and those of the others."""
    size = len(places) + len(rejected)
    is_rejected = np.ones(size, bool)
    is_rejected[places] = False

    def spread(values: np.ndarray, nulls: np.ndarray | None = is_rejected) -> pa.Array:
        column = np.zeros(size, values.dtype)
        column[places] = values
        return pa.array(column, mask=nulls)

    # A key's own silence has been told by the clock of all keys, and a row has one alert.
    told = [alert for alert in reversed(results.alerts) if not _is_silence(alert)]
    alerts = {int(places[alert.row - results.row[0]]): alert for alert in told}
    is_alert = np.zeros(size, bool)
    is_alert[list(alerts)] = True
    columns = _of_alerts(alerts, size) | {
        "score": spread(results.score),
        "severity": spread(results.severity),
        "alert": pa.array(is_alert),
        "incident": spread(results.incident.astype(np.int64)),
        "warming_up": spread(results.warming_up),
        "late": spread(late, nulls=None),
        "rejected": _sparse(rejected, size, "rejected"),
    }
    return [columns[name] for name in SCHEMA.names]


def of_silences(silences: list[Finding]) -> list[pa.Array]:
    """The columns of `SCHEMA` for rows that stand for silent keys."""
    size = len(silences)
    severities = [silence.severity for silence in silences]
    values = {"severity": severities, "alert": [True] * size}
    values |= dict.fromkeys(("warming_up", "late"), [False] * size)
    columns = _of_alerts(dict(enumerate(silences)), size)
    return [
        columns[field.name]
        if field.name in columns
        else pa.array(values.get(field.name, [None] * size), field.type)
        for field in SCHEMA
    ]


def _of_alerts(alerts: Mapping[int, Alert | Finding], size: int) -> dict[str, pa.Array]:
    values: dict[str, dict[int, Any]] = {
        "explanation": {},
        "causes": {},
        "span": {},
        "examples": {},
    }
    for row, alert in alerts.items():
        values["explanation"][row] = "; ".join(map(str, alert.causes))
        values["causes"][row] = list(map(_as_record, alert.causes))
        if alert.span:
            values["span"][row] = tuple(round(seconds * 1e6) for seconds in alert.span)
            values["examples"][row] = [to_json(event).decode() for event in alert.examples]
    return {name: _sparse(by_row, size, name) for name, by_row in values.items()}


def _is_silence(alert: Alert) -> bool:
    return any(cause.basis == "silence" for cause in alert.causes)


def _as_record(cause: Cause) -> tuple[Any, ...]:
    return cause.field, str(cause.value), str(cause.usual), cause.share, cause.basis


def _sparse(values: dict[int, Any], size: int, name: str) -> pa.Array:
    """A column that is null but for these rows."""
    kind = SCHEMA.field(name).type
    if not values:
        return pa.nulls(size, kind)
    picks = np.zeros(size, np.int64)
    picks[list(values)] = np.arange(1, len(values) + 1)
    return pa.array([None, *values.values()], kind).take(picks)
