"""One run of the monitor: chunks of input in; alerts, incident records and checkpoints out."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from streamlof.events.secrets import Secrets
from streamlof.monitor import Alert, IncidentRecord, Monitor
from streamlof.monitor.phrases import OUTGROWN, time_hint
from streamlof.runtime import journal
from streamlof.runtime.checkpoint import Checkpoint, State
from streamlof.runtime.delivery.pager import Pager
from streamlof.runtime.figures import Figures
from streamlof.runtime.outputs import Output
from streamlof.sources import BadLine, Block
from streamlof.sources.conventions import Conventions
from streamlof.sources.feeds import Chunk
from streamlof.sources.files import naming
from streamlof.storage import dumps
from streamlof.text import duration, notify

RECOUNT_SECONDS = 0.2
PATIENCE_SECONDS = 0.25  # for the rest of the first lines, or of an event
LONGEST_TICK = 1.0  # seconds; after a longer wait, it was the process that stood still
JOURNAL_SECONDS = 0.2
ROTATION_SECONDS = 1.0  # between looks at the outputs, while nothing is written


class Run:
    """Between two chunks, the state and the outputs describe the same lines of input.

    A restart reads lines again without the pauses between them, partitions in another order, and a
    pipe not at all. So what it might not raise again is saved in a checkpoint before it is written.
    """

    def __init__(
        self,
        path: str,
        new_monitor: Callable[[Conventions, Block], Monitor],
        state: State,
        outputs: dict[str, Output],
        pager: Pager,
        checkpoint: Checkpoint | None,
        learn: bool = True,
    ) -> None:
        """`outputs` are those of "alerts" and, if there is one, of "incidents"."""
        self.path = path
        self.new_monitor = new_monitor
        self.state = state
        self.outputs = outputs
        self.pager = pager
        self.checkpoint = checkpoint
        self.learn = learn
        self.figures = Figures(state)
        self._announced: set[float] = set()  # lengths of spans
        self._has_hinted = self._has_outgrown = False
        self._unsaved = True  # a migration or new settings may have changed it
        # Since the last save that was waited for:
        self._is_unrepeatable = self._has_ticked = self._has_waited = False
        self._recount_at = self._hurry_at = math.inf
        self._chunk_at = self._data_at = self._rotation_at = self._journal_at = time.monotonic()
        self._recount()
        for name, output in outputs.items():
            output.write(line.encode() for line in state.unwritten.get(name, ()))
        state.unwritten = {}

    def take(self, chunk: Chunk) -> None:
        if chunk.data:
            with naming(self.path):
                blocks = self.state.stream.take(chunk)
            self._is_unrepeatable |= chunk.is_unrepeatable
            self._is_unrepeatable |= chunk.is_fleeting and bool(self.pager.couriers)
            self.pager.note_more(self.state.monitor)
            self._score(blocks)
            self._data_at = time.monotonic()
            self._hurry_at = self._data_at + PATIENCE_SECONDS
        else:
            self._wait(chunk.is_behind)
        self._unsaved |= self.pager.poll(self.state.monitor)
        now = self._chunk_at = time.monotonic()
        if now >= self._recount_at:
            self._recount()
        if now >= self._rotation_at and self._follow_rotation():
            self._try_to_save()
        if now >= self._journal_at:
            self.read_journal()
        checkpoint = self.checkpoint
        if checkpoint and self.state.monitor and checkpoint.is_due():  # noqa: SIM102
            if self._unsaved or checkpoint.has_failed:
                checkpoint.save_in_background(self._snapshot(), self._sync)
                self._unsaved = False

    def finish(self, cut: bool) -> None:
        """Score the lines that were kept back, as no more will come."""
        with naming(self.path):
            blocks = self.state.stream.finish(cut)
        self._score(blocks)
        self._recount()

    def read_journal(self) -> None:
        """A restart would take the verdicts at another event, so they are saved at once."""
        self._journal_at = time.monotonic() + JOURNAL_SECONDS
        if outcomes := self.checkpoint and journal.catch_up(self.checkpoint.path, self.state):
            self._try_to_save()
            for outcome in outcomes:
                notify(outcome)

    def reopen(self) -> None:
        if self._follow_rotation(is_asked=True):
            self._try_to_save()

    def save(self) -> None:
        self._recount()
        if self.checkpoint:
            self.checkpoint.save(self._snapshot(), self._sync)
        self._is_unrepeatable = self._has_ticked = self._has_waited = False

    def _try_to_save(self) -> None:
        """An alert matters more than that it comes only once."""
        try:
            self.save()
        except OSError as error:
            assert self.checkpoint is not None
            self.checkpoint.warn(error)

    def _wait(self, is_behind: bool) -> None:
        for output in self.outputs.values():
            output.check_reader()
        if time.monotonic() >= self._hurry_at:
            self._hurry_at = math.inf
            if blocks := self.state.stream.hurry():
                self._is_unrepeatable = True
                self._score(blocks)
        if not is_behind:
            if self.pager.note_end() and self.pager.couriers:
                self._try_to_save()  # or a restart would take what comes next for history too
            self._tick()

    def _tick(self) -> None:
        """The stream's time goes on while the run waits for lines, and only then."""
        monitor = self.state.monitor
        if monitor and (now := monitor.now) is not None:
            waited = min(time.monotonic() - self._chunk_at, LONGEST_TICK)
            self._has_ticked = True
            self._has_waited |= time.monotonic() - self._data_at > LONGEST_TICK
            due = monitor.advance(now + waited, learn=self.learn)
            if due or due.incidents:
                self._publish(monitor, due, due.incidents)
                self._note_change()

    def _publish(
        self, monitor: Monitor, alerts: list[Alert], records: Sequence[IncidentRecord]
    ) -> None:
        self.pager.take(records, monitor)
        entries: dict[str, Sequence[Any]] = {"alerts": alerts, "incidents": records}
        lines = {name: [each.to_json() for each in entries[name]] for name in self.outputs}
        is_shaped = (any(lines.values()) or self.pager.waiting) and (
            self._is_unrepeatable
            or (self._has_ticked and any(alert.span for alert in alerts))
            or (self._has_waited and (monitor.intervals or len(records) > len(alerts)))
        )
        if (self._follow_rotation() or is_shaped) and self.checkpoint:
            self.state.unwritten = {name: list(map(bytes.decode, lines[name])) for name in lines}
            self._try_to_save()
            self.state.unwritten = {}
        for name, output in self.outputs.items():
            output.write(lines[name])
        for alert in alerts:
            self.figures.note(alert)

    def _follow_rotation(self, is_asked: bool = False) -> bool:
        """If an output has been rotated, the checkpoint's place in it no longer holds."""
        self._rotation_at = time.monotonic() + ROTATION_SECONDS
        rotated = [each.name for each in self.outputs.values() if each.follow_rotation(is_asked)]
        for name in rotated:
            notify(f"{name} was rotated: going on in the new file.")
        return bool(rotated)

    def _snapshot(self) -> State:
        positions = {name: output.position for name, output in self.outputs.items()}
        self.state.alerts_position = positions["alerts"]
        self.state.incidents_position = positions.get("incidents")
        return self.state

    def _sync(self) -> None:
        for output in self.outputs.values():
            output.sync()

    def _score(self, blocks: Iterable[Block]) -> None:
        state = self.state
        alerts: list[Alert] = []
        records: list[IncidentRecord] = []
        for block in blocks:
            bad = block.bad.copy()
            if block.lines:
                monitor = state.monitor or self._build_monitor(block)
                results = monitor.process_many(block.events, learn=self.learn)
                alerts += results.alerts
                records += results.incidents
                block.note_unusable(results.unusable)
                bad += [BadLine(block.path, block.lines[at], why) for at, why in results.rejected]
            state.skipped += len(bad)
            state.unusable += len(block.unusable)
            self._report("Skipped", bad)
            self._report("Took as unknown", block.unusable)
        if records and state.monitor:
            self._publish(state.monitor, alerts, records)
        self._note_change()

    def _report(self, outcome: str, lines: list[BadLine]) -> None:
        if lines:
            secrets = self.state.monitor.secrets if self.state.monitor else Secrets()
            for line in sorted(lines):
                notify(f"{outcome} {line.masked(secrets)}")

    def _note_change(self) -> None:
        self._unsaved = True
        self._recount_at = min(self._recount_at, time.monotonic() + RECOUNT_SECONDS)

    def _recount(self) -> None:
        self.figures.update()
        if monitor := self.state.monitor:
            if not self._has_hinted and monitor.counts.events:
                self._has_hinted = True
                times = (
                    name for name, made in monitor.describe().items() if made["kind"] == "time"
                )
                if monitor.time is None and (name := next(times, None)) is not None:
                    notify(f"Note: {time_hint(name)}.")
            if monitor.outgrown and not self._has_outgrown:
                self._has_outgrown = True
                notify(f"Note: {OUTGROWN}")
            for length in sorted(set(monitor.intervals.values()) - self._announced):
                notify(f"Watching rates and shares over intervals of {duration(length)}.")
                self._announced.add(length)
        self._recount_at = math.inf

    def _build_monitor(self, first: Block) -> Monitor:
        monitor = self.state.monitor = self.new_monitor(self.state.stream.conventions, first)
        if self.checkpoint:
            dumps(monitor)  # refuses at once a detector that cannot be saved
        return monitor
