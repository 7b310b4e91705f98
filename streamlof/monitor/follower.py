"""All that has to happen in the order of the events, whatever their keys: the clock and logs."""

import math
from typing import Any, NamedTuple

import numpy as np

from streamlof.detectors.series.series import WARM_UP
from streamlof.events.records import Event
from streamlof.features.lines import Line, Lines
from streamlof.features.spans import Span
from streamlof.monitor.batches import Batch, Noted, Run
from streamlof.monitor.cases import Cases
from streamlof.monitor.findings import Finding, Observed, Sign, Source
from streamlof.monitor.keys import Keys
from streamlof.monitor.logs.intervals import Context
from streamlof.monitor.model import Model
from streamlof.monitor.pulse import ON_TIME, Pulse
from streamlof.monitor.setup import Setup
from streamlof.monitor.stages import Rules


class Noting(NamedTuple):
    """The place at which something is found, its key, and the length of that key's spans."""

    place: int
    key: Any
    model: Model
    length: float


class Follower:
    """Notes in a batch what the clock and the logs find. `learn` is that of the call at hand."""

    def __init__(self, setup: Setup, keys: Keys, cases: Cases) -> None:
        self.recipe, self.thresholds, self.keys = setup.recipe, setup.thresholds, keys
        self.has_clock = setup.has_clock
        self.cases, self.learn = cases, True
        self.trials: tuple[float, ...] = ()

    def rules(self, key: Any) -> Rules:
        return Rules(self.thresholds.of(key), self.cases.precedents.get(key), self.trials)

    def patience_of(self, key: Any) -> tuple[float, float]:
        precedents = self.cases.precedents.get(key)
        return precedents.patience if precedents else (0.0, math.inf)

    def advance(self, time: float) -> Batch:
        batch = Batch()
        self.keys.clock.advance(time)
        self._wake(-1, batch)
        batch.nows.append(self.keys.clock.now)
        return batch

    def follow(
        self,
        key: Any,
        model: Model,
        time: float,
        line: Line | None,
        fields: Event,
        batch: Batch,
        place: int,
    ) -> None:
        """Give the clock the time of the event at this place, and the log its line, if any."""
        log, pulse, span = model.log, None, None
        if self.has_clock:
            pulse, span = self._beat(key, model, time, batch, place)
        if line:
            if line.replacements and log.intervals:
                log.intervals.merge(line.replacements)
            if span:
                span.add(line, fields)
            trusted = pulse.latest if pulse else float(log.news.lines)
            if not (context := batch.contexts.get(model)) or not context.is_warm:
                context = batch.contexts[model] = self._context(key, model)
            severity, finding = log.read(line, trusted, fields, model.encoder.commonest, context)
            if severity or finding:
                self._note_line(Noting(place, key, model, log.length), severity, finding, batch)
        if log.is_undecided and pulse and pulse.step is not None:
            model.decide(pulse, self.recipe)
            pulse.bounds = self.patience_of(key)

    def follow_columns(self, batch: Batch, logs: dict[Any, Lines]) -> None:
        """`follow` for all the events of a batch. `logs` has the lines of keys with intervals."""
        clock, models, size = self.keys.clock, self.keys.models, len(batch.times)
        batch.severities, batch.lines = np.zeros(size), np.full(size, -1)
        batch.nows, trusted, lengths = np.full((3, size), np.nan)
        keys, times, place = batch.keys or [None] * size, batch.times.tolist(), 0
        while self.has_clock and place < size:
            model = models[key := keys[place]]
            if lines := logs.get(key):
                lines.has_numbers.append(model.log.replaces_series)
            pulse, span = self._beat(key, model, times[place], batch, place)
            if lines:
                if span:
                    span.borrow(lines, [len(lines.has_numbers) - 1])
                trusted[place], lengths[place] = pulse.latest, model.log.length
            batch.nows[place], place = clock.now, place + 1
            if len(models) == 1:
                end = self._pass_over(model, pulse, lines, batch, place, trusted)
                lengths[place:end], place = model.log.length, end
        for run in batch.runs:
            if run.key in logs:
                self._read_all(run, logs[run.key], trusted[run.places], lengths, batch)

    def _pass_over(
        self,
        model: Model,
        pulse: Pulse,
        lines: Lines | None,
        batch: Batch,
        start: int,
        trusted: np.ndarray,
    ) -> int:
        """Take in one go the next events of a sole key that only join spans which are open."""
        intervals = model.log.intervals
        bounds = intervals.open_times() if intervals else (-math.inf, math.inf)
        if (end := pulse.pass_over(batch.times, start, bounds, trusted)) == start:
            return start
        batch.nows[start:end], times = trusted[start:end] - pulse.lead, batch.times[start:end]
        if intervals and lines:
            lines.has_numbers += [model.log.replaces_series] * len(times)
            batch.severities[start:end] = intervals.severity_at(times - pulse.lateness)
            indexes = times // intervals.length
            for index in range(int(indexes.min()), int(indexes.max()) + 1):
                intervals.open[index].borrow(
                    lines, (start + (indexes == index).nonzero()[0]).tolist()
                )
        return end

    def _read_all(
        self, run: Run, lines: Lines, trusted: np.ndarray, lengths: np.ndarray, batch: Batch
    ) -> None:
        log, context = run.model.log, self._context(run.key, run.model)
        for span in log.intervals.spans_held() if log.intervals else ():
            span.settle()
        counts = log.news.lines + np.arange(len(trusted))
        batch.lines[run.places] = np.where(lines.has_numbers, counts, -1)
        for at, severity, finding in log.read_all(lines, trusted, run.commonest, context):
            place = run.places.item(at)
            self._note_line(
                Noting(place, run.key, run.model, lengths.item(place)), severity, finding, batch
            )

    def _beat(
        self, key: Any, model: Model, time: float, batch: Batch, place: int
    ) -> tuple[Pulse, Span | None]:
        """Close the spans that this time has passed, and find the one that it lies in."""
        clock, span = self.keys.clock, None
        last = known.latest if (known := clock.pulses.get(key)) else time
        was_silent = known and known.is_silent
        pulse, beat, silence = clock.beat(key, time, self.learn)
        if beat.patience or (was_silent and not pulse.is_silent):
            batch.signs.append(Observed(place, key, Sign.HEARD, beat.gap[1] if beat.gap else time))
        findings, log = [silence] if silence else [], model.log
        if intervals := log.intervals:
            is_eventful = beat is not ON_TIME or pulse.latest >= (pulse.alarm or pulse.latest)
            if is_eventful:
                findings += log.close(pulse, beat, last, self._context(key, model))
            span = intervals.span_at(time)
            is_new = is_eventful or (span and not span.count)
            clock.set_alarm(key, pulse, log.alarm(pulse) if is_new else pulse.alarm)
            batch.severities[place] = intervals.severity_at(time - pulse.lateness)
        if findings:
            self._note(Noting(place, key, model, model.log.length), findings, batch)
        if clock.is_due():
            self._wake(place, batch)
        return pulse, span

    def _wake(self, place: int, batch: Batch) -> None:
        clock = self.keys.clock
        for key, time, silence in clock.wake():
            model, pulse = self.keys.models[key], clock.pulses[key]
            findings = [silence] if silence else []
            if pulse.is_silent:
                batch.signs.append(Observed(place, key, Sign.SILENT))
            if model.log.intervals:
                until, context = time - pulse.lateness, self._context(key, model)
                findings += model.log.close_until(until, pulse.latest, context)
                clock.set_alarm(key, pulse, model.log.alarm(pulse))
            self._note(Noting(place, key, model, model.log.length), findings, batch)

    def _note_line(
        self, at: Noting, severity: float, finding: Finding | None, batch: Batch
    ) -> None:
        if severity > batch.severities[at.place]:
            batch.severities[at.place] = severity
        if finding:
            time = float(batch.times[at.place]) if self.has_clock else finding.time
            self._note(at, [finding._replace(time=time)], batch)

    def _note(self, at: Noting, findings: list[Finding], batch: Batch) -> None:
        """In the order in which a clock that never skips would have found them."""
        lateness = self.keys.clock.pulses[at.key].lateness if len(findings) > 1 else 0.0
        findings.sort(key=lambda each: each.time + lateness * (each.source is Source.INTERVAL))
        batch.noted += [
            Noted(at.place, at.key, at.model, finding._replace(length=at.length))
            for finding in findings
            if finding.severity >= self.rules(at.key).lowest
        ]

    def _context(self, key: Any, model: Model) -> Context:
        encoder, learn, rules = model.encoder, self.learn, self.rules(key)
        is_warm = encoder.count - learn >= WARM_UP  # before the event at hand
        recurs = rules.precedents.recurs if rules.precedents and rules.real else None
        return Context(encoder.kinds, self.recipe.directions, rules.lowest, learn, is_warm, recurs)
