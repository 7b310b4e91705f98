"""What the commands say on a terminal, where text from a log must not act as control codes."""

import os
import shlex
from collections.abc import Iterable
from contextlib import AbstractContextManager

from streamlof.compiled import on_compile
from streamlof.text import notify


def shell_line(words: Iterable[str]) -> str:
    r"""A command to paste into a shell.

    >>> print(shell_line(["ls", "$(a b)", "a\n"]))
    ls '$(a b)' $'\x61\x0a'
    """
    return " ".join(shlex.quote(word) if word.isprintable() else _escaped(word) for word in words)


def _escaped(word: str) -> str:
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def compile_notice() -> AbstractContextManager[object]:
    """Explain the wait if kernels have to be compiled within this context."""
    return on_compile(
        lambda: notify("Compiling kernels. This happens once, and may take a minute.")
    )
