"""Objects whose fields Python and kernels share, passed between them as one pointer."""

import array
import functools
import inspect
import struct
from typing import Any, ClassVar, Literal, NoReturn, Self, get_origin

import numba
import numpy as np
from numba.mviewbuf import memoryview_get_buffer

from streamlof.compiled.arrays import extended
from streamlof.compiled.struct_type import WORDS_PER_ARRAY, StructType, struct_type

_SCALAR_FORMATS = {bool: "?", int: "q", float: "d"}


class CompilerDisabled(RuntimeError):
    """Kernels use vector instructions and raw pointers, so they cannot be interpreted."""


class Struct:
    """A mutable record of the annotated fields: numbers, arrays, structs, tuples of structs.

    Python owns the arrays and may replace one between calls, keeping its dtype. Kernels read and
    write the numbers and the arrays' items, and call the methods marked `@step`. Unlike a
    jitclass it can be cached; unlike a named tuple it costs the same to pass whatever it holds.

    `scratch` names the arrays that scoring writes to.
    """

    address: int
    _words: array.array
    scratch: ClassVar[tuple[str, ...]] = ()
    uncounted: ClassVar[tuple[str, ...]] = ("_numba_type_",)  # see `monitor.footprint`
    _offsets: ClassVar[dict[str, int]] = {}
    _parts: ClassVar[tuple[str, ...]] = ()  # the fields that hold structs
    _size: ClassVar[int] = 0

    def __init_subclass__(cls) -> None:
        cls._offsets = dict(cls._offsets)
        for name, kind in inspect.get_annotations(cls).items():
            if name not in cls._offsets and ClassVar not in (kind, get_origin(kind)):
                cls._offsets[name] = cls._size
                if kind in _SCALAR_FORMATS:
                    setattr(cls, name, _Scalar(cls._size, kind))
                elif kind is not np.ndarray:
                    cls._parts += (name,)
                cls._size += 1 if kind in _SCALAR_FORMATS else WORDS_PER_ARRAY

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        if numba.config.DISABLE_JIT:
            raise CompilerDisabled("streamlof needs numba's compiler: unset NUMBA_DISABLE_JIT")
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
            kind = vars(self).get("_numba_type_")
            if kind and kind.fields[name] is not value._numba_type_:
                vars(self)[name] = value
                vars(self)["_numba_type_"] = self._find_type()
        elif isinstance(value, tuple):
            addresses = vars(self)[f"_{name}"] = np.array([item.address for item in value])
            self._point_at(name, addresses)
        super().__setattr__(name, value)

    def _point_at(self, name: str, items: np.ndarray) -> None:
        for index, word in enumerate(
            (memoryview_get_buffer(items), *items.shape), self._offsets[name]
        ):
            self._words[index] = word

    def __index__(self) -> int:
        return self.address

    @functools.cached_property
    def _numba_type_(self) -> StructType:
        return self._find_type()

    def _find_type(self) -> StructType:
        cls: type = type(self)
        kinds = tuple(_kind(getattr(self, name)) for name in self._offsets)
        return struct_type(cls, tuple(self._offsets.items()), kinds)

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} holds pointers: copy the model that owns it")

    def copy(self, arrays: Literal["none", "scratch", "all"] = "none") -> Self:
        """A copy of this struct and those within it. It copies these arrays and shares the rest."""
        copy, words = object.__new__(type(self)), self._words[:]
        fields = vars(copy)
        fields.update(vars(self), _words=words, address=words.buffer_info()[0])
        for name in self._parts:
            if type(part := fields[name]) is tuple:
                setattr(copy, name, tuple(item.copy(arrays) for item in part))
            else:
                fields[name] = part = part.copy(arrays)
                words[self._offsets[name]] = part.address
        if arrays != "none":
            for name in self.scratch if arrays == "scratch" else self._offsets:
                if isinstance(items := fields.get(name), np.ndarray):
                    setattr(copy, name, extended(items, len(items)))
        return copy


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


def _kind(value: Any) -> Any:
    if isinstance(value, tuple):
        return value[0]._numba_type_, 1
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim
    return value._numba_type_ if isinstance(value, Struct) else type(value)
