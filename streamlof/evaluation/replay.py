"""Running monitors over a recorded stream."""

from collections.abc import Iterable, Iterator, Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np

from streamlof.evaluation.incidents import TopIncidents
from streamlof.evaluation.labels import NORMAL, FieldLabels, Labels
from streamlof.evaluation.quality import Tally
from streamlof.evaluation.ranges import RangeLabels
from streamlof.evaluation.stopwatch import Stopwatch
from streamlof.evaluation.summary import Summary
from streamlof.evaluation.timeline import Timeline
from streamlof.monitor import Monitor, Results
from streamlof.sources import BadLine, Block, InputError
from streamlof.sources.reader import HOPELESS_BAD_ROWS

KEPT_BAD_ROWS = 1000


class Step(NamedTuple):
    """One block's accepted events: the input line and truth of each, and each monitor's results."""

    lines: np.ndarray
    truth: np.ndarray
    results: list[Results]


class Replay:
    """Several monitors, with the same key and time fields, on one pass over a stream.

    Without `learn`, they learn its first file and only score the rest.
    """

    def __init__(self, monitors: Sequence[Monitor], labels: Labels, learn: bool = True) -> None:
        if isinstance(labels, RangeLabels) and monitors[0].time is None:
            raise InputError("label ranges need the events' times: name the --time field")
        if isinstance(labels, FieldLabels) and labels.name in (monitors[0].key, monitors[0].time):
            raise InputError(f"the label {labels.name!r} cannot be the key or the time as well")
        if isinstance(labels, RangeLabels):
            labels.mask_keys(monitors[0].secrets)
        self.labels, self.learn = labels, learn
        self.first_path: str | None = None
        self.runs = [_Run(monitor) for monitor in monitors]
        self.events = self.skipped = 0
        self.bad_rows: list[BadLine] = []
        self.unusable = 0
        self.unusable_values: list[BadLine] = []
        self.seconds = 0.0

    def steps(self, blocks: Iterable[Block]) -> Iterator[Step]:
        """Score each event, then learn it. Mostly bad rows raise `InputError`."""
        start = perf_counter()
        for block in blocks:
            self.labels.withhold(block)
            if step := self._score(block):
                yield step
            self.skipped += len(block.bad)
            self._keep(block.bad, self.bad_rows)
            self.unusable += len(block.unusable)
            self._keep(sorted(block.unusable), self.unusable_values)
            if self.skipped > max(self.events, HOPELESS_BAD_ROWS):
                break
        self.seconds = perf_counter() - start - sum(run.stopwatch.compiling for run in self.runs)
        if self.skipped > self.events:
            rows = self.skipped + self.events
            raise InputError(
                f"{self.skipped:,} of {rows:,} rows are bad, starting at {self.bad_rows[0]}"
            )
        if not self.events:
            raise InputError("there are no events")
        self.labels.check()

    def summaries(self) -> list[Summary]:
        """One for each monitor, once the steps are exhausted."""
        return [run.summary(self) for run in self.runs]

    def _keep(self, lines: list[BadLine], kept: list[BadLine]) -> None:
        secrets = self.runs[0].monitor.secrets
        kept += [line.masked(secrets) for line in lines[: KEPT_BAD_ROWS - len(kept)]]

    def _score(self, block: Block) -> Step | None:
        if not block.events:
            return None
        self.first_path = self.first_path or block.path
        learn = self.learn or block.path == self.first_path
        results = [run.stopwatch.process(block.events, learn) for run in self.runs]
        rejected = [dict(each.rejected) for each in results]
        for other in rejected[1:]:
            if disputed := other.keys() ^ rejected[0].keys():
                at = min(disputed)
                bad = BadLine(block.path, block.lines[at], (other | rejected[0])[at])
                raise InputError(f"the detectors cannot be compared, since only some refuse {bad}")
        block.note_unusable(results[0].unusable)
        block.skip(rejected[0])
        if not block.events:
            return None
        truth = self.labels.truth(results[0])
        for run, each in zip(self.runs, results, strict=True):
            run.add(each, truth, self.labels)
        self.events += len(truth)
        return Step(np.asarray(block.lines), truth, results)


class _Run:
    """What is kept of one monitor's results."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self.before, self.late_before = monitor.counts, monitor.late
        self.stopwatch = Stopwatch(monitor)
        self.tally = Tally()
        self.timeline = Timeline()
        self.incidents = TopIncidents()
        self.warm_up_events = 0

    def add(self, results: Results, truth: np.ndarray, labels: Labels) -> None:
        verdicts = [
            labels.during(alert) if alert.span else int(truth[alert.row - results.row[0]])
            for alert in results.alerts
        ]
        self.tally.add(results, truth, verdicts)
        self.timeline.add(results, truth > NORMAL)
        self.incidents.add(results, truth > NORMAL, verdicts)
        self.warm_up_events += int(np.count_nonzero(results.warming_up))

    def summary(self, replay: Replay) -> Summary:
        counts, curve = self.monitor.counts, self.tally.ranking.curve()
        return Summary(
            events=replay.events,
            skipped=replay.skipped,
            unusable=replay.unusable,
            alerts=counts.alerts - self.before.alerts,
            incidents=counts.incidents - self.before.incidents,
            warm_up_events=self.warm_up_events,
            keys=counts.keys,
            evicted_keys=counts.evicted - self.before.evicted,
            interval_seconds=sorted(set(self.monitor.intervals.values())),
            late_events=self.monitor.late - self.late_before,
            threshold=self.monitor.threshold,
            highest_severity=float(self.timeline["severity"].max()),
            events_per_second=replay.events / replay.seconds,
            monitor_events_per_second=replay.events / self.stopwatch.seconds,
            latency_us=self.stopwatch.latency_us(),
            fields={str(name): made["kind"] for name, made in self.monitor.describe().items()},
            quality=self.tally.quality(curve),
            top_incidents=self.incidents.top(),
            bad_rows=replay.bad_rows,
            unusable_values=replay.unusable_values,
            curve=curve,
            timeline=self.timeline,
        )
