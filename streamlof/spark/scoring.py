"""The executors' part, for one key: load its monitor, score its rows, and save it."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamlof.events.arrow import UNREADABLE, unreadable_rows
from streamlof.events.zones import as_zone
from streamlof.monitor import Monitor, Results
from streamlof.spark import parcels, verdicts
from streamlof.spark.events import flat_fields, read_events, stand_ins
from streamlof.spark.silence import Roster
from streamlof.storage import StateError, dumps, loads
from streamlof.storage.state import plain

if TYPE_CHECKING:
    from pandas import DataFrame
    from pyspark.sql.streaming.state import GroupState

STATE = "settings string, latest double, size long, monitor binary"
TUNING = ("threshold", "thresholds", "rises", "falls", "redact", "reveal")  # it may change
UNUSED_SETTINGS = ("max_keys", "max_memory", *TUNING)  # each monitor has one key
PARCEL_ROWS = 16_384
PLAIN_VERDICTS = verdicts.schema(spans=False, incidents=False)


class KeyScorer:
    """What Spark calls with each key's parcels."""

    def __init__(
        self,
        monitor: Monitor,
        columns: list[str],
        tiebreak: str | None,
        idle: timedelta | None,
        added: pa.Schema = PLAIN_VERDICTS,
    ) -> None:
        settings = monitor.settings
        self.settings = json.dumps(settings)
        self.ignored = {name for name, kind in settings["fields"].items() if kind == "ignored"}
        self.key: str = settings["key"]
        self.time: str = settings["time"]
        self.interval, self.max_keys = settings["interval"], settings["max_keys"]
        self.zone = as_zone(settings["timezone"]) if settings["timezone"] else None
        self.prototype = monitor.clone()
        self.tuning = {name: settings[name] for name in TUNING}
        self.columns, self.added = columns, added
        self.tiebreak = tiebreak
        self.idle = idle

    def score_history(self, packed: DataFrame) -> DataFrame:
        if packed["key"].iloc[0] == parcels.CLOCK_KEY:
            return _parcel(self._listen([packed], Roster(self.interval)))
        scored, _ = self._score(self._open([packed]), self.prototype.clone(), -math.inf)
        return _parcel(scored)

    def score_micro_batch(
        self, key: Any, packed: Iterable[DataFrame], state: GroupState
    ) -> Iterator[DataFrame]:
        if state.hasTimedOut:
            state.remove()
            return
        if key[0] == parcels.CLOCK_KEY:
            roster = (
                Roster.restored(thaw(*state.get[2:])) if state.exists else Roster(self.interval)
            )
            silent = self._listen(packed, roster)
            state.update((self.settings, 0.0, *freeze(plain(roster))))
            yield _parcel(silent)
            return
        monitor, latest = self._resume(state)
        scored, latest = self._score(self._open(packed), monitor, latest)
        if latest > -math.inf:  # a key with nothing but bad rows keeps no state
            state.update((self.settings, latest, *freeze(monitor)))
            if self.idle:
                state.setTimeoutDuration(self.idle // timedelta(milliseconds=1))
        yield _parcel(scored)

    def _resume(self, state: GroupState) -> tuple[Monitor, float]:
        if not state.exists:
            return self.prototype.clone(), -math.inf
        settings, latest, size, frozen = state.get
        monitor = thaw(size, frozen)
        if settings != self.settings:  # as text, which an earlier release wrote differently
            if (was := _fixed_settings(monitor)) != (wanted := _fixed_settings(self.prototype)):
                raise StateError(
                    f"the checkpoint was made with the settings {was}, not {wanted}: "
                    "restore those, or start a new checkpoint"
                )
            monitor.retune(**self.tuning)
        return monitor, latest

    def _open(self, packed: Iterable[DataFrame]) -> pa.Table:
        """A key's rows in order of arrival."""
        return _arrived(packed).rename_columns(self.columns)

    def _listen(self, packed: Iterable[DataFrame], roster: Roster) -> pa.Table:
        """A row for each key that has fallen silent."""
        rows, silences = roster.listen(_arrived(packed), self.max_keys, self.prototype.threshold_of)
        added = verdicts.of_added_rows(map(verdicts.of_alert, silences), self.added)
        return self._joined(rows.columns, added)

    def _score(self, rows: pa.Table, monitor: Monitor, latest: float) -> tuple[pa.Table, float]:
        """The rows with their verdicts, and the latest time that the key has now seen."""
        if self.tiebreak:
            rows = rows.take(pc.sort_indices(flat_fields(rows, ignored=())[self.tiebreak]))
        fields = flat_fields(rows, self.ignored)
        places, rejected = np.arange(len(rows)), {}
        try:
            events, times = read_events(fields, self.time, self.zone, self.key)
        except UNREADABLE:
            rejected = unreadable_rows(fields, partial(read_events, time=self.time))
            places = np.delete(places, list(rejected))
            events, times = read_events(fields.take(places), self.time, self.zone, self.key)
        if not (times[:-1] <= times[1:]).all():
            order = np.argsort(times, kind="stable")
            events, places = events.take(order.tolist()), places[order]

        results = monitor.process_many(events)
        rejected |= {int(places[position]): cause for position, cause in results.rejected}
        scored = self._with_verdicts(rows, results, places[results.index], latest, rejected)
        return scored, float(results.time.max(initial=latest))

    def _with_verdicts(
        self,
        rows: pa.Table,
        results: Results,
        places: np.ndarray,
        latest: float,
        rejected: dict[int, str],
    ) -> pa.Table:
        """The input rows, then one for each alert that they do not carry and for each record."""
        carried, others = verdicts.place_alerts(results, places)
        late = results.time < latest
        added = verdicts.of_events(results, places, late, carried, rejected, self.added)
        scored = self._joined(rows.columns, added)
        more = [(row, verdicts.of_alert(alert)) for row, alert in others]
        if "record" in self.added.names:
            more += [(int(places[-1]), verdicts.of_record(each)) for each in results.incidents]
        if not more:
            return scored
        inputs = stand_ins(rows.take([row for row, _ in more]), self.columns, self.key, self.time)
        added = verdicts.of_added_rows((verdict for _, verdict in more), self.added)
        return pa.concat_tables([scored, self._joined(inputs, added)])

    def _joined(self, inputs: list[pa.Array], added: list[pa.Array]) -> pa.Table:
        return pa.table([*inputs, *added], [*self.columns, *self.added.names])


def _arrived(packed: Iterable[DataFrame]) -> pa.Table:
    pairs = (zip(chunk["arrival"], chunk["rows"], strict=True) for chunk in packed)
    arrived = sorted(pair for chunk in pairs for pair in chunk)
    return parcels.from_bytes(parcel for _, parcel in arrived)


def _fixed_settings(monitor: Monitor) -> str:
    settings = {k: v for k, v in monitor.settings.items() if k not in UNUSED_SETTINGS}
    return json.dumps(settings, sort_keys=True)


def freeze(state: Any) -> tuple[int, bytes]:
    """The saved state's size, and its bytes compressed: Spark copies them many times over."""
    saved = dumps(state)
    return len(saved), pa.compress(saved, "zstd", asbytes=True)


def thaw(size: int, frozen: bytes) -> Any:
    return loads(pa.decompress(frozen, size, "zstd", asbytes=True))


def _parcel(scored: pa.Table) -> DataFrame:
    from pandas import DataFrame

    starts = range(0, len(scored), PARCEL_ROWS)
    pieces = (scored.slice(start, PARCEL_ROWS).combine_chunks() for start in starts)
    return DataFrame({"rows": list(map(parcels.to_bytes, pieces))})
