"""One key's flat events as rows of numbers, a column for each field."""

import math
import reprlib
from typing import Any

from streamlof.events.limits import MAX_FIELDS, MAX_MAGNITUDE, BadEvent
from streamlof.events.records import Event
from streamlof.events.schema import FEATURE_KINDS, Schema
from streamlof.events.values import as_number, as_text, is_missing
from streamlof.features.rarity import Rarity
from streamlof.features.templates import template
from streamlof.storage.state import Stateful, require

_PLAIN_NUMBERS = frozenset({float, int, bool})
_TRIAL_EVENTS = 3  # after this many, text in a field of numbers is a bad value
_NUMBERS_PER_TEXT = 8  # a category that holds this many numbers for each text is a number field


class Encoder(Stateful):
    """Numbers stay as they are, categories and messages become their rarity, and missing is NaN.

    Columns are only ever appended. A field whose first value was misleading changes its kind and
    gets a new column.
    """

    kinds: dict[Any, str]
    columns: list[tuple[Any, str]]  # the field and kind of each
    numbers: dict[Any, int]  # the column of each number field
    rarities: dict[Any, tuple[int, Rarity]]
    commonest: dict[Any, str]  # replaced on a change, so a reference is a snapshot
    trial_ends: dict[Any, int]
    doubts: dict[Any, int]  # for a guessed category, the numbers needed to undo it
    count: int = 0

    def __init__(self) -> None:
        self.kinds, self.columns, self.numbers, self.rarities = {}, [], {}, {}
        self.commonest, self.trial_ends, self.doubts = {}, {}, {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        used = {*self.numbers.values(), *(column for column, _ in self.rarities.values())}
        require(used <= set(range(len(self.columns))), "a field has no column")

    def encode(self, event: Event, schema: Schema, learn: bool = True) -> list[float]:
        """An event's row, or BadEvent before any change. Only learning it adds columns."""
        row = [math.nan] * len(self.columns)
        numbers, others = self.numbers, []
        for name, value in event.items():
            column = numbers.get(name)
            if column is None:
                if self.kinds.get(name, "number") in FEATURE_KINDS:
                    others.append((name, value))
            elif type(value) in _PLAIN_NUMBERS and -MAX_MAGNITUDE <= value <= MAX_MAGNITUDE:
                row[column] = value
            else:
                others.append((name, value))
        if others:
            for name, value, kind in self._check(others, schema):
                if kind != self.kinds.get(name):
                    if not learn:
                        continue
                    self._declare(name, kind, guessed=schema.fixed_kind(name) is None)
                    row += [math.nan] * (len(self.columns) - len(row))
                self._fill(row, name, value, learn)
        self.count += learn
        return row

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
        for by_field in (self.numbers, self.rarities, self.doubts):
            by_field.pop(name, None)
        if kind not in FEATURE_KINDS:
            return
        column = len(self.columns)
        self.columns.append((name, kind))
        if kind != "number":
            self.rarities[name] = column, Rarity()
            if guessed and kind == "category":
                self.doubts[name] = 0
        else:
            self.numbers[name] = column
            if guessed and is_new:
                self.trial_ends[name] = self.count + _TRIAL_EVENTS

    def _fill(self, row: list[Any], name: Any, value: Any, learn: bool) -> None:
        if name in self.numbers:
            row[self.numbers[name]] = as_number(value)
        elif name in self.rarities:
            column, rarity = self.rarities[name]
            text = as_text(value)
            text = template(text) if self.kinds[name] == "message" else text
            row[column] = rarity.observe(text, learn)
            if rarity.commonest != self.commonest.get(name):
                self.commonest = {**self.commonest, name: rarity.commonest}
            if learn and name in self.doubts:
                self._weigh_doubt(name, value)

    def _weigh_doubt(self, name: Any, value: Any) -> None:
        """Give up on a guessed category if it began with a stray text, such as "n/a"."""
        needed = self.doubts[name]
        needed += _NUMBERS_PER_TEXT if as_number(value) is None else -1
        if 0 < needed <= 3 * _NUMBERS_PER_TEXT:
            self.doubts[name] = needed
        else:
            del self.doubts[name]
