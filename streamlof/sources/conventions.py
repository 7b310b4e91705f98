"""How one stream writes its values, which its first rows show."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

import numpy as np

from streamlof.events.block import Block, InputError
from streamlof.events.schema import is_clock
from streamlof.events.table import Coded, Column, Event, Table, as_list
from streamlof.events.times import is_time
from streamlof.events.units import common_unit, seconds_in
from streamlof.events.values import (
    MISSING,
    as_number,
    clean_text,
    evident_mark,
    is_missing,
    is_number,
    mostly_numbers,
)
from streamlof.sources.dates import AmbiguousDates, check_zones, choose_spelling, respell
from streamlof.sources.fields import Route, fold, holders, resolve
from streamlof.sources.options import DATE_ORDERS, Options
from streamlof.storage.state import Stateful

NUMBER, TEXT, VERBATIM, UNDECIDED = "number", "text", "verbatim", "undecided"
AMBIGUOUS = "could have decimals or thousands: give --decimal . or --decimal ,"
TOTALS = ("Total", "Total:", "Totals", "TOTAL", "Grand Total", "Grand total", "Sum")
DECIMALS = re.compile(r"-?\d+,\d+")
SPARSE = 4  # times as many fields in a stream as in one of its events
NUMBER_TYPES = {float, int, type(None)}

Faults = list[tuple[int, str, str]]  # the position, the field and the cause of each


class Hints:
    """What a format knows about its fields before any value is seen."""

    time: str | None = None  # the field in which the format itself puts the time
    text: ClassVar[tuple[str, ...]] = ()  # the fields that are text even when they hold digits
    commas_likely = False  # whether a decimal comma is as likely as a point
    may_have_totals = False  # whether a spreadsheet may have put a row of totals below the events


class Conventions(Stateful):
    """The kind of each field, the decimal mark and the spelling of times, for one stream.

    Text in a number field stays text, for the monitor to judge. A verbatim field is text that is
    never a missing value, such as the key "NA". A field without a value in the first rows is read
    value by value.
    """

    options: Options
    kinds: dict[Route, str]
    units: dict[Route, str]  # the words after a field's numbers that are no known unit
    decimal: str | None
    commas_likely: bool = False
    totals_in: str | None = None
    may_have_units: bool = False  # in the next row
    time: str | None = None
    time_spelling: str | None = None

    def __init__(self, options: Options) -> None:
        self.options = options
        self.kinds, self.units = {}, {}
        self.decimal = options.decimal

    @property
    def names(self) -> list[str]:
        return [".".join(route) for route in self.kinds]

    @property
    def plain_mark(self) -> str | None:
        """The mark with which a number that has no thousands separator can be read at sight."""
        return self.decimal or (None if self.commas_likely else ".")

    def learn(self, sample: dict[Route, list], hints: Hints) -> None:
        """Settle the fields of a file's first rows. What an earlier file settled stands."""
        verbatim = set(map(fold, self.options.text + hints.text))
        for route, values in sample.items():
            if self.kinds.get(route, UNDECIDED) == UNDECIDED:
                is_verbatim = fold(".".join(route)) in verbatim
                self.kinds[route] = VERBATIM if is_verbatim else _kind_of(route[-1], values)
                texts = [value for value in values if type(value) is str and not is_missing(value)]
                if self.kinds[route] == TEXT and (unit := common_unit(texts)):
                    self.kinds[route], self.units[route] = NUMBER, unit
            if route in self.units:
                sample[route] = self._without_unit(route, values)
        numbers = {route: sample[route] for route in sample if self.kinds[route] == NUMBER}
        self.commas_likely, self.may_have_units = hints.commas_likely, hints.may_have_totals
        self.decimal = self.options.decimal or self._decimal_mark(numbers)
        first, values = next(iter(sample.items()))
        has_totals = hints.may_have_totals and sum(map(values.count, TOTALS)) < 2
        self.totals_in = first[0] if has_totals and self.kinds[first] != VERBATIM else None
        if time := self.options.time or hints.time:
            self.time = resolve(time, self.names)
            self._learn_time(self.time, sample)

    def convert(self, block: Block) -> Block:
        """Type a block's values, and skip rows of totals, of units or with a bad time."""
        causes: dict[int, str] = {}
        faults: Faults = []
        if isinstance(block.events, Table):
            columns = block.events.columns
            if self.may_have_units and block.lines:
                self.may_have_units = False
                causes |= {0: "a row of units"} if self._are_units(block.events[0]) else {}
            for name, column in columns.items():
                columns[name] = self._convert_column(name, column, faults)
            totals = _rows_of_totals(columns.get(self.totals_in or "", []))
            causes = self._wordy_rows(columns) | totals | causes
        else:
            self._convert_events(block.events, faults)
        causes = {at: cause for at, name, cause in faults if name == self.time} | causes
        block.note_unusable((at, cause) for at, _, cause in faults if at not in causes)
        block.skip(causes)
        return block

    def _are_units(self, row: Event) -> bool:
        """Whether a table's first row has words, and no value, in the columns of numbers."""
        cells = [value for value in row.values() if not is_missing(value)]
        has_value = any(is_number(cell) or is_time(str(cell)) for cell in cells)
        numbers = (value for name, value in row.items() if self.kinds.get((name,)) == NUMBER)
        return not has_value and not (cells and all(map(is_missing, numbers)))

    def _wordy_rows(self, columns: dict[Any, Column]) -> dict[int, str]:
        """Rows with words in several columns of numbers, and a number in none, such as remarks."""
        numbers = [column for name, column in columns.items() if self.kinds.get((name,)) == NUMBER]
        if sum(not isinstance(column, np.ndarray) for column in numbers) < 2:
            return {}
        kinds = (list(map(type, row)) for row in zip(*map(as_list, numbers), strict=True))
        wordy = (at for at, row in enumerate(kinds) if row.count(str) > 1 and float not in row)
        return dict.fromkeys(wordy, "words where all of its numbers belong")

    def _learn_time(self, name: str, sample: dict[Route, list]) -> None:
        for route, values in sample.items():
            if ".".join(route) == name:
                times, _ = _convert_each(values, partial(self._convert_value, self.kinds[route]))
                try:
                    self.time_spelling = choose_spelling(name, times, self.options)
                except AmbiguousDates:
                    if self.time_spelling not in DATE_ORDERS:  # else an earlier file has told
                        raise
                spelled, _ = _convert_each(
                    times, partial(respell, spelling=self.time_spelling or "")
                )
                check_zones(spelled, self.options)

    def _decimal_mark(self, numbers: dict[Route, list]) -> str | None:
        """The mark that most numbers need, or else that of an earlier file."""
        texts = [value for values in numbers.values() for value in values if type(value) is str]
        votes = Counter(filter(None, map(evident_mark, texts)))
        if votes or self.decimal:
            return max(".,", key=votes.__getitem__) if votes else self.decimal
        for route, values in numbers.items():
            for value in values:
                if type(value) is str and self._is_ambiguous(value):
                    raise InputError(f"{'.'.join(route)!r:.60}: {value!r:.60} {AMBIGUOUS}")
        return None

    def _is_ambiguous(self, text: str) -> bool:
        marked = "," in text or ("." in text and self.commas_likely)
        return marked and is_number(text) and not evident_mark(text) and not seconds_in(text)

    def _convert_column(self, name: str, column: Column, faults: Faults) -> Column:
        if isinstance(column, Coded):
            own: Faults = []
            values = self._convert_column(name, column.values, own)
            causes = {code: cause for code, _, cause in own}
            for at in np.flatnonzero(np.isin(column.codes, list(causes))).tolist() if own else ():
                faults.append((at, name, causes[column.codes[at]]))
            return (
                values[column.codes]
                if isinstance(values, np.ndarray)
                else Coded(as_list(values), column.codes)
            )
        route = (name,)
        respelled = name == self.time and self.time_spelling
        if isinstance(column, np.ndarray) and not respelled:
            return column
        if respelled or self.kinds.get(route) != NUMBER:
            return self._convert_values(route, as_list(column), faults)
        if self.plain_mark == ".":
            with suppress(TypeError, ValueError):
                if "_" not in "".join(column):
                    return np.fromiter(map(float, column), np.float64, len(column))
        values = self._convert_values(route, as_list(column), faults)
        return (
            np.array(values, np.float64) if NUMBER_TYPES.issuperset(map(type, values)) else values
        )

    def _convert_events(self, events: list[Event], faults: Faults) -> None:
        """Where there are many kinds of event, a field is looked for only in those that have it."""
        places: dict[str, list[int]] | None = None
        if len(self.kinds) > SPARSE * max(map(len, events[:100]), default=0) > 0:
            places = defaultdict(list)
            for at, event in enumerate(events):
                for name in event:
                    places[name].append(at)
        for route in self.kinds:
            own = range(len(events)) if places is None else places[route[0]]
            found: Faults = []
            having = events if places is None else [events[at] for at in own]
            self._convert_field(route, holders(having, route), found)
            faults += [(own[at], name, cause) for at, name, cause in found]

    def _convert_field(self, route: Route, events: list[Event], faults: Faults) -> None:
        name = route[-1]
        values = [event.get(name) for event in events]
        converted = self._convert_values(route, values, faults)
        if converted != values:
            for event, value in zip(events, converted, strict=True):
                if name in event:
                    event[name] = value

    def _convert_values(self, route: Route, values: list, faults: Faults) -> list:
        name, kind = ".".join(route), self.kinds.get(route, UNDECIDED)
        errors: dict[int, str] = {}
        values = self._without_unit(route, values) if route in self.units else values
        if not NUMBER_TYPES.issuperset(map(type, values)):
            values, errors = _convert_each(values, partial(self._convert_value, kind))
        if name == self.time and self.time_spelling:
            values, more = _convert_each(values, partial(respell, spelling=self.time_spelling))
            errors |= more
        if errors and fold(name) not in map(fold, self.options.ignore):
            faults += [(at, name, f"{name!r:.60}: {error}") for at, error in errors.items()]
        return values

    def _without_unit(self, route: Route, values: list) -> list:
        unit = self.units[route]
        return [
            value.strip().removesuffix(unit) if type(value) is str else value for value in values
        ]

    def _convert_value(self, kind: str, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = clean_text(value)
        if kind == VERBATIM:
            return text or None
        if text in MISSING:
            return None
        if kind == TEXT and not (self.decimal == "," and DECIMALS.fullmatch(text)):
            return text
        if not self.decimal and self._is_ambiguous(text):
            raise ValueError(f"{text!r:.60} {AMBIGUOUS}")
        number = as_number(text, self.decimal)
        if number is None and kind == NUMBER and is_number(text):
            raise ValueError(f"{text!r:.60} is not a number with the decimal mark {self.decimal!r}")
        return text if number is None else number


def _convert_each(values: list, convert: Callable[[Any], Any]) -> tuple[list, dict[int, str]]:
    """The converted values, with None and a cause for each that is refused."""
    with suppress(TypeError, ValueError):
        distinct = set(values)
        if {str, type(None)}.issuperset(map(type, distinct)):
            table = {value: convert(value) for value in distinct}
            return list(map(table.__getitem__, values)), {}
    converted, errors = [], {}
    for position, value in enumerate(values):
        try:
            converted.append(convert(value))
        except ValueError as error:
            converted.append(None)
            errors[position] = str(error)
    return converted, errors


def _kind_of(name: str, values: list) -> str:
    if all(map(is_missing, values)):
        return UNDECIDED
    if any(is_clock(name, value) for value in values):
        return TEXT
    # A float would round a long serial number, such as that of a trace.
    serials = sum(type(value) is str and len(value) > 16 and value.isdigit() for value in values)
    return NUMBER if mostly_numbers(values) and 2 * serials < len(values) else TEXT


def _rows_of_totals(column: Column) -> dict[int, str]:
    if isinstance(column, np.ndarray) or set(column).isdisjoint(TOTALS):
        return {}
    return {at: "a row of totals" for at, text in enumerate(column) if text in TOTALS}
