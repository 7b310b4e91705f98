"""`streamlof monitor`: score a stream as it arrives, and write alerts."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO

import click

from streamlof.command.options import Options, shared_options
from streamlof.command.outputs import refuse_overwriting
from streamlof.command.terminal import compile_notice
from streamlof.events.table import Table
from streamlof.monitor import Monitor
from streamlof.runtime.checkpoint import Checkpoint, State
from streamlof.runtime.loop import StopRequest, start, watch
from streamlof.sources import Block, InputError
from streamlof.sources.conventions import Conventions
from streamlof.sources.fields import resolve
from streamlof.sources.files import STDIN
from streamlof.sources.kafka import SCHEME
from streamlof.sources.stream import open_stream
from streamlof.text import notify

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
@click.option("--no-learn", is_flag=True, help="Score against the checkpoint, and learn no more.")
@click.option("--metrics-port", type=click.IntRange(0, 65535), help="Serve Prometheus metrics.")
@click.option("--metrics-host", default="127.0.0.1", show_default=True, help="Serve them here.")
@click.option(
    "--kafka-config",
    type=click.File(encoding="utf-8"),
    help="A file of NAME=VALUE lines with settings for the Kafka client, such as TLS and SASL.",
)
@click.option("--kafka-option", metavar="NAME=VALUE", multiple=True, help="One such setting.")
@shared_options
def monitor(
    file: str,
    follow: bool,
    alerts: str | None,
    checkpoint: str | None,
    checkpoint_every: float,
    no_learn: bool,
    metrics_port: int | None,
    metrics_host: str,
    kafka_config: IO[str] | None,
    kafka_option: Sequence[str],
    options: Options,
) -> None:
    """Score each line of FILE, or of standard input, as it arrives. Alerts are JSON Lines.

    FILE may also be a topic, as kafka://HOST:PORT/TOPIC.
    """
    kafka = _kafka_settings([*(kafka_config or ()), *kafka_option])
    stop = StopRequest()
    if file != STDIN and not (follow or file.startswith(SCHEME)):
        Path(file).stat()  # a mistyped name is refused before anything is written
    refuse_overwriting([file], {"--alerts": alerts, "--checkpoint": checkpoint})
    locked = Checkpoint(Path(checkpoint), checkpoint_every) if checkpoint else None
    fresh = State(
        options=options.settings(),
        stream=open_stream(file, **options.for_sources()),
        monitor=None,
        skipped=0,
        alerts_position=None,
    )

    def new_monitor(conventions: Conventions, first: Block) -> Monitor:
        return options.monitor(FirstFields(conventions, first))

    run = start(file, fresh, new_monitor, alerts, locked, learn=not no_learn)
    if metrics_port is not None:
        from streamlof.runtime.metrics import serve_metrics

        serve_metrics(run, metrics_host, metrics_port)
    with compile_notice():
        watch(run, follow, stop, kafka)


def _kafka_settings(lines: list[str]) -> dict[str, str]:
    """A line is never quoted in an error, since it may hold a password."""
    pairs = [line.partition("=") for line in map(str.strip, lines) if line and line[0] != "#"]
    if not all(equals for _, equals, _ in pairs):
        raise click.UsageError("write each of Kafka's settings as NAME=VALUE")
    return {name.strip(): value.strip() for name, _, value in pairs}


class FirstFields:
    """The fields of a stream's first lines, which is all that a live run can look names up in."""

    def __init__(self, conventions: Conventions, block: Block) -> None:
        self.time = conventions.time
        self.names = conventions.names
        self.is_complete = isinstance(block.events, Table)

    def resolve(self, name: str) -> str:
        try:
            return resolve(name, self.names)
        except InputError as error:
            if self.is_complete:
                raise
            notify(f"In the first lines {error}")
            return name
