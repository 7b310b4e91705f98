"""Parquet files, a batch of rows at a time. A row's number stands in for its line."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
from pyarrow import parquet, types

from streamlof.sources.block import MAX_DEPTH, MAX_FIELDS, TOO_MANY_FIELDS, Block, InputError
from streamlof.sources.fields import fold
from streamlof.sources.formats.arrow import to_column
from streamlof.sources.table import Column, Table

BATCH_VALUES = 200_000
PANDAS_INDEX = "__index_level_"


def read_parquet(path: str, file: IO[bytes], text: tuple[str, ...]) -> Iterator[Block]:
    """Blocks with nested fields under dotted names, and the fields in `text` as text."""
    try:
        source = parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        if len(source.schema) > MAX_FIELDS:
            raise InputError(f"it has {TOO_MANY_FIELDS}")
        rows = max(BATCH_VALUES // max(len(source.schema), 1), 100)
        start = 1
        for batch in source.iter_batches(rows, use_threads=False):
            table = _flatten(pa.Table.from_batches([batch]))
            columns = {
                name: _column(array, as_text=fold(name) in map(fold, text))
                for name, array in zip(table.column_names, table.columns, strict=True)
                if not (name.startswith(PANDAS_INDEX) and types.is_integer(array.type))
            }
            yield Block(path, Table(columns), range(start, start + len(batch)))
            start += len(batch)
    except pa.ArrowException as error:
        raise InputError(f"it cannot be read as Parquet: {str(error).splitlines()[0]}") from None


def _flatten(table: pa.Table) -> pa.Table:
    for _ in range(MAX_DEPTH):
        if not any(map(types.is_struct, table.schema.types)):
            return table
        table = table.flatten()
    raise InputError(f"it is nested more than {MAX_DEPTH} deep")


def _column(array: pa.ChunkedArray, as_text: bool) -> Column:
    kind = array.type
    if types.is_dictionary(kind):
        return _column(array.cast(kind.value_type), as_text)
    if types.is_timestamp(kind):
        return array.cast(pa.timestamp(kind.unit)).cast(pa.string()).to_pylist()  # in UTC
    if types.is_duration(kind):
        return [None if span is None else span.total_seconds() for span in array.to_pylist()]
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        return to_column(array.cast(pa.string() if as_text else pa.float64(), safe=False))
    if kind in (pa.bool_(), pa.string(), pa.large_string()) or types.is_nested(kind):
        return array.to_pylist()
    return [None if value is None else _as_text(value) for value in array.to_pylist()]


def _as_text(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
