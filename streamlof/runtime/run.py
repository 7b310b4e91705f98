"""One run of the monitor: chunks of input in, alerts and checkpoints out."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable

from streamlof.monitor import Alert, Counts, Monitor
from streamlof.runtime.alerts import AlertStream
from streamlof.runtime.checkpoint import Checkpoint, State
from streamlof.sources import BadLine, Block
from streamlof.sources.conventions import Conventions
from streamlof.sources.feeds import Chunk
from streamlof.sources.files import naming
from streamlof.storage import dumps
from streamlof.text import duration, notify, printable

RECOUNT_SECONDS = 0.2
PATIENCE_SECONDS = 0.25  # for the rest of the first lines, or of an event
LONGEST_TICK = 1.0  # seconds; after a longer wait, it was the process that stood still
MAX_KEY_LABELS = 100
MAX_LABEL_LENGTH = 100
OTHER_KEYS = "(other)"


class Run:
    """Between two chunks, the state and the alerts written describe the same lines of input.

    A restart reads lines again without the pauses between them, and partitions in another order. So
    an alert that those may have shaped is saved in a checkpoint before it is written.
    """

    def __init__(
        self,
        path: str,
        new_monitor: Callable[[Conventions, Block], Monitor],
        state: State,
        alerts: AlertStream,
        checkpoint: Checkpoint | None,
        learn: bool = True,
    ) -> None:
        self.path = path
        self.new_monitor = new_monitor
        self.state = state
        self.alerts = alerts
        self.checkpoint = checkpoint
        self.learn = learn
        self.alerts_by_key: Counter[str] = Counter()
        self.counts = Counts(0, 0, 0, 0, 0, 0)
        self.late = 0
        self._announced: set[float] = set()  # lengths of spans
        self._unsaved = False
        # Since the last save that was waited for:
        self._is_unrepeatable = self._has_ticked = self._has_waited = False
        self._recount_at = self._hurry_at = math.inf
        self._chunk_at = self._data_at = time.monotonic()
        self._recount()
        if unwritten := state.pop("unwritten", None):
            alerts.write(line.encode() for line in unwritten)
            self._unsaved = True

    def take(self, chunk: Chunk) -> None:
        if chunk.data:
            with naming(self.path):
                blocks = self.state["stream"].take(chunk)
            self._is_unrepeatable |= chunk.is_unrepeatable
            self._score(blocks)
            self._data_at = time.monotonic()
            self._hurry_at = self._data_at + PATIENCE_SECONDS
        else:
            self.alerts.check_reader()
            if time.monotonic() >= self._hurry_at:
                self._hurry()
            if not chunk.is_behind:
                self._tick()
        self._chunk_at = time.monotonic()
        if time.monotonic() >= self._recount_at:
            self._recount()
        checkpoint = self.checkpoint
        if checkpoint and checkpoint.is_due() and (self._unsaved or checkpoint.has_failed):
            checkpoint.save_in_background(self._snapshot(), self.alerts.sync)
            self._unsaved = False

    def finish(self, cut: bool) -> None:
        """Score the lines that were kept back, as no more will come."""
        with naming(self.path):
            blocks = self.state["stream"].finish(cut)
        self._score(blocks)
        self._recount()

    def save(self) -> None:
        self._recount()
        if self.checkpoint:
            self.checkpoint.save(self._snapshot(), self.alerts.sync)
        self._is_unrepeatable = self._has_ticked = self._has_waited = False

    def _hurry(self) -> None:
        self._hurry_at = math.inf
        if blocks := self.state["stream"].hurry():
            self._is_unrepeatable = True
            self._score(blocks)

    def _tick(self) -> None:
        """The stream's time goes on while the run waits for lines, and only then."""
        monitor = self.state["monitor"]
        if monitor and (now := monitor.now) is not None:
            waited = min(time.monotonic() - self._chunk_at, LONGEST_TICK)
            self._has_ticked = True
            self._has_waited |= time.monotonic() - self._data_at > LONGEST_TICK
            if alerts := monitor.advance(now + waited, learn=self.learn):
                self._write(alerts)
                self._note_change()

    def _write(self, alerts: list[Alert]) -> None:
        lines, monitor = [alert.to_json() for alert in alerts], self.state["monitor"]
        assert monitor is not None
        if self.checkpoint and (
            self._is_unrepeatable
            or (self._has_ticked and any(alert.span for alert in alerts))
            or (self._has_waited and monitor.intervals)
        ):
            self.state["unwritten"] = [line.decode() for line in lines]
            try:
                self.save()
            except OSError as error:  # the alert matters more than that it comes only once
                self.checkpoint.warn(error)
            del self.state["unwritten"]
        self.alerts.write(lines)
        for alert in alerts:
            self._count(alert)

    def _snapshot(self) -> State:
        self.state["alerts_position"] = self.alerts.position
        return self.state

    def _score(self, blocks: Iterable[Block]) -> None:
        alerts: list[Alert] = []
        for block in blocks:
            bad = block.bad + (self._score_events(block, alerts) if block.lines else [])
            self.state["skipped"] += len(bad)
            for line in sorted(bad):
                notify(f"Skipped {line}")
            self.state["unusable"] = self.state.get("unusable", 0) + len(block.unusable)
            for line in sorted(block.unusable):
                notify(f"Took as unknown {line}")
        if alerts:
            self._write(alerts)
        self._note_change()

    def _note_change(self) -> None:
        self._unsaved = self.state["monitor"] is not None
        self._recount_at = min(self._recount_at, time.monotonic() + RECOUNT_SECONDS)

    def _recount(self) -> None:
        """Counting visits every key, which is too much to do for each line."""
        if monitor := self.state["monitor"]:
            self.counts, self.late = monitor.counts, monitor.late
            for length in sorted(set(monitor.intervals.values()) - self._announced):
                notify(f"Watching rates and shares over intervals of {duration(length)}.")
                self._announced.add(length)
        self._recount_at = math.inf

    def _score_events(self, block: Block, alerts: list[Alert]) -> list[BadLine]:
        monitor = self.state["monitor"] or self._build_monitor(block)
        results = monitor.process_many(block.events, learn=self.learn)
        alerts += results.alerts
        block.note_unusable(results.unusable)
        return [BadLine(block.path, block.lines[at], cause) for at, cause in results.rejected]

    def _build_monitor(self, first: Block) -> Monitor:
        monitor = self.state["monitor"] = self.new_monitor(self.state["stream"].conventions, first)
        if self.checkpoint:
            dumps(monitor)  # refuses at once a detector that cannot be saved
        return monitor

    def _count(self, alert: Alert) -> None:
        label = "" if alert.key is None else printable(alert.key)[:MAX_LABEL_LENGTH]
        has_room = label in self.alerts_by_key or len(self.alerts_by_key) < MAX_KEY_LABELS
        self.alerts_by_key[label if has_room else OTHER_KEYS] += 1
