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
from streamlof.text import notify, printable

RECOUNT_SECONDS = 0.2
PATIENCE_SECONDS = 0.25  # for the rest of the first lines
MAX_KEY_LABELS = 100
MAX_LABEL_LENGTH = 100
OTHER_KEYS = "(other)"


class Run:
    """Between two chunks, the state and the alerts written describe the same lines of input."""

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
        self._unsaved = False
        self._recount_at = self._hurry_at = math.inf
        self._recount()

    def take(self, chunk: Chunk) -> None:
        if chunk.data:
            with naming(self.path):
                blocks = self.state["stream"].take(chunk)
            self._score(blocks)
            self._hurry_at = time.monotonic() + PATIENCE_SECONDS
        else:
            self.alerts.check_reader()
            if time.monotonic() >= self._hurry_at:
                self._hurry()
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

    def _hurry(self) -> None:
        """A restart would meet no pause here, so it has to be told what the pause decided."""
        self._hurry_at = math.inf
        if blocks := self.state["stream"].hurry():
            self._score(blocks)
            self.save()

    def _snapshot(self) -> State:
        self.state["alerts_position"] = self.alerts.position
        return self.state

    def _score(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            bad = block.bad + (self._score_events(block) if block.lines else [])
            self.state["skipped"] += len(bad)
            for line in sorted(bad):
                notify(f"Skipped {line}")
        self._unsaved = self.state["monitor"] is not None
        self._recount_at = min(self._recount_at, time.monotonic() + RECOUNT_SECONDS)

    def _recount(self) -> None:
        """Counting visits every key, which is too much to do for each line."""
        if monitor := self.state["monitor"]:
            self.counts = monitor.counts
        self._recount_at = math.inf

    def _score_events(self, block: Block) -> list[BadLine]:
        monitor = self.state["monitor"] or self._build_monitor(block)
        results = monitor.process_many(block.events, learn=self.learn)
        self.alerts.write(alert.to_json() for alert in results.alerts)
        for alert in results.alerts:
            self._count(alert)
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
