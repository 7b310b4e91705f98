"""A place in a file, and how to know that file again without keeping any of its text."""

import hashlib
from typing import IO, NamedTuple

MARK_BYTES, HEAD_BYTES, HEAD_LINES = 1024, 4096, 32


class Position(NamedTuple):
    """How far a file has been read, with digests of the last bytes read and of its first lines.

    It is known by those. Names and inode numbers are no guide: rotation changes the one, and
    copying the other.
    """

    offset: int = 0
    mark: str = ""
    head: tuple[str, ...] = ()
    modified: int = 0  # the file's time when it was read, in milliseconds

    def seek_in(self, file: IO[bytes]) -> bool:
        """Go to this position, and say whether the file is the one that it belongs to."""
        return digest(self.last_bytes(file)) == self.mark or not self.offset

    def last_bytes(self, file: IO[bytes]) -> bytes:
        file.seek(start := max(self.offset - MARK_BYTES, 0))
        return file.read(self.offset - start)

    def may_begin(self, start: bytes) -> bool:
        """Whether its file and these first bytes agree for as many lines as both have."""
        lines = _line_digests(start)[: len(self.head)]
        return not self.head or (bool(lines) and lines == self.head[: len(lines)])


class Trail:
    """The position of a reader. The bytes that its digests are made from stay in memory."""

    def __init__(self, position: Position | None = None) -> None:
        self.position, self.first, self.last = position or Position(), b"", b""

    def take_up(self, file: IO[bytes]) -> None:
        """Go to the position in the file that it belongs to."""
        file.seek(0)
        self.first = file.read(min(HEAD_BYTES, self.position.offset))
        self.last = self.position.last_bytes(file)

    def advance(self, data: bytes, modified: int) -> Position:
        offset, _, head, _ = self.position
        self.last = (self.last + data[-MARK_BYTES:])[-MARK_BYTES:]
        if offset < HEAD_BYTES or not head:
            self.first += data[: HEAD_BYTES - len(self.first)]
            head = _line_digests(self.first)
        self.position = Position(offset + len(data), digest(self.last), head, modified)
        return self.position


def digest(data: bytes, size: int = 16) -> str:
    return hashlib.blake2b(data, digest_size=size).hexdigest()


def _line_digests(start: bytes) -> tuple[str, ...]:
    return tuple(digest(line, 4) for line in start.split(b"\n")[:-1][:HEAD_LINES])
