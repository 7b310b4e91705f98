"""A run from start to end: reading until the input ends or a signal comes, and saving."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from streamlof.runtime.run import Run
from streamlof.sources import InputError
from streamlof.sources.feeds import Chunk, read_pipe
from streamlof.sources.files import STDIN, display_name, naming
from streamlof.sources.following import FileFeed
from streamlof.sources.kafka import SCHEME, KafkaFeed
from streamlof.sources.stream import Stream
from streamlof.text import notify


class Signals:
    """They are heeded between two chunks: SIGINT and SIGTERM stop a run, and SIGHUP has it open
    its outputs again. A second SIGINT or SIGTERM stops it at once.
    """

    def __init__(self) -> None:
        self.stop = self.reopen = False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._note)

    def _note(self, number: int, frame: object) -> None:
        if number == signal.SIGHUP:
            self.reopen = True
        else:
            self.stop = True
            signal.signal(number, signal.SIG_DFL)


def watch(run: Run, follow: bool, signals: Signals, kafka: dict[str, str], drain: float) -> None:
    """`kafka` holds a topic's client settings, and `drain` is the last wait for delivery."""
    # A closed pipe leaves the last checkpoint in place, since later alerts were not delivered.
    with suppress(BrokenPipeError):
        run.read_journal()
        for chunk in _chunks(run.path, run.state.stream, follow, kafka):
            if signals.reopen:
                signals.reopen = False
                run.reopen()
            run.take(chunk)
            if signals.stop:
                break
        _end(run, signals.stop, drain)
        _sum_up(run, signals.stop)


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


def _end(run: Run, stopped: bool, drain: float) -> None:
    """Score what was kept back, save, and deliver what waits."""
    is_resumable = run.checkpoint is not None and _is_file(run.path)
    # The last line may yet grow, so the next run is to read it again.
    is_cut_short = is_resumable and run.state.monitor and run.state.stream.is_mid_line
    if not (is_cut_short or (is_resumable and stopped)):
        run.finish(cut=stopped)
    run.save()
    deadline = time.monotonic() + drain
    if run.pager.waiting:
        run.pager.drain(deadline)
        run.save()
    if is_cut_short and not stopped:
        run.finish(cut=False)
        run.pager.drain(deadline)


def _sum_up(run: Run, stopped: bool) -> None:
    counts, state = run.figures.counts, run.state
    if state.skipped and not counts.events and not stopped:
        raise InputError(f"{display_name(run.path)}: all {state.skipped:,} lines are bad")
    late = state.monitor.late if state.monitor else 0
    remarks = f", {late:,} too late for their interval" if late else ""
    remarks += f", {state.unusable:,} unusable values" if state.unusable else ""
    notify(
        f"{counts.events:,} events, {state.skipped:,} skipped{remarks}. "
        f"Alerts: {counts.alerts:,}, incidents: {counts.incidents:,}, keys: {counts.keys:,} "
        f"({counts.warming_up:,} warming up, {counts.evicted:,} evicted)."
    )
    if left := [f"{len(each.outbox['waiting']):,} for {each}" for each in run.pager.waiting]:
        if not run.checkpoint:
            raise OSError(
                f"records were not delivered, and no checkpoint keeps them: {', '.join(left)}"
            )
        notify(f"Records wait in the checkpoint for the next run: {', '.join(left)}.")
