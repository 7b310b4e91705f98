"""How rare each value of a category has lately been, in bounded memory."""

import math
import operator
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from streamlof.compiled import kernel, step
from streamlof.events.table import Coded
from streamlof.features.tallies import merge_values, rename_values
from streamlof.storage.state import Stateful, require

MAX_VALUES = 512
MAX_CHARACTERS = 96
MEMORY = 20_000  # events counted before every count is halved
_LEVELS = MEMORY.bit_length() + 1
_FEW = 32  # values that must be seen before a lack of repeats means anything


class Rarity(Stateful):
    """Counts of recent values, which turn each new one into a number.

    The rarity of a value is -log10 of the share of recent events whose value was about as rare or
    rarer. Values that are equally common all get 0, however many there are, and so does a new value
    in a field where most are new. For a value never seen before, the figure is doubled.

    >>> rarity = Rarity()
    >>> [rarity.observe(method) for method in ["GET", "POST"] * 500][-2:]
    [0.0, 0.0]
    >>> round(rarity.observe("TRACE"), 1), round(rarity.observe("TRACE"), 1)
    (6.0, 2.7)
    """

    counts: dict[str, int]
    events: list[int]  # [n]: the total of the counts of n binary digits; [0]: of forgotten values
    total: int
    commonest: str
    most: int = 0  # values that it has held at once

    def __init__(self) -> None:
        self.counts = {}
        self.events = [0] * _LEVELS
        self.total = 0
        self.commonest = ""

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        counts = self.counts.values()
        fit = len(self.events) == _LEVELS and len(counts) <= MAX_VALUES and self.total <= MEMORY
        require(fit and min(counts, default=1) > 0 and sum(counts) <= self.total, "bad counts")

    @property
    def never_repeats(self) -> bool:
        return self.total >= _FEW and self.events[0] + self.events[1] == self.total

    def observe(self, value: str, learn: bool = True) -> float:
        """The rarity of a value, which is then counted if it is to be learned."""
        return self._observe(_abbreviate(value) if len(value) > MAX_CHARACTERS else value, learn)

    def _observe(self, value: str, learn: bool) -> float:
        count = self.counts.get(value, 0)
        rarity = _rarity(count.bit_length(), self.total, self.events)
        if learn:
            if _is_full(count, self.total, len(self.counts)):
                self._make_room()
                count = self.counts.get(value, 0)
            self.counts[value], self.total = count + 1, self.total + 1
            _count(count, count.bit_length(), self.events)
            if not count and len(self.counts) > self.most:
                self.most = len(self.counts)
            if count >= self.counts.get(self.commonest, 0):
                self.commonest = value
        return rarity

    def observe_all(self, column: Coded, learn: bool) -> tuple[np.ndarray, Callable[[int], str]]:
        """`observe` for each value, or NaN for None; and a way to the commonest after each."""
        values = [v and (_abbreviate(v) if len(v) > MAX_CHARACTERS else v) for v in column.values]
        names = list(dict.fromkeys([*filter(None, values), *self.counts, self.commonest]))
        numbers = dict(zip(names, range(len(names)), strict=True))
        codes = np.array([numbers.get(value, -1) for value in values])[column.codes]
        rarities, commonest = np.empty(len(codes)), np.empty(len(codes), np.int64)
        done = 0
        while done < len(codes):
            held, counts = np.zeros(MAX_VALUES + 1, np.int64), np.zeros(len(names), np.int64)
            held[: (size := len(self.counts))] = list(map(numbers.__getitem__, self.counts))
            counts[held[:size]], events = list(self.counts.values()), np.array(self.events)
            tallies = counts, held, events, size, self.total, numbers[self.commonest]
            done, size, self.total, leader = _observe_all(
                codes, done, learn, rarities, commonest, *tallies
            )
            kept = map(names.__getitem__, held[:size].tolist())
            self.counts = dict(zip(kept, counts[held[:size]].tolist(), strict=True))
            self.events, self.commonest = events.tolist(), names[leader]
            self.most = max(self.most, size)
            if done < len(codes):
                rarities[done] = self._observe(names[codes[done]], learn)
                commonest[done], done = numbers[self.commonest], done + 1
        return rarities, lambda at: names[commonest[at]]

    def merge(self, old: Iterable[str], new: str) -> None:
        """Count as one value what has been counted as several."""
        *names, name = (_abbreviate(v) if len(v) > MAX_CHARACTERS else v for v in (*old, new))
        merge_values(self.counts, names, name)
        self._recount()

    def rename(self, rename: Callable[[str], str]) -> None:
        rename_values(self.counts, rename)
        self._recount()

    def _recount(self) -> None:
        self._rebuild(self.counts, halved=False)
        self.commonest = max(self.counts, key=self.counts.__getitem__, default="")

    def _make_room(self) -> None:
        if self.total >= MEMORY:
            self._rebuild({value: count // 2 for value, count in self.counts.items()}, halved=True)
        else:
            ranked = sorted(self.counts.items(), key=operator.itemgetter(1))
            self._rebuild(dict(ranked[MAX_VALUES // 2 :]), halved=False)

    def _rebuild(self, counts: dict[str, int], halved: bool) -> None:
        self.counts = {value: count for value, count in counts.items() if count}
        self.total //= 2 if halved else 1
        self.events = [0] * _LEVELS
        for count in self.counts.values():
            self.events[count.bit_length()] += count
        self.events[0] = self.total - sum(self.events)


# Python runs these three for one event, and the kernel for a column. A level is a count's
# number of binary digits.


@step
def _rarity(level: int, total: int, events: Any) -> float:
    as_rare = sum(events[: level + 2 if level > 2 else 4])
    return math.log10((total + 1) / (as_rare + 1)) * (1 if level else 2)


@step
def _is_full(count: int, total: int, size: int) -> bool:
    return total >= MEMORY or (count == 0 and size >= MAX_VALUES)


@step
def _count(count: int, level: int, events: Any) -> None:
    events[level] -= count
    events[level + (count & count + 1 == 0)] += count + 1


@kernel
def _observe_all(
    codes: np.ndarray,
    start: int,
    learn: bool,
    rarities: np.ndarray,
    commonest: np.ndarray,
    counts: np.ndarray,
    held: np.ndarray,
    events: np.ndarray,
    size: int,
    total: int,
    leader: int,
) -> tuple[int, int, int, int]:
    """Go on until room must be made. `held` are the first `size` codes to have been counted."""
    for at in range(start, len(codes)):
        code, rarities[at] = codes[at], math.nan
        if code >= 0:
            count = counts[code]
            level = math.frexp(float(count))[1]
            rarities[at] = _rarity(level, total, events)
            if learn:
                if _is_full(count, total, size):
                    return at, size, total, leader
                held[size], counts[code] = code, count + 1
                size, total = size + (count == 0), total + 1
                _count(count, level, events)
                leader = code if count >= counts[leader] else leader
        commonest[at] = leader
    return len(codes), size, total, leader


def _abbreviate(value: str) -> str:
    checksum = zlib.crc32(value.encode(errors="replace"))
    return f"{value[:MAX_CHARACTERS]}... {checksum:08x}"
