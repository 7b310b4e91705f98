"""Following a file through log rotation, so that each of its bytes comes once."""

import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, NamedTuple

from streamlof.sources.compression import DAMAGED
from streamlof.sources.feeds import POLL_SECONDS, Chunk, at_line_end
from streamlof.sources.files import CHUNK_BYTES
from streamlof.sources.position import Position, Trail
from streamlof.sources.rotation import modified_at, open_content, search

SEARCH_SECONDS = 1.0  # between searches for rotated files, while the log itself is empty


class Opened(NamedTuple):
    file: IO[bytes]
    is_plain: bool
    name: str
    data: bytes = b""  # its first, if they have been read


class FileFeed:
    """A file from a position on, and then each file that rotation has put in its place."""

    def __init__(
        self, path: Path, position: Position, follow: bool, notify: Callable[[str], None]
    ) -> None:
        self.path, self.trail, self.follow, self.notify = path, Trail(position), follow, notify
        self.cut = self.has_ended = False
        self.search_at = 0.0

    @property
    def position(self) -> Position:
        return self.trail.position

    def __iter__(self) -> Iterator[Chunk]:
        if self.position.offset:
            source = self._find_again()
        else:
            if self.follow and not self.path.exists():
                self.notify(f"Waiting for {self.path} to appear.")
            while self.follow and not self.path.exists():
                yield self._wait()
            source = _opened(self.path)
        while not self.has_ended:
            if source:
                with source.file:
                    source = yield from self._read(source)
            elif source := self._successor():
                self.trail = Trail()
            elif self.follow:
                yield self._wait()
            else:
                self.has_ended = True

    def _read(self, source: Opened) -> Generator[Chunk, None, Opened | None]:
        """Read a file for as long as it is the one to read. Returns the next, if that is known."""
        file, data, successor = source.file, source.data, None
        try:
            while True:
                modified = modified_at(status := os.fstat(file.fileno()))
                if not data:
                    data = file.read(CHUNK_BYTES)
                    # Checked after reading, so that no bytes come from a file rewritten meanwhile.
                    if source.is_plain and not self.position.seek_in(file):
                        self.cut = True
                        return self._find_again()
                if data:
                    yield from (self._chunk(part, source, modified) for part in at_line_end(data))
                    data = b""
                elif successor:
                    self.trail, following, successor = Trail(), successor, None
                    return following
                elif not self._is_live(status) and (successor := self._successor(status)):
                    continue  # once more, for the last lines that were written before the move
                elif self.follow:
                    yield self._wait()
                else:
                    self.has_ended = True
                    return None
        except DAMAGED as error:
            if source.name == str(self.path):
                raise
            self.notify(f"Lost the rest of {source.name}, which is damaged: {error}")
            self.trail.position, self.cut = self.position._replace(modified=modified), True
            return None
        finally:
            if successor:
                successor.file.close()

    def _chunk(self, data: bytes, source: Opened, modified: int) -> Chunk:
        new_file = None if self.position.offset else source.name
        self.trail.advance(data, modified)
        if source.is_plain:
            source.file.seek(self.position.offset)
        cut, self.cut = self.cut, self.cut and not new_file
        return Chunk(data, self.position, new_file, cut)

    def _is_live(self, status: os.stat_result) -> bool:
        with suppress(FileNotFoundError):
            return os.path.samestat(self.path.stat(), status)
        return False

    def _find_again(self) -> Opened | None:
        """The file that holds what was read, at that place. None if there is no more of it."""
        while True:
            if source := self._at_position(self.path):
                return source
            found = search(self.path, self.position)
            source = self._at_position(found.own.path) if found.own else None
            if source or found.still_holds(self.path):
                break
        if found.own is None:
            self.notify(
                f"{self.path} no longer holds what was read from it, and no rotated file does: "
                "whatever followed that is lost."
            )
        self.cut |= source is None
        return source

    def _at_position(self, path: Path) -> Opened | None:
        with suppress(FileNotFoundError, *DAMAGED):
            source = _opened(path)
            with ExitStack() as closing:
                closing.enter_context(source.file)
                if self.position.seek_in(source.file):
                    self.trail.take_up(source.file)
                    closing.pop_all()
                    return source
        return None

    def _successor(self, finished: os.stat_result | None = None) -> Opened | None:
        """The next file that has data. Rotation may be going on, so the choice is checked."""
        while True:
            live = _started(self.path)
            if live is None and self.follow and time.monotonic() < self.search_at:
                return None
            found = search(self.path, self.position)
            since = max(self.position.modified, modified_at(finished) if finished else 0)
            later = found.later(since, live.data if live else b"")
            others = (each.path for each in later if not finished or each.inode != finished.st_ino)
            rotated = next(filter(None, map(_started, others)), None)
            is_live = live is None or self._is_live(os.fstat(live.file.fileno()))
            if found.still_holds(self.path) and is_live:
                break
            for source in filter(None, (live, rotated)):
                source.file.close()
        self.search_at = time.monotonic() + SEARCH_SECONDS
        if rotated and live:
            live.file.close()
        if rotated and finished and found.own is None:
            self.notify(
                f"The file that was read is gone: others before {rotated.name} may be lost."
            )
        return rotated or live

    def _wait(self) -> Chunk:
        time.sleep(POLL_SECONDS)
        return Chunk()


def _opened(path: Path) -> Opened:
    return Opened(*open_content(path), str(path))


def _started(path: Path) -> Opened | None:
    """A file with its first bytes, if it has any."""
    with suppress(FileNotFoundError, *DAMAGED), ExitStack() as closing:
        source = _opened(path)
        closing.enter_context(source.file)
        if data := source.file.read(CHUNK_BYTES):
            closing.pop_all()
            return source._replace(data=data)
    return None
