"""The lines of one span of time, summed up."""

import re
from bisect import bisect_left
from collections import defaultdict
from datetime import timedelta
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple, TypedDict

import numpy as np

from streamlof.events.records import SCALARS, Event
from streamlof.events.times import duration
from streamlof.features.lines import Line, Lines
from streamlof.features.sampling import offer
from streamlof.features.tallies import drop_lesser_half
from streamlof.storage.state import Stateful

AUTO, OFF = "auto", "off"
LENGTHS = (30.0, 60.0, 120.0, 300.0, 600.0)  # seconds
LEAST_EVENTS, LEAST_NUMBERS = 6, 24  # in an average span, unless it has the greatest length
SHORTEST, LONGEST = 0.1, 86_400.0
MAX_VALUES = 512  # of one field; after every so many lines, a tally with more is halved
SAMPLE = 128  # lines whose numbers are kept
# The lines that are kept as examples: the first few, and ever fewer after them.
EXAMPLES = sorted({int(1.6**power) - 1 for power in range(64)})
_IS_EXAMPLE = frozenset(EXAMPLES)
EXAMPLE_FIELDS, EXAMPLE_CHARACTERS = 32, 1000
_AS_THEY_ARE = SCALARS - {str}
_UNITS = {"ms": 1e-3, "s": 1, "": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def as_interval(value: Any) -> float | str:
    """`AUTO`, `OFF`, or a length in seconds.

    >>> [as_interval(value) for value in ("30s", "5m", 10, timedelta(hours=1), None, "Auto")]
    [30.0, 300.0, 10.0, 3600.0, 'off', 'auto']
    """
    seconds = value
    if value is None or isinstance(value, bool):
        return AUTO if value else OFF
    if isinstance(value, timedelta | np.timedelta64):
        seconds = duration(value)
    elif isinstance(value, str):
        if (text := value.strip().lower()) in (AUTO, OFF):
            return text
        if match := re.fullmatch(rf"(\d+(?:\.\d+)?) ?({'|'.join(_UNITS)})", text):
            seconds = float(match[1]) * _UNITS[match[2]]
    if not (isinstance(seconds, Real) and SHORTEST <= float(seconds) <= LONGEST):
        raise ValueError(
            f"interval must be auto, off, or from 0.1s to 1d, such as 30s or 5m, not {value!r}"
        )
    return float(seconds)


def length_for(rate: float, has_text: bool) -> float:
    """The length of span that suits so many events a second.

    A few lines of text can show a flood, but a few numbers show no shift in their median.
    """
    least = LEAST_EVENTS if has_text or rate * LENGTHS[0] >= LEAST_EVENTS else LEAST_NUMBERS
    return next((length for length in LENGTHS if rate * length >= least), LENGTHS[-1])


class Example(TypedDict):
    event: dict[Any, Any]
    texts: dict[Any, str]
    numbers: dict[Any, float]


class _Loan(NamedTuple):
    lines: Lines
    waiting: list[int]  # those that have not been summed up
    examples: list[int]


class Span(Stateful):
    """Lines come one by one, or are lent by a table, which is quicker to sum up in one go."""

    start: float
    end: float
    count: int = 0
    tallies: dict[Any, dict[str, int]]  # by field and value
    sample: list[Any]  # the numbers of some lines, or their places if lent, until it closes
    numbers: dict[Any, list[float]]  # and then those of each field, in order
    examples: list[Example]
    _loan = None

    def __init__(self, start: float, end: float) -> None:
        self.start, self.end = start, end
        self.tallies, self.sample, self.numbers, self.examples = {}, [], {}, []

    def add(self, line: Line, event: Event) -> None:
        tallies = self.tallies
        for field, text in line.texts.items():
            tally = tallies.get(field) or tallies.setdefault(field, {})
            tally[text] = tally.get(text, 0) + 1
        offer(self.sample, line.numbers, self.count, SAMPLE)
        if self.count in _IS_EXAMPLE:
            self._keep(line, event)
        self.count += 1
        if self.count % MAX_VALUES == 0:
            self._trim()

    def borrow(self, lines: Lines, places: list[int]) -> None:
        """The same as `add`, provided that `settle` comes before the next `add` or any reading."""
        if self._loan is None:
            self._loan = _Loan(lines, [], [])
        self._loan.waiting.extend(places)
        self.count += len(places)

    def settle(self) -> None:
        if self._loan:
            self._sum_up(self._loan)
            lent = [at for at in self.sample if type(at) is int]
            numbers = iter(self._loan.lines.numbers_of(lent))
            self.sample = [next(numbers) if type(at) is int else at for at in self.sample]
            for at in self._loan.examples:
                self._keep(self._loan.lines.line(at), self._loan.lines.event_at(at))
            del self._loan

    def close(self) -> None:
        numbers: dict[Any, list[float]] = defaultdict(list)
        if self._loan and len(self._loan.waiting) == self.count:
            self._sum_up(self._loan)
            numbers = self._loan.lines.columns_of(self.sample)
        else:
            self.settle()
            for line in self.sample:
                for name, value in line.items():
                    numbers[name].append(value)
        # In one order, however the lines came.
        self.numbers = {name: sorted(numbers[name]) for name in sorted(numbers, key=str)}
        self.tallies = {field: self.tallies[field] for field in sorted(self.tallies, key=str)}
        self.sample = []

    def _sum_up(self, loan: _Loan) -> None:
        lines, waiting, examples = loan
        seen = self.count - len(waiting)
        chosen = EXAMPLES[bisect_left(EXAMPLES, seen) : bisect_left(EXAMPLES, self.count)]
        examples += [waiting[nth - seen] for nth in chosen]
        free = max(SAMPLE - seen, 0)
        self.sample += waiting[:free]
        for nth, at in enumerate(waiting[free:], seen + free):
            offer(self.sample, at, nth, SAMPLE)
        while waiting:
            piece = waiting[: MAX_VALUES - seen % MAX_VALUES]
            for field, counts in lines.tallies(piece):
                if (tally := self.tallies.setdefault(field, counts)) is not counts:
                    for text, count in counts.items():
                        tally[text] = tally.get(text, 0) + count
            del waiting[: len(piece)]
            if (seen := seen + len(piece)) % MAX_VALUES == 0:
                self._trim()

    def _trim(self) -> None:
        for tally in self.tallies.values():
            if len(tally) > MAX_VALUES:
                drop_lesser_half(tally)

    def _keep(self, line: Line, event: Event) -> None:
        self.examples.append(
            Example(event=_abridged(event), texts=line.texts, numbers=line.numbers)
        )


def _abridged(fields: Event) -> dict[Any, Any]:
    """An event of bounded size that can be saved."""
    return {
        name: value if type(value) in _AS_THEY_ARE else str(value)[:EXAMPLE_CHARACTERS]
        for name, value in islice(fields.items(), EXAMPLE_FIELDS)
    }
