"""Which incidents reach people: not those of the past, and not those of a quiet period."""

import math
import time
from collections.abc import Iterable, Sequence
from typing import TypedDict

from streamlof.monitor import IncidentRecord, Monitor
from streamlof.runtime.delivery.courier import Courier, Outbox, Receiver
from streamlof.runtime.delivery.quiet import QuietPeriod
from streamlof.sources.feeds import POLL_SECONDS

RECENT_SECONDS = 3600.0
REVIEW_SECONDS = 1.0


class History(TypedDict):
    """What a followed input held at the start."""

    horizon: float  # only what is older than this is history
    is_read: bool
    end: float  # the stream's time when a line came after it; infinite until then


class Paging(TypedDict):
    history: History | None
    outboxes: dict[str, Outbox]  # by receiver


def new_history() -> History:
    return History(horizon=time.time() - RECENT_SECONDS, is_read=False, end=math.inf)


class Pager:
    """An incident that was passed over is sent as soon as it is seen to go on beyond the reason."""

    def __init__(
        self, state: Paging, receivers: Sequence[Receiver], quiet: Sequence[QuietPeriod]
    ) -> None:
        self.state, self.quiet = state, quiet
        self.couriers = [
            Courier(each, state["outboxes"].setdefault(each.name, Outbox(waiting=[], firing={})))
            for each in receivers
        ]
        self._review_at = 0.0

    @property
    def waiting(self) -> list[Courier]:
        return [courier for courier in self.couriers if courier.outbox["waiting"]]

    def take(self, records: Iterable[IncidentRecord], monitor: Monitor) -> None:
        for record in records if self.couriers else ():
            pages = not record.resolution and self._pages(record, monitor)
            for courier in self.couriers:
                if pages or record.id in courier.outbox["firing"]:
                    courier.queue(record)

    def note_end(self) -> bool:
        """The input has no more for now. Returns whether that is the end of its history."""
        if (history := self.state["history"]) is None or history["is_read"]:
            return False
        history["is_read"] = True
        return True

    def note_more(self, monitor: Monitor | None) -> None:
        if (history := self.state["history"]) and history["is_read"] and history["end"] == math.inf:
            history["end"] = (monitor and monitor.last_time) or -math.inf

    def poll(self, monitor: Monitor | None) -> bool:
        """Keep delivery going. Returns whether the state has changed."""
        has_changed = False
        if monitor and self.couriers and time.monotonic() >= self._review_at:
            self._review_at, has_changed = time.monotonic() + REVIEW_SECONDS, self._review(monitor)
        return any([has_changed, *(courier.poll() for courier in self.couriers)])

    def drain(self, deadline: float) -> None:
        for courier in self.couriers:
            courier.retry_now()
        while self.waiting and time.monotonic() < deadline:
            for courier in self.waiting:
                courier.poll(is_last_call=True)
            time.sleep(POLL_SECONDS / 10)

    def _review(self, monitor: Monitor) -> bool:
        has_changed, firing = False, {record.id: record for record in monitor.open_incidents}
        for courier in self.couriers:
            told = courier.outbox["firing"]
            # Some were resolved in a run without this receiver.
            ended = [told[id]._replace(resolution="recovered") for id in told if id not in firing]
            told |= {id: firing[id] for id in told if id in firing}  # for those that are repeated
            untold = [record for id, record in firing.items() if id not in told]
            for record in ended + [each for each in untold if self._pages(each, monitor)]:
                courier.queue(record)
                has_changed = True
        return has_changed

    def _pages(self, record: IncidentRecord, monitor: Monitor) -> bool:
        seen = time.time() if record.last_seen is None else record.last_seen
        is_quiet = any(period.covers(record.key, seen) for period in self.quiet)
        return not (is_quiet or self._is_history(record.last_seen, monitor))

    def _is_history(self, seen: float | None, monitor: Monitor) -> bool:
        """Lines that come later are news even with old times, unless the stream has left those."""
        if (history := self.state["history"]) is None:
            return False
        if seen is None:
            return history["end"] == math.inf
        has_moved_on = (monitor.last_time or -math.inf) >= history["horizon"]
        return seen < history["horizon"] and (seen <= history["end"] or has_moved_on)
