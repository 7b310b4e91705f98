"""`streamlof feedback`: an operator's verdict on an incident."""

import time
from pathlib import Path

import click

from streamlof.monitor import Monitor
from streamlof.monitor.cases import FINE, REAL
from streamlof.runtime import journal
from streamlof.runtime.checkpoint import is_in_use, load_state
from streamlof.storage import StateError

PATIENCE_SECONDS = 12.0  # for a running monitor to save an incident that has only just fired
EFFECTS = {
    REAL: "was real: the like will keep alerting",
    FINE: "was fine: the like will no longer alert for its key",
    journal.UNDO: "has no verdict",
}


@click.command()
@click.argument("checkpoint", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("incident")
@click.argument("verdict", type=click.Choice(list(EFFECTS), case_sensitive=False))
def feedback(checkpoint: Path, incident: str, verdict: str) -> None:
    """Tell the monitor of a CHECKPOINT, running or not, what an INCIDENT was, or take that back.

    INCIDENT is the `id` of its records.
    """
    incident = incident.strip().lower()
    deadline, saved = time.monotonic() + PATIENCE_SECONDS, None
    while True:
        if saved != (saved := checkpoint.stat().st_mtime_ns):
            state = load_state(checkpoint)
            journal.catch_up(checkpoint, state)
            try:
                (state.monitor or Monitor()).feedback(incident, None)
                break
            except KeyError as error:
                unknown = StateError(f"{checkpoint}: {error.args[0]}; see the `id` in --incidents")
        if not is_in_use(checkpoint) or time.monotonic() > deadline:
            raise unknown
        time.sleep(0.1)
    journal.append(checkpoint, incident, verdict)
    click.echo(f"Incident {incident} {EFFECTS[verdict]}.")
