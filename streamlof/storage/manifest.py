"""A tree of plain data and models as JSON values, with the arrays' bytes kept apart."""

import math
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np

from streamlof.storage.state import CLASSES, SCALARS, Snapshot, StateError


class Encoder:
    """Turns a tree into JSON values, in which every object is one `{tag: content}`."""

    def __init__(self, write_record: Callable[[Any], int]) -> None:
        """`write_record` puts a value into the file ahead of this one, and returns its number."""
        self.write_record = write_record
        self.arrays: list[np.ndarray] = []
        self.dtype_numbers: dict[tuple[np.dtype, bool], int] = {}

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if kind in SCALARS:
            return value
        if kind is np.ndarray:
            return {"array": self.array(value)}
        if kind is dict:
            return {"dict": [self.each(value), self.each(value.values())]}
        if kind is list:
            return self.each(value)
        if kind is tuple:
            return {"tuple": self.each(value)}
        if CLASSES.get(kind.__name__) is kind:
            if hasattr(kind, "is_record"):
                return {"record": self.write_record(Snapshot(kind, value.__getstate__()))}
            if hasattr(kind, "held_still"):
                with value.held_still() as state:
                    return {"object": [kind.__name__, self.encode(state)]}
            state = tuple(value) if isinstance(value, tuple) else value.__getstate__()
            return {"object": [kind.__name__, self.encode(state)]}
        if kind is Snapshot and CLASSES.get((kind := value.cls).__name__) is kind:
            return {"object": [kind.__name__, self.encode(value.state)]}
        if kind is timedelta:
            return {"timedelta": [value.days, value.seconds, value.microseconds]}
        if isinstance(value, np.generic):
            return {"scalar": self.array(np.asarray(value))}
        raise StateError(
            f"cannot save a {kind.__module__}.{kind.__qualname__}: a state file holds streamlof's "
            "own detectors and plain data, not functions or other libraries' objects"
        )

    def each(self, values: Any) -> list[Any]:
        if SCALARS.issuperset(map(type, values)):
            return list(values)
        return [value if type(value) in SCALARS else self.encode(value) for value in values]

    def array(self, array: np.ndarray) -> list[Any]:
        transposed = array.flags.fnc
        self.arrays.append(array.T if transposed else np.ascontiguousarray(array))
        return [self.dtype(array.dtype), array.shape, "F" if transposed else "C"]

    def dtype(self, dtype: np.dtype) -> Any:
        """A dtype's description at its first mention, and its number from then on."""
        key = dtype, dtype.isalignedstruct
        if key in self.dtype_numbers:
            return self.dtype_numbers[key]
        if dtype.hasobject:
            raise StateError("cannot save an array of Python objects")
        self.dtype_numbers[key] = len(self.dtype_numbers)
        return self.encode(_describe(dtype))


def _describe(dtype: np.dtype) -> Any:
    """An argument for `np.dtype`. Unlike `dtype.descr` it keeps the alignment that numba checks."""
    if dtype.subdtype:
        return _describe(dtype.base), dtype.shape
    if dtype.fields is None:
        return dtype.str
    return {
        "names": list(dtype.fields),
        "formats": [_describe(field[0]) for field in dtype.fields.values()],
        "offsets": [field[1] for field in dtype.fields.values()],
        "itemsize": dtype.itemsize,
        "aligned": dtype.isalignedstruct,
    }


class Decoder:
    """Rebuilds each tagged value as the JSON parser completes it, and so in the encoder's order."""

    def __init__(
        self, file: Any, array_bytes: int, build: Callable[[str, Any], Any], records: dict[int, Any]
    ) -> None:
        self.records = records  # the earlier ones that have not been mentioned
        self.build = build
        self.file = file
        self.unread = array_bytes
        self.dtypes: list[np.dtype] = []

    def decode(self, tagged: dict[str, Any]) -> Any:
        tag, content = tagged.popitem()
        match tag:
            case "array":
                return self.array(*content)
            case "dict":
                return dict(zip(*content, strict=True))
            case "tuple":
                return tuple(content)
            case "object":
                return self.build(*content)
            case "record":
                return self.records.pop(content)
            case "timedelta":
                return timedelta(*content)
            case "scalar":
                return self.array(*content)[()]
        raise ValueError(f"it holds a value of the unknown kind {tag!r}")

    def array(self, mention: Any, shape: list[int], order: Any) -> np.ndarray:
        dtype = self.dtype(mention)
        self.unread -= dtype.itemsize * math.prod(shape)
        if self.unread < 0:
            raise ValueError("its manifest describes more data than it holds")
        array = np.empty(shape, dtype, order)
        self.file.readinto(array.T if order == "F" else array)
        return array

    def dtype(self, mention: Any) -> np.dtype:
        if isinstance(mention, int):
            return self.dtypes[mention]
        dtype = np.dtype(mention)
        if dtype.hasobject:
            raise ValueError("it holds an array of Python objects")
        self.dtypes.append(dtype)
        return dtype
