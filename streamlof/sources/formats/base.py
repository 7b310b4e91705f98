"""What every format made of lines does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from streamlof.sources.block import BadLine, Block
from streamlof.sources.lines import Lines
from streamlof.sources.schema import Hints, Schema
from streamlof.sources.table import Event


class Format(Hints, ABC):
    """Splits lines into fields, and leaves the types of their values to the schema.

    The events depend on the lines alone, and never on how many are given at a time.
    """

    name: str

    @abstractmethod
    def parse(self, lines: Lines, schema: Schema, final: bool) -> Iterator[Block]:
        """The events of the next lines. `final` says that the file ends with them."""


class EventPerLine(Format):
    """A format in which each line that is not blank is one event."""

    @abstractmethod
    def parse_line(self, text: str) -> Event | None:
        """The line's event, None if it is not meant to hold one, or a ValueError."""

    def parse(self, lines: Lines, schema: Schema, final: bool) -> Iterator[Block]:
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
