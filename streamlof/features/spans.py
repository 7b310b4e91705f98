"""The lines of one span of time, summed up."""

import re
from datetime import timedelta
from numbers import Real
from typing import Any, TypedDict

import numpy as np

from streamlof.events.records import SCALARS, Event, flatten
from streamlof.events.times import duration
from streamlof.features.lines import Line
from streamlof.features.sampling import offer
from streamlof.features.tallies import drop_lesser_half
from streamlof.storage.state import Stateful

AUTO, OFF = "auto", "off"
LENGTHS = (30.0, 60.0, 120.0, 300.0, 600.0)  # seconds
LEAST_EVENTS, LEAST_NUMBERS = 6, 24  # in an average span, unless it has the greatest length
SHORTEST, LONGEST = 0.1, 86_400.0
MAX_VALUES = 512  # of one field
SAMPLE = 128  # lines whose numbers are kept
# The lines that are kept as examples: the first few, and ever fewer after them.
EXAMPLES = frozenset(int(1.6**power) - 1 for power in range(64))
EXAMPLE_FIELDS, EXAMPLE_CHARACTERS = 32, 1000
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


class Span(Stateful):
    start: float
    end: float
    count: int = 0
    tallies: dict[Any, dict[str, int]]  # by field and value
    sample: list[dict[Any, float]]  # the numbers of some lines, until it closes
    numbers: dict[Any, list[float]]  # and then those of each field, in order
    examples: list[Example]

    def __init__(self, start: float, end: float) -> None:
        self.start, self.end = start, end
        self.tallies, self.sample, self.numbers, self.examples = {}, [], {}, []

    def add(self, line: Line, events: Any, position: int) -> None:
        """The line is that of `events[position]`, which is looked up only for an example."""
        tallies = self.tallies
        for field, text in line.texts.items():
            tally = tallies.get(field) or tallies.setdefault(field, {})
            if text in tally:
                tally[text] += 1
            else:
                if len(tally) == MAX_VALUES:
                    drop_lesser_half(tally)
                tally[text] = 1
        offer(self.sample, line.numbers, self.count, SAMPLE)
        if self.count in EXAMPLES:
            event = _abridged(flatten(events[position]))
            self.examples.append(Example(event=event, texts=line.texts, numbers=line.numbers))
        self.count += 1

    def close(self) -> None:
        for line in self.sample:
            for name, value in line.items():
                self.numbers.setdefault(name, []).append(value)
        for values in self.numbers.values():
            values.sort()
        self.sample = []


def _abridged(fields: Event) -> dict[Any, Any]:
    """An event of bounded size that can be saved."""
    return {
        name: value
        if type(value) in SCALARS and type(value) is not str
        else str(value)[:EXAMPLE_CHARACTERS]
        for (name, value), _ in zip(fields.items(), range(EXAMPLE_FIELDS), strict=False)
    }
