"""How many bytes an object holds, with all that it refers to.

Containers count by their lengths, not by how the interpreter happened to grow them, so that a
replay evicts the same keys as the live run.
"""

import array
import gc
import sys
import types
from collections import deque
from collections.abc import Collection
from typing import Any

import numba
import numpy as np

OBJECT, NUMBER, TEXT = 128, 32, 64  # bytes, apart from what it holds
SLOT, ENTRY = 9, 48  # of a list, and of a dict or a set
_NUMBERS = frozenset({float, int, bool, type(None)})
_SHARED = (
    type,
    types.ModuleType,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodType,
    np.dtype,
    numba.types.Type,
)


def footprint(root: object) -> int:
    """An object's class names in `uncounted` the attributes that are not its own.

    >>> footprint({"window": np.zeros(1_000_000), "names": ["a" * 1000] * 1000}) // 1_000_000
    9
    """
    total, seen = 0, set()
    waiting: list[Collection[Any]] = [(root,)]
    while waiting:
        items = waiting.pop()
        if _NUMBERS.issuperset(map(type, items)):
            total += NUMBER * len(items)
            continue
        for item in items:
            if type(item) is str:
                total += TEXT + len(item) * (1 if item.isascii() else 4)
            elif type(item) in _NUMBERS:
                total += NUMBER
            elif id(item) not in seen and not issubclass(type(item), _SHARED):
                seen.add(id(item))
                total += OBJECT + _own_bytes(item, waiting)
    return total


def _own_bytes(item: Any, waiting: list[Collection[Any]]) -> int:
    """Those of its table or its buffer. What it refers to is added to `waiting`."""
    kind = type(item)
    if issubclass(kind, np.ndarray | array.array):
        return item.itemsize * (len(item) if kind is array.array else item.size)
    if issubclass(kind, dict):
        waiting += item.keys(), item.values()
        return ENTRY * len(item)
    if issubclass(kind, list | tuple | deque | set | frozenset):
        waiting.append(item)
        return len(item) * (ENTRY if issubclass(kind, set | frozenset) else SLOT)
    if not hasattr(item, "__dict__"):
        waiting.append(gc.get_referents(item))
        return sys.getsizeof(item)
    uncounted = getattr(kind, "uncounted", ())
    waiting.append([value for name, value in vars(item).items() if name not in uncounted])
    return SLOT * len(waiting[-1])
