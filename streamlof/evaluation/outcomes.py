"""What people would have got under another policy: another threshold, or with their verdicts."""

from dataclasses import dataclass
from typing import Any

from streamlof.evaluation.labels import NORMAL
from streamlof.monitor import Alert

THRESHOLDS = (3.0, 3.5, 4.0, 4.5, 5.0, 6.0, 8.0)


@dataclass(frozen=True)
class Outcome:
    alerts: int
    incidents: int
    false_alerts: int
    incidents_caught: int


class Outcomes:
    def __init__(self) -> None:
        self._alerts = self._incidents = self._false = 0
        self._numbers: dict[Any, int] = {}  # of each key's latest incident
        self._caught: set[int] = set()

    def add(self, alerts: list[Alert], truths: list[int]) -> None:
        for alert in alerts:
            self._incidents += self._numbers.get(alert.key) != alert.incident
            self._numbers[alert.key] = alert.incident
        self._alerts, self._false = self._alerts + len(alerts), self._false + truths.count(NORMAL)
        self._caught.update(number for number in truths if number > NORMAL)

    def outcome(self) -> Outcome:
        return Outcome(self._alerts, self._incidents, self._false, len(self._caught))
