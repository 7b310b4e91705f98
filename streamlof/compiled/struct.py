"""Objects whose fields Python and kernels share, passed between them as one pointer."""

import array
import functools
import inspect
import struct
from typing import Any, ClassVar, Self, get_origin

import numpy as np

from streamlof.compiled.struct_type import WORDS_PER_ARRAY, StructType, struct_type

_SCALAR_FORMATS = {bool: "?", int: "q", float: "d"}


class Struct:
    """A mutable record of the annotated fields: numbers, arrays, structs, tuples of structs.

    Python owns the arrays and may replace one between calls, keeping its dtype. Kernels read and
    write the numbers and the arrays' items, and call the methods marked `@step`. Unlike a
    jitclass it can be cached; unlike a named tuple it costs the same to pass whatever it holds.

    Fields named in `scratch` carry nothing that matters from one call to the next.
    """

    address: int
    _words: array.array
    scratch: ClassVar[tuple[str, ...]] = ()
    _offsets: ClassVar[dict[str, int]] = {}
    _size: ClassVar[int] = 0

    def __init_subclass__(cls) -> None:
        cls._offsets = dict(cls._offsets)
        for name, kind in inspect.get_annotations(cls).items():
            if name not in cls._offsets and get_origin(kind) is not ClassVar:
                cls._offsets[name] = cls._size
                if kind in _SCALAR_FORMATS:
                    setattr(cls, name, _Scalar(cls._size, kind))
                cls._size += 1 if kind in _SCALAR_FORMATS else WORDS_PER_ARRAY

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        words = array.array("q", bytes(8 * cls._size))
        vars(self).update(_words=words, address=words.buffer_info()[0])
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, np.ndarray):
            value = np.ascontiguousarray(value)
            self._point_at(name, value)
        elif isinstance(value, Struct):
            self._words[self._offsets[name]] = value.address
        elif isinstance(value, tuple):
            addresses = vars(self)[f"_{name}"] = np.array([item.address for item in value])
            self._point_at(name, addresses)
        super().__setattr__(name, value)

    def _point_at(self, name: str, items: np.ndarray) -> None:
        for index, word in enumerate((items.ctypes.data, *items.shape), self._offsets[name]):
            self._words[index] = word

    def __index__(self) -> int:
        return self.address

    @functools.cached_property
    def _numba_type_(self) -> StructType:
        cls: type = type(self)
        kinds = tuple(_kind(getattr(self, name)) for name in self._offsets)
        return struct_type(cls, tuple(self._offsets.items()), kinds)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in self._offsets}
        for name in self.scratch:
            value = state.pop(name)
            if isinstance(value, np.ndarray):
                state[name] = (value.shape, value.dtype.str)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, np.zeros(*value) if name in self.scratch else value)

    def fork(self) -> Self:
        """The same state with scratch space of its own, for another thread to read."""
        fork = self.__new__(type(self))
        fork.__setstate__({name: _fork(value) for name, value in self.__getstate__().items()})
        return fork


class _Scalar:
    """A number that lives in the struct's words, where kernels see it."""

    def __init__(self, offset: int, kind: type) -> None:
        self.start = 8 * offset
        self.kind = kind
        self.format = struct.Struct(_SCALAR_FORMATS[kind])

    def __get__(self, instance: Struct | None, owner: type) -> Any:
        return self if instance is None else self.format.unpack_from(instance._words, self.start)[0]

    def __set__(self, instance: Struct, value: Any) -> None:
        self.format.pack_into(instance._words, self.start, self.kind(value))


def _fork(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_fork, value))
    return value.fork() if isinstance(value, Struct) else value


def _kind(value: Any) -> Any:
    if isinstance(value, tuple):
        return value[0]._numba_type_, 1
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    return value._numba_type_ if isinstance(value, Struct) else type(value)
