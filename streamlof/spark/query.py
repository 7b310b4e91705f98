"""The driver's part: checking a frame, and planning its three stages.

pyspark is imported where it is used, since it is optional and the caller has loaded it by then.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from streamlof.features.spans import OFF
from streamlof.monitor import Monitor
from streamlof.spark import parcels, silence, verdicts
from streamlof.spark.scoring import STATE, KeyScorer
from streamlof.storage import dumps

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame
    from pyspark.sql.types import StructField


class Field(NamedTuple):
    name: str
    type_name: str
    column: Column


def score_stream(
    frame: DataFrame,
    monitor: Monitor,
    *,
    tiebreak: str | None = None,
    idle: timedelta | None = None,
    prefix: str = "",
    spans: bool = False,
    incidents: bool = False,
) -> DataFrame:
    """Every row of a streaming or static frame, once and unchanged, with the monitor's verdict.

    The added columns are `score`, `severity`, `alert`, `incident`, `warming_up`, `explanation`,
    `causes`, `late` and `rejected`. Within a micro-batch, a key's rows are scored in order of time.
    The alert of a silent key is one more row, which has only a key and a time. So is that of an
    interval, if the row that closed it has another verdict.

    Parameters
    ----------
    monitor
        One with a key and a time field that has seen no events. Each key gets a clone.
    tiebreak
        A field that orders a key's rows of equal time. Without it they keep their order within
        an input partition.
    idle
        A stream forgets a key that has had no row for this long by the clock. By default, never.
    prefix
        Goes before the added columns' names.
    spans
        Add the columns `span` and `examples`, for the alerts of intervals and of silence.
    incidents
        Add the column `record`, and one more row each time that an incident fires or is resolved.
    """
    from pyspark.sql import types
    from pyspark.sql.pandas.types import from_arrow_schema

    _check_monitor(monitor, frame.isStreaming)
    if idle is not None and not (isinstance(idle, timedelta) and idle >= timedelta(seconds=1)):
        raise ValueError(f"idle must be a timedelta of at least a second, not {idle!r}")
    added = verdicts.schema(spans, incidents)
    names = [prefix + name for name in added.names]
    _check_clashes(frame.columns, names)

    # Spark's Python stages trip over dots in names, so the columns travel under their positions.
    rows = frame.toDF(*(f"_{position}" for position in range(len(frame.columns))))
    fields = list(_fields(frame.schema, map(rows.__getitem__, rows.columns)))
    scorer = KeyScorer(monitor, frame.columns, tiebreak, idle, added)
    _check_names([field.name for field in fields], [monitor.key, monitor.time, tiebreak])
    _check_types(field for field in fields if field.name not in scorer.ignored)

    key = next(field.column for field in fields if field.name == monitor.key)
    keyed = rows.withColumn("key", key.cast("string").cast("binary"))
    beats = partial(
        silence.heartbeats,
        names=frame.columns,
        key=monitor.key,
        time=monitor.time,
        zone=scorer.zone,
    )
    pack = partial(parcels.pack, for_clock=None if scorer.interval == OFF else beats)
    by_key = keyed.mapInArrow(pack, parcels.PACKED).groupBy("key")
    if frame.isStreaming:
        # An event-time timeout would need a watermark, and Spark drops the rows behind one.
        timeout = "ProcessingTimeTimeout" if idle else "NoTimeout"
        scored = by_key.applyInPandasWithState(
            scorer.score_micro_batch, parcels.SCORED, STATE, "append", timeout
        )
    else:
        scored = by_key.applyInPandas(lambda group: scorer.score_history(group), parcels.SCORED)

    inputs = [types.StructField(field.name, field.dataType) for field in rows.schema]
    schema = types.StructType([*inputs, *from_arrow_schema(added)])
    unpack = partial(parcels.unpack, names=schema.names)
    return scored.mapInArrow(unpack, schema).toDF(*frame.columns, *names)


def _check_monitor(monitor: Monitor, is_saved: bool) -> None:
    if monitor.key is None or monitor.time is None:
        raise ValueError("on Spark the monitor needs a key and a time: Monitor(key=..., time=...)")
    if monitor.counts.events:
        raise ValueError("Spark cannot take over what a monitor has learned: pass monitor.clone()")
    if is_saved:
        dumps(monitor)


def _check_clashes(columns: list[str], added: list[str]) -> None:
    taken = {name.lower() for name in added}
    if clashes := [name for name in columns if name.lower() in taken]:
        raise ValueError(
            f"the frame already has a column {clashes[0]!r}: "
            "give the added columns a prefix, such as prefix='anomaly_'"
        )


def _check_names(names: list[str], needed: list[str | None]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the frame has {count} fields named {name!r}: rename or drop one")
    for field in needed:
        if field is not None and field not in names:
            raise ValueError(f"the frame has no field {field!r}, only {', '.join(names):.500}")


def _check_types(fields: Iterable[Field]) -> None:
    for field in fields:
        if field.type_name == "variant":  # Arrow would hand over its encoding, not its content
            raise ValueError(f"field {field.name!r} is a variant: cast it to a struct or ignore it")


def _fields(
    schema: Iterable[StructField], columns: Iterable[Column], parent: str = ""
) -> Iterator[Field]:
    """The columns under the monitor's names for them, with structs flattened."""
    from pyspark.sql.types import StructType

    for field, column in zip(schema, columns, strict=True):
        if isinstance(field.dataType, StructType):
            inner = map(column.getField, field.dataType.names)
            yield from _fields(field.dataType, inner, f"{parent}{field.name}.")
        else:
            yield Field(parent + field.name, field.dataType.typeName(), column)
