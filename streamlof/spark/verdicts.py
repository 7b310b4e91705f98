"""The columns that are added to each row."""

from typing import Any

import numpy as np
import pyarrow as pa

from streamlof.monitor import Cause, Results

CAUSE = pa.struct(
    {
        "field": pa.string(),
        "value": pa.string(),
        "usual": pa.string(),
        "share": pa.float64(),
        "basis": pa.string(),
    }
)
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
    }
)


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

    alerts = dict(zip(places[results.alert].tolist(), results.alerts, strict=True))
    explanations = {row: "; ".join(map(str, alert.causes)) for row, alert in alerts.items()}
    causes = {row: list(map(_as_record, alert.causes)) for row, alert in alerts.items()}
    return [
        spread(results.score),
        spread(results.severity),
        spread(results.alert, nulls=None),
        spread(results.incident.astype(np.int64)),
        spread(results.warming_up),
        _sparse(explanations, size, "explanation"),
        _sparse(causes, size, "causes"),
        spread(late, nulls=None),
        _sparse(rejected, size, "rejected"),
    ]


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
