"""Everything that is known about one key."""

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
from streamlof.monitor.footprint import footprint
from streamlof.monitor.incidents import Incidents
from streamlof.monitor.logs.log import MANY_VALUES, Log
from streamlof.monitor.pulse import Pulse
from streamlof.monitor.stages import Recipe, Rules, Stages, feature_name
from streamlof.storage.state import Stateful, require


class Model(Stateful):
    """The encoder and the log take each event as it comes. The stages score blocks of rows."""

    encoder: Encoder
    census: Census
    stages: Stages
    log: Log
    incidents: Incidents

    def __init__(self, recipe: Recipe) -> None:
        self.encoder, self.census, self.incidents = Encoder(), Census(), Incidents()
        self.stages = Stages(recipe, self.encoder.columns)
        self.log = Log(is_undecided=recipe.timed and recipe.interval != OFF)

    @functools.cached_property
    def trials(self) -> dict[float, Incidents]:
        """Its incidents at other thresholds, which are not saved."""
        return {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        require(self.stages.columns == self.encoder.columns, "the stages disagree")
        self.stages.columns = self.encoder.columns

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

    def footprint(self, events: int) -> int:
        """About how many bytes it takes with a default detector, once it has this many events."""
        encoder = self.encoder
        sizes = len(encoder.numbers), len(encoder.rarities), len(encoder.kinds)
        is_log = self.log.intervals is not None
        return footprint(*sizes, capacity_for(events), self.stages.timed, is_log)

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
        if line:
            self.add_numbers(line, row)
        if learn and len(encoder.maps.kept) > maps:
            census.start()
        elif learn and census.take(fields, row, time, len(encoder.kinds)):
            row = self._expire_fields(row, recipe)
        return fields, row, line

    def add_numbers(self, line: Line, row: list[float]) -> None:
        for name, column in self.encoder.numbers.items() if self.log.reads_numbers else ():
            if (value := row[column]) == value:
                line.numbers[name] = float(value)  # as it is from a column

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
        self.stages.redirect(recipe.directions)
        if changed or masks_more:
            self.encoder.mask(recipe.secrets)
            self.log.forget_lines(changed, recipe.secrets)
            self.incidents.told = [(field, None) for field, _ in self.incidents.told]
            self.stages.grader.signals.mute(self.stages.grader.count)

    def describe(self) -> dict[Any, dict[str, Any]]:
        """Each field's kind, and the names of the inputs that it gives the detector."""
        kinds = self.encoder.kinds | self.stages.counters()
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
