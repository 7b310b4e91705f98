"""Finding where log rotation has put a file, by what it holds."""

import gzip
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

from streamlof.sources.files import GZIP_MAGIC

MARK_BYTES = 1024


class Position(NamedTuple):
    """How far a file has been read, and in hexadecimal the last bytes read, by which it is known.

    Names and inode numbers are no guide: rotation changes the one, and copying the other.
    """

    offset: int = 0
    mark: str = ""

    def after(self, data: bytes) -> "Position":
        mark = self.mark + data[-MARK_BYTES:].hex()
        return Position(self.offset + len(data), mark[-2 * MARK_BYTES :])

    def seek_in(self, file: IO[bytes]) -> bool:
        """Go to this position, and say whether the file is the one that it belongs to."""
        mark = bytes.fromhex(self.mark)
        file.seek(self.offset - len(mark))
        return file.read(len(mark)) == mark


def open_content(path: Path) -> IO[bytes]:
    """A file's bytes, uncompressed. Those of a plain file are never served from a buffer."""
    file = path.open("rb", buffering=0)
    if os.pread(file.fileno(), len(GZIP_MAGIC), 0) != GZIP_MAGIC:
        return file
    file.close()
    return cast(IO[bytes], gzip.open(path))


def find_moved(path: Path, position: Position) -> Path | None:
    """The file beside `path`, and named after it, that `position` belongs to."""
    return next((other for other in _relatives(path) if _holds(other, position)), None)


def find_successor(path: Path, finished: os.stat_result, position: Position) -> Path:
    """The file written after the one just finished: `path`, unless that was rotated out too."""
    rotated = re.compile(
        rf"{re.escape(path.stem)}(?:{re.escape(path.suffix)})?[-._](\d[-_\d]*)"
        rf"(?:{re.escape(path.suffix)})?(?:\.gz)?"
    )
    ages, own_age = {}, (finished.st_mtime_ns, 0)
    for other in _relatives(path):
        with suppress(FileNotFoundError):
            if match := rotated.fullmatch(other.name):
                status = other.stat()
                # Within one tick of the clock, log.2 is older than log.1.
                age = (status.st_mtime_ns, -int(re.sub(r"\D", "", match[1])))
                if os.path.samestat(status, finished):
                    own_age = age
                elif status.st_size:
                    ages[other] = age
    later = sorted((other for other in ages if ages[other] > own_age), key=ages.__getitem__)
    return next((other for other in later if not _holds(other, position)), path)


def _relatives(path: Path) -> list[Path]:
    """The other files whose names start as that of `path` does, the uncompressed ones first."""
    with suppress(OSError):
        others = [other for other in path.parent.iterdir() if other.name.startswith(path.stem)]
        files = [other for other in others if other != path and other.is_file()]
        return sorted(files, key=lambda other: (other.suffix == ".gz", other.name))
    return []


def _holds(path: Path, position: Position) -> bool:
    with suppress(OSError, EOFError, zlib.error), open_content(path) as file:
        return bool(position.offset) and position.seek_in(file)
    return False
