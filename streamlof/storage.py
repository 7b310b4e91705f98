"""Saved state: one versioned, checksummed format of plain arrays (see docs/saving.md).

A file is a header, a JSON manifest of the tree, the bytes of its arrays in the order in which the
manifest mentions them, and a CRC-32 of all that. Loading imports nothing and evaluates nothing: it
can only build containers, arrays and the classes registered with `storable`.
"""

import io
import json
import math
import os
import struct
import zlib
from datetime import timedelta
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from streamlof.atomic import replacing
from streamlof.storable import CLASSES

MAGIC = b"\x89streamlof\r\n"
VERSION = 1
HEADER = struct.Struct(f"<{len(MAGIC)}sIQQ")  # magic, version, bytes of manifest, bytes of arrays
CHECKSUM = struct.Struct("<I")
CHUNK_BYTES = 1 << 20
SCALARS = frozenset({type(None), bool, int, float, str})


class StateError(ValueError):
    """State that cannot be saved, or a file that cannot be loaded."""


def save(obj: object, path: str | os.PathLike[str]) -> None:
    """Write a detector, a monitor, or lists and dicts of them, to `path`.

    Whatever goes wrong, `path` holds either all of the old state or all of the new, and the new
    state is on the disk when this returns.
    """
    parts = _serialize(obj)
    with replacing(Path(path)) as file:
        file.writelines(parts)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. A damaged, foreign or newer file raises `StateError`."""
    with Path(path).open("rb") as file:
        return _deserialize(file, os.fspath(path))


def dumps(obj: object) -> bytes:
    """Return the bytes that `save` would write.

    >>> loads(dumps({("web", 1): np.arange(3), "span": float("inf")}))
    {('web', 1): array([0, 1, 2]), 'span': inf}
    """
    return b"".join(_serialize(obj))


def loads(data: bytes | bytearray | memoryview) -> Any:
    """Read what `dumps` returned."""
    return _deserialize(io.BytesIO(data), "the data")


def _serialize(obj: object) -> list[Any]:
    """The file as a list of buffers, among them the arrays themselves, uncopied."""
    encoder = _Encoder()
    try:
        manifest = json.dumps(encoder.encode(obj), separators=(",", ":"), check_circular=False)
    except RecursionError:
        raise StateError("cannot save state that contains itself or is nested too deeply") from None
    array_bytes = sum(array.nbytes for array in encoder.arrays)
    header = HEADER.pack(MAGIC, VERSION, len(manifest), array_bytes)
    parts: list[Any] = [header, manifest.encode("ascii"), *encoder.arrays]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return [*parts, CHECKSUM.pack(checksum)]


def _deserialize(file: BinaryIO, name: str) -> Any:
    manifest_bytes, array_bytes = _verify(file, name)
    file.seek(HEADER.size)
    try:
        return json.loads(file.read(manifest_bytes), object_hook=_Decoder(file, array_bytes).decode)
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError) as e:
        raise StateError(f"{name} cannot be loaded: {e}") from e


def _verify(file: BinaryIO, name: str) -> tuple[int, int]:
    """Check the whole file before anything is built, and return the sizes of its two sections."""
    header = file.read(HEADER.size)
    if not header:
        raise StateError(f"{name} is damaged: it is empty")
    if not MAGIC.startswith(header[: len(MAGIC)]):
        raise StateError(f"{name} is not a streamlof state file")
    if len(header) < HEADER.size:
        raise StateError(f"{name} is damaged: it ends within its header")
    _, version, manifest_bytes, array_bytes = HEADER.unpack(header)
    if version > VERSION:
        raise StateError(
            f"{name} has format version {version}, newer than the version {VERSION} that this "
            "streamlof reads: upgrade streamlof"
        )
    checked = HEADER.size + manifest_bytes + array_bytes
    size = file.seek(0, os.SEEK_END)
    if size != checked + CHECKSUM.size:
        raise StateError(
            f"{name} is damaged: it has {size:,} bytes instead of {checked + CHECKSUM.size:,}"
        )
    file.seek(0)
    checksum = 0
    for start in range(0, checked, CHUNK_BYTES):
        checksum = zlib.crc32(file.read(min(CHUNK_BYTES, checked - start)), checksum)
    if file.read() != CHECKSUM.pack(checksum):
        raise StateError(f"{name} is damaged: its checksum does not match")
    return manifest_bytes, array_bytes


class _Encoder:
    """Turns a tree into JSON values, in which every object is one `{tag: content}`."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.class_names = {cls: name for name, cls in CLASSES.items()}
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
        if kind in self.class_names:
            state = tuple(value) if isinstance(value, tuple) else value.__getstate__()
            return {"object": [self.class_names[kind], self.encode(state)]}
        if kind is timedelta:
            return {"timedelta": [value.days, value.seconds, value.microseconds]}
        if isinstance(value, np.generic):
            return {"scalar": self.array(np.asarray(value))}
        raise StateError(
            f"cannot save a {kind.__module__}.{kind.__qualname__}: a state file holds streamlof's "
            "own detectors and plain data, not functions or other libraries' objects"
        )

    def each(self, values: Any) -> list[Any]:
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


class _Decoder:
    """Rebuilds each tagged value as the JSON parser completes it, and so in the encoder's order."""

    def __init__(self, file: Any, array_bytes: int) -> None:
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
                return _restore(*content)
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


def _restore(name: str, state: Any) -> Any:
    """Build a registered class's instance as pickle would, without calling its `__init__`."""
    if name not in CLASSES:
        raise ValueError(f"it holds a {name!r}, which this version of streamlof does not have")
    cls: Any = CLASSES[name]
    if issubclass(cls, tuple):
        return tuple.__new__(cls, state)
    obj = cls.__new__(cls)
    if hasattr(obj, "__setstate__"):
        obj.__setstate__(state)
        return obj
    for attributes in state if isinstance(state, tuple) else [state]:  # __dict__, then __slots__
        for attribute, value in (attributes or {}).items():
            object.__setattr__(obj, attribute, value)
    return obj
