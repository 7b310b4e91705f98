"""Everything that is known about one key."""

import copy
import functools
import math
from typing import Any

import numpy as np

from streamlof.compiled.growing import capacity_for
from streamlof.detectors.series.series import WARM_UP
from streamlof.events.records import Event
from streamlof.events.schema import FEATURE_KINDS
from streamlof.features.census import Census
from streamlof.features.encoder import Encoder, Oddity
from streamlof.features.lines import Line
from streamlof.features.spans import OFF
from streamlof.monitor.first_rows import FirstRows
from streamlof.monitor.footprint import footprint
from streamlof.monitor.incidents import Incidents
from streamlof.monitor.logs.log import MANY_VALUES, Log
from streamlof.monitor.pulse import Pulse
from streamlof.monitor.stages import Recipe, Rules, Stages, feature_name
from streamlof.storage.state import Stateful, require, storable

# The most bytes that a key in its warm-up takes: by itself, for a field, a number and a text.
KEY_BYTES, FIELD_BYTES, NUMBER_BYTES, TEXT_BYTES = 8192, 2048, 48, 800
STEP = 8  # events, for which one forecast holds
DOUBLING = 8192  # events, within which a key that has warmed up at most doubles in size


@storable
class Model(Stateful):
    """The encoder and the log take each event as it comes. The stages score blocks of rows."""

    encoder: Encoder
    census: Census
    first_rows: FirstRows | None  # until there are
    stages: Stages | None
    log: Log
    incidents: Incidents
    size: tuple[int, int, int] = (KEY_BYTES, 0, 0)  # bytes, events and fields, when last measured
    charged = 0  # the bytes that `Keys` has set aside for it
    is_record = True  # of its own in a file
    uncounted = ("trials", "charged", "size")

    def __init__(self, recipe: Recipe) -> None:
        self.encoder, self.census, self.incidents = Encoder(), Census(), Incidents()
        self.first_rows, self.stages = FirstRows(self.encoder.columns), None
        self.log = Log(is_undecided=recipe.timed and recipe.interval != OFF)

    @functools.cached_property
    def trials(self) -> dict[float, Incidents]:
        """Its incidents at other thresholds, which are not saved."""
        return {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        rows, columns = self.first_rows, self.encoder.columns
        if rows is not None:
            fits = len(rows) == self.encoder.count and max(rows.widths, default=0) <= len(columns)
            require(fits and self.stages is None, "the first rows disagree")
            rows.columns = columns
        else:
            require(self.stages and self.stages.columns == columns, "the stages disagree")
            self.stages.columns = columns  # type: ignore[union-attr]

    @property
    def warming_up(self) -> bool:
        return self.encoder.count < WARM_UP

    def progress(self) -> dict[str, Any]:
        events, intervals = self.encoder.count, self.log.intervals
        return {
            "events": events,
            "warming_up": self.warming_up,
            "events_to_warm_up": max(WARM_UP - events, 0),
            "interval_seconds": intervals.length if intervals else None,
            "intervals_to_warm_up": intervals.spans_to_warm_up if intervals else None,
        }

    def measure(self) -> None:
        self.size = footprint(self), self.encoder.count, len(self.encoder.kinds)

    def forecast(self, more: int = 0) -> int:
        """The most bytes that it takes after so many more events, judged by its last `size`."""
        (size, then, had), events, fields = self.size, self.encoder.count + more, self.encoder.kinds
        if self.stages is None:
            row = NUMBER_BYTES * len(fields) + TEXT_BYTES * len(self.encoder.rarities)
            return size + FIELD_BYTES * (len(fields) - had) + row * (events - then)
        return _forecast(self.size, events + -events % STEP * (events > then), len(fields))

    def build_stages(self, recipe: Recipe, rules: Rules) -> Stages:
        """Have the stages and the log learn the first rows, and take the next as they come."""
        rows = self.first_rows
        assert rows is not None
        self.stages, self.first_rows = rows.catch_up(recipe, rules), None
        for values, times in rows.blocks() if self.log.is_undecided else ():
            for (name, kind), column in zip(self.encoder.columns, values.T, strict=False):
                if kind == "number":
                    self.log.news.column(name, column, times, np.zeros(len(times)), True)
        self.measure()
        return self.stages

    def encode(
        self,
        fields: Event,
        time: float,
        recipe: Recipe,
        learn: bool,
        oddities: list[Oddity],
        wants_line: bool,
    ) -> tuple[Event, list[float], Line | None]:
        """The fields with their maps folded, their row, and their line if the log needs one."""
        encoder, census = self.encoder, self.census
        maps = len(encoder.maps.kept)
        fields = encoder.maps.fold(fields) if maps else fields
        line = Line() if wants_line or self.log.reads_texts or encoder.templates else None
        row = encoder.encode(fields, recipe.schema, learn, line, oddities)
        if oddities and (words := [odd for odd in oddities if not odd.is_unusable]):
            line = line or Line()
            line.new_words = [(odd.field, encoder.guesses[odd.field].usual) for odd in words]
        if line and (self.log.replaces_series or (self.log.is_undecided and self.stages)):
            numbers = encoder.numbers
            for name in (
                numbers if len(numbers) <= len(fields) else filter(numbers.__contains__, fields)
            ):
                if (value := row[numbers[name]]) == value:
                    line.numbers[name] = float(value)  # as it is from a column
        if learn and len(encoder.maps.kept) > maps:
            census.start()
        elif learn and census.take(fields, row, time, len(encoder.kinds)):
            row = self._expire_fields(row, recipe)
        return fields, row, line

    def decide(self, pulse: Pulse, recipe: Recipe) -> None:
        """Settle whether the key is a log."""
        values = {
            name: len(rarity.counts)
            for name, (_, rarity) in self.encoder.rarities.items()
            if not rarity.never_repeats
        }
        has_text = max(values.values(), default=0) > MANY_VALUES or any(
            len(templates.counts) > 1 or any("<" in known for known in templates.counts)
            for templates in self.encoder.templates.values()
        )
        self.log.decide(pulse, recipe.interval, has_text, max(values.values(), default=0) > 1)

    def retune(self, recipe: Recipe, masks_more: bool) -> None:
        before = self.encoder.kinds.copy()
        self.encoder.reconsider(recipe.schema, recipe.secrets)
        changed = [name for name, kind in before.items() if self.encoder.kinds.get(name) != kind]
        if self.stages:
            self.stages.redirect(recipe.directions)
        if changed or masks_more:
            self.encoder.mask(recipe.secrets)
            self.log.forget_lines(changed, recipe.secrets)
            self.incidents.told = [(field, None) for field, _ in self.incidents.told]
            if self.stages:
                self.stages.grader.signals.mute(self.stages.grader.count)

    def describe(self, recipe: Recipe) -> dict[Any, dict[str, Any]]:
        """Each field's kind, and the names of the inputs that it gives the detector."""
        stages = self.stages or copy.copy(self).build_stages(recipe, Rules(math.inf))
        kinds = self.encoder.kinds | stages.counters()
        for name, (_, counts) in self.encoder.rarities.items():
            if counts.never_repeats:
                kinds[name] = "identifier"
        watched = (*FEATURE_KINDS, "counter")
        return {
            name: {"kind": kind, "features": [feature_name(name, kind)] * (kind in watched)}
            for name, kind in kinds.items()
        }

    def _expire_fields(self, row: list[float], recipe: Recipe) -> list[float]:
        """Replace the stages by ones that have learned the census, but for this last row of it."""
        unseen, rows, times = self.census.end(list(self.encoder.kinds), len(row))
        if not unseen:
            return row
        kept = self.encoder.expire(unseen)
        self.log.news.forget(unseen)
        self.stages = Stages(recipe, self.encoder.columns)
        self.stages.score(
            np.ascontiguousarray(rows[:-1, kept]), times[:-1], recipe, Rules(math.inf), True
        )
        return [row[column] for column in kept]


@functools.lru_cache(maxsize=1024)
def _forecast(measured: tuple[int, int, int], events: int, fields: int) -> int:
    """A model grows at most in step with its events and its fields, but its arrays double."""
    size, then, had = measured
    growth = 1 + (events - then) / min(max(then, 1), DOUBLING)
    growth = max(growth, capacity_for(events) / capacity_for(then))
    return int(size * growth * max((fields + 1) / (had + 1), 1.0))
