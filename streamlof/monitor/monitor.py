"""The monitor, which replay, live monitoring and Spark all drive."""

import functools
import math
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Any, TypedDict

import numpy as np

from streamlof.detectors import HybridDetector
from streamlof.detectors.parameters import whole
from streamlof.events.limits import BadEvent
from streamlof.events.records import Event, flatten
from streamlof.events.schema import Schema
from streamlof.events.table import Table, as_list, chunks
from streamlof.events.times import parse_time, parse_times
from streamlof.monitor.batches import Batch, Run, score_runs
from streamlof.monitor.causes import causes_of
from streamlof.monitor.combination import MAX_SEVERITY, PAGING_SEVERITY
from streamlof.monitor.grading import VERDICT
from streamlof.monitor.keys import Keys, as_key
from streamlof.monitor.model import Model, Recipe
from streamlof.monitor.results import Alert, Counts, Result, Results
from streamlof.monitor.seeds import seeded
from streamlof.monitor.tables import CHUNK, as_columns, matrix, places_by_key
from streamlof.storage.state import Stateful, plain, require, storable, typed


class MonitorState(TypedDict):
    parameters: dict[str, Any]
    models: dict[Any, Model]  # by key, the idlest first
    events: int
    alerts: int
    incidents: int
    evicted: int


@storable
class Monitor(Stateful):
    """Scores raw events with one model for each key, and raises alerts with their causes.

    A key's results depend on its own events and the seed alone.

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
    rises, falls
        Number fields for which only that direction is worth an alert.
    threshold
        The severity at which an event alerts. Severity n is about one ordinary event in 10 ** n.
    max_keys, max_memory
        Beyond this many keys, or about this many bytes of models, the idlest key is evicted.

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
        rises: Iterable[str] = (),
        falls: Iterable[str] = (),
        threshold: float = PAGING_SEVERITY,
        max_keys: int = 100_000,
        max_memory: int = 4 << 30,
    ) -> None:
        if key is not None and key == time:
            raise ValueError(f"field {key!r} cannot be both the key and the time")
        self._parameters: dict[str, Any] = {
            "detector": detector,
            "key": key,
            "time": time,
            "seed": None if seed is None else whole("seed", seed, 0, 2**63),
            "ignore": (ignore := _names(ignore)),
            "fields": dict(fields or {}),
            "rises": (rises := _names(rises)),
            "falls": (falls := _names(falls)),
            "threshold": _checked_threshold(threshold),
            "max_keys": whole("max_keys", max_keys, 1, 2**63),
            "max_memory": whole("max_memory", max_memory, 1, 2**63),
        }
        self._recipe: Recipe = Recipe(
            seeded(HybridDetector() if detector is None else detector, seed),
            Schema(key, time, ignore, fields or {}),
            _directions(rises, falls),
            timed=time is not None,
            seed=seed or 0,
        )
        if time is None and getattr(detector, "window_time", None) is not None:
            raise ValueError("a detector with window_time needs the monitor's time field")
        self._parameters["detector"] = self._recipe.detector
        self._keys: Keys = Keys(int(max_keys), int(max_memory))
        self._events: int = 0
        self._alerts: int = 0
        self._incidents: int = 0
        self._lock: Any = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            counts = {"events": self._events, "alerts": self._alerts, "incidents": self._incidents}
            parts = {"parameters": self._parameters, "models": self._keys.models}
            return plain(parts) | counts | {"evicted": self._keys.evicted}

    def __setstate__(self, data: dict[str, Any]) -> None:
        state = typed(data, MonitorState)
        Monitor.__init__(self, **state["parameters"])
        require(state["parameters"].keys() == self._parameters.keys(), "a parameter is missing")
        self._events, self._alerts = state["events"], state["alerts"]
        self._incidents, self._keys.evicted = state["incidents"], state["evicted"]
        for key, model in state["models"].items():
            require(model.timed == self._recipe.timed, "a key disagrees about time")
            self._keys.touch(key, model)

    @property
    def key(self) -> Any:
        return self._parameters["key"]

    @property
    def time(self) -> Any:
        return self._parameters["time"]

    @property
    def seed(self) -> Any:
        return self._parameters["seed"]

    @property
    def threshold(self) -> float:
        """It may be changed at any time, since nothing that is learned depends on it."""
        return self._parameters["threshold"]

    @threshold.setter
    def threshold(self, threshold: float) -> None:
        with self._lock:
            self._parameters["threshold"] = _checked_threshold(threshold)

    @property
    def settings(self) -> dict[str, Any]:
        """The configuration as plain values. Monitors with equal settings give equal results."""
        directions = self._recipe.directions
        return {
            "detector": " ".join(repr(self._recipe.detector).split()),
            "key": self.key,
            "time": self.time,
            "seed": self.seed,
            "fields": dict(self._recipe.schema.fixed),
            "rises": sorted(name for name in directions if directions[name] > 0),
            "falls": sorted(name for name in directions if directions[name] < 0),
            "threshold": self.threshold,
            "max_keys": self._keys.max_keys,
            "max_memory": self._keys.max_memory,
        }

    @property
    def counts(self) -> Counts:
        models = self._keys.models.values()
        warming_up = sum(model.warming_up for model in models)
        totals = self._events, self._alerts, self._incidents
        return Counts(*totals, len(models), self._keys.evicted, warming_up)

    def describe(self) -> dict[Any, dict[str, Any]]:
        """What was made of each field: its `kind`, and the `features` that the detector gets.

        Where keys differ, the one with the most events speaks.
        """
        fields: dict[Any, dict[str, Any]] = {}
        for model in sorted(self._keys.models.values(), key=lambda model: -model.encoder.count):
            if not model.encoder.kinds.keys() <= fields.keys():
                fields = model.describe() | fields
        return dict(sorted(fields.items(), key=lambda field: str(field[0])))

    def clone(self) -> "Monitor":
        """A monitor with the same settings that has seen nothing."""
        return Monitor(**self._parameters)

    def process(self, event: Event, *, learn: bool = True) -> Result:
        """Score an event and learn it, or raise BadEvent and change nothing.

        An event that is not learned still counts, alerts, and is the recent past of the next.
        """
        with self._lock:
            key, time, model, values = self._encode(event, learn)
            rows, times = np.array([values], float), np.array([time])
            verdicts, blames = model.score(rows, times, self._recipe, self.threshold, learn)
            score, severity, incident, is_alert, warming_up = verdicts.item()
            row, moment, alert = self._events, time if self.time else None, None
            self._events += 1
            if is_alert:
                causes = causes_of(blames[0], model.encoder, event, model.encoder.commonest)
                alert = Alert(row, moment, key, score, severity, incident, dict(event), causes)
                self._count_alerts(model, 1)
        return Result(row, moment, key, score, severity, alert, incident, warming_up)

    def process_many(self, events: Any, *, learn: bool = True) -> Results:
        """`process` for each of an iterable of events, or each row of a table or data frame.

        The results are exactly those of the loop. Bad events are listed in `rejected`.
        """
        parts = []
        for chunk in chunks(events):
            with self._lock:
                for piece, batch in self._batches(chunk, learn):
                    parts.append(self._finish(batch, piece, learn))
        return Results.join(parts or [self._finish(Batch(), [], learn)])

    @functools.cached_property
    def _stranger(self) -> Model:
        """Scores the events of keys that have no model, when none may be made."""
        return Model(self._recipe)

    def _encode(self, event: Event, learn: bool) -> tuple[Any, float, Model, list[float]]:
        fields = flatten(event)
        key = None if self.key is None else as_key(fields.get(self.key), self.key)
        try:
            time = math.nan if self.time is None else parse_time(fields.get(self.time))
        except ValueError as error:
            raise BadEvent(f"field {self.time!r}: {error}") from None
        model = self._keys.models.get(key) or (Model(self._recipe) if learn else self._stranger)
        values = model.encoder.encode(fields, self._recipe.schema, learn)
        if learn:
            self._keys.touch(key, model)
        return key, time, model, values

    def _batches(
        self, events: Sequence[Event], learn: bool
    ) -> Iterator[tuple[Sequence[Event], Batch]]:
        """Encode by columns where possible, once the first rows have shown what the fields are."""
        table = None
        if self._keys.suit_columns(len(events)):
            table = events if isinstance(events, Table) else as_columns(events, self.key, self.time)
        start, step = 0, 1 if table else CHUNK
        while start < len(events):
            if table and (batch := self._encode_columns(table[start:], learn)):
                yield events[start:], batch
                return
            piece = events[start : start + step]
            yield piece, self._encode_events(piece, learn)
            start, step = start + step, min(step * 32, CHUNK)

    def _encode_events(self, events: Sequence[Event], learn: bool) -> Batch:
        batch = Batch()
        latest: dict[Model, Run] = {}
        for position, event in enumerate(events):
            try:
                key, time, model, values = self._encode(event, learn)
            except BadEvent as error:
                batch.rejected.append((position, str(error)))
                continue
            run = latest.get(model)
            if run is None or len(values) != len(run.rows[0]):
                run = latest[model] = Run(model)
                batch.runs.append(run)
            run.places.append(len(batch.index))
            run.rows.append(values)
            run.commonest.append(model.encoder.commonest)
            batch.index.append(position)
            batch.keys.append(key)
            batch.times.append(time)
        return batch

    def _encode_columns(self, table: Table, learn: bool) -> Batch | None:
        """What `_encode_events` gives, or None and no change if that takes a closer look."""
        try:
            keys, places = self._key_column(table)
            models = {key: self._keys.models[key] for key in places}
            runs = [Run(m, places[key], matrix(table, m, places[key])) for key, m in models.items()]
            times = parse_times(table.columns[self.time]) if self.time else None
        except (KeyError, TypeError, ValueError):
            return None
        if learn:
            if not self._keys.has_room({key: len(places[key]) for key in places}):
                return None
            for key, model in models.items():
                model.encoder.count += len(places[key])
                self._keys.touch(key, model)
        unknown = np.full(len(table), np.nan)
        return Batch(np.arange(len(table)), keys, unknown if times is None else times, runs)

    def _key_column(self, table: Table) -> tuple[list[Any], dict[Any, np.ndarray]]:
        if self.key is None:
            return [], {None: np.arange(len(table))}
        values = as_list(table.columns[self.key])
        known = {value: as_key(value, self.key) for value in set(values)}
        keys = list(map(known.__getitem__, values))
        return keys, places_by_key(keys)

    def _finish(self, batch: Batch, events: Sequence[Event], learn: bool) -> Results:
        times = np.asarray(batch.times, float)
        score_runs(batch.runs, times, self._recipe, self.threshold, learn)
        verdicts = np.empty(len(times), VERDICT)
        alerts: list[Alert] = []
        for run in batch.runs:
            verdicts[run.places] = run.verdicts
            if len(run.blames):
                alerts += self._alerts_of(run, batch, events)
                self._count_alerts(run.model, len(run.blames))
        self._events += len(times)
        return Results(
            index=np.asarray(batch.index, np.int64),
            row=np.arange(self._events - len(times), self._events),
            time=times,
            keys=batch.keys if self.key else None,
            alerts=sorted(alerts, key=lambda alert: alert.row),
            rejected=batch.rejected,
            **{name: verdicts[name].copy() for name in VERDICT.names or ()},
        )

    def _alerts_of(self, run: Run, batch: Batch, events: Sequence[Event]) -> Iterator[Alert]:
        for at, blames in zip(np.flatnonzero(run.verdicts["alert"]), run.blames, strict=True):
            place = int(run.places[at])
            event = events[batch.index[place]]
            time = float(batch.times[place]) if self.time else None
            key = batch.keys[place] if self.key else None
            score, severity, incident, *_ = run.verdicts[at].item()
            commonest = run.commonest[at] if run.commonest else run.model.encoder.commonest
            causes = causes_of(blames, run.model.encoder, event, commonest)
            row = self._events + place
            yield Alert(row, time, key, score, severity, incident, dict(event), causes)

    def _count_alerts(self, model: Model, alerts: int) -> None:
        self._alerts += alerts
        self._incidents += model.new_incidents()


def _checked_threshold(threshold: Any) -> float:
    if not (isinstance(threshold, Real) and 0 < float(threshold) <= MAX_SEVERITY):
        raise ValueError(f"threshold must be above 0 and at most 12, not {threshold!r}")
    return float(threshold)


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _directions(rises: list[str], falls: list[str]) -> dict[str, int]:
    if both := set(rises) & set(falls):
        raise ValueError(f"field {min(both)!r} is in both rises and falls; leave it out of both")
    return dict.fromkeys(rises, 1) | dict.fromkeys(falls, -1)
