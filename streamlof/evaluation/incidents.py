"""The incidents that a monitor raised, the most severe first if there are too many to keep."""

import heapq
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamlof.evaluation.labels import NORMAL
from streamlof.monitor import Alert, IncidentRecord, Results

TOP_INCIDENTS = 10
MAX_INCIDENTS = 1000


@dataclass
class Incident:
    """An incident's most severe alert, and the extent of the whole.

    It is a `labelled_anomaly` if one of its alerts is true, as they are counted for the figures.
    """

    alert: Alert
    record: IncidentRecord  # its latest
    first_row: int
    last_row: int
    events: int = 0
    labelled_anomaly: bool = False
    alerts: int = 0
    false_alerts: int = 0
    traces: list[Any] = field(default_factory=list, repr=False)  # see `evidence`

    @property
    def is_false(self) -> bool:
        return self.false_alerts > 0 and not self.labelled_anomaly

    @property
    def rank(self) -> tuple[float, ...]:
        """Severity has a ceiling, so the score and then the extent decide among the worst."""
        return self.record.severity, self.alert.score, self.events, -self.first_row


class IncidentList:
    def __init__(self) -> None:
        self._by_id: dict[str, Incident] = {}
        self.false = 0  # how many are, those no longer kept included
        self._latest: dict[object, Incident] = {}  # of each key, which severe events belong to

    def add(self, results: Results, truths: list[int]) -> None:
        """`truths` are those of the alerts, each of which has one firing record."""
        alerts = iter(zip(results.alerts, truths, strict=True))
        opened = []
        for record in results.incidents:
            if not record.resolution:
                alert, truth = next(alerts)
                if record.id not in self._by_id:
                    self._by_id[record.id] = Incident(alert, record, alert.row, alert.row)
                    opened.append(self._by_id[record.id])
                self.false -= (incident := self._by_id[record.id]).is_false
                _note(incident, alert, truth)
                self.false += incident.is_false
            self.update([record])
        self._count_events(results, opened[::-1])
        if len(self._by_id) > 2 * MAX_INCIDENTS:
            firing = [each for each in self._by_id.values() if not each.record.resolution]
            self._by_id = {each.record.id: each for each in (*self.top(MAX_INCIDENTS), *firing)}
            self._latest = {k: i for k, i in self._latest.items() if i.record.id in self._by_id}

    def update(self, records: list[IncidentRecord]) -> None:
        for record in records:
            if incident := self._by_id.get(record.id):  # unless it began before the replay
                incident.record = record

    def top(self, count: int = TOP_INCIDENTS) -> list[Incident]:
        return heapq.nlargest(count, self._by_id.values(), lambda incident: incident.rank)

    def _count_events(self, results: Results, waiting: list[Incident]) -> None:
        members = np.flatnonzero(results.incident)
        columns = members, results.row[members], results.incident[members]
        for at, row, number in zip(*(column.tolist() for column in columns), strict=True):
            while waiting and waiting[-1].first_row <= row:
                self._latest[waiting[-1].alert.key] = waiting[-1]
                waiting.pop()
            incident = self._latest.get(results.keys[at] if results.keys else None)
            if incident and incident.alert.incident == number:
                incident.last_row, incident.events = row, incident.events + 1
        self._latest |= {incident.alert.key: incident for incident in reversed(waiting)}


def _note(incident: Incident, alert: Alert, truth: int) -> None:
    incident.alerts += 1
    incident.false_alerts += truth == NORMAL
    incident.labelled_anomaly |= truth > NORMAL
    if alert.severity > incident.alert.severity:
        incident.alert = alert
