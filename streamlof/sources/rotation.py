"""Finding where log rotation has put a file, and which came after it, by what they hold."""

import math
import os
import re
import stat
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from streamlof.sources.compression import DAMAGED, MAGIC_BYTES, SUFFIXES, opener_for
from streamlof.sources.position import HEAD_BYTES, Position

MAX_FOLDERS = 256  # that are searched for logrotate's `olddir`
UNREADABLE = (OSError, *DAMAGED)


class Generation(NamedTuple):
    """A file that the log may have been rotated to. They sort from the oldest to the newest."""

    modified: int
    number: float  # decides within one tick of the clock: log.2 is older than log.1
    path: Path
    inode: int
    is_rotation: bool  # its name is that of one


def modified_at(status: os.stat_result) -> int:
    return status.st_mtime_ns // 1_000_000


def open_content(path: Path) -> tuple[IO[bytes], bool]:
    """A file's bytes, and whether it is plain. Those are never served from a buffer."""
    file = path.open("rb", buffering=0)
    opener = opener_for(os.pread(file.fileno(), MAGIC_BYTES, 0))
    if opener is None:
        return file, True
    file.close()
    return opener(path), False


def generations(path: Path, folders: list[Path]) -> list[Generation]:
    """The files in some folders that are named after a log, but for any still being compressed."""
    stem, suffix = map(re.escape, (path.stem, path.suffix))
    number, date = r"\.(\d{1,7})", r"[-._](\d{4}[-_.\dT]{2,}?)"
    rotation = re.compile(
        rf"{stem}(?:{suffix}[-_](\d{{1,3}})|(?:{suffix})?(?:{number}|{date})(?:{suffix})?)"
        rf"(?:{'|'.join(map(re.escape, SUFFIXES))})?((?:-\d+)?\.backup)?"
    )
    found = []
    for other in (file for folder in folders for file in _named_after(path, folder)):
        # In this order, since a compressed file gets its source's time only when it is whole.
        if other == path or _is_being_made(other):
            continue
        with suppress(FileNotFoundError):
            match, status = rotation.fullmatch(other.name), other.stat()
            if stat.S_ISREG(status.st_mode):
                order = _order(*match.groups("")) if match else 0
                found.append(
                    Generation(modified_at(status), order, other, status.st_ino, bool(match))
                )
    return sorted(found)


def _named_after(path: Path, folder: Path) -> list[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [folder / entry.name for entry in entries if entry.name.startswith(path.stem)]
    return []


def _is_being_made(path: Path) -> bool:
    """Whether it is compressed, and the file that it is made from is still there."""
    if path.suffix not in SUFFIXES or not (source := _start_of(path.with_suffix(""))):
        return False
    return source.startswith(_start_of(path))


def _order(dashed: str, number: str, date: str, backup: str) -> float:
    """logrotate makes a backup of a new log that its writer created first."""
    if backup:
        return math.inf
    return int(re.sub(r"\D", "", date)) if date else -int(dashed or number)


class Search(NamedTuple):
    folders: list[Path]
    generations: list[Generation]
    own: Generation | None  # the one that the position belongs to

    def still_holds(self, path: Path) -> bool:
        """Whether no file has come, gone or been renamed since."""
        again = generations(path, self.folders)
        return {(g.path, g.inode) for g in again} == {(g.path, g.inode) for g in self.generations}

    def later(self, modified: int, live_start: bytes) -> list[Generation]:
        """The rotations after `own` or, without that, after a time in milliseconds.

        The newest is left out if it starts as the log does: it is a copy that is being made.
        """
        rotations = [each for each in self.generations if each.is_rotation]
        if rotations and live_start and _starts_like(rotations[-1].path, live_start):
            rotations.pop()
        own = self.own
        return [each for each in rotations if (each > own if own else each.modified > modified > 0)]


def search(path: Path, position: Position) -> Search:
    """In the log's folder and those within it; in one beside it only if that holds `own`."""
    folders = [path.parent, *_folders_in(path.parent, path)]
    listed = generations(path, folders)
    if (own := _own(listed, position)) is None and position.offset:
        for folder in _folders_in(path.parent.resolve().parent, path):
            if own := _own(generations(path, [folder]), position):
                return Search([*folders, folder], generations(path, [*folders, folder]), own)
    return Search(folders, listed, own)


def is_found(path: Path, position: Position) -> bool:
    """Whether a position belongs to a file, or to one that it has been rotated to."""
    if not (position.offset and path.is_file()):
        return False
    file, _ = open_content(path)
    with file:
        return position.seek_in(file) or search(path, position).own is not None


def _starts_like(path: Path, head: bytes) -> bool:
    """Whether a file and these first bytes agree for as far as both go."""
    start = _start_of(path)[: len(head)]
    return bool(start) and head.startswith(start)


def _start_of(path: Path) -> bytes:
    with suppress(*UNREADABLE):
        file, _ = open_content(path)
        with file:
            return file.read(HEAD_BYTES)
    return b""


def _own(candidates: list[Generation], position: Position) -> Generation | None:
    """A copy may lack the last lines that were read, since they were written while it was made."""
    nearest = sorted(candidates, key=lambda each: abs(each.modified - position.modified))
    alike = (each for each in nearest if position.may_begin(_start_of(each.path)))
    shorter = []
    for each in alike if position.offset else ():
        with suppress(*UNREADABLE):
            file, _ = open_content(each.path)
            with file:
                if position.seek_in(file):
                    return each
                file.seek(position.offset - 1)
                if position.head and each.is_rotation and not file.read(1):
                    shorter.append(each)
    return next(iter(shorter), None)


def _folders_in(parent: Path, path: Path) -> list[Path]:
    """One with a file of the log's own name belongs to another log."""
    with suppress(OSError), os.scandir(parent) as entries:
        folders = islice((Path(entry) for entry in entries if entry.is_dir()), MAX_FOLDERS)
        return [folder for folder in folders if not os.path.lexists(folder / path.name)]
    return []
