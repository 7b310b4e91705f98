"""`streamlof replay` as functions."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from streamlof.evaluation.labels import FieldLabels, Labels
from streamlof.evaluation.ranges import RangeLabels
from streamlof.evaluation.replay import Replay
from streamlof.evaluation.summary import Summary
from streamlof.events.table import chunks
from streamlof.monitor import Monitor
from streamlof.sources import Block, InputError, Reader, read


def evaluate(source: Any, monitor: Monitor | None = None, **labels: Any) -> Summary:
    """Replay a stream through one monitor, which learns from it. See `compare`.

    >>> import random
    >>> noise = random.Random(0)
    >>> events = [{"load": noise.gauss(5, 1), "fault": False} for _ in range(1000)]
    >>> events[800] = {"load": 30.0, "fault": True}
    >>> evaluate(events, label="fault").quality.incidents_caught
    1
    """
    return compare(source, [Monitor(seed=0) if monitor is None else monitor], **labels)[0]


def compare(
    source: Any,
    monitors: Sequence[Monitor],
    *,
    label: str | None = None,
    anomaly_values: Iterable[object] | str = (),
    ranges: Iterable[Sequence[Any]] | None = None,
    feedback: bool = False,
    details: bool = True,
) -> list[Summary]:
    """Replay a stream through several monitors in one pass, and summarise each.

    Parameters
    ----------
    source
        A file's path, a `streamlof.sources.read(...)`, a data frame or an iterable of events.
    monitors
        They have the same key and time fields.
    label
        The field that holds the labels. The monitors never see it.
    anomaly_values
        The labels of anomalies, if they are not 1 or true. Every other event is then normal.
    ranges
        Instead of `label`, the `(start, end)` or `(start, end, key)` of each known incident.
    feedback
        Also find out what an operator's verdicts on the alerts would change.
    details
        Gather what a report shows: the top incidents' fields, and alerts at other thresholds.
    """
    if len({(monitor.key, monitor.time) for monitor in monitors}) != 1:
        raise ValueError("give one monitor, or several with the same key and time fields")
    timezone = monitors[0].settings["timezone"]
    if isinstance(source, str | os.PathLike):
        source = read(
            source,
            time=monitors[0].time,
            text=filter(None, [monitors[0].key, label]),
            timezone=timezone,
        )
    if isinstance(source, Reader):
        label = label and source.resolve(label)
    else:
        source, *_ = [monitor.prepare(source) for monitor in monitors]
    labels = choose_labels(label, anomaly_values, ranges, timezone)
    replay = Replay(monitors, labels, details=details, feedback=feedback)
    deque(replay.steps(source if isinstance(source, Reader) else _blocks(source)), maxlen=0)
    return replay.summaries()


def choose_labels(
    label: str | None,
    anomaly_values: Iterable[object] | str,
    ranges: Iterable[Sequence[Any]] | None,
    timezone: str | None = None,
) -> Labels:
    values = [anomaly_values] if isinstance(anomaly_values, str) else list(anomaly_values)
    if label is not None and ranges is not None:
        raise InputError("labels come from a field or from ranges of time, not from both")
    if label is not None:
        return FieldLabels(label, values)
    if values:
        raise InputError("an anomaly value needs the label field that holds it")
    return Labels() if ranges is None else RangeLabels(ranges, timezone)


def _blocks(events: Any) -> Iterator[Block]:
    """Events in memory as blocks, whose lines count them from 1."""
    line = 1
    for chunk in chunks(events):
        yield Block("the events", chunk, range(line, line + len(chunk)))  # type: ignore[arg-type]
        line += len(chunk)
