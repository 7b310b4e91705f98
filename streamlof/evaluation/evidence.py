"""Gathering the traces of the top incidents in one pass, from the latest blocks of events."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamlof.evaluation.incidents import Incident
from streamlof.evaluation.readings import reader_of
from streamlof.evaluation.traces import Trace
from streamlof.events.records import Event, flatten
from streamlof.monitor import Monitor, Results

KEPT_EVENTS = 100_000
MAX_TRACES = 3  # of one incident
# How far traces reach before an incident, after it, and in all: in a key's events, and in spans.
EVENTS, SPANS = (200, 100, 1000), (30, 20, 200)


class Scored(NamedTuple):
    """A block's accepted events, and their results."""

    events: Sequence[Event]
    results: Results

    def of_key(self, key: Any) -> np.ndarray:
        if (keys := self.results.keys) is None:
            return np.arange(len(self.results))
        return np.array([at for at, each in enumerate(keys) if each == key], int)


class Gathering:
    """The traces of one incident's most severe alert."""

    def __init__(self, incident: Incident, monitor: Monitor) -> None:
        self.incident, self.alert, self.secrets = incident, incident.alert, monitor.secrets
        causes, width = self.alert.causes[:MAX_TRACES], None
        if span := self.alert.span:
            is_silence = causes[0].basis == "silence"
            width = span[1] - span[0] if is_silence else monitor.intervals.get(self.alert.key)
            width = width or span[1] - span[0]
        kinds = {name: made["kind"] for name, made in monitor.describe().items()}
        self.width, self.traces = width, [Trace(cause, width) for cause in causes]
        self.readers: list[Callable[[Event], float]] = [reader_of(each, kinds) for each in causes]
        self.rows = np.zeros(0, int)  # of the events that have a point each
        incident.traces = self.traces

    def begin(self, kept: Sequence[Scored]) -> None:
        owns = [block.of_key(self.alert.key) for block in kept]
        if self.width is None:
            rows = np.concatenate([b.results.row[own] for b, own in zip(kept, owns, strict=True)])
            start, peak = np.searchsorted(rows, [self.incident.first_row, self.alert.row])
            first = rows[max(start - EVENTS[0], peak - EVENTS[2] + EVENTS[1], 0)]
            owns = [own[b.results.row[own] >= first] for b, own in zip(kept, owns, strict=True)]
        for block, own in zip(kept, owns, strict=True):
            self.add(block, own)

    def add(self, block: Scored, own: np.ndarray) -> None:
        times, rows = block.results.time[own], block.results.row[own]
        is_wanted = self._by_events(rows) if self.width is None else self._by_time(times)
        places = (rows if self.alert.time is None else times)[is_wanted]
        events = [self.secrets.masked(flatten(block.events[at])) for at in own[is_wanted].tolist()]
        for trace, read in zip(self.traces, self.readers, strict=True):
            trace.add(places, list(map(read, events)))

    def _by_events(self, rows: np.ndarray) -> np.ndarray:
        is_wanted = np.arange(len(rows)) < EVENTS[2] - len(self.rows)
        if self.incident.record.resolution:
            last = self.incident.last_row
            is_wanted &= np.count_nonzero(self.rows > last) + np.cumsum(rows > last) <= EVENTS[1]
        self.rows = np.append(self.rows, rows[is_wanted])
        return is_wanted

    def _by_time(self, times: np.ndarray) -> np.ndarray:
        record, width = self.incident.record, self.width or 1.0
        first = max(record.start or 0.0, (self.alert.time or 0.0) - SPANS[2] / 2 * width)
        first = (first // width - SPANS[0]) * width
        last = min((record.end or math.inf) + SPANS[1] * width, first + SPANS[2] * width)
        return (times >= first) & (times < last // width * width)


class Evidence:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self._kept: deque[Scored] = deque()
        self._gatherings: dict[str, Gathering] = {}

    def add(self, block: Scored, top: list[Incident]) -> None:
        """`top` are the top incidents once the block is counted."""
        kept = self._kept
        while (
            sum(len(each.results) for each in kept) - len(kept[0].results if kept else ())
            > KEPT_EVENTS
        ):
            kept.popleft()
        kept.append(block)
        earlier, self._gatherings = self._gatherings, {}
        for incident in top:
            gathering = earlier.pop(incident.record.id, None)
            if gathering and gathering.alert is incident.alert:
                gathering.add(block, block.of_key(incident.alert.key))
            elif incident.alert.row >= kept[0].results.row[0]:
                gathering = Gathering(incident, self.monitor)
                gathering.begin(kept)
            else:
                continue
            self._gatherings[incident.record.id] = gathering
        for gathering in earlier.values():
            gathering.incident.traces = []
