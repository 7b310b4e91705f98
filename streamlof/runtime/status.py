"""What a checkpoint says about its run."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from streamlof.monitor import Monitor
from streamlof.monitor.as_json import iso
from streamlof.runtime import journal
from streamlof.runtime.checkpoint import State, is_in_use, load_state
from streamlof.sources.compression import MAGIC_BYTES, opener_for


class Lag(NamedTuple):
    seconds: float | None
    bytes: int | None


def lag_of(state: State) -> Lag:
    """While a rotated file is still being read, only the bytes of the newest are counted."""
    latest, position = state.monitor.last_time if state.monitor else None, state.stream.position
    behind = None
    if state.input and (path := Path(state.input)).is_file():
        with suppress(OSError), path.open("rb") as file:
            if not opener_for(file.read(MAGIC_BYTES)):
                size = os.fstat(file.fileno()).st_size
                behind = size - position.offset if position.seek_in(file) else size
    return Lag(None if latest is None else max(time.time() - latest, 0.0), behind)


def status_of(path: Path) -> dict[str, Any]:
    """As plain values. It takes no lock, since a checkpoint is replaced whole."""
    saved, state = path.stat().st_mtime, load_state(path)
    journal.catch_up(path, state)
    monitor, stream, lag = state.monitor or Monitor(), state.stream, lag_of(state)
    counts = monitor.counts
    return {
        "running": is_in_use(path),
        "saved": iso(saved),
        "input": {
            "name": state.input,
            "format": stream.parser.format.name if stream.parser.format else None,
            "line": stream.parser.splitter.count,
            "offset": stream.position.offset,
            "partitions": stream.offsets,
            "last_event": iso(monitor.last_time),
            "lag_seconds": lag.seconds,
            "lag_bytes": lag.bytes,
        },
        "events": counts.events,
        "skipped": state.skipped,
        "unusable": state.unusable,
        "alerts": counts.alerts,
        "incidents": counts.incidents,
        "evicted_keys": counts.evicted,
        "threshold": monitor.threshold,
        "keys": [{"key": key, **about} for key, about in monitor.describe_keys().items()],
        "fields": {str(name): made["kind"] for name, made in monitor.describe().items()},
        "open_incidents": [record.to_dict() for record in monitor.open_incidents],
        "verdicts": monitor.verdicts,
        "waiting": {
            receiver: [record.to_dict() for record in outbox["waiting"]]
            for receiver, outbox in state.paging["outboxes"].items()
        },
    }
