"""An event as a line of a log: the texts to count, and the numbers to watch."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from streamlof.compiled import kernel
from streamlof.events.records import Event, flatten
from streamlof.events.schema import guess_kind, last_word
from streamlof.events.table import Coded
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
        self.texts[field] = category_text(field, text)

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


class Lines:
    """The lines of one key's rows of a table, column by column.

    `has_numbers` grows by one for each line that is read, and says if its numbers are watched.
    """

    def __init__(
        self,
        texts: Mapping[Any, Coded],
        names: list[Any],
        numbers: np.ndarray,
        events: Sequence[Event],
        places: np.ndarray,
    ) -> None:
        self.names, self.numbers, self.events, self.places = names, numbers, events, places
        self.has_numbers: list[bool] = []
        self.has_gaps = bool(np.isnan(numbers).any())
        self.texts = {
            field: texts[field].map(functools.partial(_counted, field)).merged()
            for field in sorted(texts, key=str)
        }
        self.codes = np.array([column.codes for column in self.texts.values()])

    def event_at(self, at: int) -> Event:
        return flatten(self.events[self.places.item(at)])

    def line(self, at: int) -> Line:
        line = Line()
        line.texts = {field: text for field, texts in self.texts.items() if (text := texts[at])}
        if self.has_numbers[at]:
            row = zip(self.names, self.numbers[at].tolist(), strict=True)
            line.numbers = {name: value for name, value in row if value == value}
        return line

    def numbers_of(self, lines: list[int]) -> list[dict[Any, float]]:
        rows: list[dict[Any, float]] = [{} for _ in lines]
        for name, places, values in self._known(lines):
            for place, value in zip(places, values, strict=True):
                rows[place][name] = value
        return rows

    def columns_of(self, lines: list[int]) -> dict[Any, list[float]]:
        """The same numbers, by field."""
        return {name: values for name, _, values in self._known(lines)}

    def _known(self, lines: list[int]) -> Iterator[tuple[Any, Sequence[int], list[float]]]:
        """Each field that has numbers in these lines, where among them, and the numbers."""
        columns = self.numbers[lines].T
        if not self.has_gaps and all(map(self.has_numbers.__getitem__, lines)):
            return zip(self.names, repeat(range(len(lines))), columns.tolist() if lines else ())
        is_known = (columns == columns) & np.array([self.has_numbers[at] for at in lines], bool)
        places, values = is_known.nonzero()[1].tolist(), columns[is_known].tolist()
        spans = pairwise([0, *is_known.sum(axis=1).cumsum().tolist()])
        named = zip(self.names, spans, strict=True)
        return ((name, places[a:b], values[a:b]) for name, (a, b) in named if a < b)

    def tallies(self, lines: list[int]) -> Iterator[tuple[Any, dict[str, int]]]:
        """How often each field has each value in these lines, in order of first appearance."""
        if not self.texts:
            return
        most = max(len(column.values) for column in self.texts.values())
        found, counted = np.empty((2, len(self.texts), len(lines)), np.int64)
        sizes = np.zeros(len(self.texts), np.int64)
        _count(self.codes, np.array(lines), np.full(most, -1), found, counted, sizes)
        for (field, column), size, codes, counts in zip(
            self.texts.items(), sizes.tolist(), found, counted, strict=True
        ):
            values = map(column.values.__getitem__, codes[:size].tolist())
            tally = dict(zip(values, counts[:size].tolist(), strict=True))
            tally.pop(None, None)
            if tally:
                yield field, tally


@kernel
def _count(
    codes: np.ndarray,
    lines: np.ndarray,
    places: np.ndarray,
    found: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """For each field, list the `sizes` different codes of these lines, and count them."""
    for field in range(len(codes)):
        for line in lines:
            code = codes[field, line]
            if places[code] < 0:
                place = places[code] = sizes[field]
                found[field, place], counts[field, place] = code, 0
                sizes[field] += 1
            counts[field, places[code]] += 1
        for code in found[field, : sizes[field]]:
            places[code] = -1


def _counted(field: Any, text: str | None) -> str | None:
    return text and category_text(field, text)


def category_text(field: Any, text: str) -> str:
    """An HTTP status counts as its class, such as 5xx."""
    if len(text) == 3 and _is_status(field) and _STATUS.fullmatch(text):
        return f"{text[0]}xx"
    return text[:MAX_CHARACTERS]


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
