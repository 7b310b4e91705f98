"""The state file.

A file is a header, some records, and a CRC-32 of all that. A record is a JSON manifest of a tree,
and the bytes of its arrays in the order in which the manifest mentions them. Each key of a monitor
has its own, so that only one is copied at a time; the last is what was saved.

Loading imports nothing and evaluates nothing: it can only build containers, arrays and the classes
registered with `storable`.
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
HEADER = struct.Struct(f"<{len(MAGIC)}sI")  # and the version
SIZES = struct.Struct("<QQ")  # of a record's manifest and arrays
CHECKSUM = struct.Struct("<I")
CHUNK_BYTES = 1 << 20


def save(obj: object, path: str | os.PathLike[str]) -> None:
    """Write a detector, a monitor, or lists and dicts of them, to `path`.

    Whatever goes wrong, `path` holds either all of the old state or all of the new, and the new
    state is on the disk when this returns.
    """
    with replacing(Path(path), mode=0o600) as file:
        _Writer(file).write_file(obj)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. A damaged, foreign or newer file raises `StateError`."""
    with Path(path).open("rb") as file:
        return _deserialize(file, os.fspath(path))


def dumps(obj: object) -> bytes:
    """Return the bytes that `save` would write.

    >>> loads(dumps({("web", 1): [0, 1, 2], "span": float("inf")}))
    {('web', 1): [0, 1, 2], 'span': inf}
    """
    _Writer(file := io.BytesIO()).write_file(obj)
    return file.getvalue()


def loads(data: bytes | bytearray | memoryview) -> Any:
    """Read what `dumps` returned."""
    return _deserialize(io.BytesIO(data), "the data")


class _Writer:
    def __init__(self, file: Any) -> None:
        self.file, self.checksum, self.records = file, 0, 0

    def write_file(self, obj: object) -> None:
        self._write(HEADER.pack(MAGIC, VERSION))
        try:
            self.write_record(obj)
        except RecursionError:
            raise StateError(
                "cannot save state that contains itself or is nested too deeply"
            ) from None
        self._write(CHECKSUM.pack(self.checksum))

    def write_record(self, obj: object) -> int:
        encoder = Encoder(self.write_record)
        manifest = json.dumps(encoder.encode(obj), separators=(",", ":"), check_circular=False)
        sizes = SIZES.pack(len(manifest), sum(array.nbytes for array in encoder.arrays))
        self._write(sizes, manifest.encode("ascii"), *encoder.arrays)
        self.records += 1
        return self.records - 1

    def _write(self, *parts: Any) -> None:
        for part in parts:
            self.checksum = zlib.crc32(part, self.checksum)
        self.file.writelines(parts)


def _deserialize(file: BinaryIO, name: str) -> Any:
    version, places = _verify(file, name)
    build, records = _build if version == VERSION else format_1.migrate, dict[int, Any]()
    try:
        for number, (start, manifest_bytes, array_bytes) in enumerate(places):
            file.seek(start)
            decoder = Decoder(file, array_bytes, build, records)
            tree = records[number] = json.loads(
                file.read(manifest_bytes), object_hook=decoder.decode
            )
        return tree if version == VERSION else copy.deepcopy(tree)  # which builds its snapshots
    except (*MALFORMED, RecursionError) as error:
        raise StateError(f"{name} cannot be loaded: {error}") from error


def _verify(file: BinaryIO, name: str) -> tuple[int, list[tuple[int, int, int]]]:
    """Check the whole file before anything is built.

    Returns its version, and for each record the start of its manifest and its two sizes.
    """
    header = file.read(HEADER.size + SIZES.size)
    if not header:
        raise StateError(f"{name} is damaged: it is empty")
    if not MAGIC.startswith(header[: len(MAGIC)]):
        raise StateError(f"{name} is not a streamlof state file")
    if len(header) < HEADER.size + SIZES.size:
        raise StateError(f"{name} is damaged: it ends within its header")
    _, version = HEADER.unpack_from(header)
    if version > VERSION:
        raise StateError(
            f"{name} has format version {version}, newer than the version {VERSION} that this "
            "streamlof reads: upgrade streamlof"
        )
    size, checked, places = file.seek(0, os.SEEK_END), HEADER.size, []
    while checked + SIZES.size <= size:
        file.seek(checked)
        manifest, arrays = SIZES.unpack(file.read(SIZES.size))
        places.append((checked + SIZES.size, manifest, arrays))
        checked += SIZES.size + manifest + arrays
        if not manifest:  # no manifest is empty, but a hole in a file would be many such records
            break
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
    return version, places


def _build(name: str, state: Any) -> Any:
    if name not in CLASSES:
        raise ValueError(f"it holds a {name!r}, which this version of streamlof does not have")
    cls: Any = CLASSES[name]
    return cls(*state) if issubclass(cls, tuple) else cls.restored(state)
