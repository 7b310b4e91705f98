"""The incidents that are firing: their ids, their groups, and when each is resolved."""

import hashlib
import heapq
import math
from typing import Any

from streamlof.monitor.cases import Case, Cases
from streamlof.monitor.ceilings import DAY
from streamlof.monitor.findings import Finding, Observed, Sign, Source
from streamlof.monitor.incidents import QUIET_SECONDS, QUIET_SPANS
from streamlof.monitor.policy import QUIET
from streamlof.monitor.pulse import RECOVERY
from streamlof.monitor.results import Alert, Cause, IncidentRecord
from streamlof.storage.state import SCALARS, Stateful

TOGETHER = 60.0  # seconds from one incident of a group to the next, or a span if that is longer
LONGEST_GROUP, RECENT_GROUPS = 5, 8  # times that; and the groups that can still be joined
UNTIMED_EXPIRY = 1e6  # events
VALUE_CHARACTERS = 1000


class Firing(Stateful):
    """It is over when the key has been calm for so long that it would alert again."""

    record: IncidentRecord
    due: float = -math.inf  # on the stream's clock; it is not over before that
    wait: float = 0.0  # from its last sign until then
    expiry: float = math.inf  # if the key sends nothing more
    lifetime: float = 0.0  # from its last sign until then
    recovery: float = 0.0  # the wait after a silence, if it has had one
    is_silent: bool = False
    is_severe: bool = False  # its series has not calmed down yet
    is_new_level: bool = False
    scheduled = math.inf

    def __init__(self, record: IncidentRecord) -> None:
        self.record = record

    @property
    def is_ongoing(self) -> bool:
        return self.is_silent or self.is_severe

    @property
    def deadline(self) -> float:
        return self.expiry if self.is_ongoing else self.due

    @property
    def resolution(self) -> Any:
        return "expired" if self.is_ongoing else "accepted" if self.is_new_level else "recovered"

    def see(self, time: float, severity: float, now: float, wait: float) -> None:
        record = self.record
        last_seen = None if record.last_seen is None else max(record.last_seen, time)
        self.record = record._replace(last_seen=last_seen, severity=max(record.severity, severity))
        self.due, self.expiry = max(self.due, now + wait), now + self.lifetime
        self.wait = max(self.wait, wait)


class Ledger(Stateful):
    """A key has at most one firing incident. Without a clock, `now` counts the monitor's events."""

    has_clock: bool
    firing: dict[Any, Firing]
    cases: Cases
    opened: int = 0
    groups: list[tuple[str, float, float]]  # the id, and when its first and its latest began

    def __init__(self, has_clock: bool) -> None:
        self.has_clock, self.firing, self.groups = has_clock, {}, []
        self.cases = Cases()
        self.reschedule()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.reschedule()

    def reschedule(self) -> None:
        self._queue: list[tuple[float, str]] = []
        self._by_id = {firing.record.id: firing for firing in self.firing.values()}
        for firing in self.firing.values():
            firing.scheduled = math.inf
            self._schedule(firing)

    def is_due(self, now: float) -> bool:
        return bool(self._queue) and self._queue[0][0] <= now

    def pass_time(self, now: float) -> list[IncidentRecord]:
        """Resolve those that are over by now."""
        records = []
        while self.is_due(now):
            scheduled, id = heapq.heappop(self._queue)
            if (firing := self._by_id.get(id)) is None or firing.scheduled != scheduled:
                continue
            if firing.deadline <= scheduled:
                records.append(self._resolve(firing, firing.resolution))
            else:
                firing.scheduled = math.inf
                self._schedule(firing)
        return records

    def note(
        self, key: Any, finding: Finding, alert: Alert | None, now: float
    ) -> list[IncidentRecord]:
        """Take a severe finding, and its alert if it has one."""
        records, firing = [], self.firing.get(key)
        if alert and firing and firing.record.incident != alert.incident:
            since = (alert.time or 0.0) - (firing.record.last_seen or 0.0)
            was_over = not firing.is_ongoing and since > firing.wait
            records.append(self._resolve(firing, firing.resolution if was_over else "superseded"))
            firing = None
        if alert and not firing:
            firing = self._open(alert, finding)
        if firing:
            # The first interval to alert may hold only the start of an incident.
            is_worst = (
                finding.source == Source.INTERVAL and finding.severity > firing.record.severity
            )
            if alert or is_worst:
                firing.record = firing.record._replace(causes=list(map(_storable, finding.causes)))
            self._extend(firing, finding, finding.time if math.isnan(now) else now)
            self._describe(firing, finding)
        if alert and firing:
            records.append(firing.record)
        return records

    def observe(self, observed: Observed, now: float) -> None:
        if (firing := self.firing.get(observed.key)) is None:
            return
        now = observed.time if math.isnan(now) else now
        match observed.sign:
            case Sign.SEVERE:
                firing.is_severe = True
                firing.see(observed.time, observed.severity, now, 0.0)
            case Sign.CALM | Sign.SHIFTED if firing.is_severe:
                firing.is_severe, firing.due = False, max(firing.due, now)
                firing.is_new_level = observed.sign is Sign.SHIFTED
            case Sign.SILENT if firing.recovery:
                firing.is_silent = True
            case Sign.HEARD if firing.recovery:
                firing.is_silent = firing.is_new_level = False
                firing.see(observed.time, 0.0, now, firing.recovery)
                self.measure_silence(firing.record)
        self._schedule(firing)

    def records(self, now: float | None) -> list[IncidentRecord]:
        """Those that are firing. A silence is seen for as long as it lasts."""
        return [
            each.record._replace(last_seen=now) if each.is_silent else each.record
            for each in self.firing.values()
        ]

    def measure_silence(self, record: IncidentRecord) -> None:
        if (case := self.cases.find(record.id, record.key)) and case.silence:
            case.silence = case.silence[0], (record.last_seen or 0.0) - (record.start or 0.0)
            self.cases.note_change(record.key)

    def _describe(self, firing: Firing, finding: Finding) -> None:
        case = self.cases.find(firing.record.id, firing.record.key)
        if case and finding.source == Source.SILENCE:
            case.silence = case.silence or (finding.causes[0].value,) * 2
        elif case:
            case.add(finding)
            self.cases.note_change(case.key)

    def _open(self, alert: Alert, finding: Finding) -> Firing:
        start = alert.span[0] if alert.span else alert.time
        row = alert.row if alert.time is None else None
        fields = [cause.field for cause in alert.causes]
        identity = ascii((alert.key, alert.incident, start and float(start), row, fields))
        id = hashlib.sha256(identity.encode()).hexdigest()[:12]
        moment = alert.row if alert.time is None else alert.time
        group = self._group(id, float(moment), max(TOGETHER, finding.length))
        record = IncidentRecord(id, alert.key, alert.incident, group, start, alert.time, row, 0, [])
        firing = self.firing[alert.key] = self._by_id[id] = Firing(record)
        self.cases.open(id, Case(alert.key, finding))
        self.opened += 1
        return firing

    def _extend(self, firing: Firing, finding: Finding, now: float) -> None:
        wait = 0.0
        match finding.source:
            case Source.ROW:
                firing.is_severe = True
            case Source.SILENCE if finding.span:
                firing.is_silent = True
                firing.recovery = (RECOVERY + 1) * (finding.span[1] - finding.span[0])
            case Source.INTERVAL:
                wait = max(QUIET_SECONDS, QUIET_SPANS * finding.length) + finding.length
                firing.is_new_level = finding.is_lasting
            case _:
                wait = QUIET_SECONDS
        lifetime = max(DAY, 2 * QUIET * finding.step) if self.has_clock else UNTIMED_EXPIRY
        firing.lifetime = max(firing.lifetime, lifetime, firing.recovery)
        firing.see(finding.time, finding.severity, now, wait)
        self._schedule(firing)

    def _group(self, id: str, time: float, near: float) -> str:
        for at, (group, first, latest) in enumerate(self.groups):
            if first - near <= time <= min(latest + near, first + LONGEST_GROUP * near):
                self.groups[at] = group, first, max(latest, time)
                return group
        self.groups = [(id, time, time), *self.groups[: RECENT_GROUPS - 1]]
        return id

    def _schedule(self, firing: Firing) -> None:
        """Never later than it is due, so the queue need not be saved."""
        if firing.deadline < firing.scheduled:
            firing.scheduled = firing.deadline
            heapq.heappush(self._queue, (firing.deadline, firing.record.id))

    def _resolve(self, firing: Firing, resolution: Any) -> IncidentRecord:
        del self.firing[firing.record.key], self._by_id[firing.record.id]
        return firing.record._replace(resolution=resolution)


def _storable(cause: Cause) -> Cause:
    """With a value of bounded size and of a plain type."""
    value, usual = cause.value, cause.usual
    if isinstance(value, float):
        value = float(value)
    elif type(value) is str or type(value) not in SCALARS:
        value = str(value)[:VALUE_CHARACTERS]
    usual = usual if isinstance(usual, str) else float(usual)
    return cause._replace(value=value, usual=usual, share=float(cause.share))
