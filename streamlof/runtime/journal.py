"""The file beside a checkpoint through which verdicts reach its monitor, running or not."""

import os
from pathlib import Path

from streamlof.runtime.checkpoint import State

UNDO = "undo"


def journal_of(checkpoint: Path) -> Path:
    return Path(f"{checkpoint.resolve()}.feedback")


def append(checkpoint: Path, incident: str, verdict: str) -> None:
    """Anyone may read it, since the monitor may run as another user, and it holds only ids."""
    with journal_of(checkpoint).open("ab", buffering=0) as file:
        if not file.tell():
            os.fchmod(file.fileno(), 0o644)
        file.write(f"\n{incident} {verdict}\n".encode())  # which also ends a torn line
        os.fsync(file.fileno())


def size_of(checkpoint: Path) -> int:
    try:
        return journal_of(checkpoint).stat().st_size
    except FileNotFoundError:
        return 0


def catch_up(checkpoint: Path, state: State) -> list[str]:
    """Give a state's monitor the verdicts that it has not had, and say what came of each."""
    if (size := size_of(checkpoint)) == state.journal_position or state.monitor is None:
        return []
    start = state.journal_position if state.journal_position < size else 0  # it was deleted
    text = journal_of(checkpoint).read_bytes()[start:] if size else b""
    text = text[: text.rfind(b"\n") + 1]
    state.journal_position, outcomes = start + len(text), []
    for line in filter(None, text.decode(errors="replace").splitlines()):
        incident, _, verdict = line.partition(" ")
        try:
            state.monitor.feedback(incident, None if verdict == UNDO else verdict)
            outcomes.append(f"Incident {incident}: {'no verdict' if verdict == UNDO else verdict}.")
        except (KeyError, ValueError) as error:
            outcomes.append(f"Passed over a verdict: {error.args[0]}.")
    return outcomes
