"""A simulated operator, who answers each alert from the labels."""

from collections.abc import Callable, Sequence
from typing import Any

from streamlof.evaluation.labels import NORMAL
from streamlof.evaluation.outcomes import Outcomes
from streamlof.events.records import Event
from streamlof.monitor import Alert, Monitor
from streamlof.monitor.cases import FINE, REAL

ANSWERS_EVERY = 32  # events


class Operator:
    """An incident is real once one of its alerts is true, and fine while all are false."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.outcomes = monitor, Outcomes()
        self._events = 0
        self._real: dict[Any, str] = {}  # each key's latest incident that was
        self._verdicts: dict[str, str] = {}  # that are yet to be given

    def watch(self, events: Sequence[Event], learn: bool, truth_of: Callable[[Alert], int]) -> None:
        start = 0
        while start < len(events):
            end = start + ANSWERS_EVERY - self._events % ANSWERS_EVERY
            results, start = self.monitor.process_many(events[start:end], learn=learn), end
            self._events += len(results)
            truths = list(map(truth_of, results.alerts))
            self.outcomes.add(results.alerts, truths)
            firing = (record for record in results.incidents if not record.resolution)
            for record, truth in zip(firing, truths, strict=True):
                if truth > NORMAL:
                    self._real[record.key], self._verdicts[record.id] = record.id, REAL
                elif truth == NORMAL and self._real.get(record.key) != record.id:
                    self._verdicts[record.id] = FINE
            if end <= len(events):
                for incident, verdict in self._verdicts.items():
                    self.monitor.feedback(incident, verdict)
                self._verdicts = {}
