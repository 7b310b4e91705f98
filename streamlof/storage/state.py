"""A model's state as plain data, which files, pickles and copies are all made from."""

import copy
import functools
import struct
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypedDict, TypeVar, get_origin, get_type_hints

import msgspec
import numpy as np

Class = TypeVar("Class", bound=type)

CLASSES: dict[str, type] = {}
SCALARS = frozenset({type(None), bool, int, float, str})
# What building a model from the wrong data can raise.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, struct.error)


class StateError(ValueError):
    """State that cannot be saved, or a file that cannot be loaded."""


def storable(cls: Class) -> Class:
    """Let a saved file hold a public class, under its name."""
    CLASSES[cls.__name__] = cls
    return cls


class Stateful:
    """Its state is its annotated attributes, each of which is checked against its type at load."""

    def __getstate__(self) -> dict[str, Any]:
        cls: type = type(self)
        return {name: plain(getattr(self, name)) for name in _state_type(cls).__annotations__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        cls: type = type(self)
        vars(self).update(typed(state, _state_type(cls)))

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    @classmethod
    def restored(cls, state: Any) -> Self:
        self = cls.__new__(cls)
        try:
            self.__setstate__(state)
        except MALFORMED as error:
            raise StateError(f"{cls.__name__}: {error}") from error
        return self


@dataclass
class Snapshot:
    """A model within another's state. It is saved, pickled and copied as the model that it was."""

    cls: Any
    state: Any

    def __reduce__(self) -> tuple[Any, ...]:
        return self.cls.restored, (self.state,)


def plain(value: Any) -> Any:
    """A copy that later learning leaves as it is."""
    kind = type(value)
    if kind in SCALARS:
        return value
    if issubclass(kind, dict):
        return dict(zip(value, plain(list(value.values())), strict=True))
    if kind is list:
        return value.copy() if SCALARS.issuperset(map(type, value)) else list(map(plain, value))
    if issubclass(kind, tuple):
        return tuple(map(plain, value))
    if issubclass(kind, Stateful):
        state = value.__getstate__()
        return Snapshot(kind, state) if hasattr(kind, "learn_one") else state
    return copy.deepcopy(value) if kind is np.ndarray or hasattr(kind, "learn_one") else value


def typed(data: Any, kind: Any) -> Any:
    """Plain data, checked against a type, with each `Stateful` part of that type restored."""
    return msgspec.convert(data, kind, dec_hook=_restore_part)


def checked(
    state: Any, name: str, dtype: Any, *shape: int | None, infinite: bool = False
) -> np.ndarray:
    """A copy of an array of numbers that has this type and shape. None is any length."""
    array = state[name]
    fits = array.ndim == len(shape) and all(
        length in (actual, None) for length, actual in zip(shape, array.shape, strict=True)
    )
    require(fits and array.dtype == dtype, f"{name} has the wrong shape or type")
    require((array == array if infinite else np.isfinite(array)).all(), f"{name} is not finite")
    return np.array(array, order="C")


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise StateError(fault)


def _restore_part(kind: type, data: Any) -> Any:
    is_part = issubclass(kind, Stateful) and not isinstance(data, kind)
    return kind.restored(data) if is_part else data  # type: ignore[attr-defined]


@functools.cache
def _state_type(cls: Hashable) -> Any:
    hints = get_type_hints(cls).items()
    fields = {name: kind for name, kind in hints if get_origin(kind) is not ClassVar}
    return TypedDict("State", fields)  # type: ignore[operator]
