"""One key's incidents, whichever of its rows, lines, intervals or its silence showed them."""

import math
from typing import Any

from streamlof.monitor.cases import Precedents
from streamlof.monitor.findings import Finding, Source
from streamlof.monitor.policy import QUIET
from streamlof.monitor.results import Cause
from streamlof.storage.state import Stateful

QUIET_SPANS, QUIET_SECONDS = 16, 300.0  # without a finding, after which an incident is over
SETTLING_SPANS = 8  # after an alert, in which the evidence is still mounting
MUCH_WORSE = 1.5  # the rise in severity that is news within an incident
RELATED = 0.6  # of the blame, which lies with causes that have been told
MAX_SUBJECTS = 32


class Incidents(Stateful):
    """Decides which findings alert. The rows of a series come with that decided by `Policy`."""

    number: int = 0
    last_time: float | None = None  # of the open incident's latest finding,
    alert_time: float = 0.0  # and of its latest alert
    last_line: int | None = None  # the key's count of events at its latest severe line
    length: float = 0.0  # of the key's spans
    peak: float = 0.0
    has_interval: bool = False
    is_muted: bool = False  # it has not alerted, since the like was said to be fine
    findings: int = 0
    told: list[tuple[Any, Any]]  # the subjects of the causes that its alerts have given

    def __init__(self) -> None:
        self.told = []

    def admit(self, finding: Finding, precedents: Precedents | None = None) -> bool:
        """Whether a severe finding alerts. A muted incident does as soon as it is not like those
        that were fine.
        """
        number = self.number
        alerts = not finding.is_rise and self._follow(finding)
        is_silent = self.is_muted or self.number > number
        self.findings = 0 if self.number > number else self.findings + 1
        if not (alerts or self.is_muted):
            return False
        is_fine = precedents is not None and precedents.excuse(finding, self.findings)
        self.is_muted = is_fine and is_silent
        return not is_fine

    def _follow(self, finding: Finding) -> bool:
        self.length = finding.length or self.length
        spans = QUIET_SPANS if self.has_interval or finding.span else 0
        quiet = max(QUIET_SECONDS, spans * self.length)
        is_open = self.last_time is not None and abs(finding.time - self.last_time) <= quiet
        if not is_open:
            self.told, self.has_interval = [], False
        alerts, opens = self._decide(finding)
        if opens or not self.number:
            self.number, self.peak, self.has_interval = self.number + 1, 0.0, False
        is_first_interval = finding.source == Source.INTERVAL and not self.has_interval
        if alerts or is_first_interval:
            self.alert_time = finding.time
        # What shows while the evidence mounts is part of the incident, and may outlast the rest.
        is_settling = finding.source == Source.INTERVAL and not self._has_settled(finding)
        if alerts or is_settling:
            told = dict.fromkeys([*self.told, *map(_subject, finding.causes)])
            self.told = list(told)[-MAX_SUBJECTS:]
        self.has_interval |= is_first_interval
        self.peak = max(self.peak, finding.severity)
        self.last_time = None if math.isnan(finding.time) else finding.time
        self.last_line = finding.line if finding.source == Source.LINE else self.last_line
        return alerts

    def _decide(self, finding: Finding) -> tuple[bool, bool]:
        """Whether it alerts, and whether it opens an incident."""
        known = sum(cause.share for cause in finding.causes if self._has_told(cause))
        is_related, is_worse = known >= RELATED, finding.severity > self.peak + MUCH_WORSE
        match finding.source:
            case Source.ROW:
                alerts = not (is_related and self.has_interval)
                return alerts, alerts and finding.opens
            case Source.SILENCE:
                return True, not self.has_interval
            case Source.INTERVAL if self.has_interval and known:
                lead = finding.causes[0]
                # Clients come and go during any incident, so only a new field is news.
                is_news = all(name != lead.field for name, _ in self.told) and not is_related
                return self._has_settled(finding) and (is_worse or is_news), False
            case Source.INTERVAL:
                start = finding.span[0] if finding.span and not self.has_interval else math.inf
                holds_line = bool(self.told) and start <= (self.last_time or 0.0)
                alerts = not (known or holds_line)
            case _:
                follows = self.last_line is not None and finding.line - self.last_line <= QUIET
                is_repeat = is_related and not is_worse and not finding.is_novel
                alerts = not (follows or is_repeat or self.has_interval)
        return alerts, alerts

    def _has_settled(self, finding: Finding) -> bool:
        return finding.time - self.alert_time >= SETTLING_SPANS * self.length

    def _has_told(self, cause: Cause) -> bool:
        field, value = _subject(cause)
        values = [told for name, told in self.told if name == field]
        return bool(values) and (value is None or None in values or value in values)


def _subject(cause: Cause) -> tuple[Any, Any]:
    """Its field, and the value if it is the rise of one."""
    is_rise = cause.basis in ("share", "busiest") and (cause.portion or 0.0) > float(cause.usual)
    return cause.field, cause.value if is_rise else None
