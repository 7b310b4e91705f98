"""The models of the most recently seen keys, within bounds on their number and memory."""

from collections import OrderedDict
from typing import Any

from streamlof.events.limits import BadEvent
from streamlof.events.values import as_text, is_missing
from streamlof.monitor.clock import Clock
from streamlof.monitor.model import Model

MAX_KEYS, MAX_MEMORY = 100_000, 4 << 30  # by default
MAX_KEY_CHARACTERS = 1_000
COLUMNAR_RUN = 4  # events of one key, from which they are encoded faster together


def as_key(value: Any, field: str) -> str | int | float:
    """A key that can be saved, and that is the same from a dict or a column of floats."""
    if is_missing(value, verbatim=True):
        raise BadEvent(f"the key field {field!r} is missing")
    if isinstance(value, (int, float)):
        return int(value) if value % 1 == 0 else float(value)
    if len(key := as_text(value)) > MAX_KEY_CHARACTERS:
        raise BadEvent(f"the key field {field!r} is longer than {MAX_KEY_CHARACTERS:,} characters")
    return key


class Keys:
    def __init__(self, max_keys: int, max_memory: int, clock: Clock) -> None:
        self.clock = clock
        self.max_keys = max_keys
        self.max_memory = max_memory
        self.models: OrderedDict[Any, Model] = OrderedDict()  # the idlest first
        self.footprints: dict[Any, int] = {}
        self.memory = 0
        self.evicted = 0

    def touch(self, key: Any, model: Model) -> None:
        """Note that a key's model has learned, and evict the idlest others to make room."""
        self.models[key] = model
        self.models.move_to_end(key)
        footprint = model.footprint(model.encoder.count)
        self.memory += footprint - self.footprints.get(key, 0)
        self.footprints[key] = footprint
        self.evict()

    def evict(self) -> None:
        while len(self.models) > (self.max_keys if self.memory <= self.max_memory else 1):
            idlest, _ = self.models.popitem(last=False)
            self.memory -= self.footprints.pop(idlest)
            self.clock.pulses.pop(idlest, None)
            self.evicted += 1

    def suit_columns(self, events: int) -> bool:
        """Whether so many events give each key a run, and the latest key has no categories."""
        latest = next(reversed(self.models.values()), None)
        has_categories = latest is not None and bool(latest.encoder.rarities)
        return events >= COLUMNAR_RUN * (len(self.models) + 3) and not has_categories

    def has_room(self, events: dict[Any, int]) -> bool:
        """Whether known keys can learn this many more events each without an eviction."""
        growth = sum(
            self.models[key].footprint(self.models[key].encoder.count + more) - self.footprints[key]
            for key, more in events.items()
        )
        return len(self.models) == 1 or self.memory + growth <= self.max_memory
