"""Text from a log, made safe to show."""

import sys

SECONDS_IN = {"d": 86_400, "h": 3_600, "min": 60, "s": 1}


def printable(value: object) -> str:
    r"""The value as one line of visible characters.

    >>> print(printable("\x1b[2Jcafé\n"))
    \x1b[2Jcafé\n
    """
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(value))


def notify(message: object) -> None:
    """Say something on stderr, which leaves stdout to the results."""
    print(printable(message), file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """
    >>> duration(0.25), duration(5400)
    ('0.25 s', '1.5 h')
    """
    unit = next((unit for unit, size in SECONDS_IN.items() if seconds >= size), "s")
    return f"{rounded(seconds / SECONDS_IN[unit])} {unit}"


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"
