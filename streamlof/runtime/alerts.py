"""Where alerts go: standard output, or a file that a restart never makes repeat itself."""

import os
import select
from collections.abc import Iterable
from pathlib import Path

LOOK_BACK_BYTES = 1 << 16


class AlertStream:
    """Alerts for a reader at the other end, written without any buffer."""

    def __init__(self, descriptor: int, name: str) -> None:
        self.descriptor = descriptor
        self.name = name

    @property
    def position(self) -> int | None:
        """Where in a file the next alert belongs."""
        return None

    def write(self, lines: Iterable[bytes]) -> None:
        data = memoryview(b"".join(lines))
        try:
            while data:
                data = data[os.write(self.descriptor, data) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, self.name) from None

    def sync(self) -> None:
        """Make what has been written survive a power cut."""

    def check_reader(self) -> None:
        """Raise what the next write would, if the reader has gone: that write may be days away."""
        poll = select.poll()
        poll.register(self.descriptor, 0)
        if any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0)):
            raise BrokenPipeError


class AlertFile(AlertStream):
    """Appends alerts, except those that an interrupted run has already written.

    That run's alerts since its last checkpoint start at `resume_at`. They stay in the file, so
    that whoever follows it sees each alert once, and are passed over as they come again.
    """

    def __init__(self, descriptor: int, name: str, resume_at: int | None) -> None:
        super().__init__(descriptor, name)
        self.repeating_at = resume_at
        if resume_at is not None:
            self._drop_half_line(resume_at)

    @property
    def position(self) -> int:
        size = os.fstat(self.descriptor).st_size
        return size if self.repeating_at is None else min(size, self.repeating_at)

    def write(self, lines: Iterable[bytes]) -> None:
        new = [line for line in lines if not self._is_written(line)]
        start = self.position
        try:
            super().write(new)
        except OSError:
            self._drop_half_line(start)
            raise

    def sync(self) -> None:
        os.fsync(self.descriptor)

    def _is_written(self, line: bytes) -> bool:
        at = self.repeating_at
        written = at is not None and os.pread(self.descriptor, len(line), at) == line
        self.repeating_at = at + len(line) if at is not None and written else None
        return written

    def _drop_half_line(self, floor: int) -> None:
        size = end = os.fstat(self.descriptor).st_size
        while end > floor:
            start = max(floor, end - LOOK_BACK_BYTES)
            end = start + os.pread(self.descriptor, end - start, start).rfind(b"\n") + 1
            if end > start:
                break
        if end < size:
            os.ftruncate(self.descriptor, end)


def open_alerts(path: str | None, resume_at: int | None) -> AlertStream:
    """The file at `path`, or standard output. It stays open until the process ends."""
    if path is None or path == "-":
        return AlertStream(1, "stdout")
    if Path(path).exists() and not Path(path).is_file():
        return AlertStream(os.open(path, os.O_WRONLY), path)
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
    return AlertFile(descriptor, path, resume_at)
