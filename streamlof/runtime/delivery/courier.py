"""One receiver's queue, which is sent in order, each record at least once."""

import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from concurrent.futures import Future
from typing import NamedTuple, TypedDict

from streamlof.monitor import IncidentRecord
from streamlof.runtime.delivery.address import Address, Failure
from streamlof.text import notify

MAX_WAITING = 10_000  # records
FIRST_RETRY, LONGEST_RETRY = 0.5, 15.0  # seconds


class Outbox(TypedDict):
    waiting: list[IncidentRecord]
    firing: dict[str, IncidentRecord]  # by id: those that have been queued, and not resolved


class Message(NamedTuple):
    body: bytes
    records: list[IncidentRecord]  # the waiting ones that it carries


class Receiver(ABC):
    name: str
    address: Address

    @abstractmethod
    def compose(self, outbox: Outbox, is_last_call: bool) -> Message | None:
        """The message to send now, if any."""

    def note_queued(self, record: IncidentRecord) -> None:  # noqa: B027
        pass

    @abstractmethod
    def note_sent(self, message: Message) -> None: ...


class Courier:
    """Only the request runs on another thread. The queue is the caller's, and so can be saved."""

    def __init__(self, receiver: Receiver, outbox: Outbox) -> None:
        self.receiver, self.outbox = receiver, outbox
        self.counts = Counter(delivered=0, failed=0, dropped=0)
        self._request: tuple[Message, Future[Failure | None]] | None = None
        self._retry_at = self._pause = 0.0
        self._is_overflowing = False

    def __str__(self) -> str:
        return f"the {self.receiver.name} at {self.receiver.address}"

    def queue(self, record: IncidentRecord) -> None:
        waiting, firing = self.outbox["waiting"], self.outbox["firing"]
        firing[record.id] = record
        if record.resolution:
            del firing[record.id]
        waiting.append(record)
        self.receiver.note_queued(record)
        if len(waiting) > MAX_WAITING:
            del waiting[0]
            self.counts["dropped"] += 1
            if not self._is_overflowing:
                notify(f"{MAX_WAITING:,} records wait for {self}: the oldest are being dropped.")
            self._is_overflowing = True

    def poll(self, is_last_call: bool = False) -> bool:
        """Note how the request went, and start the next. Returns whether the queue has changed."""
        has_changed = False
        if self._request and self._request[1].done():
            (message, outcome), self._request = self._request, None
            has_changed = self._note(message, outcome.result())
        if not self._request and time.monotonic() >= self._retry_at:  # noqa: SIM102
            if following := self.receiver.compose(self.outbox, is_last_call):
                self._request = following, self._post(following.body)
        return has_changed

    def retry_now(self) -> None:
        self._retry_at, self._pause = 0.0, min(self._pause, FIRST_RETRY)

    def _post(self, body: bytes) -> Future[Failure | None]:
        """An executor's thread would keep the process from ending until the request does."""
        outcome: Future[Failure | None] = Future()
        post = self.receiver.address.post
        threading.Thread(target=lambda: outcome.set_result(post(body)), daemon=True).start()
        return outcome

    def _note(self, message: Message, failure: Failure | None) -> bool:
        self.counts["failed"] += failure is not None
        if failure and not failure.is_final:
            if not self._pause:
                notify(f"Cannot deliver to {self}: {failure.cause}. Trying again until it works.")
            self._pause = min(max(2 * self._pause, FIRST_RETRY), LONGEST_RETRY)
            self._retry_at = time.monotonic() + self._pause
            return False
        if failure:
            notify(f"A message was refused by {self} with {failure.cause}, and is dropped.")
        elif self._pause:
            notify(f"Delivering to {self} again.")
        self._pause, self._is_overflowing = 0.0, False
        self.counts["dropped" if failure else "delivered"] += len(message.records)
        self.receiver.note_sent(message)
        sent = set(map(id, message.records))
        self.outbox["waiting"] = [each for each in self.outbox["waiting"] if id(each) not in sent]
        return bool(sent)
