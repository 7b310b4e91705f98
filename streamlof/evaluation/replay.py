"""Running monitors over a recorded stream."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from streamlof.evaluation.account import Account
from streamlof.evaluation.evidence import Scored
from streamlof.evaluation.labels import FieldLabels, Labels
from streamlof.evaluation.ranges import RangeLabels
from streamlof.evaluation.summary import Summary
from streamlof.monitor import Monitor, Results
from streamlof.monitor.phrases import OUTGROWN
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

    Without `learn`, they learn its first file and only score the rest. `details` are what a report
    needs. With `feedback`, a copy of each monitor gets an operator's verdicts.
    """

    def __init__(
        self,
        monitors: Sequence[Monitor],
        labels: Labels,
        learn: bool = True,
        details: bool = False,
        feedback: bool = False,
    ) -> None:
        if feedback and type(labels) is Labels:
            raise InputError("feedback is simulated from labels: give a label field or ranges")
        if isinstance(labels, RangeLabels) and monitors[0].time is None:
            raise InputError("label ranges need the events' times: name the --time field")
        if isinstance(labels, FieldLabels) and labels.name in (monitors[0].key, monitors[0].time):
            raise InputError(f"the label {labels.name!r} cannot be the key or the time as well")
        if isinstance(labels, RangeLabels):
            labels.mask_keys(monitors[0].secrets)
        self.labels, self.learn = labels, learn
        self.first_path: str | None = None
        self.runs = [Account(monitor, details, feedback) for monitor in monitors]
        self.events = self.skipped = 0
        self.bad_rows: list[BadLine] = []
        self.unusable = 0
        self.unusable_values: list[BadLine] = []
        self.seconds = 0.0

    def steps(self, blocks: Iterable[Block]) -> Iterator[Step]:
        """Score each event, then learn it. Mostly bad rows raise `InputError`."""
        with ExitStack() as trying:
            for run in self.runs:
                if run.trials:
                    trying.enter_context(run.monitor.trying(run.trials))
            yield from self._steps(blocks)

    def _steps(self, blocks: Iterable[Block]) -> Iterator[Step]:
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
        return [run.summary(self._facts()) for run in self.runs]

    def _facts(self) -> dict[str, Any]:
        """What is the same in each summary."""
        names = ("events", "skipped", "unusable", "bad_rows", "unusable_values")
        return {name: getattr(self, name) for name in names} | {
            "events_per_second": self.events / self.seconds,
            "warnings": self.labels.warnings()
            + [OUTGROWN] * any(run.monitor.outgrown for run in self.runs),
        }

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
            run.add(Scored(block.events, each), truth, self.labels, learn)
        self.events += len(truth)
        return Step(np.asarray(block.lines), truth, results)
