"""A batch of events, sorted into runs that one model can score in one call."""

import os
from array import array
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from streamlof.detectors.adapter import is_ours
from streamlof.monitor.findings import Finding, Observed
from streamlof.monitor.first_rows import FirstRows
from streamlof.monitor.logs.intervals import Context
from streamlof.monitor.model import Model
from streamlof.monitor.stages import Recipe, Rules, Stages

THREADED_RUN = 24  # events; in shorter runs, too much of the time is spent holding the GIL
MAX_THREADS = 8


@dataclass
class Run:
    """Events of one key that are encoded alike, and their places among the accepted."""

    model: Model
    stages: Stages
    key: Any
    rules: Rules
    places: Any = field(default_factory=list)
    rows: Any = field(default_factory=lambda: array("d"))  # flat, or already a matrix
    commonest: Any = field(default_factory=list)  # by row: each category's commonest value
    scores: Any = None

    def matrix(self) -> np.ndarray:
        rows = np.asarray(self.rows)
        return rows.reshape(len(self.places), rows.size // len(self.places))


class Noted(NamedTuple):
    """A finding about any key, and the place of the event on reading which it was made."""

    place: int
    key: Any
    model: Model
    finding: Finding


@dataclass
class Batch:
    """Events that have been encoded but not scored. The lists run over the accepted events."""

    index: Any = field(default_factory=list)
    keys: list[Any] = field(default_factory=list)
    times: Any = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    rejected: list[tuple[int, str]] = field(default_factory=list)
    unusable: list[tuple[int, str]] = field(default_factory=list)
    early: list[tuple[int, FirstRows, int]] = field(default_factory=list)  # places, and their rows
    # By place: the severity as a line of a log, and unless the series judges it, the number of the
    # key's lines before it. Otherwise -1.
    severities: Any = field(default_factory=list)
    lines: Any = field(default_factory=list)
    contexts: dict[Model, Context] = field(default_factory=dict)  # kept from line to line
    noted: list[Noted] = field(default_factory=list)
    signs: list[Observed] = field(default_factory=list)
    nows: Any = field(default_factory=list)  # the stream's time after each event, if it has one


def score_runs(batch: Batch, recipe: Recipe, learn: bool) -> None:
    """Fill in each run's scores. Keys share no state, so long runs are spread over the cores."""
    runs, times, are_lines = (
        batch.runs,
        np.asarray(batch.times, float),
        np.asarray(batch.lines) >= 0,
    )
    by_model: dict[Model, list[Run]] = {}
    for run in runs:
        by_model.setdefault(run.model, []).append(run)

    def score(own_runs: list[Run]) -> None:
        for run in own_runs:
            run.places, rows = np.asarray(run.places), run.matrix()
            run.scores = run.stages.score(
                rows, times[run.places], recipe, run.rules, learn, are_lines[run.places]
            )

    threads = min(len(by_model), _cores(), MAX_THREADS)
    if threads > 1 and len(times) >= THREADED_RUN * len(runs) and is_ours(recipe.detector):
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(score, by_model.values()))
    else:
        score(runs)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
