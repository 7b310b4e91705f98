"""Incident records for a chat service or any other program, with a flood summed up."""

import re
import time
from dataclasses import dataclass
from typing import Any

from streamlof.features.tallies import drop_lesser_half
from streamlof.monitor import IncidentRecord
from streamlof.monitor.as_json import to_json
from streamlof.monitor.phrases import of_key
from streamlof.runtime.delivery.address import Address
from streamlof.runtime.delivery.courier import Message, Outbox, Receiver

FEW = 3  # incidents of a group that get a message each
MOST = 1000  # records in one message
GATHERING = 2.0  # seconds that a record waits for others of its group,
LULL, LONGEST_WAIT = 20.0, 90.0  # or once a few have gone: until none comes for so long, at most

# Look-alikes, and a zero-width space that breaks a mention, a link or an emoji.
_INERT = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", "`": "\u02cb", "*": "\u2217", "~": "\u223c"}
    | {"[": "\u2045", "]": "\u2046", "|": "\u2223", "@": "@\u200b", "#": "#\u200b"}
)
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")
_LINK = re.compile(r":(?=//|\w*[a-z]\w*:)|(?<=www)\.")


@dataclass
class Wave:
    """A group's records of one state."""

    sent: int = 0
    since: float | None = None  # when the first of those that wait came
    latest: float = 0.0

    @property
    def due(self) -> float:
        if self.since is None:
            return 0.0
        if self.sent < FEW:
            return self.since + GATHERING
        return min(self.latest + LULL, self.since + LONGEST_WAIT)


class Webhook(Receiver):
    name = "webhook"

    def __init__(self, url: str) -> None:
        self.address = Address(url)
        self._waves: dict[tuple[str, str], Wave] = {}

    def note_queued(self, record: IncidentRecord) -> None:
        if record.key is not None:
            wave = self._wave(record)
            wave.latest = time.monotonic()
            wave.since = wave.since or wave.latest

    def compose(self, outbox: Outbox, is_last_call: bool) -> Message | None:
        if not (waiting := outbox["waiting"][:MOST]):
            return None
        first, wave = waiting[0], self._wave(waiting[0])
        if time.monotonic() < wave.due and not is_last_call:  # noqa: SIM102
            if all(each.resolution or each.group == first.group for each in waiting):
                return None  # no other outage waits behind this one
        peers = _peers(waiting)
        if len({each.id for each in peers}) > (1 if wave.sent >= FEW else FEW):
            return _message(_flood(peers, is_more=wave.sent > 0), peers)
        return _message(first.to_dict(), [first])

    def note_sent(self, message: Message) -> None:
        wave = self._wave(message.records[0])
        wave.sent += len(message.records)
        if wave.sent >= FEW:
            wave.since = None

    def _wave(self, record: IncidentRecord) -> Wave:
        if len(self._waves) > MOST:
            drop_lesser_half(self._waves, lambda wave: wave.latest)
        return self._waves.setdefault((record.group, record.state), Wave())


def as_plain_text(text: str) -> str:
    """Text in which no chat service finds a mention or markup.

    >>> as_plain_text("<!channel> max_ms is 9")
    '&lt;!channel&gt; max_ms is 9'
    """
    return _LINK.sub("\\g<0>\u200b", _EMPHASIS.sub("\u02cd", text.translate(_INERT)))


def _peers(waiting: list[IncidentRecord]) -> list[IncidentRecord]:
    """Those of the first one's group and state that would overtake no record of their own key."""
    peers, passed = [], set()
    for record in waiting:
        is_alike = (record.group, record.state) == (waiting[0].group, waiting[0].state)
        if is_alike and record.key not in passed:
            peers.append(record)
        else:
            passed.add(record.key)
    return peers


def _flood(records: list[IncidentRecord], is_more: bool) -> dict[str, Any]:
    worst, count = max(records, key=lambda each: each.severity), len({r.id for r in records})
    keys = list(dict.fromkeys(record.key for record in records))
    named = ", ".join(map(of_key, keys[:FEW]))
    named += f" and {len(keys) - FEW:,} more" if len(keys) > FEW else ""
    what = "that started together are resolved" if worst.resolution else "started together"
    summary = (
        f"{count:,}{' more' * is_more} incidents {what}, on {named}; the worst: {worst.summary}"
    )
    shared = {"state": worst.state, "group": worst.group, "severity": worst.severity}
    incidents = [record.to_dict() for record in records]
    return shared | {"count": count, "keys": keys, "summary": summary, "incidents": incidents}


def _message(fields: dict[str, Any], records: list[IncidentRecord]) -> Message:
    return Message(to_json(fields | {"text": as_plain_text(fields["summary"])}), records)
