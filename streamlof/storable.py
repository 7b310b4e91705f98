"""The classes that a saved file may hold, each under a name that never changes."""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)

CLASSES: dict[str, type] = {}


def storable(name: str) -> Callable[[Class], Class]:
    """Let `streamlof.save` write a class's instances, and `streamlof.load` rebuild them.

    An instance is stored as its `__getstate__()` and restored as pickle would restore it. That
    state may hold None, booleans, numbers, text, timedeltas, lists, tuples, dicts, numpy arrays
    and other storable objects. It is a tree: an object that appears twice comes back as two.
    """

    def register(cls: Class) -> Class:
        CLASSES[name] = cls
        return cls

    return register
