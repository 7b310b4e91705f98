"""Encoding events column by column, which is the quick way in for those that hold no surprise."""

import operator
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from streamlof.events.limits import MAX_MAGNITUDE, BadEvent
from streamlof.events.records import SCALARS, Event, flatten
from streamlof.events.table import NUMBERS, TABLE_CELLS, Coded, Column, Table, as_list
from streamlof.events.values import as_number, as_text, is_missing
from streamlof.features.encoder import Encoder
from streamlof.features.kinds import MOST_NUMBERS
from streamlof.monitor.stages import Recipe


class NotByColumns(Exception):
    """Some event has to be looked at by itself."""


def coded(column: Column, convert: Callable[[Any], Any]) -> Coded:
    """The converted values, each of which is there once."""
    if not isinstance(column, Coded):
        rows = as_list(column)
        column = Coded.of(rows)
        if not {0, 1}.isdisjoint(column.values) and bool in set(map(type, rows)):
            return Coded.of(list(map(convert, rows)))
    return column.compact().map(convert).merged()


def places_of(keys: Coded) -> dict[Any, np.ndarray]:
    """The rows of each key, with the keys in the order of their last appearance."""
    ends = np.cumsum(np.bincount(keys.codes))
    rows = np.split(np.argsort(keys.codes, kind="stable"), ends[:-1])
    return dict(sorted(zip(keys.values, rows, strict=True), key=lambda each: each[1][-1]))


class Commonest(NamedTuple):
    """What `Encoder.commonest` was after each row."""

    before: dict[Any, str]
    by_field: dict[Any, Callable[[int], str]]

    def __getitem__(self, at: Any) -> Any:
        return self.before | {name: find(at) for name, find in self.by_field.items()}


class Columns:
    """A table's columns as numbers or as categories, each converted once for all keys."""

    def __init__(self, table: Table, recipe: Recipe) -> None:
        self.table, self.recipe = table, recipe
        self._flat: set[Any] = set()
        self._numbers: dict[Any, np.ndarray] = {}
        self._texts: dict[Any, Coded] = {}

    def split(self, encoder: Encoder, places: np.ndarray) -> tuple[np.ndarray, dict[Any, Coded]]:
        """Rows with their numbers in place, and the categories. The encoder stays as it is."""
        if encoder.maps.kept or encoder.count < encoder.trial_end or encoder.templates:
            raise NotByColumns
        if len(encoder.columns) > 4 * len(self.table.columns) + 16:  # which would be mostly empty
            raise NotByColumns
        rows, texts = np.full((len(encoder.columns), len(places)), np.nan).T, {}
        for name in self.table.columns:
            kind = encoder.kinds.get(name)
            if kind == "number":
                rows[:, encoder.numbers[name]] = self._as_numbers(name)[places]
            elif kind == "category":
                texts[name] = self._texts_at(name, places)
                if (guess := encoder.guesses.get(name)) and _may_change(guess.doubt, texts[name]):
                    raise NotByColumns
            elif kind is None and self._texts_at(name, places).values != [None]:
                raise NotByColumns
            elif name not in self._flat:
                if _is_nested(self.table.columns[name]):
                    raise NotByColumns
                self._flat.add(name)
        return rows, {name: own for name, own in texts.items() if own.values != [None]}

    def _as_numbers(self, name: Any) -> np.ndarray:
        if name not in self._numbers:
            values = self.table.columns[name]
            if not isinstance(values, np.ndarray):
                values = _numbers_in(values)
            if (np.abs(values) > MAX_MAGNITUDE).any():
                raise NotByColumns
            self._numbers[name] = values
        return self._numbers[name]

    def _texts_at(self, name: Any, places: np.ndarray) -> Coded:
        mask = self.recipe.secrets.value
        verbatim = self.recipe.schema.fixed_kind(name) not in (None, "number")

        def text_of(value: Any) -> str | None:
            if type(value) not in SCALARS:
                raise NotByColumns
            return None if is_missing(shown := mask(name, value), verbatim) else as_text(shown)

        if name not in self._texts:
            self._texts[name] = coded(self.table.columns[name], text_of)
        texts = self._texts[name]
        return texts if len(places) == len(texts) else texts[places].compact()


def observe(encoder: Encoder, rows: np.ndarray, texts: dict[Any, Coded], learn: bool) -> Commonest:
    """Complete the rows that `Columns.split` gave, as `Encoder.encode` would have."""
    commonest = Commonest(encoder.commonest, {})
    for name, own in texts.items():
        column, rarity = encoder.rarities[name]
        rows[:, column], commonest.by_field[name] = rarity.observe_all(own, learn)
        encoder.follow(name, rarity)
    encoder.count += len(rows) * learn
    return commonest


def as_columns(events: Sequence[Event]) -> Table | None:
    """Dicts as a table of their flat fields, unless one is bad or that would be too large."""
    if set(map(type, events)) != {dict}:
        return None
    first = events[0]
    if set(map(len, events)) == {len(first)} and SCALARS.issuperset(map(type, first.values())):
        with suppress(KeyError):
            return Table({name: list(map(operator.itemgetter(name), events)) for name in first})
    found: dict[Any, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], [None]))
    with suppress(BadEvent):
        for at, event in enumerate(events):
            for name, value in flatten(event).items():
                places, values = found[name]
                places.append(at)
                values.append(value)
        if len(found) * len(events) <= 2 * TABLE_CELLS:
            return Table({name: _scattered(*own, len(events)) for name, own in found.items()})
    return None


def _numbers_in(column: list | Coded) -> np.ndarray:
    if isinstance(column, Coded):
        return _numbers_in(column.values)[column.codes]
    if NUMBERS.issuperset(map(type, column)):
        with suppress(OverflowError):
            return np.array(column, float)
    raise NotByColumns


def _scattered(places: list[int], values: list[Any], length: int) -> Coded:
    """`values` begin with the None of all other places."""
    column = Coded(values, np.zeros(length, np.int64))
    column.codes[places] = np.arange(1, len(values))
    return column.merged() if set(map(type, values)) == {str, type(None)} else column


def _may_change(doubt: int, texts: Coded) -> bool:
    """Whether these values could bear on the guess that a field is a category."""
    present = filter(None, texts.values)
    return any(doubt < MOST_NUMBERS or as_number(text) is not None for text in present)


def _is_nested(column: Column) -> bool:
    return isinstance(column, list) and any(
        issubclass(kind, Mapping | list | tuple | np.ndarray) for kind in set(map(type, column))
    )
