"""Where alerts and incident records go: a stream, or a file that a restart never makes repeat."""

import os
import select
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

LOOK_BACK_BYTES = 1 << 16
REPEATED_BYTES = 16 << 20  # the most that is compared after a restart


class Output:
    """Lines for a reader at the other end, written without any buffer."""

    def __init__(self, descriptor: int, name: str) -> None:
        self.descriptor = descriptor
        self.name = name

    @property
    def position(self) -> int | None:
        """Where in a file the next line belongs."""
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

    def follow_rotation(self, is_asked: bool = False) -> bool:
        """Open a file again if it has been replaced, and say whether it has, or was emptied."""
        return False

    def check_reader(self) -> None:
        """Raise what the next write would, if the reader has gone: that write may be days away."""
        poll = select.poll()
        poll.register(self.descriptor, 0)
        if any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0)):
            raise BrokenPipeError


class OutputFile(Output):
    """Appends lines, except those that an interrupted run has already written.

    That run's lines since its last checkpoint start at `resume_at`. They stay in the file, so
    that whoever follows it sees each once, and are passed over as they come again.
    """

    def __init__(self, name: str, resume_at: int | None) -> None:
        super().__init__(_open_to_append(name), name)
        self.repeating_at = resume_at  # for as long as they come in the same order
        self.written: Counter[bytes] = Counter()
        if resume_at is not None:
            self._drop_half_line(resume_at)
            self.written.update(
                os.pread(self.descriptor, REPEATED_BYTES, resume_at).splitlines(True)
            )
        self.size = self._size()

    @property
    def position(self) -> int:
        return self._size() if self.repeating_at is None else min(self._size(), self.repeating_at)

    def write(self, lines: Iterable[bytes]) -> None:
        new = [line for line in lines if not self._is_written(line)]
        start = self._size()
        try:
            super().write(new)
        except OSError:
            self._drop_half_line(start)
            raise
        self.size = self._size()

    def sync(self) -> None:
        os.fsync(self.descriptor)

    def follow_rotation(self, is_asked: bool = False) -> bool:
        is_replaced = True
        with suppress(FileNotFoundError):
            is_replaced = not os.path.samestat(Path(self.name).stat(), os.fstat(self.descriptor))
        is_new = is_replaced or self._size() < self.size
        if is_replaced or is_asked:
            old, self.descriptor = self.descriptor, _open_to_append(self.name)
            os.fsync(old)
            os.close(old)
        if is_new:
            self.repeating_at, self.size = None, self._size()
        return is_new

    def _size(self) -> int:
        return os.fstat(self.descriptor).st_size

    def _is_written(self, line: bytes) -> bool:
        at = self.repeating_at
        is_next = at is not None and os.pread(self.descriptor, len(line), at) == line
        self.repeating_at = at + len(line) if at is not None and is_next else None
        if is_written := self.written[line] > 0:
            self.written[line] -= 1
        return is_next or is_written

    def _drop_half_line(self, floor: int) -> None:
        size = end = self._size()
        while end > floor:
            start = max(floor, end - LOOK_BACK_BYTES)
            end = start + os.pread(self.descriptor, end - start, start).rfind(b"\n") + 1
            if end > start:
                break
        if end < size:
            os.ftruncate(self.descriptor, end)


def open_output(path: str, resume_at: int | None) -> Output:
    """The file at `path`, or standard output for "-". It stays open until the process ends."""
    if path == "-":
        return Output(1, "stdout")
    if Path(path).exists() and not Path(path).is_file():
        return Output(os.open(path, os.O_WRONLY), path)
    return OutputFile(path, resume_at)


def _open_to_append(path: str) -> int:
    return os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o640)
