"""How rare each value of a category has lately been, in bounded memory."""

import math
import zlib
from collections.abc import Callable, Iterable

from streamlof.features.tallies import merge_values, rename_values
from streamlof.storage.state import Stateful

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

    def __init__(self) -> None:
        self.counts = {}
        self.events = [0] * _LEVELS
        self.total = 0
        self.commonest = ""

    @property
    def never_repeats(self) -> bool:
        return self.total >= _FEW and self.events[0] + self.events[1] == self.total

    def observe(self, value: str, learn: bool = True) -> float:
        """The rarity of a value, which is then counted if it is to be learned."""
        if len(value) > MAX_CHARACTERS:
            value = _abbreviate(value)
        count = self.counts.get(value, 0)
        level = count.bit_length()
        rarity = math.log10((self.total + 1) / (sum(self.events[: max(level, 2) + 2]) + 1))
        if learn:
            self._make_room(is_new=not count)
            self._count(value)
        return rarity if count else 2 * rarity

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

    def _make_room(self, is_new: bool) -> None:
        if self.total >= MEMORY:
            self._rebuild({value: count // 2 for value, count in self.counts.items()}, halved=True)
        elif is_new and len(self.counts) == MAX_VALUES:
            ranked = sorted(self.counts.items(), key=lambda entry: entry[1])
            self._rebuild(dict(ranked[MAX_VALUES // 2 :]), halved=False)

    def _count(self, value: str) -> None:
        count = self.counts[value] = self.counts.get(value, 0) + 1
        self.events[(count - 1).bit_length()] -= count - 1
        self.events[count.bit_length()] += count
        self.total += 1
        if count > self.counts.get(self.commonest, 0):
            self.commonest = value

    def _rebuild(self, counts: dict[str, int], halved: bool) -> None:
        self.counts = {value: count for value, count in counts.items() if count}
        self.total //= 2 if halved else 1
        self.events = [0] * _LEVELS
        for count in self.counts.values():
            self.events[count.bit_length()] += count
        self.events[0] = self.total - sum(self.events)


def _abbreviate(value: str) -> str:
    checksum = zlib.crc32(value.encode(errors="replace"))
    return f"{value[:MAX_CHARACTERS]}... {checksum:08x}"
