"""One key's flat events as rows of numbers, a column for each field."""

import math
import reprlib
from typing import Any

from streamlof.events.limits import MAX_FIELDS, MAX_MAGNITUDE, BadEvent
from streamlof.events.records import Event
from streamlof.events.schema import FEATURE_KINDS, Schema
from streamlof.events.values import as_number, as_text, is_missing
from streamlof.features.lines import Line
from streamlof.features.maps import Maps
from streamlof.features.parameters import masked, split
from streamlof.features.rarity import Rarity
from streamlof.features.templates import Templates, shown
from streamlof.storage.state import Stateful, require

_PLAIN_NUMBERS = frozenset({float, int, bool})
_STAYING = 256  # of the first fields of a map, which may prove to be no data
_TRIAL_EVENTS = 3  # after this many, text in a field of numbers is a bad value
_NUMBERS_PER_TEXT = 8  # a category that holds this many numbers for each text is a number field


class Encoder(Stateful):
    """Numbers stay as they are, categories and messages become their rarity, and missing is NaN.

    Columns are appended, until `expire` makes a new list of them. A field whose first value was
    misleading changes its kind and gets a new column.
    """

    kinds: dict[Any, str]
    columns: list[tuple[Any, str]]  # the field and kind of each
    numbers: dict[Any, int]  # the column of each number field
    rarities: dict[Any, tuple[int, Rarity]]
    commonest: dict[Any, str]  # replaced on a change, so a reference is a snapshot
    trial_ends: dict[Any, int]
    doubts: dict[Any, int]  # for a guessed category, the numbers needed to undo it
    templates: dict[Any, Templates]  # of each message field
    maps: Maps
    count: int = 0

    def __init__(self) -> None:
        self.kinds, self.columns, self.numbers, self.rarities = {}, [], {}, {}
        self.commonest, self.trial_ends, self.doubts, self.templates = {}, {}, {}, {}
        self.maps = Maps()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        used = {*self.numbers.values(), *(column for column, _ in self.rarities.values())}
        require(used <= set(range(len(self.columns))), "a field has no column")
        messages = {name for name, kind in self.kinds.items() if kind == "message"}
        texts = {name for name, kind in self.kinds.items() if kind in FEATURE_KINDS[1:]}
        require(texts == self.rarities.keys(), "a category has no counts")
        require(messages <= self.templates.keys(), "a message field has no templates")

    def encode(
        self, event: Event, schema: Schema, learn: bool = True, line: Line | None = None
    ) -> list[float]:
        """An event's row, or BadEvent before any change. Only learning it adds columns.

        `line` is filled with its texts, and with the parameters of its messages.
        """
        row = [math.nan] * len(self.columns)
        numbers, rarities = self.numbers, self.rarities
        familiar: list[tuple[Any, str]] = []  # categories that are known to be valid as they are
        others: list[tuple[Any, Any]] = []
        for name, value in event.items():
            column = numbers.get(name)
            if column is None:
                kind = self.kinds.get(name, "number")
                if kind == "category" and type(value) is str and value in rarities[name][1].counts:
                    (others if name in self.doubts else familiar).append((name, value))
                elif kind in FEATURE_KINDS:
                    others.append((name, value))
            elif type(value) in _PLAIN_NUMBERS and -MAX_MAGNITUDE <= value <= MAX_MAGNITUDE:
                row[column] = value
            else:
                others.append((name, value))
        if others:
            checked = self._check(others, schema)
            if learn and (new := [name for name, *_ in checked if name not in self.kinds]):
                self._note_growth([name for name in new if name not in schema.fixed], event)
            for name, value, kind in checked:
                if kind != self.kinds.get(name):
                    if not learn:
                        continue
                    self._declare(name, kind, guessed=schema.fixed_kind(name) is None)
                    row += [math.nan] * (len(self.columns) - len(row))
                self._fill(row, name, value, learn, line)
        for name, text in familiar:
            self._observe(row, name, text, learn)
            if line:
                line.add_category(name, text)
        self.count += learn
        return row

    def expire(self, names: list[Any]) -> list[int]:
        """Forget these fields. Returns the former place of each column that is left."""
        lasting: list[dict[Any, Any]] = [self.kinds, self.trial_ends, self.templates]
        for name in names:
            for by_field in (*lasting, *self._of_kind()):
                by_field.pop(name, None)
        self.commonest = {name: v for name, v in self.commonest.items() if name in self.kinds}
        kept = sorted([*self.numbers.values(), *(column for column, _ in self.rarities.values())])
        places = {column: place for place, column in enumerate(kept)}
        self.columns = [self.columns[column] for column in kept]
        self.numbers = {name: places[column] for name, column in self.numbers.items()}
        self.rarities = {name: (places[at], rarity) for name, (at, rarity) in self.rarities.items()}
        return kept

    def _of_kind(self) -> tuple[dict[Any, Any], ...]:
        """What is known about fields for as long as they keep their kind."""
        return self.numbers, self.rarities, self.doubts

    def _note_growth(self, new: list[Any], event: Event) -> None:
        """A map's fields stay if they are still there after so many others have come."""
        if (prefix := self.maps.note(new, self.count)) is not None:
            first = [name for name in self.kinds if str(name).startswith(prefix)][:_STAYING]
            self.maps.add(prefix, [name for name in first if name in event])

    def _check(self, fields: list[tuple[Any, Any]], schema: Schema) -> list[tuple[Any, Any, str]]:
        """The fields that have a value, each with the kind that it is to have. Changes nothing."""
        checked = [
            (name, value, self._kind(name, value, schema))
            for name, value in fields
            if not is_missing(value, verbatim=schema.fixed_kind(name) not in (None, "number"))
        ]
        if new := [field for field in checked if field[0] not in self.kinds]:
            if len(self.kinds) + len(new) > MAX_FIELDS:
                raise BadEvent(f"the events have more than {MAX_FIELDS:,} different fields")
            checked.sort(key=lambda field: str(field[0]))  # so that key order never matters
        return checked

    def _kind(self, name: Any, value: Any, schema: Schema) -> str:
        kind = self.kinds.get(name) or schema.kind(name, value)
        if kind != "number" and self.doubts.get(name) != 1:
            return kind
        number = as_number(value)
        if number is None:
            if kind != "number" or self.count < self.trial_ends.get(name, 0):
                return "category"
            raise BadEvent(f"field {name!r} holds numbers, not {reprlib.repr(value)}")
        if not abs(number) <= MAX_MAGNITUDE:
            raise BadEvent(f"field {name!r} is {number}, beyond the limit of {MAX_MAGNITUDE}")
        return "number"

    def _declare(self, name: Any, kind: str, guessed: bool) -> None:
        is_new = name not in self.kinds
        self.kinds[name] = kind
        for by_field in self._of_kind():
            by_field.pop(name, None)
        if kind not in FEATURE_KINDS:
            return
        column = len(self.columns)
        self.columns.append((name, kind))
        if kind != "number":
            self.rarities[name] = column, Rarity()
            if kind == "message":
                self.templates[name] = Templates()
            elif guessed:
                self.doubts[name] = 0
        else:
            self.numbers[name] = column
            if guessed and is_new:
                self.trial_ends[name] = self.count + _TRIAL_EVENTS

    def _fill(self, row: list[Any], name: Any, value: Any, learn: bool, line: Line | None) -> None:
        if name in self.numbers:
            row[self.numbers[name]] = as_number(value)
        elif name in self.rarities:
            text = as_text(value)
            if self.kinds[name] == "message":
                text = self._template(name, text, learn, line)
            elif line:
                line.add_category(name, text)
            self._observe(row, name, text, learn)
            if learn and name in self.doubts:
                self._weigh_doubt(name, value)

    def _observe(self, row: list[Any], name: Any, text: str, learn: bool) -> None:
        column, rarity = self.rarities[name]
        row[column] = rarity.observe(text, learn)
        if rarity.commonest != self.commonest.get(name):
            self.commonest = {**self.commonest, name: rarity.commonest}

    def _template(self, name: Any, message: str, learn: bool, line: Line | None) -> str:
        parts = split(message)
        match = self.templates[name].match(masked(parts), learn)
        if match.replaces:
            self.rarities[name][1].merge(map(shown, match.replaces), shown(match.template))
        if line:
            line.add_message(name, parts, match)
        return shown(match.template)

    def _weigh_doubt(self, name: Any, value: Any) -> None:
        """Give up on a guessed category if it began with a stray text, such as "n/a"."""
        needed = self.doubts[name]
        needed += _NUMBERS_PER_TEXT if as_number(value) is None else -1
        if 0 < needed <= 3 * _NUMBERS_PER_TEXT:
            self.doubts[name] = needed
        else:
            del self.doubts[name]
