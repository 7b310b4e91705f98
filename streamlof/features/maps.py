"""Objects whose keys are data, such as user ids, and would otherwise add fields without end."""

from collections.abc import Iterable
from typing import Any

from streamlof.events.records import Event
from streamlof.features.tallies import drop_lesser_half
from streamlof.storage.state import Stateful

# An object is a map once this many events have brought new keys to it, or fewer brought more keys.
EVENTS, FEW_EVENTS, KEYS = 64, 4, 1024
# Fields of the event itself are taken for data only while most events keep bringing new ones.
TOP_LEVEL_EVENTS, TOP_LEVEL_DECAY = 128, 2
MAX_OBJECTS = 1024
ANY = "*"


class Maps(Stateful):
    """Folds the entries of a map into a few fields: `hits.u17.ms` becomes `hits.*.ms`.

    Such a field holds the largest of the entries' numbers, or the first of their texts.
    """

    growth: dict[str, list[int]]  # by prefix: events with new keys, those keys, the last event
    kept: dict[str, list[Any]]  # by prefix of a map: the fields in it that stay as they are

    def __init__(self) -> None:
        self.growth, self.kept = {}, {}

    def note(self, new: Iterable[Any], count: int) -> str | None:
        """Count an event's new fields. Returns the prefix of an object that they show as a map."""
        keys: dict[str, int] = {}
        for name in map(str, new):
            for end in (0, *(at + 1 for at, letter in enumerate(name) if letter == ".")):
                keys[name[:end]] = keys.get(name[:end], 0) + 1
        found = []
        for prefix, added in keys.items():
            if prefix not in self.growth:  # the keys that it starts with are no growth
                if len(self.growth) == MAX_OBJECTS:
                    drop_lesser_half(self.growth)
                self.growth[prefix] = [0, 0, count]
                continue
            events, total, last = self.growth[prefix]
            if not prefix:
                events = max(events - TOP_LEVEL_DECAY * (count - last - 1), 0)
                total *= events > 0
            events, total = events + 1, total + added
            self.growth[prefix] = [events, total, count]
            has_many = total >= KEYS * (1 if prefix else 2) and events >= FEW_EVENTS
            if has_many or events >= (EVENTS if prefix else TOP_LEVEL_EVENTS):
                found.append(prefix)
        return max((prefix for prefix in found if prefix not in self.kept), key=len, default=None)

    def add(self, prefix: str, kept: Iterable[Any]) -> None:
        """The growth of the objects around a map was its own."""
        self.kept[prefix] = [name for name in kept if str(name).startswith(prefix)]
        self.growth = {at: grown for at, grown in self.growth.items() if not prefix.startswith(at)}

    def fold(self, fields: Event) -> Event:
        for prefix, kept in self.kept.items():
            folded: dict[Any, Any] = {}
            for name, value in fields.items():
                if not str(name).startswith(prefix) or name in kept or _is_folded(name, prefix):
                    folded[name] = value
                    continue
                _, dot, member = str(name)[len(prefix) :].rpartition(".")
                target = prefix + ANY + (dot + member if member.isidentifier() and dot else "")
                other = folded.get(target)
                if other is None or (_is_number(value) and _is_number(other) and value > other):
                    folded[target] = value
            fields = folded
        return fields


def _is_folded(name: Any, prefix: str) -> bool:
    """Whether a field comes from a map within the one at `prefix`."""
    return ANY in str(name)[len(prefix) :].split(".")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)
