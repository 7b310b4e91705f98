"""`streamlof demo`."""

import shutil
from contextlib import chdir
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import orjson

from streamlof.command import service_log
from streamlof.command.replay import replay
from streamlof.command.terminal import shell_line
from streamlof.text import printable

SHUTTLE, LOG, INCIDENTS = "shuttle.csv.gz", "service.jsonl", "incidents.csv"


@click.command()
@click.option(
    "--keep",
    metavar="FOLDER",
    type=click.Path(file_okay=False, path_type=Path),
    help="Leave the demo's files in a new folder, to try other options on.",
)
def demo(keep: Path | None) -> None:
    """Replay two example streams. It needs no file or network."""
    with TemporaryDirectory() as scratch:
        if keep and keep.exists():
            raise click.ClickException(printable(f"--keep {keep} exists: name a new folder"))
        if keep:
            keep.mkdir(parents=True)
        with chdir(keep or scratch):
            _shuttle()
            _service_log()
    if not keep:
        click.echo("To try these commands yourself, get the files with: streamlof demo --keep demo")


def _shuttle() -> None:
    click.secho("1. Sensor readings from a NASA space shuttle", bold=True)
    click.echo(
        "This data comes with river, and no detector sees its labels. ROC AUC says how well the\n"
        "scores rank its anomalies. Those are one event in 14, too common for most to alert."
    )
    shutil.copyfile(str(files("river") / "datasets" / SHUTTLE), SHUTTLE)
    _replay(SHUTTLE, "--label", "anomaly")


def _service_log() -> None:
    click.secho("2. Two days of a made-up shop's requests", bold=True)
    lines = [orjson.dumps(request) + b"\n" for request in service_log.requests(seed=0)]
    Path(LOG).write_bytes(b"".join(lines))
    click.echo(f"They look like this:\n  {lines[0].decode()}These incidents are planted in them:")
    ranges = ["start,end,key\n"]
    for fault in service_log.FAULTS:
        click.echo(f"  {fault.start:%Y-%m-%d %H:%M}, {fault.service}: {fault.story}")
        ranges.append(f"{fault.start.isoformat()},{fault.end.isoformat()},{fault.service}\n")
    Path(INCIDENTS).write_text("".join(ranges))
    _replay(LOG, "--key", "service", "--time", "ts", "--label-ranges", INCIDENTS)


def _replay(*arguments: str) -> None:
    click.secho(f"\n$ {shell_line(['streamlof', 'replay', *arguments])}\n", fg="cyan")
    with replay.make_context("replay", list(arguments)) as context:
        replay.invoke(context)
    click.echo()
