"""All that has to happen in the order of the events: encoding, the clock, and the logs."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamlof.detectors.series.series import WARM_UP
from streamlof.events.frames import INDEX
from streamlof.events.limits import BadEvent
from streamlof.events.records import Event, flatten
from streamlof.events.secrets import Masked
from streamlof.events.table import Table, as_list
from streamlof.events.times import parse_time, parse_times
from streamlof.features.encoder import Oddity
from streamlof.features.lines import Line
from streamlof.monitor.batches import Batch, Noted, Run
from streamlof.monitor.cases import Cases
from streamlof.monitor.findings import Finding, Observed, Sign
from streamlof.monitor.keys import Keys, as_key
from streamlof.monitor.logs.intervals import Context
from streamlof.monitor.model import Model
from streamlof.monitor.pulse import ON_TIME
from streamlof.monitor.setup import Setup
from streamlof.monitor.stages import Rules
from streamlof.monitor.tables import CHUNK, as_columns, matrix, places_by_key


class Entry(NamedTuple):
    """A line, whose event is `events[position]`: making that of a table's row takes time."""

    line: Line
    events: Sequence[Event]
    position: int


class Intake:
    """Turns events into batches. `learn` is that of the call at hand."""

    def __init__(self, setup: Setup, keys: Keys, cases: Cases) -> None:
        self.key, self.time = setup.parameters["key"], setup.parameters["time"]
        self.recipe, self.thresholds, self.keys = setup.recipe, setup.thresholds, keys
        self.has_clock = setup.has_clock
        self.cases, self.learn = cases, True
        self.trials: tuple[float, ...] = ()
        self.last_time = math.nan
        self.unusable = 0  # values

    @functools.cached_property
    def stranger(self) -> Model:
        """Scores the events of keys that have no model, when none may be made."""
        return Model(self.recipe)

    def rules(self, key: Any) -> Rules:
        return Rules(self.thresholds.of(key), self.cases.precedents.get(key), self.trials)

    def patience_of(self, key: Any) -> tuple[float, float]:
        precedents = self.cases.precedents.get(key)
        return precedents.patience if precedents else (0.0, math.inf)

    def batches(self, events: Sequence[Event]) -> Iterator[tuple[Sequence[Event], Batch]]:
        """Encode by columns where possible, once the first rows have shown what the fields are."""
        table = None
        if self.keys.suit_columns(len(events)):
            table = events if isinstance(events, Table) else as_columns(events, self.key, self.time)
        start, step = 0, 1 if table else CHUNK
        while start < len(events):
            if table and (batch := self._by_columns(table[start:], rest := events[start:])):
                yield rest, batch
                return
            piece = events[start : start + step]
            yield piece, self._by_events(piece)
            start, step = start + step, min(step * 16, CHUNK)

    def take(self, event: Event, position: int, batch: Batch, latest: dict[Model, Run]) -> None:
        """Add an event to a batch that has these latest runs, or raise BadEvent."""
        fields, learn = self.recipe.secrets.masked(flatten(event)), self.learn
        key = None if self.key is None else as_key(fields.get(self.key), self.key)
        time = math.nan if self.time is None else self._time_of(fields)
        known = self.keys.models.get(key)
        model = known or (Model(self.recipe) if learn else self.stranger)
        oddities: list[Oddity] = []
        rules = self.rules(key)
        fields, row, line = model.encode(
            fields, time, self.recipe, learn, oddities, bool(rules.real)
        )
        self.last_time = time
        if oddities:
            unusable = [(position, str(odd)) for odd in oddities if odd.is_unusable]
            batch.unusable += unusable
            self.unusable += len(unusable)
        if learn:
            self.keys.touch(key, model)
        run, place = latest.get(model), len(batch.index)
        if run is None or run.stages is not model.stages or len(row) != len(run.rows[0]):
            run = latest[model] = Run(model, model.stages, key, rules)
            batch.runs.append(run)
        run.places.append(place)
        run.rows.append(row)
        run.commonest.append(model.encoder.commonest)
        batch.index.append(position)
        batch.keys.append(key)
        batch.times.append(time)
        if learn or known:
            self._follow(
                key, model, time, Entry(line, (fields,), 0) if line else None, batch, place
            )
        batch.nows.append(self.keys.clock.now)

    def advance(self, time: float) -> Batch:
        batch = Batch()
        self.keys.clock.advance(time)
        self._wake(-1, batch)
        batch.nows.append(self.keys.clock.now)
        return batch

    def _time_of(self, fields: Event) -> float:
        if self.time == INDEX and INDEX not in fields and not math.isnan(self.last_time):
            return self.last_time  # only a frame has an index
        try:
            return parse_time(fields.get(self.time), self.recipe.zone, self.last_time)
        except ValueError as error:
            raise BadEvent(f"field {self.time!r}: {error}") from None

    def _by_events(self, events: Sequence[Event]) -> Batch:
        batch = Batch()
        latest: dict[Model, Run] = {}
        for position, event in enumerate(events):
            try:
                self.take(event, position, batch, latest)
            except BadEvent as error:
                batch.rejected.append((position, str(error)))
        return batch

    def _by_columns(self, table: Table, events: Sequence[Event]) -> Batch | None:
        """What `_by_events` gives, or None and no change if that takes a closer look."""
        try:
            keys, places = self._key_column(table)
            models = {key: self.keys.models[key] for key in places}
            if any(
                model.log.is_undecided or (model.warming_up and model.encoder.templates)
                for model in models.values()
            ):
                return None
            runs = [
                Run(
                    model,
                    model.stages,
                    key,
                    self.rules(key),
                    places[key],
                    matrix(table, model, places[key]),
                )
                for key, model in models.items()
            ]
            times = (
                parse_times(table.columns[self.time], self.recipe.zone, self.last_time)
                if self.time
                else None
            )
        except (KeyError, TypeError, ValueError):
            return None
        if self.learn:
            if not self.keys.has_room({key: len(places[key]) for key in places}):
                return None
            for key, model in models.items():
                model.encoder.count += len(places[key])
                self.keys.touch(key, model)
        times = np.full(len(table), np.nan) if times is None else times
        self.last_time = float(times[-1])
        batch = Batch(np.arange(len(table)), keys, times, runs)
        if self.has_clock or any(model.encoder.templates for model in models.values()):
            self._follow_columns(batch, models, Masked(events, self.recipe.secrets))
        return batch

    def _key_column(self, table: Table) -> tuple[list[Any], dict[Any, np.ndarray]]:
        if self.key is None:
            return [], {None: np.arange(len(table))}
        values = as_list(table.columns[self.key])
        mask = self.recipe.secrets.value
        known = {value: as_key(mask(self.key, value), self.key) for value in set(values)}
        keys = list(map(known.__getitem__, values))
        return keys, places_by_key(keys)

    def _follow_columns(self, batch: Batch, models: dict[Any, Model], events: Any) -> None:
        rows = {
            run.model: iter(run.rows.tolist())
            for run in batch.runs
            if run.model.log.intervals or run.model.encoder.templates
        }
        clock, batch.nows = self.keys.clock, [None] * len(batch.times)
        if self.has_clock and not rows and len(self.keys.models) == 1 and clock.pulses:
            (pulse,) = clock.pulses.values()
            events_due: Any = pulse.eventful(batch.times)
            batch.nows = batch.times - pulse.lead
        else:
            events_due = enumerate(batch.times.tolist())
        for place, time in events_due:
            key = batch.keys[place] if self.key else None
            model, entry = models[key], None
            if model in rows:
                model.add_numbers(line := Line(), next(rows[model]))
                entry = Entry(line, events, place)
            self._follow(key, model, time, entry, batch, place)
            batch.nows[place] = clock.now

    def _follow(
        self, key: Any, model: Model, time: float, entry: Entry | None, batch: Batch, place: int
    ) -> None:
        """Give the clock the time of the event at this place, and the log its line, if any."""
        if not self.has_clock:
            if entry:
                self._read(key, model, entry, float(model.log.news.lines), time, batch, place)
            return
        clock = self.keys.clock
        last = known.latest if (known := clock.pulses.get(key)) else time
        was_silent = known and known.is_silent
        pulse, beat, silence = clock.beat(key, time, self.learn)
        if beat.patience or (was_silent and not pulse.is_silent):
            batch.signs.append(Observed(place, key, Sign.HEARD, beat.gap[1] if beat.gap else time))
        findings, log = [silence] if silence else [], model.log
        if entry and (intervals := log.intervals):
            if beat is not ON_TIME or pulse.latest >= (pulse.alarm or pulse.latest):
                findings += log.close(pulse, beat, last, self._context(key, model))
            intervals.add(entry.line, time, entry.events, entry.position)
            clock.set_alarm(key, pulse, log.alarm(pulse))
            batch.severities[place] = intervals.severity_at(time - pulse.lateness)
            if log.replaces_series:
                batch.lines[place] = log.news.lines
        if findings:
            self._note(place, key, model, findings, batch)
        if entry:
            self._read(key, model, entry, pulse.latest, time, batch, place)
        if beat.is_warm:
            model.decide(pulse, self.recipe)
            pulse.bounds = self.patience_of(key)
        if clock.is_due():
            self._wake(place, batch)

    def _read(
        self,
        key: Any,
        model: Model,
        entry: Entry,
        trusted: float,
        time: float,
        batch: Batch,
        place: int,
    ) -> None:
        """Judge a line by itself. Without a clock, the `trusted` time counts lines."""
        fields = entry.events[entry.position] if entry.line.texts or entry.line.new_words else {}
        commonest, context = model.encoder.commonest, self._context(key, model)
        severity, finding = model.log.read(entry.line, trusted, fields, commonest, context)
        if severity > batch.severities.get(place, 0.0):
            batch.severities[place] = severity
        if finding:
            finding = finding._replace(time=time) if self.has_clock else finding
            self._note(place, key, model, [finding], batch)

    def _wake(self, place: int, batch: Batch) -> None:
        clock = self.keys.clock
        for key, time, silence in clock.wake():
            model, pulse = self.keys.models[key], clock.pulses[key]
            findings = [silence] if silence else []
            if pulse.is_silent:
                batch.signs.append(Observed(place, key, Sign.SILENT))
            if intervals := model.log.intervals:
                until = time - pulse.lateness
                findings += intervals.close(until, pulse.latest, self._context(key, model))
                clock.set_alarm(key, pulse, model.log.alarm(pulse))
            self._note(place, key, model, findings, batch)

    def _note(
        self, place: int, key: Any, model: Model, findings: list[Finding], batch: Batch
    ) -> None:
        length = model.log.intervals.length if model.log.intervals else 0.0
        batch.noted += [
            Noted(place, key, model, finding._replace(length=length))
            for finding in sorted(findings, key=lambda finding: finding.time)
            if finding.severity >= self.rules(key).lowest
        ]

    def _context(self, key: Any, model: Model) -> Context:
        encoder, learn = model.encoder, self.learn
        is_warm = encoder.count - learn >= WARM_UP  # before the event at hand
        threshold, precedents = self.thresholds.of(key), self.cases.precedents.get(key)
        threshold = min(threshold, *self.trials) if self.trials else threshold
        recurs = precedents.recurs if precedents and precedents.real else None
        return Context(encoder.kinds, self.recipe.directions, threshold, learn, is_warm, recurs)
