"""One key's flat events as rows of numbers, a column for each field."""

import math
import reprlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from streamlof.events.limits import MAX_FIELDS, MAX_MAGNITUDE, BadEvent
from streamlof.events.records import Event
from streamlof.events.schema import FEATURE_KINDS, Schema, last_word
from streamlof.events.secrets import Secrets
from streamlof.events.values import as_number, as_text, is_missing
from streamlof.features.kinds import MANY_TEXTS, Guess
from streamlof.features.lines import MAX_CHARACTERS, Line
from streamlof.features.maps import Maps
from streamlof.features.parameters import masked, split
from streamlof.features.rarity import Rarity
from streamlof.features.templates import Templates, shown
from streamlof.storage.state import Stateful, require

_PLAIN_NUMBERS = frozenset({float, int, bool})
_STAYING = 256  # of the first fields of a map, which may prove to be no data


class Oddity(NamedTuple):
    """A value that a field of numbers cannot use, or a text among its codes."""

    field: Any
    value: Any
    is_unusable: bool

    def __str__(self) -> str:
        fault = "is not a number" if as_number(self.value) is None else "is out of range"
        return f"{self.field!r:.60}: {reprlib.repr(self.value)} {fault}"


class Encoder(Stateful):
    """Numbers stay as they are, categories and messages become their rarity, and missing is NaN.

    Columns are appended, until `expire` makes a new list of them. A field whose values change
    between numbers and text has a column for each.
    """

    kinds: dict[Any, str]
    columns: list[tuple[Any, str]]  # the field and kind of each
    numbers: dict[Any, int]  # the column of each number field
    rarities: dict[Any, tuple[int, Rarity]]
    commonest: dict[Any, str]  # replaced on a change, so a reference is a snapshot
    guesses: dict[Any, Guess]  # of the fields whose kind may yet change
    trial_end: int = 0  # the latest of theirs
    templates: dict[Any, Templates]  # of each message field
    maps: Maps
    count: int = 0

    def __init__(self) -> None:
        self.kinds, self.columns, self.numbers, self.rarities = {}, [], {}, {}
        self.commonest, self.guesses, self.templates = {}, {}, {}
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
        self,
        event: Event,
        schema: Schema,
        learn: bool = True,
        line: Line | None = None,
        oddities: list[Oddity] | None = None,
    ) -> list[float]:
        """An event's row, or BadEvent before any change. Only learning it adds columns.

        `line` is filled with its texts, and with the parameters of its messages. `oddities`
        gets the values that are unknown though they were there.
        """
        row = [math.nan] * len(self.columns)
        numbers, rarities, guesses = self.numbers, self.rarities, self.guesses
        familiar: list[tuple[Any, str]] = []  # categories that are known to be valid as they are
        others: list[tuple[Any, Any]] = []
        is_trial = learn and self.count < self.trial_end
        for name, value in event.items():
            column = numbers.get(name)
            if column is None:
                kind, guess = self.kinds.get(name, "number"), guesses.get(name)
                if value is None:
                    continue
                if (
                    kind == "category"
                    and type(value) is str
                    and value in rarities[name][1].counts
                    and not (guess and guess.heeds(value))
                ):
                    familiar.append((name, value))
                elif kind in FEATURE_KINDS or (guess and self.count < guess.trial_end):
                    others.append((name, value))
            elif type(value) in _PLAIN_NUMBERS and -MAX_MAGNITUDE <= value <= MAX_MAGNITUDE:
                row[column] = value
                if is_trial and (guess := guesses.get(name)) and self.count < guess.trial_end:
                    guess.firsts.append(float(value))
            else:
                others.append((name, value))
        for name, value in self._present(others, event, schema, learn) if others else ():
            if learn:
                self._review(name, value, schema)
                row += [math.nan] * (len(self.columns) - len(row))
            if name in numbers:
                row[numbers[name]] = self._number(name, value, learn, line, oddities)
            elif name in rarities:
                self._fill_text(row, name, as_text(value), learn, line)
        for name, text in familiar:
            self._observe(row, name, text, learn)
            if line:
                line.add_category(name, text)
        self.count += learn
        if is_trial:
            self._end_trials()
        return row

    def expire(self, names: list[Any]) -> list[int]:
        """Forget these fields. Returns the former place of each column that is left."""
        tables: list[dict[Any, Any]] = [self.kinds, self.guesses, self.templates]
        for name in names:
            for by_field in (*tables, self.numbers, self.rarities):
                by_field.pop(name, None)
        self.commonest = {name: v for name, v in self.commonest.items() if name in self.kinds}
        kept = sorted([*self.numbers.values(), *(column for column, _ in self.rarities.values())])
        places = {column: place for place, column in enumerate(kept)}
        self.columns = [self.columns[column] for column in kept]
        self.numbers = {name: places[column] for name, column in self.numbers.items()}
        self.rarities = {name: (places[at], rarity) for name, (at, rarity) in self.rarities.items()}
        return kept

    def settled_kinds(self, schema: Schema, secrets: Secrets) -> dict[Any, str]:
        """The kinds that these settings give to the fields that have another."""
        kinds = {}
        for name, kind in self.kinds.items():
            is_hidden = secrets.hides(name, is_number=kind == "number")
            kinds[name] = schema.fixed_kind(name) or ("secret" if is_hidden else kind)
        return {name: kind for name, kind in kinds.items() if kind != self.kinds[name]}

    def reconsider(self, schema: Schema, secrets: Secrets) -> None:
        """Follow new settings. A field that is no longer left out comes as a new one."""
        for name, kind in self.settled_kinds(schema, secrets).items():
            self.guesses.pop(name, None)
            self.templates.pop(name, None)
            self._declare(name, kind)
        for name, kind in list(self.kinds.items()):
            if kind in ("ignored", "secret") and not (
                schema.fixed_kind(name) or secrets.hides(name)
            ):
                if former := next((was for field, was in self.columns if field == name), None):
                    self._declare(name, former)
                else:
                    del self.kinds[name]

    def mask(self, secrets: Secrets) -> None:
        """Take the secrets out of the texts that have been counted."""
        for name, (_, rarity) in self.rarities.items():
            mask = partial(secrets.value, name)
            if name in self.templates:
                mask = partial(_masked_template, mask)
                self.templates[name].rename(mask)
            rarity.rename(mask)
        self.commonest = {name: rarity.commonest for name, (_, rarity) in self.rarities.items()}

    def _note_growth(self, new: list[Any], event: Event) -> None:
        """A map's fields stay if they are still there after so many others have come."""
        if (prefix := self.maps.note(new, self.count)) is not None:
            first = [name for name in self.kinds if str(name).startswith(prefix)][:_STAYING]
            self.maps.add(prefix, [name for name in first if name in event])

    def _present(
        self, fields: list[tuple[Any, Any]], event: Event, schema: Schema, learn: bool
    ) -> list[tuple[Any, Any]]:
        """The fields that have a value, or BadEvent before any change."""
        present = [
            (name, value)
            for name, value in fields
            if not is_missing(value, verbatim=schema.fixed_kind(name) not in (None, "number"))
        ]
        if learn and (new := [name for name, _ in present if name not in self.kinds]):
            if len(self.kinds) + len(new) > MAX_FIELDS:
                raise BadEvent(f"the events have more than {MAX_FIELDS:,} different fields")
            self._note_growth([name for name in new if name not in schema.fixed], event)
        present.sort(key=lambda field: str(field[0]))  # so that key order never matters
        return present

    def _review(self, name: Any, value: Any, schema: Schema) -> None:
        """Give a field the kind that it has with this value."""
        kind = self.kinds.get(name) or schema.kind(name, value)
        if (
            name not in self.kinds
            and not schema.fixed_kind(name)
            and _is_doubtful(name, kind, value)
        ):
            self.guesses[name] = Guess(self.count)
            self.trial_end = self.guesses[name].trial_end
        if guess := self.guesses.get(name):
            kind = guess.kind_after(kind, value, self.count)
            if (
                kind == "category"
                and name in self.numbers
                and schema.kind(name, value) == "message"
            ):
                kind = "message"
            if kind == "message":
                del self.guesses[name]
        if kind != self.kinds.get(name):
            self._declare(name, kind)

    def _end_trials(self) -> None:
        for guess in self.guesses.values():
            if guess.trial_end == self.count:
                guess.end_trial()

    def _declare(self, name: Any, kind: str) -> None:
        was_known, self.kinds[name] = name in self.kinds, kind
        self.numbers.pop(name, None)
        self.rarities.pop(name, None)
        if kind not in FEATURE_KINDS:
            return
        if was_known and (name, kind) in self.columns:
            column = self.columns.index((name, kind))
        else:
            column = len(self.columns)
            self.columns.append((name, kind))
        if kind == "number":
            self.numbers[name] = column
        else:
            self.rarities[name] = column, Rarity()
        if kind == "message":
            self.templates[name] = Templates()

    def _number(
        self, name: Any, value: Any, learn: bool, line: Line | None, oddities: list[Oddity] | None
    ) -> float:
        number = as_number(value)
        if number is not None and abs(number) <= MAX_MAGNITUDE:
            return number
        guess = self.guesses.get(name)
        is_code = number is None and guess is not None and guess.words is not None
        if is_code and line:
            line.add_category(name, as_text(value))
        is_news = is_code and guess and guess.is_new_word(as_text(value)[:MAX_CHARACTERS], learn)
        if oddities is not None and (is_news or not is_code):
            oddities.append(Oddity(name, value, is_unusable=not is_code))
        return math.nan

    def _fill_text(
        self, row: list[Any], name: Any, text: str, learn: bool, line: Line | None
    ) -> None:
        if self.kinds[name] == "message":
            text = self._template(name, text, learn, line)
        elif line:
            line.add_category(name, text)
        self._observe(row, name, text, learn)

    def _observe(self, row: list[Any], name: Any, text: str, learn: bool) -> None:
        column, rarity = self.rarities[name]
        row[column] = rarity.observe(text, learn)
        self.follow(name, rarity)

    def follow(self, name: Any, rarity: Rarity) -> None:
        """Take note of what a category has come to hold."""
        if rarity.commonest != self.commonest.get(name):
            self.commonest = {**self.commonest, name: rarity.commonest}
        if rarity.most > MANY_TEXTS:
            self.guesses.pop(name, None)

    def _template(self, name: Any, message: str, learn: bool, line: Line | None) -> str:
        parts = split(message)
        match = self.templates[name].match(masked(parts), learn)
        if match.replaces:
            self.rarities[name][1].merge(map(shown, match.replaces), shown(match.template))
        if line:
            line.add_message(name, parts, match)
        return shown(match.template)


def _masked_template(mask: Callable[[str], str], template: str) -> str:
    """That of the messages to come, which are masked before they are split."""
    shown = mask(template)
    return template if shown == template else masked(split(shown))


def _is_doubtful(name: Any, kind: str, value: Any) -> bool:
    """A status stays a category, and `created_at` a time. `cpu_time` may prove to be a number."""
    if kind == "time":
        return last_word(str(name)) == "time" and not isinstance(value, str)
    return kind == "number" or (kind == "category" and as_number(value) is None)
