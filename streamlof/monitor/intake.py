"""Encoding events, one by one or column by column, into batches for the stages."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from streamlof.detectors.series.series import WARM_UP
from streamlof.events.frames import INDEX
from streamlof.events.limits import BadEvent
from streamlof.events.records import Event, flatten
from streamlof.events.secrets import Masked
from streamlof.events.table import TABLE_CELLS, Table
from streamlof.events.times import parse_time, parse_times
from streamlof.features.encoder import Oddity
from streamlof.features.lines import Lines
from streamlof.monitor.batches import Batch, Run
from streamlof.monitor.cases import Cases
from streamlof.monitor.follower import Follower
from streamlof.monitor.keys import Keys, as_key
from streamlof.monitor.logs.news import MAX_NUMBERS
from streamlof.monitor.model import Model
from streamlof.monitor.setup import Setup
from streamlof.monitor.tables import Columns, NotByColumns, as_columns, coded, observe, places_of

# These bound the working memory of a batch that is encoded event by event.
MAX_EVENTS, MAX_CELLS = 16_384, 1 << 19
FIRST_EVENTS = 1024  # which show how wide a table of the next would be
COLUMNAR_RUN = 12  # events of one key, from which they are encoded faster together


class Intake(Follower):
    def __init__(self, setup: Setup, keys: Keys, cases: Cases) -> None:
        super().__init__(setup, keys, cases)
        self.key, self.time = setup.parameters["key"], setup.parameters["time"]
        self.last_time = math.nan
        self.unusable = 0  # values

    @functools.cached_property
    def stranger(self) -> Model:
        """Scores the events of keys that have no model, when none may be made."""
        return Model(self.recipe)

    def batches(self, events: Sequence[Event]) -> Iterator[tuple[Sequence[Event], Batch]]:
        """Encode by columns where possible, once the first rows have shown what the fields are."""
        start = 0
        while start < len(events):
            latest = self._latest()
            end = start + (
                TABLE_CELLS // (len(latest.encoder.kinds) + 1) if latest else FIRST_EVENTS
            )
            yield from self._batches(events[start:end])
            start = end

    def _batches(self, events: Sequence[Event]) -> Iterator[tuple[Sequence[Event], Batch]]:
        table, latest = None, self._latest()
        has_messages = latest is not None and latest.encoder.templates
        if len(events) >= COLUMNAR_RUN * (len(self.keys.models) + 1) and not has_messages:
            table = events if isinstance(events, Table) else as_columns(events)
        start, step = 0, 4 if table else MAX_EVENTS
        while start < len(events):
            if table and (batch := self._by_columns(table[start:], rest := events[start:])):
                yield rest, batch
                return
            batch = self._by_events(piece := events[start : start + step])
            yield piece, batch
            start, step = start + len(batch.index) + len(batch.rejected), min(step * 4, MAX_EVENTS)

    def _latest(self) -> Model | None:
        return next(reversed(self.keys.models.values()), None)

    def take(self, event: Event, position: int, batch: Batch, latest: dict[Model, Run]) -> int:
        """Add an event to a batch that has these latest runs, or raise BadEvent.

        Returns the width of its row.
        """
        fields, learn = self.recipe.secrets.masked(flatten(event)), self.learn
        key = None if self.key is None else as_key(fields.get(self.key), self.key)
        time = math.nan if self.time is None else self._time_of(fields)
        known = self.keys.models.get(key)
        model = known or (Model(self.recipe) if learn else self.stranger)
        if model.stages is None and not learn:
            self._build_stages(key, model)
        oddities: list[Oddity] = []
        precedents = self.cases.precedents.get(key)
        fields, row, line = model.encode(
            fields, time, self.recipe, learn, oddities, bool(precedents and precedents.real)
        )
        self.last_time, place = time, len(batch.index)
        if oddities:
            unusable = [(position, str(odd)) for odd in oddities if odd.is_unusable]
            batch.unusable += unusable
            self.unusable += len(unusable)
        if (stages := model.stages) is None:
            self._defer(key, model, row, time, batch)
        else:
            run = latest.get(model)
            if (
                run is None
                or run.stages is not stages
                or len(row) * len(run.places) != len(run.rows)
            ):
                run = latest[model] = Run(model, stages, key, self.rules(key))
                batch.runs.append(run)
            run.places.append(place)
            run.rows.fromlist(row)
            run.commonest.append(model.encoder.commonest)
        if learn:
            self.keys.touch(key, model)
        batch.index.append(position)
        batch.keys.append(key)
        batch.times.append(time)
        batch.severities.append(0.0)
        batch.lines.append(model.log.news.lines if model.log.replaces_series else -1)
        if learn or known:
            self.follow(key, model, time, line, fields, batch, place)
        batch.nows.append(self.keys.clock.now)
        return len(row)

    def _defer(self, key: Any, model: Model, row: list[float], time: float, batch: Batch) -> None:
        rows = model.first_rows
        assert rows is not None
        batch.early.append((len(batch.index), rows, len(rows)))
        rows.append(row, time)
        if len(rows) == WARM_UP:
            self._build_stages(key, model)

    def _build_stages(self, key: Any, model: Model) -> None:
        rows = model.first_rows
        assert rows is not None
        model.build_stages(self.recipe, self.rules(key))
        self.keys.release(rows)

    def _time_of(self, fields: Event) -> float:
        if self.time == INDEX and INDEX not in fields and not math.isnan(self.last_time):
            return self.last_time  # only a frame has an index
        try:
            return parse_time(fields.get(self.time), self.recipe.zone, self.last_time)
        except ValueError as error:
            raise BadEvent(f"field {self.time!r}: {error}") from None

    def _by_events(self, events: Sequence[Event]) -> Batch:
        """It ends early if it grows too large, or the models must be measured."""
        batch, cells = Batch(), 0
        latest: dict[Model, Run] = {}
        for position, event in enumerate(events):
            try:
                cells += self.take(event, position, batch, latest)
            except BadEvent as error:
                batch.rejected.append((position, str(error)))
            if cells > MAX_CELLS or self.keys.is_due:
                break
        return batch

    def _by_columns(self, table: Table, events: Sequence[Event]) -> Batch | None:
        """What `_by_events` gives, or None and no change if that takes a closer look."""
        try:
            keys, places = self._key_column(table)
            models = {key: self._settled(key) for key in places}
            if self.learn and not self.keys.has_room({key: len(places[key]) for key in places}):
                return None
            columns = Columns(table, self.recipe)
            parts = {key: columns.split(models[key].encoder, places[key]) for key in places}
            times = np.full(len(table), np.nan)
            if self.time:
                times = parse_times(table.columns[self.time], self.recipe.zone, self.last_time)
        except (NotByColumns, KeyError, TypeError, ValueError):
            return None
        batch, self.last_time = Batch(np.arange(len(table)), keys, times), float(times[-1])
        masked, logs = Masked(events, self.recipe.secrets), {}
        for key, (rows, texts) in parts.items():
            model, encoder, own = models[key], models[key].encoder, places[key]
            assert model.stages is not None
            commonest = observe(encoder, rows, texts, self.learn)
            batch.runs.append(Run(model, model.stages, key, self.rules(key), own, rows, commonest))
            if self.learn:
                self.keys.touch(key, model)
            if model.log.intervals:
                numbers = rows[:, list(encoder.numbers.values())]
                logs[key] = Lines(texts, list(encoder.numbers), numbers, masked, own)
        self.follow_columns(batch, logs)
        return batch

    def _settled(self, key: Any) -> Model:
        """A key's model, if no mere row of known fields can change how it is watched."""
        model = self.keys.models[key]
        if model.stages is None or model.warming_up or model.log.is_undecided:
            raise NotByColumns
        census, ranges = model.census, model.log.news.ranges
        if census.is_running or census.limit is None or self.rules(key).real:
            raise NotByColumns
        if model.log.intervals and len(ranges.keys() | model.encoder.numbers.keys()) > max(
            len(ranges), MAX_NUMBERS
        ):
            raise NotByColumns
        return model

    def _key_column(self, table: Table) -> tuple[list[Any], dict[Any, np.ndarray]]:
        if self.key is None:
            return [], {None: np.arange(len(table))}
        mask = self.recipe.secrets.value
        keys = coded(table.columns[self.key], lambda key: as_key(mask(self.key, key), self.key))
        if len(table) < COLUMNAR_RUN * len(keys.values):
            raise NotByColumns
        return list(keys), places_of(keys)
