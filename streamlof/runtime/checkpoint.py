"""The file from which a run resumes, its lock, and saving it without holding up the stream."""

import fcntl
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import filelock

from streamlof import storage
from streamlof.monitor import Monitor
from streamlof.runtime.delivery.pager import Paging
from streamlof.sources.options import Options
from streamlof.sources.stream import Stream
from streamlof.storage import StateError
from streamlof.storage.atomic import remove_partial_saves
from streamlof.storage.state import typed
from streamlof.text import notify

LOCK_WAIT_SECONDS = 1.0  # for the saving child of a process that has just been killed
MAX_SAVING_SHARE = 0.1


@dataclass
class State:
    """What a checkpoint holds. Until there is a monitor, its options and its stream bind no one."""

    options: dict[str, Any]
    stream: Stream
    monitor: Monitor | None = None
    skipped: int = 0
    unusable: int = 0  # values
    input: str | None = None  # its full name
    is_from_replay: bool = False
    alerts_position: int | None = None
    incidents_position: int | None = None
    journal_position: int = 0  # in the file of verdicts
    unwritten: dict[str, list[str]] = field(default_factory=dict)  # the lines that belong there
    paging: Paging = field(default_factory=lambda: Paging(history=None, outboxes={}))

    def to_save(self) -> dict[str, Any]:
        stream = self.stream.masked(self.monitor.secrets) if self.monitor else Stream(Options())
        return vars(self) | {"stream": stream}


def load_state(path: Path) -> State:
    saved = storage.load(path)
    try:
        state: State = typed(saved, State)
    except ValueError:
        raise StateError(f"{path} is not a checkpoint of `streamlof monitor`") from None
    if state.monitor and not state.monitor.counts.events:
        state.monitor = None  # so a mistyped key, which makes every line bad, can be mended
    return state


def is_in_use(path: Path) -> bool:
    with suppress(OSError), _lock_of(path).open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _lock_of(path: Path) -> Path:
    return Path(f"{path.resolve()}.lock")


class Checkpoint:
    """A checkpoint that this process alone may write, for as long as it lives.

    Periodic saves are made by a forked child, which sees the state frozen at no cost to the parent.
    The two come to hold a copy each of the pages that they use, so near its bound on memory the
    parent saves by itself.
    """

    def __init__(self, path: Path, interval: float) -> None:
        self.path = path
        self.interval = interval
        self.saved_at: float | None = None  # in epoch seconds
        self.failures = 0
        self.has_failed = False  # whether the last save did
        self._due = 0.0
        self._started = 0.0
        self._child: BaseProcess | None = None
        self._lock = filelock.FileLock(_lock_of(path), thread_local=False)
        try:
            self._lock.acquire(LOCK_WAIT_SECONDS)
        except filelock.Timeout:
            raise StateError(f"{path} is in use: another process holds its lock") from None
        remove_partial_saves(path)

    def save(self, state: State, sync: Callable[[], None]) -> None:
        """Save now. `sync` first puts on the disk the lines that `state` takes as written."""
        if self._child:
            self._child.kill()
            self._child.join()
            self._child = None
            remove_partial_saves(self.path)
        sync()
        storage.save(state.to_save(), self.path)
        self.saved_at = time.time()

    def is_due(self) -> bool:
        """Whether to start another save. Notes the outcome of the last one."""
        if self._child and not self._child.is_alive():
            self._note_outcome(self._child.exitcode == 0)
            self._child = None
        return self._child is None and time.monotonic() >= self._due

    def save_in_background(self, state: State, sync: Callable[[], None]) -> None:
        self._started = time.monotonic()
        context = multiprocessing.get_context("fork")
        child = context.Process(target=self._save_as_child, args=(state, sync), daemon=True)
        try:
            if state.monitor and state.monitor.is_crowded:
                self.save(state, sync)
                self._note_outcome(saved=True)
            else:
                child.start()
                self._child = child
        except OSError as error:
            self.warn(error)
            self._note_outcome(saved=False)

    def _save_as_child(self, state: State, sync: Callable[[], None]) -> None:
        threading.Thread(target=_exit_with_parent, daemon=True).start()
        try:
            self.save(state, sync)
        except OSError as error:
            self.warn(error)
            sys.exit(1)

    def _note_outcome(self, saved: bool) -> None:
        taken, self.has_failed = time.monotonic() - self._started, not saved
        self._due = self._started + max(self.interval, taken / MAX_SAVING_SHARE)
        if saved:
            self.saved_at = time.time()
        else:
            self.failures += 1

    def warn(self, error: OSError) -> None:
        notify(f"Could not save {self.path}: {error.strerror}. The last checkpoint stands.")


def _exit_with_parent() -> None:
    """An orphan could replace a later run's checkpoint."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
