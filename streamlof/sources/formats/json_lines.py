"""JSON Lines: one object on each line."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any

import orjson

from streamlof.sources.block import MAX_DEPTH, MAX_FIELDS, TOO_MANY_FIELDS, Block
from streamlof.sources.formats.base import EventPerLine
from streamlof.sources.lines import Lines
from streamlof.sources.schema import Schema
from streamlof.sources.table import Event
from streamlof.storable import storable


@storable("sources.JsonLines")
class JsonLines(EventPerLine):
    """Also reads an array that is written with one object on each line."""

    name = "JSON Lines"

    def parse(self, lines: Lines, schema: Schema, final: bool) -> Iterator[Block]:
        events = _all_objects(lines.texts)
        if events is None:
            yield from super().parse(lines, schema, final)
        else:
            yield Block(lines.path, events, range(lines.start, lines.start + len(events)))

    def parse_line(self, text: str) -> Event | None:
        if text in ("[", "]"):
            return None
        event = _load(text.removesuffix(","))
        if not isinstance(event, dict):
            raise ValueError("not a JSON object")
        if _could_pass_limits([text]):
            _check_limits(event)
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


def _check_limits(event: Event) -> None:
    level: list = [event]
    fields = 0
    for _ in range(MAX_DEPTH):
        values = [
            value for outer in level for value in (outer.values() if type(outer) is dict else outer)
        ]
        level = [value for value in values if isinstance(value, dict | list)]
        fields += len(values) - len(level)
        if fields > MAX_FIELDS:
            raise ValueError(TOO_MANY_FIELDS)
    if level:
        raise ValueError(f"nested more than {MAX_DEPTH} deep")


def _load(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        cause = f"not JSON: {error.msg} at column {error.colno}"
    if "NaN" in text:  # not JSON, but Python writes it for a missing number
        with suppress(ValueError, TypeError, RecursionError):
            event = json.loads(text, parse_constant=lambda word: {"NaN": None}.get(word, word))
            return orjson.loads(orjson.dumps(event))
    raise ValueError(cause)
