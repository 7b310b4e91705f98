"""Bytes as they arrive, from a pipe or from a file that is still being written."""

import gzip
import os
import select
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from streamlof.sources.files import CHUNK_BYTES
from streamlof.sources.rotation import Position, find_moved, find_successor, open_content

POLL_SECONDS = 0.01


class Chunk(NamedTuple):
    """Some bytes, or none if a short wait brought none."""

    data: bytes = b""
    position: Position = Position()  # of their end
    new_file: str | None = None  # the name of the file that they are the start of
    cut: bool = False  # whether the file before that one lost its end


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
        if data:
            yield Chunk(bytes(data), new_file=new_file, cut=True)
            new_file = None
        else:
            yield Chunk()


def _is_ready(descriptor: int, timeout: float) -> bool:
    return bool(select.select([descriptor], [], [], timeout)[0])


class FileFeed:
    """A file from a position on, and then each file that rotation has put in its place."""

    def __init__(
        self, path: Path, position: Position, follow: bool, notify: Callable[[str], None]
    ) -> None:
        self.path = path
        self.position = position
        self.follow = follow
        self.notify = notify
        self.cut = False

    def __iter__(self) -> Iterator[Chunk]:
        source: Path | None = self.path
        if self.position.offset and not self.path.exists():
            source = find_moved(self.path, self.position) or self.path
        while source:
            if self.follow and not source.exists():
                self.notify(f"Waiting for {self.path} to appear.")
                source = self.path
                while not source.exists():
                    yield self._wait()
            with open_content(source) as file:
                source = yield from self._read(file, str(source))

    def _read(self, file: IO[bytes], name: str) -> Generator[Chunk, None, Path | None]:
        """Read a file for as long as it is the one to read, and return the next."""
        is_plain = not isinstance(file, gzip.GzipFile)
        if not self.position.seek_in(file):
            return self._find_again(cut=False)
        while True:
            # Asked before reading, so that the last lines written to a rotated file are not missed.
            successor = self._successor(file)
            data = file.read(CHUNK_BYTES)
            # Checked after reading, so that no bytes come from a file rewritten meanwhile.
            if is_plain and not self.position.seek_in(file):
                return self._find_again(cut=True)
            if data:
                new_file = None if self.position.offset else name
                self.position = self.position.after(data)
                if is_plain:
                    file.seek(self.position.offset)
                yield Chunk(data, self.position, new_file, self.cut)
                self.cut = False
            elif successor:
                self.position = Position()
                return successor
            elif self.follow:
                yield self._wait()
            else:
                return None

    def _successor(self, file: IO[bytes]) -> Path | None:
        """The file that the writer has moved on to, which shows only once that is written to."""
        current = os.fstat(file.fileno())
        with suppress(FileNotFoundError):
            if os.path.samestat(self.path.stat(), current):
                return None
        successor = find_successor(self.path, current, self.position)
        with suppress(FileNotFoundError):
            return successor if successor.stat().st_size else None
        return None

    def _find_again(self, cut: bool) -> Path:
        """Where to go on, now that the file no longer holds what was read from it."""
        if moved := find_moved(self.path, self.position):
            return moved
        self.notify(f"{self.path} no longer holds what was read from it: starting at its line 1.")
        self.position, self.cut = Position(), cut
        return self.path

    def _wait(self) -> Chunk:
        time.sleep(POLL_SECONDS)
        return Chunk()
