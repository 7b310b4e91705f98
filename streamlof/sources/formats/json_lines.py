"""JSON Lines: one object on each line."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any

import orjson

from streamlof.events.block import Block
from streamlof.events.limits import MAX_DEPTH, MAX_FIELDS
from streamlof.events.records import flatten
from streamlof.events.table import Event
from streamlof.sources.conventions import Conventions
from streamlof.sources.formats.base import EventPerLine
from streamlof.sources.lines import Lines


class JsonLines(EventPerLine):
    """Also reads an array that is written with one object on each line."""

    name = "JSON Lines"

    def parse(self, lines: Lines, conventions: Conventions, final: bool) -> Iterator[Block]:
        events = _all_objects(lines.texts)
        if events is None:
            yield from super().parse(lines, conventions, final)
        else:
            yield Block(lines.path, events, range(lines.start, lines.start + len(events)))

    def parse_line(self, text: str) -> Event | None:
        if text in ("[", "]"):
            return None
        event = _load(text.removesuffix(","))
        if not isinstance(event, dict):
            raise ValueError("not a JSON object")
        if _could_pass_limits([text]):
            flatten(event)  # which refuses an event beyond them
        return event


def _all_objects(texts: list[str]) -> list[Event] | None:
    """The events, if every line is an object that is plainly within the limits."""
    with suppress(orjson.JSONDecodeError):
        events = list(map(orjson.loads, texts))
        if set(map(type, events)) == {dict} and not _could_pass_limits(texts):
            return events
    return None


def _could_pass_limits(texts: list[str]) -> bool:
    brackets = sum(max(map(str.count, texts, repeat(bracket))) for bracket in "{[")
    return brackets > MAX_DEPTH or max(map(len, texts)) > 2 * MAX_FIELDS


def _load(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        cause = f"not JSON: {error.msg} at column {error.colno}"
    if "NaN" in text or "Infinity" in text:  # not JSON, but Python writes them
        with suppress(ValueError, TypeError, RecursionError):
            event = json.loads(text, parse_constant=lambda word: {"NaN": None}.get(word, word))
            return orjson.loads(orjson.dumps(event))
    raise ValueError(cause)
