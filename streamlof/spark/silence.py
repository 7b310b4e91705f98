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
from streamlof.spark.events import flat_fields, read_events
from streamlof.storage.state import Stateful

KEY, TIMES = "key", "times"  # beside a row's own columns, which are named by position


def heartbeats(
    table: pa.Table, names: list[str], key: str, time: str, zone: tzinfo | None
) -> pa.Table:
    """A row for each key of some packed rows: its last one's key and time, and all of its times."""
    table = table.filter(table[KEY].is_valid())
    column = flat_fields(table.drop_columns(KEY).rename_columns(names), ()).select([time])
    try:
        times = read_events(column, time, zone)[1]
    except UNREADABLE:
        readable = np.delete(
            np.arange(len(table)), list(unreadable_rows(column, partial(read_events, time=time)))
        )
        table, times = table.take(readable), read_events(column.take(readable), time, zone)[1]
    codes = table[KEY].combine_chunks().dictionary_encode().indices.to_numpy()
    order = np.lexsort((np.nan_to_num(times, nan=-np.inf), codes))
    ends = np.cumsum(np.bincount(codes))
    last = table.take(order[ends - 1])
    columns = [
        column if name is None or _holds(name, key, time) else pa.nulls(len(last), column.type)
        for column, name in zip(last.columns, [*names, None], strict=True)
    ]
    lists = pa.LargeListArray.from_arrays(np.append(0, ends), times[order])
    return pa.table([*columns, lists], [*last.column_names, TIMES])


def _holds(column: str, *fields: str) -> bool:
    return any(field == column or field.startswith(f"{column}.") for field in fields)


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
