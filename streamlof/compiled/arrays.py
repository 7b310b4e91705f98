"""Growing the arrays that kernels work in. Kernels never allocate: Python keeps room ahead."""

import math

import numpy as np
from numba.mviewbuf import memoryview_get_buffer

from streamlof.compiled.lanes import CACHE_LINE

ALIGNED_FROM = 16_384  # bytes


def zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Zeros. Many of them start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * dtype.itemsize
    if size < ALIGNED_FROM:
        return np.zeros(shape, dtype)
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memoryview_get_buffer(memory) % CACHE_LINE)


def extended(array: np.ndarray, length: int) -> np.ndarray:
    """The array with zeros appended to its first axis."""
    longer = zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def counted_on(ids: np.ndarray, length: int) -> np.ndarray:
    """A permutation of 0 to n - 1 with the next numbers appended."""
    return np.concatenate([ids, np.arange(len(ids), length, dtype=ids.dtype)])


def with_columns(array: np.ndarray, kept: np.ndarray, capacity: int) -> np.ndarray:
    """The kept columns (axis 1) moved to the front, and zeros after them."""
    narrowed = zeros((len(array), capacity, *array.shape[2:]), array.dtype)
    narrowed[:, : len(kept)] = array[:, kept]
    return narrowed
