"""Opening a file or standard input, whether or not it is compressed."""

import io
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple, cast

from streamlof.events.block import InputError
from streamlof.sources.compression import DAMAGED, MAGIC_BYTES, opener_for

STDIN = "-"
CHUNK_BYTES = 1 << 20
PARQUET_MAGIC = b"PAR1\x15"


class OpenFile(NamedTuple):
    stored: io.BufferedReader
    content: io.BufferedReader  # the same, unless it is compressed


def display_name(path: str) -> str:
    return "stdin" if path == STDIN else path


def full_name(path: str) -> str:
    """One that means the same in any folder."""
    return display_name(path) if path == STDIN or "://" in path else str(Path(path).absolute())


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Make whatever goes wrong with a file an InputError that starts with its name."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{display_name(path)}: {error}") from None
    except DAMAGED as error:
        raise InputError(
            f"{display_name(path)}: the bz2, xz, zstd or gzip data is damaged: {error}"
        ) from None
    except OSError as error:
        raise InputError(f"{display_name(path)}: {error.strerror or error}") from None


@contextmanager
def open_file(path: str) -> Iterator[OpenFile]:
    with ExitStack() as stack:
        source = sys.stdin.buffer if path == STDIN else stack.enter_context(Path(path).open("rb"))
        if not hasattr(source, "peek"):
            source = io.BufferedReader(cast(io.RawIOBase, source))
        stored = content = cast(io.BufferedReader, source)
        if opener := opener_for(stored.peek(MAGIC_BYTES)):
            content = cast(io.BufferedReader, stack.enter_context(opener(stored)))
        yield OpenFile(stored, content)


@contextmanager
def seekable(file: OpenFile) -> Iterator[IO[bytes]]:
    """The file's content where it can be read in any order, as Parquet must be."""
    if file.content is file.stored and file.stored.seekable():
        yield file.stored
    else:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file.content, copy)
            yield copy
