"""pyarrow's columns as ours."""

import numpy as np
import pyarrow as pa

from streamlof.sources.table import Column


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
