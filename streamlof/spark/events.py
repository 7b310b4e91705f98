"""Spark's rows as the monitor's events, read as those of a Parquet file are."""

import math
from collections.abc import Collection
from datetime import tzinfo

import numpy as np
import pyarrow as pa

from streamlof.events.arrow import field_column, flatten, to_column
from streamlof.events.table import Column, Table, as_list
from streamlof.events.times import EPOCH_UNITS, parse_time, parse_times

MAX_SECONDS = EPOCH_UNITS[0][0]  # a larger number would be read in another unit


def flat_fields(rows: pa.Table, ignored: Collection[str]) -> pa.Table:
    fields = flatten(rows)
    return fields.drop_columns([name for name in fields.column_names if name in ignored])


def stand_ins(rows: pa.Table, names: list[str], *fields: str) -> list[pa.Array]:
    """The columns of rows that are no event: null, but for those that hold these fields."""
    return [
        column
        if any(field == name or field.startswith(f"{name}.") for field in fields)
        else pa.nulls(len(rows), column.type)
        for name, column in zip(names, rows.columns, strict=True)
    ]


def read_events(
    fields: pa.Table, time: str, zone: tzinfo | None = None, key: str | None = None
) -> tuple[Table, np.ndarray]:
    """The events and their times in seconds, which are NaN where the monitor will reject them.

    The field `key` is the same in all rows, so it is read once.
    """
    columns: dict[str, Column] = {}
    for name, array in zip(fields.column_names, fields.columns, strict=True):
        if name == time:
            columns[name] = _time_column(array)
        elif name == key:
            columns[name] = as_list(field_column(array[:1], verbatim=False)) * len(array)
        else:
            columns[name] = field_column(array, verbatim=False)
    try:
        times = parse_times(columns[time], zone)
    except ValueError:
        times = np.array([_time_or_nan(value, zone) for value in as_list(columns[time])], float)
    if (np.abs(times) < MAX_SECONDS).all():
        columns[time] = times  # spares the monitor parsing them again
    return Table(columns), times


def _time_column(array: pa.ChunkedArray) -> Column:
    if pa.types.is_timestamp(array.type) and array.type.tz:  # Spark's are in microseconds
        seconds = np.divide(to_column(array.cast(pa.int64()).cast(pa.float64(), safe=False)), 1e6)
        if (np.abs(seconds) < MAX_SECONDS).all():
            return seconds
    return field_column(array, verbatim=False)


def _time_or_nan(value: object, zone: tzinfo | None) -> float:
    try:
        return parse_time(value, zone)
    except ValueError:
        return math.nan
