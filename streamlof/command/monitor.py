"""`streamlof monitor`: score a stream as it arrives, and write alerts."""

import gc
import os
import signal
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click

from streamlof.command.live.alerts import open_alerts
from streamlof.command.live.checkpoint import Checkpoint, State, settings_of
from streamlof.command.live.run import Run
from streamlof.command.options import Options, shared_options
from streamlof.command.outputs import refuse_overwriting
from streamlof.command.terminal import compile_notice, notify
from streamlof.sources import InputError
from streamlof.sources.feeds import Chunk, FileFeed, read_pipe
from streamlof.sources.files import STDIN, display_name, naming
from streamlof.sources.rotation import Position
from streamlof.sources.stream import open_stream

OUTPUT = click.Path(dir_okay=False)


@click.command()
@click.argument("file", default=STDIN, type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--follow", is_flag=True, help="Wait for more at the end, through log rotation.")
@click.option("--alerts", type=OUTPUT, help="Append alerts to this file, not standard output.")
@click.option("--checkpoint", type=OUTPUT, help="Save the state here, and resume from it.")
@click.option(
    "--checkpoint-every",
    type=click.FloatRange(min=0),
    default=5,
    show_default=True,
    metavar="SECONDS",
    help="The least time between checkpoints.",
)
@click.option("--metrics-port", type=click.IntRange(0, 65535), help="Serve Prometheus metrics.")
@click.option("--metrics-host", default="127.0.0.1", show_default=True, help="Serve them here.")
@shared_options
def monitor(
    file: str,
    follow: bool,
    alerts: str | None,
    checkpoint: str | None,
    checkpoint_every: float,
    metrics_port: int | None,
    metrics_host: str,
    options: Options,
) -> None:
    """Score each line of FILE, or of standard input, as it arrives. Alerts are JSON Lines."""
    stop = StopRequest()
    if file != STDIN and not follow:
        Path(file).stat()  # a mistyped name is refused before anything is written
    refuse_overwriting([file], {"--alerts": alerts, "--checkpoint": checkpoint})
    locked = Checkpoint(Path(checkpoint), checkpoint_every) if checkpoint else None
    run = _start(file, options, alerts, locked)
    if metrics_port is not None:
        from streamlof.command.live.metrics import serve_metrics

        serve_metrics(run, metrics_host, metrics_port)
    gc.freeze()  # a full collection over all that has been imported would hold up an alert
    # A closed pipe leaves the last checkpoint in place, since later alerts were not delivered.
    with suppress(BrokenPipeError), compile_notice():
        for chunk in _chunks(file, run.state["stream"].position, follow):
            run.take(chunk)
            if stop.requested:
                break
        _end(run, rereadable=_is_file(file), stopped=stop.requested)


class StopRequest:
    """SIGINT and SIGTERM stop a run between two chunks. A second signal stops it at once."""

    def __init__(self) -> None:
        self.requested = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._request)

    def _request(self, number: int, frame: object) -> None:
        self.requested = True
        signal.signal(number, signal.SIG_DFL)


def _start(file: str, options: Options, alerts: str | None, checkpoint: Checkpoint | None) -> Run:
    saved = checkpoint.load(options) if checkpoint else None
    if saved and saved["monitor"]:
        state = saved
        notify(f"Resuming after {saved['monitor'].counts.events:,} events.")
    else:
        stream = open_stream(file, **options.for_sources())
        state = State(
            options=settings_of(options),
            stream=stream,
            monitor=None,
            skipped=0,
            alerts_position=None,
        )
    output = open_alerts(alerts, saved["alerts_position"] if saved else None)
    run = Run(file, options, state, output, checkpoint)
    if saved is None or saved["alerts_position"] != output.position:
        run.save()  # before any alert, so that a restart knows which ones are this run's
    return run


def _is_file(file: str) -> bool:
    return file != STDIN and (Path(file).is_file() or not Path(file).exists())


def _chunks(file: str, position: Position, follow: bool) -> Iterator[Chunk]:
    with naming(file):
        if _is_file(file):
            yield from FileFeed(Path(file), position, follow, notify)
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
    notify(
        f"{counts.events:,} events, {skipped:,} skipped. "
        f"Alerts: {counts.alerts:,}, incidents: {counts.incidents:,}, keys: {counts.keys:,} "
        f"({counts.warming_up:,} warming up, {counts.evicted:,} evicted)."
    )
