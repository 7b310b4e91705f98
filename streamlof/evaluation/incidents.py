"""The most severe incidents that a monitor raised."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from streamlof.evaluation.labels import NORMAL
from streamlof.monitor import Alert, Results

TOP_INCIDENTS = 10


@dataclass
class Incident:
    """An incident's most severe alert, and the extent of the whole."""

    alert: Alert
    first_row: int
    last_row: int
    events: int = 0
    labelled_anomaly: bool = False


class TopIncidents:
    def __init__(self) -> None:
        self._latest: dict[object, Incident] = {}  # of each key; it may still grow
        self._ended: list[Incident] = []

    def add(self, results: Results, anomalous: np.ndarray, verdicts: list[int]) -> None:
        """`verdicts` are the truth about each of the alerts."""
        waiting = list(zip(results.alerts, verdicts, strict=True))[::-1]
        members = np.flatnonzero(results.incident)
        columns = members, results.row[members], anomalous[members]
        for at, row, is_anomaly in zip(*(column.tolist() for column in columns), strict=True):
            while waiting and waiting[-1][0].row <= row:
                self._note(*waiting.pop())
            # There is none if the monitor came with an incident already open.
            if incident := self._latest.get(results.keys[at] if results.keys else None):
                incident.last_row = row
                incident.events += 1
                incident.labelled_anomaly |= is_anomaly
        while waiting:
            self._note(*waiting.pop())
        self._ended = _most_severe(self._ended)

    def top(self) -> list[Incident]:
        return _most_severe([*self._ended, *self._latest.values()])

    def _note(self, alert: Alert, truth: int) -> None:
        latest = self._latest.get(alert.key)
        if latest is None or latest.alert.incident != alert.incident:
            self._ended += [latest] if latest else []
            self._latest[alert.key] = Incident(alert, alert.row, alert.row)
        elif alert.severity > latest.alert.severity:
            latest.alert = alert
        self._latest[alert.key].labelled_anomaly |= truth > NORMAL


def _most_severe(incidents: Iterable[Incident]) -> list[Incident]:
    return heapq.nlargest(TOP_INCIDENTS, incidents, _rank)


def _rank(incident: Incident) -> tuple[float, ...]:
    """Severity has a ceiling, so the score and then the extent decide among the worst."""
    return incident.alert.severity, incident.alert.score, incident.events, -incident.first_row
