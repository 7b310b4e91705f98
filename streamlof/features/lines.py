"""An event as a line of a log: the texts to count, and the numbers to watch."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from streamlof.events.schema import guess_kind, last_word
from streamlof.features import parameters
from streamlof.features.templates import Match, shown

MAX_PARAMETERS = 8  # of one message
MAX_CHARACTERS = 200
ADDRESS, NAME = ": address", ": name"  # after a message field's name, for its parameters
_STATUS = re.compile(r"[1-5]\d\d")


class Line:
    """The parameters of its messages are fields too."""

    __slots__ = ("new_messages", "new_words", "numbers", "replacements", "texts")

    def __init__(self) -> None:
        self.texts: dict[Any, str] = {}
        self.numbers: dict[Any, float] = {}
        self.new_messages: tuple[Any, ...] = ()  # the fields that hold a new kind
        self.new_words: Sequence[tuple[Any, float]] = ()  # in fields of codes, and their usual code
        self.replacements: tuple[tuple[Any, Match], ...] = ()  # templates that became one

    def add_category(self, field: Any, text: str) -> None:
        """An HTTP status counts as its class, such as 5xx."""
        if len(text) == 3 and _is_status(field) and _STATUS.fullmatch(text):
            text = f"{text[0]}xx"
        self.texts[field] = text[:MAX_CHARACTERS]

    def add_message(self, field: Any, parts: list[str], match: Match) -> None:
        """`parts` are its wording and its parameters by turns."""
        self.texts[field] = as_counted(match.template)
        if match.is_new:
            self.new_messages += (field,)
        if match.replaces:
            self.replacements += ((field, match),)
        if match.words and parameters.PARAMETER not in match.words[0]:
            self.texts[f"{field}{NAME}"] = match.words[0][:MAX_CHARACTERS]
        count = len(parts) // 2
        for index in range(min(count, MAX_PARAMETERS)):
            before, text = parts[2 * index], parts[2 * index + 1]
            if (number := parameters.quantity(text)) is not None:
                if _is_amount(before[-24:]):
                    self.numbers[_label(field, match.template, index, count)] = number
            elif address := parameters.address(text):
                self.texts.setdefault(f"{field}{ADDRESS}", address)
            else:
                self.texts.setdefault(f"{field}{NAME}", text[:MAX_CHARACTERS])


@functools.lru_cache(maxsize=1024)
def as_counted(template: str) -> str:
    return shown(template)[:MAX_CHARACTERS]


@functools.lru_cache(maxsize=256)
def _is_status(field: Any) -> bool:
    return "status" in str(field).lower() or last_word(str(field)) == "code"


@functools.lru_cache(maxsize=1024)
def _is_amount(before: str) -> bool:
    """Whether a number after these words measures something, unlike a port or an id."""
    word = last_word(before)
    return not word.endswith(("uid", "gid", "session")) and guess_kind(word, 1) == "number"


@functools.lru_cache(maxsize=1024)
def _label(field: Any, template: str, index: int, count: int) -> str:
    return f"{field}: {as_counted(template)}" + (f" (parameter {index + 1})" if count > 1 else "")
