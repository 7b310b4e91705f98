"""Finding silent keys, whose own group Spark does not call.

Every partition sends its keys' times to one more group, which keeps the stream's clock. Timers
would need a watermark, which drops late rows, and a state that older checkpoints do not have.
"""

from collections.abc import Callable
from datetime import tzinfo
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from streamlof.events.arrow import UNREADABLE, unreadable_rows
from streamlof.features.tallies import drop_lesser_half
from streamlof.monitor.clock import Clock
from streamlof.monitor.findings import Finding
from streamlof.spark import parcels
from streamlof.spark.events import flat_fields, read_events, stand_ins
from streamlof.storage.state import Stateful

KEY, TIMES = "key", "times"  # beside a row's own columns, which are named by position


def heartbeats(
    rows: pa.Table,
    keys: pa.Array,
    sizes: np.ndarray,
    names: list[str],
    key: str,
    time: str,
    zone: tzinfo | None,
) -> pa.Table:
    """For each key, a stand-in for its latest row and all its times. The rows lie key by key."""
    column = flat_fields(rows.rename_columns(names), ()).select([time])
    try:
        times = read_events(column, time, zone)[1]
    except UNREADABLE:
        unreadable = unreadable_rows(column, partial(read_events, time=time))
        readable, times = (
            np.delete(np.arange(len(rows)), list(unreadable)),
            np.full(len(rows), np.nan),
        )
        times[readable] = read_events(column.take(readable), time, zone)[1]
    bounds = np.append(0, np.cumsum(sizes))
    latest = np.fmax.reduceat(times, bounds[:-1])
    is_heard = ~np.isnan(latest) & keys.is_valid().to_numpy(zero_copy_only=False)
    places = np.flatnonzero(times == np.repeat(latest, sizes))
    last = rows.take(places[np.searchsorted(places, bounds[:-1][is_heard])])
    lists = pa.LargeListArray.from_arrays(bounds, times)
    columns = [*stand_ins(last, names, key, time), keys.filter(is_heard), lists.filter(is_heard)]
    return pa.table(columns, [*rows.column_names, KEY, TIMES])


class Roster(Stateful):
    """The clock of all keys, and a row to stand for each."""

    clock: Clock
    rows: np.ndarray  # the bytes of a table of heartbeats, without their times

    def __init__(self, interval: float | str) -> None:
        self.clock, self.rows = Clock(interval), np.zeros(0, np.uint8)

    def listen(
        self, beats: pa.Table, max_keys: int, threshold_of: Callable[[str], float]
    ) -> tuple[pa.Table, list[Finding]]:
        """The silences that these heartbeats show, and a row for each."""
        clock, keys = self.clock, [key.hex() for key in beats[KEY].to_pylist()]
        lists = beats[TIMES].combine_chunks()
        times, owners = lists.flatten().to_numpy(), lists.value_parent_indices().to_numpy()
        order = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
        found: list[tuple[Any, Finding | None]] = []
        for owner, time in zip(owners[order].tolist(), times[order].tolist(), strict=True):
            if silence := clock.beat(keys[owner], time, learn=True)[2]:
                found.append((keys[owner], silence))
            if clock.is_due():
                found += [(waking.key, waking.silence) for waking in clock.wake()]
        silences = [
            (key, silence)
            for key, silence in found
            if silence
            and silence.severity >= threshold_of(bytes.fromhex(key).decode(errors="replace"))
        ]

        rows = beats.drop_columns(TIMES)
        if len(self.rows):
            known = parcels.from_bytes([self.rows.tobytes()])
            rows = pa.concat_tables([_conformed(known, rows.schema), rows])
        places = {key.hex(): place for place, key in enumerate(rows[KEY].to_pylist())}
        while len(clock.pulses) > max(max_keys, 1):
            drop_lesser_half(clock.pulses, lambda pulse: pulse.latest)
        kept = rows.take(np.array([places[key] for key in clock.pulses], int))
        self.rows = np.frombuffer(parcels.to_bytes(kept.combine_chunks()), np.uint8)
        silent = rows.take(np.array([places[key] for key, _ in silences], int))
        return silent.drop_columns(KEY), [silence for _, silence in silences]


def _conformed(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """Rows from before a restart, at which the frame's columns may have changed."""
    columns = [
        rows[field.name]
        if field.name in rows.column_names and rows[field.name].type == field.type
        else pa.nulls(len(rows), field.type)
        for field in schema
    ]
    return pa.table(columns, schema=schema)
