"""Incidents as alerts of Prometheus Alertmanager, through its v2 API."""

import time
from typing import Any

from streamlof.monitor import IncidentRecord
from streamlof.monitor.as_json import iso, to_json
from streamlof.runtime.delivery.address import Address
from streamlof.runtime.delivery.courier import Message, Outbox, Receiver
from streamlof.text import printable

ALERT_NAME = "StreamlofIncident"
REPEAT_SECONDS = 30.0
VALID_SECONDS = 600.0  # after which an alert that is not repeated ends
MOST = 1000  # waiting records in one request


class Alertmanager(Receiver):
    """It forgets its alerts when it restarts, so all that are firing are sent again and again."""

    name = "alertmanager"

    def __init__(self, url: str, source: str) -> None:
        self.address, self.source = Address(url, "/api/v2/alerts"), source
        self._repeat_at = 0.0

    def compose(self, outbox: Outbox, is_last_call: bool) -> Message | None:
        records = outbox["waiting"][:MOST]
        if not (records or (outbox["firing"] and time.monotonic() >= self._repeat_at)):
            return None
        latest = {record.id: record for record in records} or outbox["firing"]
        return Message(to_json([self._alert(record) for record in latest.values()]), records)

    def note_sent(self, message: Message) -> None:
        if not message.records:
            self._repeat_at = time.monotonic() + REPEAT_SECONDS

    def _alert(self, record: IncidentRecord) -> dict[str, Any]:
        """Labels identify an alert, so they hold nothing that changes while it fires."""
        now = time.time()
        labels = {"alertname": ALERT_NAME, "incident": record.id, "group": record.group}
        labels["source"] = printable(self.source)
        if record.key is not None:
            labels["key"] = printable(record.key)
        return {
            "labels": labels,
            "annotations": {
                "summary": record.summary,
                "description": "\n".join(map(str, record.causes)),
                "peak_severity": f"{record.severity:.1f}",
            },
            "startsAt": iso(now if record.start is None else min(max(record.start, 0.0), now)),
            "endsAt": iso(now if record.resolution else now + VALID_SECONDS),
        }
