"""Text from a log, made safe to show."""

import sys


def printable(value: object) -> str:
    r"""The value as one line of visible characters.

    >>> print(printable("\x1b[2Jcafé\n"))
    \x1b[2Jcafé\n
    """
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value))


def notify(message: object) -> None:
    """Say something on stderr, which leaves stdout to the results."""
    print(printable(message), file=sys.stderr, flush=True)
