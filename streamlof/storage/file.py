"""The state file.

A file is a header, a JSON manifest of the tree, the bytes of its arrays in the order in which the
manifest mentions them, and a CRC-32 of all that. Loading imports nothing and evaluates nothing: it
can only build containers, arrays and the classes registered with `storable`.
"""

import copy
import io
import json
import os
import struct
import zlib
from pathlib import Path
from typing import Any, BinaryIO

from streamlof.storage import format_1
from streamlof.storage.atomic import replacing
from streamlof.storage.manifest import Decoder, Encoder
from streamlof.storage.state import CLASSES, MALFORMED, StateError

MAGIC = b"\x89streamlof\r\n"
VERSION = 2
HEADER = struct.Struct(f"<{len(MAGIC)}sIQQ")  # magic, version, bytes of manifest, bytes of arrays
CHECKSUM = struct.Struct("<I")
CHUNK_BYTES = 1 << 20


def save(obj: object, path: str | os.PathLike[str]) -> None:
    """Write a detector, a monitor, or lists and dicts of them, to `path`.

    Whatever goes wrong, `path` holds either all of the old state or all of the new, and the new
    state is on the disk when this returns.
    """
    parts = _serialize(obj)
    with replacing(Path(path), mode=0o600) as file:
        file.writelines(parts)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. A damaged, foreign or newer file raises `StateError`."""
    with Path(path).open("rb") as file:
        return _deserialize(file, os.fspath(path))


def dumps(obj: object) -> bytes:
    """Return the bytes that `save` would write.

    >>> loads(dumps({("web", 1): [0, 1, 2], "span": float("inf")}))
    {('web', 1): [0, 1, 2], 'span': inf}
    """
    return b"".join(_serialize(obj))


def loads(data: bytes | bytearray | memoryview) -> Any:
    """Read what `dumps` returned."""
    return _deserialize(io.BytesIO(data), "the data")


def _serialize(obj: object) -> list[Any]:
    """The file as a list of buffers, among them the arrays themselves, uncopied."""
    encoder = Encoder()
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
    version, manifest_bytes, array_bytes = _verify(file, name)
    file.seek(HEADER.size)
    decoder = Decoder(file, array_bytes, _build if version == VERSION else format_1.migrate)
    try:
        tree = json.loads(file.read(manifest_bytes), object_hook=decoder.decode)
        return tree if version == VERSION else copy.deepcopy(tree)  # which builds its snapshots
    except (*MALFORMED, RecursionError) as error:
        raise StateError(f"{name} cannot be loaded: {error}") from error


def _verify(file: BinaryIO, name: str) -> tuple[int, int, int]:
    """Check the whole file before anything is built, and return its version and sizes."""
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
    return version, manifest_bytes, array_bytes


def _build(name: str, state: Any) -> Any:
    if name not in CLASSES:
        raise ValueError(f"it holds a {name!r}, which this version of streamlof does not have")
    cls: Any = CLASSES[name]
    return cls(*state) if issubclass(cls, tuple) else cls.restored(state)
