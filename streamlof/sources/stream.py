"""A live stream's bytes as events, in a state that can be saved and taken up again."""

from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from streamlof.events.block import Block, InputError
from streamlof.events.limits import MAX_LINE_LENGTH
from streamlof.events.secrets import Secrets
from streamlof.sources.compression import opener_for
from streamlof.sources.conventions import Conventions
from streamlof.sources.feeds import Chunk
from streamlof.sources.files import PARQUET_MAGIC, STDIN
from streamlof.sources.lines import USUAL, encoding_of
from streamlof.sources.options import Options
from streamlof.sources.parser import Parser
from streamlof.sources.position import Position
from streamlof.sources.reader import Reader, read
from streamlof.storage.state import Stateful, storable


def open_stream(path: str, **settings: Any) -> "Stream":
    """A stream with these `Options`, and with the order of dates that the file so far proves."""
    options = Options(**settings)
    if options.date_order is None and path != STDIN and Path(path).is_file():
        with suppress(InputError):  # the stream reports it when it gets that far
            options.date_order = read(path, **settings).conventions.options.date_order
    return Stream(options)


def stream_after(reader: Reader) -> "Stream":
    """A stream at the end of the last file that has been read."""
    stream = Stream(reader.conventions.options)
    if reader.parser:
        stream.parser, stream.position = reader.parser, reader.trail.position
    return stream


@storable
class Stream(Stateful):
    """One parser for all the files that a log is rotated through, and the place reached in them.

    Half a line is no part of the state, since its secrets could not be told: it is read again.
    """

    position: Position
    offsets: dict[str, int]  # by partition of a topic: the next to read
    parser: Parser

    def __init__(self, options: Options) -> None:
        self.position = Position()
        self.parser = Parser(Conventions(options), "", USUAL)
        self.offsets = {}
        self._waiting: Chunk | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._waiting = None

    @property
    def conventions(self) -> Conventions:
        return self.parser.conventions

    @property
    def is_mid_line(self) -> bool:
        splitter = self.parser.splitter
        return bool(self._waiting or splitter.unfinished or splitter.document.text.strip())

    def take(self, chunk: Chunk) -> list[Block]:
        """The blocks that a chunk completes."""
        blocks = self._take_waiting() if chunk.new_file else []
        if half := self._waiting:
            chunk = half._replace(data=half.data + chunk.data, position=chunk.position)
        self._waiting, data = chunk, chunk.data
        ends_a_line = b"\n" in data or b"\r" in data or len(data) > MAX_LINE_LENGTH
        return blocks + self._take_waiting() if ends_a_line else blocks

    def masked(self, secrets: Secrets) -> "Stream":
        """A copy to save, without secrets in the text that it keeps back."""
        copy = deepcopy(self)
        copy.parser.mask(secrets)
        return copy

    def hurry(self) -> list[Block]:
        """What was kept back and need not be, now that the stream has paused."""
        return self.parser.hurry()

    def finish(self, cut: bool = False) -> list[Block]:
        """What is left at the end of a file. If it was `cut`, a line without an end is skipped."""
        blocks = self._take_waiting()
        blocks += self.parser.drop_unfinished_line() if cut else []
        return blocks + self.parser.feed(b"", final=True)

    def _take_waiting(self) -> list[Block]:
        chunk, self._waiting = self._waiting, None
        if chunk is None:
            return []
        blocks = self._start_file(chunk.new_file, chunk) if chunk.new_file else []
        self.position, self.offsets = chunk.position, chunk.offsets or self.offsets
        return blocks + self.parser.feed(chunk.data)

    def _start_file(self, name: str, chunk: Chunk) -> list[Block]:
        if chunk.data.startswith(PARQUET_MAGIC) or self.conventions.options.format == "parquet":
            raise InputError("Parquet is not written a line at a time: use `streamlof replay`")
        if opener_for(chunk.data):
            raise InputError(
                "it is compressed: pipe it through `zcat` or the like, or give the file's name"
            )
        blocks = self.finish(chunk.cut)
        self.parser.start_next_file(
            name, self.conventions.options.encoding or encoding_of(chunk.data)
        )
        return blocks
