"""Telling the lines of a stack trace from those that begin an event."""

import re

_TRACE = re.compile(
    r"""\s+(?:at\ |File\ "|\.\.\.\ \d+\ )
    | \s*(?:Caused\ by|Suppressed):\s
    | Traceback\ \(most | During\ handling\ of | The\ above\ exception
    | (?>(?:[\w$]++\.)*)[\w$]*(?:Exception|Error)(?<!^Error)(?::\s|$)
    """,
    re.VERBOSE,
)


def is_trace(text: str) -> bool:
    """Whether a line is plainly part of a trace of Java, Python or the like.

    >>> [is_trace(text) for text in ("\\tat a.B.run(B.java:7)", "KeyError: 'id'", "Error: no disk")]
    [True, True, False]
    """
    return bool(_TRACE.match(text))
