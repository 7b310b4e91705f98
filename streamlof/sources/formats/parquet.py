"""Parquet files, a batch of rows at a time. A row's number stands in for its line."""

from collections.abc import Iterator, Sequence
from typing import IO

import pyarrow as pa
from pyarrow import parquet, types

from streamlof.events.arrow import field_column, flatten, unreadable_rows
from streamlof.events.block import BadLine, Block, InputError
from streamlof.events.limits import MAX_FIELDS, TOO_MANY_FIELDS
from streamlof.events.table import Table
from streamlof.sources.fields import fold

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
            table = flatten(pa.Table.from_batches([batch]))
            lines: Sequence[int] = range(start, start + len(batch))
            texts = [
                at for at, kind in enumerate(table.schema.types) if not types.is_primitive(kind)
            ]
            causes = unreadable_rows(table.select(texts), lambda rows: rows.validate(full=True))
            if causes:
                kept = [at for at in range(len(table)) if at not in causes]
                table, lines = table.take(pa.array(kept, pa.int64())), [start + at for at in kept]
            columns = {
                name: field_column(array, verbatim=fold(name) in map(fold, text))
                for name, array in zip(table.column_names, table.columns, strict=True)
                if not (name.startswith(PANDAS_INDEX) and types.is_integer(array.type))
            }
            bad = [BadLine(path, start + at, cause) for at, cause in causes.items()]
            yield Block(path, Table(columns), lines, bad)
            start += len(batch)
    except pa.ArrowException as error:
        raise InputError(f"it cannot be read as Parquet: {str(error).splitlines()[0]}") from None
