"""Structs whose arrays are sized by a stream's width and length, and which are their own state."""

import abc
import math
from typing import Any, ClassVar, Self

import numpy as np

from streamlof.compiled.arrays import zeros
from streamlof.compiled.struct import Struct
from streamlof.compiled.struct_type import StructType
from streamlof.storage.state import require

FULL = 32_768  # rows; no array grows after this many
_FLOAT = np.dtype(float)
_TYPES: dict[type, StructType] = {}


def capacity_for(rows: int) -> int:
    """Room doubles, so that a short stream stays small.

    >>> capacity_for(0), capacity_for(100), capacity_for(10**9)
    (32, 128, 32768)
    """
    return min(1 << max(rows - 1, 31).bit_length(), FULL)


class Growing(Struct):
    """A struct that says how large its arrays are, and gets growth, saving and loading for that.

    Its state is every field but those named in `scratch`, which kernels write before they read,
    and in `fixed`, which its constructor sets. Every int64 in that state counts rows, so it is at
    most the number of rows learned. Kernels find their indexes from those counts alone, and so
    stay in bounds whatever a loaded file holds.
    """

    fixed: ClassVar[tuple[str, ...]] = ()
    dtypes: ClassVar[dict[str, Any]] = {}  # of the arrays that are not float64
    unknown: ClassVar[tuple[str, ...]] = ()  # the arrays that start as NaN, not 0

    def _find_type(self) -> StructType:
        """It is the same for a whole class, and takes long to work out."""
        if type(self) not in _TYPES:
            _TYPES[type(self)] = super()._find_type()
        return _TYPES[type(self)]

    @abc.abstractmethod
    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        """Each array's shape, with this many columns and room to learn this many rows."""

    def resize(self, width: int, rows: int) -> None:
        """Grow the arrays, here and in the structs within. What they hold keeps its indexes."""
        arrays = vars(self)
        for name, shape in self.shapes(width, rows).items():
            old = arrays.get(name)
            if old is None or old.shape != shape:
                new = zeros(shape, np.dtype(self.dtypes.get(name, _FLOAT)))
                if name in self.unknown:
                    new.fill(np.nan)
                if old is not None:
                    new[tuple(map(slice, old.shape))] = old
                setattr(self, name, new)
        for name in self._parts:
            arrays[name].resize(self.width_of(name, width), rows)

    def width_of(self, part: str, width: int) -> int:
        """How many columns a struct within this one has."""
        return width

    def state(self) -> dict[str, Any]:
        return {name: _copied(getattr(self, name)) for name in self._saved()}

    def restore(self, state: dict[str, Any], learned: int) -> None:
        """Fill a struct that has been given the state's size, and has learned this many rows."""
        require(state.keys() == set(self._saved()), f"{type(self).__name__} has other fields")
        for name, saved in state.items():
            own = getattr(self, name)
            if isinstance(own, Growing):
                own.restore(saved, learned)
                continue
            items, like = np.asarray(saved), np.asarray(own)
            fits = items.shape == like.shape and items.dtype == like.dtype
            require(fits and type(saved) is not list, f"{name} has the wrong shape or type")
            if items.dtype == np.int64:
                require(((items >= 0) & (items <= learned)).all(), f"{name} is out of range")
            elif items.dtype.kind == "f":
                is_bad = np.isinf(items) if name in self.unknown else ~np.isfinite(items)
                require(not is_bad.any(), f"{name} is not finite")
            if isinstance(own, np.ndarray):
                own[...] = saved
            else:
                setattr(self, name, saved)

    def _saved(self) -> list[str]:
        return [name for name in self._offsets if name not in self.scratch + self.fixed]


class Sized(Growing):
    """The outermost of such structs, which knows its size."""

    width: int
    capacity: int  # rows
    scratch: ClassVar[tuple[str, ...]] = ("width", "capacity")

    def with_room(self, width: int, rows: int) -> Self:
        """Itself or, so that an interrupt leaves it whole, a larger copy that takes its place."""
        if width == self.width and min(rows, FULL) <= self.capacity > 0:
            return self
        larger = self.copy() if self.capacity else self
        capacity = max(capacity_for(rows), self.capacity)
        larger.resize(width, capacity)
        larger.width, larger.capacity = width, capacity
        return larger

    @abc.abstractmethod
    def learned(self) -> int:
        """How many rows it has learned."""

    def room(self) -> float:
        """How many more it can learn before its arrays must grow."""
        return math.inf if self.capacity == FULL else self.capacity - self.learned()

    def saved(self) -> dict[str, Any]:
        return {"capacity": self.capacity, "learned": self.learned(), "parts": self.state()}

    def loaded(self, saved: dict[str, Any], width: int) -> Self:
        """A new struct, filled with what `saved` gave."""
        capacity, learned = saved["capacity"], saved["learned"]
        is_sound = type(learned) is int and 0 <= learned < 2**62
        require(is_sound and capacity_for(learned) <= capacity <= FULL, "the sizes disagree")
        filled = self.with_room(width, capacity)
        filled.restore(saved["parts"], learned)
        require(filled.learned() == learned, "the counts disagree")
        return filled


def _copied(value: Any) -> Any:
    if isinstance(value, Growing):
        return value.state()
    return value.copy() if isinstance(value, np.ndarray) else value
