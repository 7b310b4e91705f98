"""What every format made of lines does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from streamlof.events.block import BadLine, Block
from streamlof.events.secrets import Secrets
from streamlof.events.table import Event
from streamlof.sources.conventions import Conventions, Hints
from streamlof.sources.lines import Lines
from streamlof.storage.state import Stateful


class Format(Hints, Stateful, ABC):
    """Splits lines into fields, and leaves the types of their values to the conventions.

    The events depend on the lines alone, and never on how many are given at a time.
    """

    name = ""

    @property
    def held_line(self) -> int | None:
        """The number of the line whose event is being held back."""
        return None

    def __getstate__(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, **super().__getstate__()}

    @classmethod
    def restored(cls, state: Any) -> Any:
        formats = (*Format.__subclasses__(), *EventPerLine.__subclasses__())
        (kind,) = (kind for kind in formats if kind.__name__ == state["kind"])
        return super(Format, kind).restored(state)

    @abstractmethod
    def parse(self, lines: Lines, conventions: Conventions, final: bool) -> Iterator[Block]:
        """The events of the next lines. `final` says that the file ends with them."""

    def pause(self, path: str) -> Block:
        """The event that more lines could have added to, now that none have come for a while."""
        return Block(path)

    def mask(self, secrets: Secrets) -> None:
        """Take the secrets out of what it holds back."""

    def masked_start(self, secrets: Secrets, text: str) -> str:
        """The start of an event's text, without its secrets."""
        return secrets.text(text)


class EventPerLine(Format):
    """A format in which each line that is not blank is one event."""

    @abstractmethod
    def parse_line(self, text: str) -> Event | None:
        """The line's event, None if it is not meant to hold one, or a ValueError."""

    def parse(self, lines: Lines, conventions: Conventions, final: bool) -> Iterator[Block]:
        events, numbers, bad = [], [], []
        for number, text in enumerate(lines.texts, lines.start):
            try:
                if (text := text.strip()) and (event := self.parse_line(text)) is not None:
                    events.append(event)
                    numbers.append(number)
            except ValueError as error:
                bad.append(BadLine(lines.path, number, str(error)))
        yield Block(lines.path, events, numbers, bad)

    def accepts(self, text: str) -> bool:
        try:
            return self.parse_line(text.strip()) is not None
        except ValueError:
            return False
