"""The monitor, which replay, live monitoring and Spark all drive."""

import functools
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from streamlof.events.frames import (
    INDEX,
    as_two_dimensional,
    is_in_order_of_time,
    require_columns,
    with_index,
)
from streamlof.events.records import Event
from streamlof.events.secrets import Masked
from streamlof.events.table import Table, chunks
from streamlof.events.times import parse_time
from streamlof.features.spans import AUTO
from streamlof.monitor.batches import Batch, score_runs
from streamlof.monitor.clock import Clock
from streamlof.monitor.combination import PAGING_SEVERITY
from streamlof.monitor.intake import Intake
from streamlof.monitor.keys import MAX_KEYS, MAX_MEMORY, Keys
from streamlof.monitor.ledger import Ledger
from streamlof.monitor.model import Model
from streamlof.monitor.overview import Overview
from streamlof.monitor.results import Due, Result, Results
from streamlof.monitor.retuning import retune
from streamlof.monitor.setup import Setup
from streamlof.monitor.stages import Recipe, Rules
from streamlof.monitor.thresholds import Thresholds
from streamlof.monitor.verdicts import Conclusion
from streamlof.storage.state import Stateful, plain, require, storable, typed

SLIPS = dict.fromkeys(("learn_one", "score_one"), "process(event)") | dict.fromkeys(
    ("fit", "predict", "fit_predict", "learn_many", "score_many", "score_learn_many"),
    "process_many(events)",
)


class MonitorState(TypedDict):
    parameters: dict[str, Any]
    models: dict[Any, Model]  # by key, the idlest first
    clock: Clock
    ledger: Ledger
    events: int
    alerts: int
    incidents: int
    evicted: int
    measured: int
    unusable: int
    last_time: float


@storable
class Monitor(Overview, Stateful):
    """Scores raw events with one model for each key, and raises alerts with their causes.

    A key's results depend on its own events and the seed, and on other keys only for the time.

    Parameters
    ----------
    detector
        Scores each event as a vector, beside the signals of `SeriesDetector`. Any river detector
        or pipeline; `HybridDetector` by default. Each key gets a fresh clone.
    key, time
        The fields that name an event's model and give its time. Dotted names reach nested fields.
    seed
        For every model in `detector` that has none.
    ignore
        Fields to leave out.
    fields
        Overrides what is made of a field: number, category, message, identifier or ignored.
    redact, reveal
        Fields to mask besides those named like secrets, and fields that are never masked.
    rises, falls
        Number fields for which only that direction is worth an alert.
    timezone
        The zone of times that have none, such as "Europe/Paris", and of daily rhythms.
    interval
        The span over which a log's events are summed up, such as "30s", 30 or a timedelta. With
        "auto" it suits each key's rate. With "off" there are no intervals, and silence is not seen.
    threshold
        The severity at which an event alerts. Severity n is about one ordinary event in 10 ** n.
    thresholds
        Other thresholds, by key or by a pattern such as "db-*".
    max_keys, max_memory
        Beyond this many keys, or this many bytes of models, the idlest key is evicted.

    Examples
    --------
    >>> import random
    >>> noise, monitor = random.Random(0), Monitor(key="host", seed=0)
    >>> events = [{"host": "a", "latency": noise.gauss(50, 5)} for _ in range(1000)]
    >>> monitor.process_many(events).alerts
    []
    >>> print(*monitor.process({"host": "a", "latency": 95}).alert.causes)
    latency is 95, usually 49.96
    """

    def __init__(
        self,
        detector: Any = None,
        key: str | None = None,
        time: str | None = None,
        seed: int | None = None,
        *,
        ignore: Iterable[str] = (),
        fields: Mapping[str, str] | None = None,
        redact: Iterable[str] = (),
        reveal: Iterable[str] = (),
        rises: Iterable[str] = (),
        falls: Iterable[str] = (),
        timezone: Any = None,
        interval: Any = AUTO,
        threshold: float = PAGING_SEVERITY,
        thresholds: Mapping[Any, float] | None = None,
        max_keys: int = MAX_KEYS,
        max_memory: int = MAX_MEMORY,
    ) -> None:
        given = {name: value for name, value in locals().items() if name != "self"}
        self._setup = Setup(given)
        setup = self._setup
        limits = setup.parameters["max_keys"], setup.parameters["max_memory"]
        self._keys = Keys(*limits, Clock(setup.recipe.interval))
        self._ledger = Ledger(setup.has_clock)
        self._intake = Intake(setup, self._keys, self._ledger.cases)
        self._events = self._alerts = self._incidents = 0
        self._lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        with self.held_still() as state:
            return state | {"models": plain(state["models"])}

    @contextmanager
    def held_still(self) -> Iterator[dict[str, Any]]:
        """Its state with the models themselves in it, so that a file can take one at a time."""
        with self._lock:
            keys, intake = self._keys, self._intake
            parts = {"parameters": self._setup.parameters, "clock": keys.clock}
            yield plain(parts | {"ledger": self._ledger}) | {
                "models": dict(keys.models),
                "events": self._events,
                "alerts": self._alerts,
                "incidents": self._incidents,
                "evicted": keys.evicted,
                "measured": keys.measured,
                "unusable": intake.unusable,
                "last_time": intake.last_time,
            }

    def __setstate__(self, data: dict[str, Any]) -> None:
        state = typed(data, MonitorState)
        Monitor.__init__(self, **state["parameters"])
        require(
            state["parameters"].keys() == self._setup.parameters.keys(), "a parameter is missing"
        )
        self._events, self._alerts = state["events"], state["alerts"]
        self._incidents, self._keys.evicted = state["incidents"], state["evicted"]
        self._intake.unusable, self._intake.last_time = state["unusable"], state["last_time"]
        self._keys.clock, self._ledger = state["clock"], state["ledger"]
        self._keys.measured = state["measured"]
        self._intake.cases = self._ledger.cases
        require(state["clock"].pulses.keys() <= state["models"].keys(), "a key has no model")
        for key, model in state["models"].items():
            is_timed = model.stages.timed if model.stages else self._setup.recipe.timed
            require(is_timed == self._setup.recipe.timed, "a key disagrees about time")
            self._keys.touch(key, model)

    if not TYPE_CHECKING:  # or any attribute would pass the type checker

        def __getattr__(self, name: str) -> Any:
            fix = f": it scores and learns in one call, {SLIPS[name]}" if name in SLIPS else ""
            raise AttributeError(f"a Monitor has no attribute {name!r}{fix}", name=name, obj=self)

    @property
    def threshold(self) -> float:
        """It may be changed at any time, since nothing that is learned depends on it."""
        return self._setup.parameters["threshold"]

    @threshold.setter
    def threshold(self, threshold: float) -> None:
        self.retune(threshold=threshold)

    def clone(self) -> "Monitor":
        """A monitor with the same settings that has seen nothing."""
        return Monitor(**self._setup.parameters)

    def retune(self, **changes: Any) -> None:
        """Change some of the constructor's arguments, and keep what has been learned.

        A change that would make the models wrong raises ValueError, and changes nothing.
        """
        with self._lock:
            if unknown := changes.keys() - self._setup.parameters.keys():
                raise TypeError(f"a monitor has no argument {min(unknown)!r}")
            setup, old = Setup(self._setup.parameters | changes), self._intake
            retune(self._setup, setup, self._keys, self._ledger)
            self._setup, self._intake = setup, Intake(setup, self._keys, self._ledger.cases)
            self._intake.unusable, self._intake.last_time = old.unusable, old.last_time

    def feedback(self, incident: str, verdict: str | None) -> None:
        """Say that the incident with this id was "real" or "fine", or with None take that back.

        After "fine" the like no longer alerts for its key. After "real" it alerts even once it is a
        habit, if it was clearly beyond ordinary events.
        """
        with self._lock:
            for record in self.open_incidents:
                if record.id == incident:
                    self._ledger.measure_silence(record)
            key = self._ledger.cases.judge(incident, verdict).key
            if pulse := self._keys.clock.pulses.get(key):
                pulse.bounds = self._intake.patience_of(key)

    @contextmanager
    def trying(self, thresholds: Iterable[float]) -> Iterator[None]:
        """Have the results of `process_many` hold, as `trials`, the alerts at other thresholds."""
        if self._events:
            raise ValueError("other thresholds can only be tried from the first event on")
        self._intake.trials = tuple(Thresholds(each, {}).default for each in thresholds)
        try:
            yield
        finally:
            self._intake.trials = ()

    def process(self, event: Event, *, learn: bool = True) -> Result:
        """Score an event and learn it, or raise BadEvent and change nothing.

        An event that is not learned still counts, alerts, and is the recent past of the next.
        """
        with self._lock:
            batch, row, intake = Batch(), self._events, self._prepared(learn)
            intake.take(event, 0, batch, {})
            (key,), (time,), (severity,) = batch.keys, batch.times, batch.severities
            moment, is_notable, calms = time if self.time else None, bool(batch.noted), False
            if batch.runs:
                (run,) = batch.runs
                verdicts, _, blames = run.scores = run.stages.score(
                    run.matrix(),
                    np.array(batch.times),
                    intake.recipe,
                    run.rules,
                    learn,
                    [batch.lines[0] >= 0],
                )
                score, own, warming_up, calms, *_ = verdicts.item()
                severity = max(severity, own if batch.lines[0] < 0 else 0.0)
                is_notable = is_notable or bool(blames) or severity >= run.rules.threshold
            else:
                ((_, rows, at),), warming_up = batch.early, True
                score = self._keys.early_score(rows, at, intake.recipe, intake.rules(key))
            if not (
                is_notable or (self._ledger.firing and (calms or self._may_resolve(batch, row)))
            ):
                self._events += 1
                if self._keys.is_due:
                    self._keys.measure()
                return Result(row, moment, key, score, severity, None, 0, warming_up)
            for run in batch.runs:
                run.places = np.zeros(1, int)
            results = self._conclude(batch, [event], learn)
        severity, incident, alerts = (
            results.severity.item(),
            results.incident.item(),
            results.alerts,
        )
        alert = alerts[0] if alerts else None
        raised = tuple(alerts), tuple(results.incidents)
        return Result(row, moment, key, score, severity, alert, incident, warming_up, *raised)

    def process_many(self, events: Any, *, learn: bool = True) -> Results:
        """`process` for each of an iterable of events, or each row of a table or data frame.

        The results are exactly those of the loop. Bad events are listed in `rejected`.
        """
        parts = []
        for chunk in chunks(self.prepare(events)):
            with self._lock:
                for piece, batch in self._prepared(learn).batches(chunk):
                    score_runs(batch, self._setup.recipe, learn)
                    parts.append(self._conclude(batch, piece, learn))
        results = Results.join(parts or [self._conclude(Batch(), [], learn)])
        results.source = events if isinstance(events, Sized) else None
        results.timezone = self._setup.parameters["timezone"] or "UTC"
        results.unscored = tuple(
            name for name, kind in self._setup.recipe.schema.fixed.items() if kind != "number"
        )
        return results

    def prepare(self, events: Any) -> Any:
        """A frame with its key and time as columns. A new monitor that has no time field takes its
        times from a `DatetimeIndex` from now on.
        """
        events = as_two_dimensional(events)
        if not hasattr(events, "columns") or isinstance(events, Table):
            return events
        with self._lock:
            if self.time is None and not self._events and is_in_order_of_time(events):
                lock, trials = self._lock, self._intake.trials
                parameters: dict[str, Any] = self._setup.parameters | {"time": INDEX}
                Monitor.__init__(self, **parameters)
                self._lock, self._intake.trials = lock, trials
        events = with_index(events, self.key, self.time)
        require_columns(events, key=self.key, time=None if self.time == INDEX else self.time)
        return events

    def advance(self, time: Any, *, learn: bool = True) -> Due:
        """Say that the stream has reached this time, and get the alerts that are due by then.

        It closes spans and finds silent keys, as a later event would. An earlier time does nothing.
        The list has the incident records as its `incidents`.
        """
        if self.time is None:
            raise ValueError("a monitor without a time field has no clock to advance")
        seconds = parse_time(time, self._setup.recipe.zone)
        with self._lock:
            batch = self._prepared(learn).advance(seconds)
            due = Due()
            if batch.noted or self._may_resolve(batch, self._events):
                results = self._conclude(batch, [], learn)
                due += results.alerts
                due.incidents = results.incidents
            return due

    def _may_resolve(self, batch: Batch, row: int) -> bool:
        now = self.now if self._ledger.has_clock else row if batch.index else None
        return bool(batch.signs) or (now is not None and self._ledger.is_due(now))

    def _prepared(self, learn: bool) -> Intake:
        self._intake.learn = learn
        return self._intake

    def _conclude(self, batch: Batch, events: Sequence[Event], learn: bool) -> Results:
        conclusion = Conclusion(batch, Masked(events, self.secrets), self._events, learn)
        opened, results = self._ledger.opened, conclusion.results(self._intake.rules, self._ledger)
        results.trials = {each: conclusion.alerts_at(each) for each in self._intake.trials}
        results.keys = results.keys if self.key else None
        self._events += len(results)
        self._alerts += len(results.alerts)
        self._incidents += self._ledger.opened - opened
        if batch.early:
            rules, recipe = self._intake.rules(None), self._setup.recipe
            results.score = functools.partial(  # type: ignore[assignment]
                self._with_early_scores, results.score, batch.early, recipe, rules
            )
        if self._keys.is_due:
            self._keys.measure()
        return results

    def _with_early_scores(
        self, scores: np.ndarray, early: list[Any], recipe: Recipe, rules: Rules
    ) -> np.ndarray:
        with self._lock:
            for place, rows, at in early:
                scores[place] = self._keys.early_score(rows, at, recipe, rules)
        return scores
