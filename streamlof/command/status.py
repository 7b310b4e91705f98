"""`streamlof status`: what a checkpoint says about its monitor."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from streamlof.evaluation.wording import listed
from streamlof.monitor.as_json import to_json
from streamlof.runtime.status import status_of
from streamlof.text import duration, printable

SHOWN = 10  # keys or incidents
SHOWN_FIELDS = 20


@click.command()
@click.argument("checkpoint", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print all of it as JSON.")
def status(checkpoint: Path, as_json: bool) -> None:
    """Show how the monitor of a CHECKPOINT stood when it last saved. It may be running."""
    found = status_of(checkpoint)
    if as_json:
        click.echo(to_json(found))
        return
    parts = {
        "Monitor": _monitor(found),
        "Input": _input(found["input"]),
        "Keys": _keys(found["keys"], found["evicted_keys"]),
        "Fields": _fields(found["fields"]),
        "Firing": _incidents(found["open_incidents"]),
        "Verdicts": (f"{id}: {verdict}" for id, verdict in [*found["verdicts"].items()][-SHOWN:]),
        "Delivery": _delivery(found["waiting"]),
    }
    for title, lines in parts.items():
        for number, line in enumerate(list(lines) or ["none"]):
            click.echo(f"{'' if number else title:<10}{printable(line)}")


def _monitor(found: dict[str, Any]) -> Iterator[str]:
    yield f"{'running' if found['running'] else 'stopped'}, saved at {_moment(found['saved'])}"
    yield (
        f"{found['events']:,} events, {found['skipped']:,} skipped; alerts: {found['alerts']:,}, "
        f"incidents: {found['incidents']:,}, at a threshold of {found['threshold']:g}"
    )


def _input(found: dict[str, Any]) -> Iterator[str]:
    place = f"line {found['line']:,}" + (f", byte {found['offset']:,}" if found["offset"] else "")
    yield f"{found['name'] or 'not recorded'} ({found['format'] or 'nothing read yet'}), at {place}"
    for partition, offset in list(found["partitions"].items())[:SHOWN]:
        yield f"{partition} at offset {offset:,}"
    if found["lag_bytes"] is not None:
        yield f"lag: {found['lag_bytes']:,} bytes still to read"
    if found["last_event"] is not None:
        yield f"last event at {_moment(found['last_event'])}, {duration(found['lag_seconds'])} ago"


def _keys(keys: list[dict[str, Any]], evicted: int) -> Iterator[str]:
    warming_up = [key for key in keys if key["warming_up"] or key["intervals_to_warm_up"]]
    yield f"{len(keys):,}, of which {len(warming_up):,} warming up; {evicted:,} evicted"
    for key in (warming_up or keys)[:SHOWN]:
        line = f"{'all events' if key['key'] is None else key['key']}: {key['events']:,} learned"
        if key["warming_up"]:
            line += f", alerts after {key['events_to_warm_up']:,} more"
        if length := key["interval_seconds"]:
            line += f", intervals of {duration(length)}"
        if spans := key["intervals_to_warm_up"]:
            line += f", which alert in {duration(spans * length)}"
        yield line


def _fields(fields: dict[str, str]) -> Iterator[str]:
    for kind in sorted(set(fields.values())):
        yield f"{kind}: {listed([name for name in fields if fields[name] == kind], SHOWN_FIELDS)}"


def _incidents(records: list[dict[str, Any]]) -> Iterator[str]:
    for record in sorted(records, key=lambda record: -record["severity"])[:SHOWN]:
        start = f"row {record['row']:,}" if record["start"] is None else _moment(record["start"])
        yield f"{record['id']} since {start}, peak {record['severity']:.1f}: {record['summary']}"
    if len(records) > SHOWN:
        yield f"and {len(records) - SHOWN:,} more"


def _delivery(waiting: dict[str, list[Any]]) -> Iterator[str]:
    for receiver, records in waiting.items():
        yield f"{receiver}: {len(records):,} waiting"


def _moment(time: str | float) -> str:
    return f"{time[:10]} {time[11:19]} UTC" if isinstance(time, str) else f"{time:g}"
