"""The files that a command writes."""

import os
import stat
import sys
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

import click

from streamlof.storage.atomic import replacing
from streamlof.text import printable

STANDARD_STREAM = "-"


def refuse_overwriting(inputs: Iterable[str], outputs: Mapping[str, str | None]) -> None:
    """Refuse an output, given under its option, that is an input or another output by any name."""
    taken = {_identity(path, standard=0): "an input" for path in inputs}
    for option, path in outputs.items():
        if path is not None and (identity := _identity(path, standard=1)):
            if identity in taken:
                raise click.ClickException(
                    printable(f"{option} {path} would overwrite {taken[identity]}")
                )
            taken[identity] = f"the file of {option}"


def open_output(path: str) -> AbstractContextManager[BinaryIO]:
    """Open an output so that a run that fails leaves an older file as it was."""
    if path == STANDARD_STREAM:
        return nullcontext(sys.stdout.buffer)
    target = Path(path)
    return target.open("wb") if target.exists() and not target.is_file() else replacing(target)


def _identity(path: str, standard: int) -> object:
    """What all the names of one file have in common; None for a terminal or a device."""
    try:
        status = os.fstat(standard) if path == STANDARD_STREAM else Path(path).stat()
    except OSError:
        return Path(path).resolve()
    return None if stat.S_ISCHR(status.st_mode) else (status.st_dev, status.st_ino)
