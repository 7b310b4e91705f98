"""`streamlof monitor`: score a stream as it arrives, and write alerts."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import click

from streamlof.command.config import QUIET, refuse_unknown
from streamlof.command.options import Options, shared_options
from streamlof.command.outputs import STANDARD_STREAM, refuse_overwriting
from streamlof.command.resuming import retune
from streamlof.command.terminal import compile_notice
from streamlof.events.table import Table
from streamlof.events.zones import as_zone
from streamlof.monitor import Monitor
from streamlof.runtime.checkpoint import Checkpoint, State
from streamlof.runtime.delivery import quiet
from streamlof.runtime.delivery.alertmanager import Alertmanager
from streamlof.runtime.delivery.courier import Receiver
from streamlof.runtime.delivery.pager import Pager
from streamlof.runtime.delivery.webhook import Webhook
from streamlof.runtime.loop import Signals, watch
from streamlof.runtime.run import Run
from streamlof.runtime.start import open_outputs, resume
from streamlof.sources import Block, InputError
from streamlof.sources.conventions import Conventions
from streamlof.sources.fields import resolve
from streamlof.sources.files import STDIN, full_name
from streamlof.sources.kafka import SCHEME
from streamlof.sources.stream import open_stream
from streamlof.storage import StateError
from streamlof.text import notify, printable

OUTPUT = click.Path(dir_okay=False)


@click.command()
@click.argument("file", default=STDIN, type=click.Path(dir_okay=False, allow_dash=True))
@click.option("--follow/--no-follow", help="Wait for more at the end, through log rotation.")
@click.option("--alerts", type=OUTPUT, help="Append alerts to this file, not standard output.")
@click.option("--incidents", type=OUTPUT, help="Append a record when one fires or is resolved.")
@click.option("--webhook", metavar="URL", help="Post each incident record here.")
@click.option("--alertmanager", metavar="URL", help="Send incidents to this Alertmanager.")
@click.option(
    "--drain",
    type=click.FloatRange(min=0),
    default=10,
    show_default=True,
    metavar="SECONDS",
    help="The longest wait for delivery at the end.",
)
@click.option("--checkpoint", type=OUTPUT, help="Save the state here, and resume from it.")
@click.option(
    "--checkpoint-every",
    type=click.FloatRange(min=0),
    default=5,
    show_default=True,
    metavar="SECONDS",
    help="The least time between checkpoints.",
)
@click.option("--no-learn/--learn", help="Score against the checkpoint, and learn no more.")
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
    incidents: str | None,
    webhook: str | None,
    alertmanager: str | None,
    drain: float,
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
    signals, receivers = Signals(), _receivers(webhook, alertmanager, full_name(file))
    if file != STDIN and not (follow or file.startswith(SCHEME)):
        Path(file).stat()  # a mistyped name is refused before anything is written
    # Alerts on standard output are checked only against what could be mixed with them.
    written = {"--alerts": alerts or (incidents and STANDARD_STREAM), "--incidents": incidents}
    refuse_overwriting([file], written | {"--checkpoint": checkpoint})
    fresh = State(options.settings(), open_stream(file, **options.for_sources()))
    periods = _quiet_periods(click.get_current_context().meta.get(QUIET, []), options.timezone)
    locked = Checkpoint(Path(checkpoint), checkpoint_every) if checkpoint else None
    fresh.input = full_name(file)
    state = resume(fresh, locked, follow, lambda saved: retune(saved, options, str(checkpoint)))
    if no_learn and not state.monitor:
        raise StateError("--no-learn needs a --checkpoint that has learned a known good period")

    def new_monitor(conventions: Conventions, first: Block) -> Monitor:
        return options.monitor(FirstFields(conventions, first))

    outputs, are_known = open_outputs(state, alerts or STANDARD_STREAM, incidents)
    pager = Pager(state.paging, receivers, periods)
    run = Run(file, new_monitor, state, outputs, pager, locked, learn=not no_learn)
    if state is fresh or not are_known:
        run.save()  # before any alert, so that a restart knows which ones are this run's
    if metrics_port is not None:
        from streamlof.runtime.metrics import serve_metrics

        serve_metrics(run, metrics_host, metrics_port)
    with compile_notice():
        watch(run, follow, signals, kafka, drain)


def _receivers(webhook: str | None, alertmanager: str | None, source: str) -> list[Receiver]:
    """A URL is never quoted in an error, since it may be a secret."""
    receivers: list[Receiver] = []
    try:
        option = "--webhook"
        receivers += [Webhook(webhook)] if webhook else []
        option = "--alertmanager"
        receivers += [Alertmanager(alertmanager, source)] if alertmanager else []
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=option) from None
    return receivers


def _quiet_periods(tables: Any, timezone: str | None) -> list[quiet.QuietPeriod]:
    periods = []
    for number, table in enumerate(tables if isinstance(tables, list) else [tables], 1):
        try:
            if not isinstance(table, dict):
                raise ValueError("write it as a [[quiet]] table with a start and an end")
            refuse_unknown(table, quiet.SETTINGS)
            periods.append(quiet.QuietPeriod(table, as_zone(timezone) if timezone else None))
        except ValueError as error:
            raise click.ClickException(printable(f"quiet period {number}: {error}")) from None
    return periods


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
