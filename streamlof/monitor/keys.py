"""The models of the most recently seen keys, within bounds on their number and memory."""

from collections import OrderedDict
from typing import Any

from streamlof.events.limits import BadEvent
from streamlof.events.values import as_text, is_missing
from streamlof.monitor.clock import Clock
from streamlof.monitor.first_rows import FirstRows
from streamlof.monitor.footprint import footprint
from streamlof.monitor.model import Model
from streamlof.monitor.stages import Recipe, Rules

MAX_KEYS, MAX_MEMORY = 100_000, 4 << 30  # by default
LEAST_ROOM = 8 << 20  # bytes that one key may take, whatever the bound
SLACK = 1.08  # times the bound: what the models may have grown to before they are measured
EVICTED_TO = 0.9  # times the bound, so that they need not be measured again at once
MAX_KEY_CHARACTERS = 1_000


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
    """Measuring a model takes a millisecond, so each has a forecast of the most that it holds by
    now. Only when those add up to more than the bound are the models measured, and keys evicted.
    """

    def __init__(self, max_keys: int, max_memory: int, clock: Clock) -> None:
        self.clock = clock
        self.max_keys = max_keys
        self.max_memory = max_memory
        self.models: OrderedDict[Any, Model] = OrderedDict()  # the idlest first
        self.memory = 0  # the total of their forecasts
        self.measured = 0  # what that was after the last `measure`
        self.evicted = 0
        self.outgrown = 0  # the evicted keys that were too large by themselves
        # Stages that were built for their scores alone, in room that no key needs.
        self._built: OrderedDict[FirstRows, int] = OrderedDict()
        self._built_bytes = 0

    @property
    def is_due(self) -> bool:
        """Whether `measure` must come before the next event."""
        return 2 * self.memory > self.max_memory and self.memory > self._limit()

    def touch(self, key: Any, model: Model) -> None:
        """Note that a key's model has learned."""
        self.models[key] = model
        self.models.move_to_end(key)
        self._charge(model)
        if len(self.models) > self.max_keys:
            self._evict(next(iter(self.models)))

    def has_room(self, events: dict[Any, int]) -> bool:
        """Whether known keys can learn this many more events each before `measure` is due."""
        models = ((self.models[key], more) for key, more in events.items())
        growth = sum(model.forecast(more) - model.charged for model, more in models)
        return self.memory + growth <= self._limit()

    def measure(self) -> None:
        """Evict the keys that are beyond the bounds. No model may have rows waiting for it."""
        for key, model in list(self.models.items()):
            if model.charged > model.size[0] * (1 + (SLACK - 1) / 4):
                model.measure()
                self._charge(model)
            if model.charged > max(self.max_memory, LEAST_ROOM):
                self._evict(key)
                self.outgrown += 1
        room = self.max_memory * (1 if self.memory <= self.max_memory else EVICTED_TO)
        while len(self.models) > (self.max_keys if self.memory <= room else 1):
            self._evict(next(iter(self.models)))
        self.measured = self.memory

    def early_score(self, rows: FirstRows, at: int, recipe: Recipe, rules: Rules) -> float:
        """The score of one of a key's first rows."""
        if at >= len(rows.scores) or recipe is not rows.recipe:
            room = rows.stages and (rows.stages.series.capacity, len(rows.stages.origins))
            stages = rows.catch_up(recipe, rules)
            if not rows.is_held:
                rows.stages = None
            elif room != (stages.series.capacity, len(stages.origins)):
                self._built_bytes -= self._built.pop(rows, 0)
                self._built[rows] = size = footprint(stages)
                self._built_bytes += size
                self._drop_built()
        return rows.scores[at]

    def release(self, rows: FirstRows) -> None:
        """Their key has warmed up, or is gone."""
        rows.is_held, rows.stages = False, None
        self._built_bytes -= self._built.pop(rows, 0)

    def _limit(self) -> float:
        """Forecasts stay below half of the bound for as long as the models are well below it."""
        bound = self.max_memory if len(self.models) > 1 else max(self.max_memory, LEAST_ROOM)
        return SLACK * bound if 4 * self.measured > bound else bound / 2

    def _charge(self, model: Model) -> None:
        forecast = model.forecast()
        self.memory, model.charged = self.memory + forecast - model.charged, forecast
        if self._built_bytes:
            self._drop_built()

    def _drop_built(self) -> None:
        """Newer ones go first, but for the newest: among keys in turn, the oldest comes next."""
        while self.memory + self._built_bytes > self.max_memory and len(self._built) > 1:
            newest, newest_size = self._built.popitem()
            rows, size = self._built.popitem()
            self._built[newest], rows.stages = newest_size, None
            self._built_bytes -= size

    def _evict(self, key: Any) -> None:
        model = self.models.pop(key)
        self.memory -= model.charged
        self.clock.pulses.pop(key, None)
        self.evicted += 1
        if model.first_rows is not None:
            self.release(model.first_rows)
