"""What an event says about a cause: the number that a plot of that cause is made from."""

import math
import re
from collections.abc import Callable
from typing import Any

from streamlof.events.records import Event
from streamlof.events.values import as_number, as_text
from streamlof.features import parameters
from streamlof.features.lines import ADDRESS, MAX_CHARACTERS, NAME, Line
from streamlof.monitor import Cause

_PARAMETER = re.compile(r"(.*?): (.*?)(?: \(parameter (\d+)\))?", re.DOTALL)


def reader_of(cause: Cause, kinds: dict[Any, str]) -> Callable[[Event], float]:
    """A function of a flat event, which gives NaN if the event says nothing."""
    field, value = cause.field, as_text(cause.value)
    if cause.basis in ("rate", "silence"):
        return lambda _: 1.0
    if field not in kinds and (label := _PARAMETER.fullmatch(str(field))):
        source, template, place = label[1], label[2], int(label[3] or 1)
        if f": {template}" in (ADDRESS, NAME):
            word = re.compile(rf"(?<![\w.]){re.escape(value)}(?!\w|\.\d)")
            return lambda event: float(bool(word.search(str(event.get(source, "")))))
        return lambda event: _parameter(str(event.get(source, "")), template, place)
    if not cause.is_about_a_value:
        return lambda event: _or_nan(as_number(event.get(field)))
    if kinds.get(field) == "message":
        template = parameters.masked(parameters.split(value)) if cause.portion is None else value
        return lambda event: float(_fits(parameters.split(str(event.get(field, ""))), template))
    return lambda event: float(value in _spellings(field, as_text(event.get(field))))


def _spellings(field: Any, text: str) -> tuple[str, str]:
    """As it is, and as a log counts it."""
    line = Line()
    line.add_category(field, text)
    return text, line.texts[field]


def _fits(parts: list[str], template: str) -> bool:
    """Whether a message has a template's wording, in which a parameter may also be a word."""
    wording, (first, *pieces) = parameters.masked(parts), template.split(parameters.PARAMETER)
    at = len(first) if wording.startswith(first) else -1
    for piece in pieces:
        found = wording.find(piece, at) if at >= 0 else -1
        at = found + len(piece) if found >= 0 else -1
    return at >= 0 and (bool(pieces) or wording[:MAX_CHARACTERS] == template)


def _parameter(message: str, template: str, place: int) -> float:
    parts = parameters.split(message)
    is_there = 2 * place <= len(parts) and _fits(parts, template)
    return _or_nan(parameters.quantity(parts[2 * place - 1]) if is_there else None)


def _or_nan(number: float | None) -> float:
    return number if number is not None and math.isfinite(number) else math.nan
