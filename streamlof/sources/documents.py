"""JSON that is not one object on each line: arrays, pretty-printed objects, and wrapped records."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

from streamlof.events.limits import MAX_LINE_LENGTH
from streamlof.storage.state import Stateful

_decode = json.JSONDecoder(strict=False).raw_decode
_OPENING = re.compile(
    r"(?>(?:\s*+(?://|```)[^\n]*+\n?|\s*+[/`]++$)*)\s*+(\[?)\s*+(\{?)"
)  # after any remarks
_ITEM_ON_A_LINE = re.compile(r"\s*+\[[ \t]*+\n\s*+\{[^\n]*\},?[ \t]*+\n")
_LIST_OF_OBJECTS = re.compile(r'("(?:[^"\\]|\\.){1,200}")\s*+:\s*+(?=\[\s*+\{)')
_BETWEEN = re.compile(r"[\s,]*+")
_NEXT_ITEM = re.compile(r"\}\s*+,?\s*+(?=\{)")
_NEAR_END = 16  # characters; an error so near the end may be a word or a number that is cut
_OVERLAP = 1000  # characters that are kept while looking for the next array


class Document(Stateful):
    """Rewrites a document as JSON Lines, a record at a time. Any other text passes as it is.

    The records of a lone object are its longest list of objects, or the first that fills a MiB.
    """

    mode: Literal["undecided", "lines", "seeking", "array", "objects"] = "undecided"
    key: str | None = None  # of the arrays that hold records, in JSON
    text: str = ""  # kept back

    def rewrite(self, text: str, final: bool) -> str:
        if self.mode == "lines":
            return text
        self.text += text
        if self.mode == "undecided":
            self._decide(final)
            if self.mode not in ("lines", "undecided") and (opening := _OPENING.match(self.text)):
                self.text = self.text[opening.start(1) :]
        if self.mode in ("lines", "undecided"):
            text, self.text = (self.text, "") if self.mode == "lines" else ("", self.text)
            return text
        return "".join(record.replace("\n", " ") + "\n" for record in self._records(final))

    def _decide(self, final: bool) -> None:
        text = self.text[:MAX_LINE_LENGTH]
        final |= len(text) == MAX_LINE_LENGTH
        opening = _OPENING.match(text)
        assert opening is not None
        if not opening[2]:
            self.mode = "lines" if final or opening.end() < len(text) else "undecided"
            return
        start = opening.end() - 1
        value, end = _value_at(text, start)
        if value is None and (end >= 0 or not final):
            self.mode = "lines" if end >= 0 else "undecided"
        elif opening[1]:
            if final or text.find("\n", end) >= 0 or "{" in text[end:]:
                self.mode = "lines" if _ITEM_ON_A_LINE.match(text) else "seeking"
        elif value is None:
            keys = (
                m[1] for m in _LIST_OF_OBJECTS.finditer(text) if _value_at(text, m.end())[1] < 0
            )
            self.key = next(keys, None)
            self.mode = "seeking" if self.key else "lines"
        else:
            lists, is_followed = dict(_lists_of_objects(value)), bool(text[end:].strip())
            if lists and not (is_followed or final):
                return
            is_batch = len(value) == 1 and lists.keys() & value.keys()
            if lists and (is_batch or not is_followed):
                self.key, self.mode = json.dumps(max(lists, key=lists.__getitem__)), "seeking"
            else:
                self.mode = "objects" if "\n" in text[start:end] else "lines"

    def _records(self, final: bool) -> Iterator[str]:
        text, at = self.text, 0
        array = re.compile((rf"{re.escape(self.key)}\s*+:\s*+" if self.key else "") + r"\[")
        while True:
            if self.mode == "seeking":
                if not (found := array.search(text, at)):
                    at = max(at, len(text) - _OVERLAP)
                    break
                self.mode, at = "array", found.end()
            at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
            if at == len(text):
                break
            if text[at] == "]" and self.mode == "array":
                self.mode, at = "seeking", at + 1
            elif (end := _end_of_record(text, at, final)) is None:
                break
            else:
                yield text[at:end]
                at = end
        self.text = text[at:]


def _end_of_record(text: str, at: int, final: bool) -> int | None:
    """A damaged record, or one that is too long, runs up to what looks like the next."""
    value, end = _value_at(text, at)
    if value is not None and (final or end < len(text) or text[end - 1] == "}"):
        return end
    is_too_long = len(text) - at > MAX_LINE_LENGTH
    if (value is not None or end < 0) and not (final or is_too_long):
        return None
    if following := _NEXT_ITEM.search(text, at if end < 0 else max(at, end - 1)):
        return following.start() + 1
    return len(text) if final or is_too_long else None


def _value_at(text: str, at: int) -> tuple[Any, int]:
    """A value and its end; or None and where it is damaged, or -1 if more text may mend it."""
    try:
        value, end = _decode(text, at)
    except json.JSONDecodeError as error:
        is_cut = error.msg.startswith("Unterminated") or len(text) - error.pos < _NEAR_END
        return None, -1 if is_cut else error.pos
    except (RecursionError, ValueError):
        return None, at
    return ("null" if value is None else value), end


def _lists_of_objects(value: dict, depth: int = 3) -> Iterator[tuple[str, int]]:
    for key, inner in value.items():
        if isinstance(inner, dict) and depth:
            yield from _lists_of_objects(inner, depth - 1)
        with suppress(IndexError):
            if isinstance(inner, list) and isinstance(inner[0], dict):
                yield key, len(inner)
