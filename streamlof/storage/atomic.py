"""Writing a file so that it is always either all old or all new."""

import functools
import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PARTIAL_NAME = ".{name}.{token}.partial"
TOKEN_BYTES = 4
BUFFER_BYTES = 1 << 20


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` once it is complete and on the disk.

    It keeps the permissions of the file that it replaces, or else has `mode` less the umask.
    """
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    token = os.urandom(TOKEN_BYTES).hex()
    partial = target.with_name(PARTIAL_NAME.format(name=target.name, token=token))
    try:
        opener = functools.partial(os.open, mode=mode)
        with open(partial, "xb", BUFFER_BYTES, opener=opener) as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()
    _sync_folder(target.parent)


def remove_partial_saves(path: str | os.PathLike[str]) -> None:
    """Delete what killed processes left of their saves to `path`, which must have no writer now."""
    target = Path(path).resolve()
    pattern = PARTIAL_NAME.format(name=glob.escape(target.name), token="??" * TOKEN_BYTES)
    for partial in target.parent.glob(pattern):
        partial.unlink()


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut. Windows cannot open a folder."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
