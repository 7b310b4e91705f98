"""The state that a run starts from: a fresh one, or a checkpoint's under this run's options."""

import time
from collections.abc import Callable
from pathlib import Path

from streamlof.monitor import Monitor
from streamlof.runtime import journal
from streamlof.runtime.checkpoint import Checkpoint, State, load_state
from streamlof.runtime.delivery.pager import new_history
from streamlof.runtime.outputs import Output, open_output
from streamlof.sources.rotation import is_found
from streamlof.text import notify

LONG_ABSENCE = 86_400.0  # seconds; what came in a longer one is history


def resume(
    fresh: State, checkpoint: Checkpoint | None, follow: bool, retune: Callable[[State], None]
) -> State:
    """`retune` gives a saved monitor this run's options, or refuses them."""
    state, absence = fresh, 0.0
    if checkpoint and checkpoint.path.exists():
        state, absence = load_state(checkpoint.path), time.time() - checkpoint.path.stat().st_mtime
    if state.monitor is None:
        state.stream, state.skipped, state.unusable = fresh.stream, 0, 0
        state.journal_position = journal.size_of(checkpoint.path) if checkpoint else 0
    else:
        if state.is_from_replay and not is_found(Path(fresh.input or ""), state.stream.position):
            state.stream = fresh.stream
        retune(state)
        _mask_outboxes(state, state.monitor)
        notify(f"Resuming after {state.monitor.counts.events:,} events.")
    state.options, state.input, state.is_from_replay = fresh.options, fresh.input, False
    if not follow:
        state.paging["history"] = None
    elif state.paging["history"] is None or absence > LONG_ABSENCE:
        state.paging["history"] = new_history()
    return state


def open_outputs(
    state: State, alerts: str, incidents: str | None
) -> tuple[dict[str, Output], bool]:
    """The outputs, and whether the state knows its place in each."""
    outputs = {"alerts": open_output(alerts, state.alerts_position)}
    is_known = outputs["alerts"].position == state.alerts_position
    if incidents:
        outputs["incidents"] = open_output(incidents, state.incidents_position)
        is_known &= outputs["incidents"].position == state.incidents_position
    return outputs, is_known


def _mask_outboxes(state: State, monitor: Monitor) -> None:
    for outbox in state.paging["outboxes"].values():
        outbox["waiting"] = [record.masked(monitor.secrets) for record in outbox["waiting"]]
        outbox["firing"] = {
            id: each.masked(monitor.secrets) for id, each in outbox["firing"].items()
        }
