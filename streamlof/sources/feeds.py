"""Bytes as they arrive, and the pipe as a source of them."""

import os
import select
from collections.abc import Iterator
from typing import NamedTuple

from streamlof.sources.files import CHUNK_BYTES
from streamlof.sources.position import Position

POLL_SECONDS = 0.01


class Chunk(NamedTuple):
    """Some bytes, or none if a short wait brought none."""

    data: bytes = b""
    position: Position = Position()  # of their end
    new_file: str | None = None  # the name of the file that they are the start of
    cut: bool = False  # whether the file before that one lost its end
    offsets: dict[str, int] | None = None  # of a topic's partitions, after them
    is_unrepeatable: bool = False  # another run might get them in another order
    is_fleeting: bool = False  # another run would not get them at all
    is_behind: bool = False  # there are none, though the source may have more


def at_line_end(data: bytes) -> list[bytes]:
    r"""Whole lines apart from the half of one after them.

    >>> at_line_end(b"a\nb\nc"), at_line_end("a\n".encode("utf-16-le"))
    ([b'a\nb\n', b'c'], [b'a\x00\n\x00'])
    """
    end = data.rfind(b"\n") + 1
    while end and data[end : end + 1] == b"\0" and not data.endswith(b"\0\0\0", 0, end):
        end += 1
    return [part for part in (data[:end], data[end:]) if part]


def read_pipe(descriptor: int, name: str) -> Iterator[Chunk]:
    """All that has arrived at each moment, up to the end of the pipe."""
    new_file: str | None = name
    ended = False
    while not ended:
        data = bytearray()
        while len(data) < CHUNK_BYTES and _is_ready(descriptor, 0 if data else POLL_SECONDS):
            piece = os.read(descriptor, CHUNK_BYTES)
            if ended := not piece:
                break
            data += piece
        for part in at_line_end(bytes(data)):
            yield Chunk(part, new_file=new_file, cut=True, is_fleeting=True)
            new_file = None
        if not data:
            yield Chunk()


def _is_ready(descriptor: int, timeout: float) -> bool:
    return bool(select.select([descriptor], [], [], timeout)[0])
