"""A run from start to end: resuming, reading until the input ends or a signal comes, and saving."""

import gc
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from streamlof.monitor import Monitor
from streamlof.runtime.alerts import open_alerts
from streamlof.runtime.checkpoint import Checkpoint, State
from streamlof.runtime.run import Run
from streamlof.sources import InputError
from streamlof.sources.feeds import Chunk, read_pipe
from streamlof.sources.files import STDIN, display_name, naming
from streamlof.sources.following import FileFeed
from streamlof.sources.kafka import SCHEME, KafkaFeed
from streamlof.sources.stream import Stream
from streamlof.storage import StateError
from streamlof.text import notify


class StopRequest:
    """SIGINT and SIGTERM stop a run between two chunks. A second signal stops it at once."""

    def __init__(self) -> None:
        self.requested = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._request)

    def _request(self, number: int, frame: object) -> None:
        self.requested = True
        signal.signal(number, signal.SIG_DFL)


def start(
    file: str,
    fresh: State,
    new_monitor: Callable[..., Monitor],
    alerts: str | None,
    checkpoint: Checkpoint | None,
    learn: bool,
) -> Run:
    """A run that goes on from the checkpoint, if that has a monitor, or else from `fresh`."""
    saved, state = checkpoint.load(fresh["options"]) if checkpoint else None, fresh
    if saved and saved["monitor"]:
        state = saved
        notify(f"Resuming after {saved['monitor'].counts.events:,} events.")
    elif not learn:
        raise StateError("--no-learn needs a --checkpoint that has learned a known good period")
    output = open_alerts(alerts, saved["alerts_position"] if saved else None)
    run = Run(file, new_monitor, state, output, checkpoint, learn)
    if saved is None or saved["alerts_position"] != output.position:
        run.save()  # before any alert, so that a restart knows which ones are this run's
    return run


def watch(run: Run, follow: bool, stop: StopRequest, kafka: dict[str, str]) -> None:
    """`kafka` holds the client's settings, for a topic."""
    gc.freeze()  # a full collection over all that has been imported would hold up an alert
    # A closed pipe leaves the last checkpoint in place, since later alerts were not delivered.
    with suppress(BrokenPipeError):
        for chunk in _chunks(run.path, run.state["stream"], follow, kafka):
            run.take(chunk)
            if stop.requested:
                break
        _end(run, rereadable=_is_file(run.path), stopped=stop.requested)


def _is_file(file: str) -> bool:
    return file != STDIN and (Path(file).is_file() or not Path(file).exists())


def _chunks(file: str, stream: Stream, follow: bool, kafka: dict[str, str]) -> Iterator[Chunk]:
    with naming(file):
        if file.startswith(SCHEME):
            yield from KafkaFeed(file, kafka, stream.offsets, follow, notify)
        elif _is_file(file):
            yield from FileFeed(Path(file), stream.position, follow, notify)
        else:
            # A named pipe that is open for writing too does not end when a writer leaves.
            flags = (os.O_RDWR if follow else os.O_RDONLY) | os.O_NONBLOCK
            yield from read_pipe(0 if file == STDIN else os.open(file, flags), display_name(file))


def _end(run: Run, rereadable: bool, stopped: bool) -> None:
    """Score what was kept back, save, and sum up."""
    resumable = rereadable and run.checkpoint is not None
    if resumable and stopped:
        run.save()
    elif resumable and run.state["monitor"] and run.state["stream"].is_mid_line:
        # The last line may yet grow, so the next run is to read it again.
        run.save()
        run.finish(cut=False)
    else:
        run.finish(cut=stopped)
        run.save()
    counts, skipped = run.counts, run.state["skipped"]
    if skipped and not counts.events and not stopped:
        raise InputError(f"{display_name(run.path)}: all {skipped:,} lines are bad")
    late = f", {run.late:,} too late for their interval" if run.late else ""
    unusable = f", {count:,} unusable values" if (count := run.state.get("unusable")) else ""
    notify(
        f"{counts.events:,} events, {skipped:,} skipped{late}{unusable}. "
        f"Alerts: {counts.alerts:,}, incidents: {counts.incidents:,}, keys: {counts.keys:,} "
        f"({counts.warming_up:,} warming up, {counts.evicted:,} evicted)."
    )
