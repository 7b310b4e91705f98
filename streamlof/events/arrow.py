"""pyarrow's columns as ours."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from pyarrow import types

from streamlof.events.block import InputError
from streamlof.events.limits import MAX_DEPTH, TOO_DEEP
from streamlof.events.table import Column
from streamlof.events.values import as_text

UNREADABLE = (OverflowError, ValueError)  # such as text that is not UTF-8


def to_column(array: pa.Array | pa.ChunkedArray) -> Column:
    """Doubles as an array with NaN for null, and anything else as a list."""
    if array.type != pa.float64():
        return array.to_pylist()
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    # `to_numpy` would import pandas wherever it is installed, which costs half a second.
    validity, data = array.buffers()
    values = np.frombuffer(data, np.float64, len(array), 8 * array.offset).copy()
    if array.null_count:
        valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")
        values[valid[array.offset : array.offset + len(array)] == 0] = np.nan
    return values


def flatten(table: pa.Table) -> pa.Table:
    """Structs' fields as columns with dotted names."""
    for _ in range(MAX_DEPTH):
        if not any(map(types.is_struct, table.schema.types)):
            return table
        table = table.flatten()
    raise InputError(f"it is {TOO_DEEP}")


def field_column(array: pa.ChunkedArray, verbatim: bool) -> Column:
    """A column of any type as the values that events hold."""
    kind = array.type
    if types.is_dictionary(kind):
        return field_column(array.cast(kind.value_type), verbatim)
    if types.is_timestamp(kind):
        from pyarrow.compute import binary_replace_slice

        texts = array.cast(pa.timestamp(kind.unit)).cast(pa.string())  # in UTC, if it has a zone
        return (binary_replace_slice(texts, 99, 99, "Z") if kind.tz else texts).to_pylist()
    if types.is_duration(kind):
        return [None if span is None else span.total_seconds() for span in array.to_pylist()]
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return to_column(array.cast(pa.string() if verbatim else pa.float64(), safe=False))
    if kind in (pa.bool_(), pa.string(), pa.large_string()):
        return array.to_pylist()
    if types.is_nested(kind):
        return array.to_pylist(maps_as_pydicts="lossy")
    return [None if value is None else as_text(value) for value in array.to_pylist()]


def unreadable_rows(
    rows: pa.Table, read: Callable[[pa.Table], object], start: int = 0
) -> dict[int, str]:
    """The positions at which `read` fails, found by halving, each with its cause."""
    try:
        read(rows)
    except UNREADABLE as error:
        if not (half := len(rows) // 2):
            return {start: f"a value cannot be read: {error}"}
        first = unreadable_rows(rows[:half], read, start)
        return first | unreadable_rows(rows[half:], read, start + half)
    return {}
