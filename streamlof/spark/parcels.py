"""A key's rows as Arrow bytes, in which they pass through the shuffle and the stateful stage.

That stage speaks pandas, which would round long integers beside a null, turn NaN into null and
shift times in a repeated hour. It also costs time for each column of each key.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

PACKED = "key binary, arrival long, rows binary"
SCORED = "rows binary"
CLOCK_KEY = b"\xff clock"  # no text is this
GATHERED_BYTES = 16 << 20  # more makes fewer, fuller parcels


def to_bytes(rows: pa.Table | pa.RecordBatch) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write(rows)
    return sink.getvalue().to_pybytes()


def from_bytes(parcels: Iterable[bytes]) -> pa.Table:
    return pa.concat_tables(pa.ipc.open_stream(parcel).read_all() for parcel in parcels)


def pack(
    batches: Iterable[pa.RecordBatch], for_clock: Callable[..., pa.Table] | None
) -> Iterator[pa.RecordBatch]:
    """Parcel a partition by its `key` column. Sorting by `arrival` restores the rows' order."""
    from pyspark import TaskContext

    task = TaskContext.get()
    assert task is not None
    for arrival, table in enumerate(_gathered(batches), task.partitionId() << 32):
        keys = table["key"].combine_chunks().dictionary_encode(null_encoding="encode")
        codes = keys.indices.to_numpy()
        sizes = np.bincount(codes)
        codes = codes.astype(np.min_scalar_type(len(sizes)))  # numpy sorts short ones by radix
        rows = table.drop_columns("key").take(np.argsort(codes, kind="stable"))
        parcels = map(to_bytes, map(rows.slice, np.cumsum(sizes) - sizes, sizes))
        yield pa.record_batch(
            {
                "key": keys.dictionary,
                "arrival": np.full(len(sizes), arrival),
                "rows": pa.array(parcels, keys.dictionary.type),
            }
        )
        if for_clock and keys.dictionary.null_count < len(sizes):
            kind, beats = keys.dictionary.type, to_bytes(for_clock(rows, keys.dictionary, sizes))
            parcel = [pa.array([CLOCK_KEY], kind), pa.array([arrival]), pa.array([beats], kind)]
            yield pa.record_batch(parcel, ["key", "arrival", "rows"])


def unpack(batches: Iterable[pa.RecordBatch], names: list[str]) -> Iterator[pa.RecordBatch]:
    parcels = (parcel.as_buffer() for batch in batches for parcel in batch["rows"])
    for table in _gathered(batch for parcel in parcels for batch in pa.ipc.open_stream(parcel)):
        yield from table.rename_columns(names).combine_chunks().to_batches()


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in filter(len, batches):
        held.append(batch)
        size += batch.get_total_buffer_size()
        if size >= GATHERED_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)
