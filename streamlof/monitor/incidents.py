"""One key's incidents, whichever of its rows, lines, intervals or its silence showed them."""

import math
from typing import Any

from streamlof.monitor.policy import QUIET
from streamlof.monitor.results import Finding, Source
from streamlof.storage.state import Stateful

QUIET_SPANS, QUIET_SECONDS = 16, 300.0  # without a finding, after which an incident is over
SETTLING_SPANS = 8  # after an alert, in which the evidence is still mounting
MUCH_WORSE = 1.5  # the rise in severity that is news within an incident
MAX_FIELDS = 32


class Incidents(Stateful):
    """Decides which findings alert. The rows of a series come with that decided by `Policy`."""

    number: int = 0
    last_time: float | None = None  # of the open incident's latest finding,
    alert_time: float = 0.0  # and of its latest alert
    last_line: int | None = None  # the key's count of events at its latest severe line
    length: float = 0.0  # of the key's spans
    peak: float = 0.0
    has_interval: bool = False
    fields: list[Any]  # those among its causes

    def __init__(self) -> None:
        self.fields = []

    def admit(self, finding: Finding) -> bool:
        """Whether a severe finding alerts."""
        self.length = finding.length or self.length
        spans = QUIET_SPANS if self.has_interval or finding.span else 0
        quiet = max(QUIET_SECONDS, spans * self.length)
        is_open = self.last_time is not None and abs(finding.time - self.last_time) <= quiet
        fields = [cause.field for cause in finding.causes]
        is_related = is_open and any(field in self.fields for field in fields)
        is_worse = finding.severity > self.peak + MUCH_WORSE
        match finding.source:
            case Source.ROW:
                alerts = not (is_related and self.has_interval)
                opens = alerts and finding.opens
            case Source.SILENCE:
                alerts, opens = True, not (is_open and self.has_interval)
            case Source.INTERVAL if is_related and self.has_interval:
                has_settled = finding.time - self.alert_time >= SETTLING_SPANS * self.length
                alerts, opens = has_settled and (is_worse or fields[0] not in self.fields), False
            case Source.INTERVAL:
                start = finding.span[0] if finding.span and not self.has_interval else math.inf
                alerts = opens = not (is_related or (is_open and start <= (self.last_time or 0.0)))
                self.alert_time = finding.time
            case _:
                follows = self.last_line is not None and finding.line - self.last_line <= QUIET
                is_repeat = is_related and not is_worse and not finding.is_novel
                alerts = opens = not (follows or is_repeat or (is_open and self.has_interval))
                self.last_line = finding.line
        if opens or not self.number:
            self.number, self.peak, self.fields, self.has_interval = self.number + 1, 0.0, [], False
        self.has_interval = finding.source == Source.INTERVAL or (self.has_interval and is_open)
        self.fields = list(dict.fromkeys(self.fields + fields))[-MAX_FIELDS:]
        self.peak = max(self.peak, finding.severity)
        self.last_time = None if math.isnan(finding.time) else finding.time
        self.alert_time = finding.time if alerts else self.alert_time
        return alerts
