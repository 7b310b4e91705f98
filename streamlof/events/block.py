"""The block in which a source hands on events, and how it refuses input."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from streamlof.events.secrets import Secrets
from streamlof.events.table import Event, Table


class InputError(ValueError):
    """The input cannot be read at all. The message is one line that names the cause."""


class BadLine(NamedTuple):
    """A line that was skipped, or that has a value which could not be used."""

    path: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: {self.cause}"

    def masked(self, secrets: Secrets) -> "BadLine":
        """A cause may quote a value."""
        return self._replace(cause=secrets.text(self.cause))


@dataclass
class Block:
    """Consecutive events of one file, the line of each, and the lines skipped among them."""

    path: str
    events: list[Event] | Table = field(default_factory=list)
    lines: Sequence[int] = ()
    bad: list[BadLine] = field(default_factory=list)
    unusable: list[BadLine] = field(default_factory=list)

    def note_unusable(self, causes: Iterable[tuple[int, str]]) -> None:
        """The events at these positions each have a value that is taken as unknown."""
        self.unusable += [BadLine(self.path, self.lines[at], cause) for at, cause in causes]

    def skip(self, causes: dict[int, str]) -> None:
        """Turn the events at these positions into bad lines."""
        if not causes:
            return
        kept = [position for position in range(len(self.lines)) if position not in causes]
        skipped = [BadLine(self.path, self.lines[at], cause) for at, cause in causes.items()]
        self.bad = sorted(self.bad + skipped)
        self.lines = [self.lines[position] for position in kept]
        if isinstance(self.events, Table):
            self.events = self.events.take(kept)
        else:
            self.events = [self.events[position] for position in kept]
