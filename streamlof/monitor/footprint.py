"""How many bytes an object holds, with all that it refers to.

Containers count by their lengths, not by how the interpreter happened to grow them, so that a
replay evicts the same keys as the live run.
"""

import array
import functools
import gc
import inspect
import sys
import types
from collections import deque
from collections.abc import Callable, Collection
from typing import Any

import numba
import numpy as np

from streamlof.events.table import NUMBERS

OBJECT, NUMBER, TEXT = 128, 32, 64  # bytes, apart from what it holds
SLOT, ENTRY = 9, 48  # of a list, and of a dict or a set
_TEXTS = frozenset({str})
_address = object.__hash__  # `id` would call every audit hook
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
        kinds = set(map(type, items))
        if kinds <= NUMBERS:
            total += NUMBER * len(items)
        elif kinds == _TEXTS:
            total += TEXT * len(items) + _characters("".join(items))
        else:
            kind: Any
            for item in items:
                if (kind := type(item)) in NUMBERS:
                    total += NUMBER
                elif kind is str:
                    total += TEXT + _characters(item)
                elif (count := _counter(kind)) and (address := _address(item)) not in seen:
                    seen.add(address)
                    total += OBJECT + count(item, waiting)
    return total


def _characters(text: str) -> int:
    return len(text) * (1 if text.isascii() else 4)


@functools.cache
def _counter(kind: Any) -> Callable[[Any, list], int] | None:
    """It gives the bytes of an object's own table or buffer, and lists what that refers to."""
    if issubclass(kind, _SHARED):
        return None
    if issubclass(kind, np.ndarray | array.array):
        return _of_buffer
    if issubclass(kind, dict):
        return _of_dict
    return _of_items if issubclass(kind, list | tuple | deque | set | frozenset) else _of_object


def _of_buffer(item: Any, waiting: list) -> int:
    return item.nbytes if isinstance(item, np.ndarray) else item.itemsize * len(item)


def _of_dict(item: dict, waiting: list) -> int:
    waiting += (item.keys(), item.values()) if item else ()
    return ENTRY * len(item)


def _of_items(item: Collection, waiting: list) -> int:
    waiting += (item,) if item else ()
    return len(item) * (ENTRY if isinstance(item, set | frozenset) else SLOT)


def _of_object(item: object, waiting: list) -> int:
    if not hasattr(item, "__dict__"):
        waiting.append(gc.get_referents(item))
        return sys.getsizeof(item)
    kind: Any = type(item)
    uncounted, fields = getattr(kind, "uncounted", ()), _defaults(kind) | vars(item)
    waiting.append([value for name, value in fields.items() if name not in uncounted])
    return SLOT * len(waiting[-1])


@functools.cache
def _defaults(kind: Any) -> dict[str, Any]:
    """An object that has been loaded has its own copies of these, and must not seem larger."""
    own = vars(kind)
    return {
        name: own[name]
        for name in inspect.get_annotations(kind)
        if name in own and type(own[name]) in NUMBERS
    }
