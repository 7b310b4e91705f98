"""Bytes in, events out: the one path that both replay and live monitoring take."""

from copy import deepcopy
from itertools import dropwhile

from streamlof.sources.block import MAX_LINE_LENGTH, BadLine, Block
from streamlof.sources.fields import values_by_route
from streamlof.sources.formats.base import Format
from streamlof.sources.lines import Lines, LineSplitter
from streamlof.sources.recognise import choose_format
from streamlof.sources.schema import Schema
from streamlof.storable import storable

HEAD_LINES = 32
MAX_HEAD_LINES = 1000  # with comments and blank lines


@storable("sources.Parser")
class Parser:
    """Turns a file's bytes into events that do not depend on how the bytes were cut up.

    The first lines, the head, are kept back until there are enough to tell the format and the
    kind of each field. Every later line is parsed as soon as it is complete.
    """

    def __init__(self, schema: Schema, path: str, encoding: str) -> None:
        self.schema = schema
        self.splitter = LineSplitter(path, encoding)
        self.format: Format | None = None
        self.head: list[str] = []

    def feed(self, data: bytes, final: bool = False) -> list[Block]:
        """The blocks that these bytes complete. `final` says that the file ends with them."""
        lines = self.splitter.split(data, final)
        blocks = [Block(lines.path, bad=_blank_long_lines(lines))]
        if self.format is None:
            texts = list(dropwhile(lambda text: not text.strip(), self.head + lines.texts))
            lines = Lines(lines.path, lines.start + len(lines.texts) - len(texts), texts)
            self.format = self._settle(lines, final)
            self.head = [] if self.format else lines.texts
        if self.format:
            blocks += map(self.schema.convert, self.format.parse(lines, self.schema, final))
        return [block for block in blocks if block.lines or block.bad]

    def _settle(self, lines: Lines, final: bool) -> Format | None:
        length = _head_length(lines.texts)
        if not lines.texts or (length is None and not final):
            return None
        head = lines._replace(texts=lines.texts[:length])
        format = choose_format(self.schema.options.format, head.texts, self.schema.names)
        sample = values_by_route(deepcopy(format).parse(head, Schema(self.schema.options), True))
        if sample:
            self.schema.learn(sample, format)
        return format


def _head_length(texts: list[str]) -> int | None:
    """How many lines make the head, or None if it needs more."""
    content = 0
    for length, text in enumerate(texts, 1):
        content += bool(text.strip()) and not text.startswith("#")
        if content == HEAD_LINES or length == MAX_HEAD_LINES:
            return length
    return None


def _blank_long_lines(lines: Lines) -> list[BadLine]:
    bad = []
    if max(map(len, lines.texts), default=0) > MAX_LINE_LENGTH:
        for position, text in enumerate(lines.texts):
            if len(text) > MAX_LINE_LENGTH:
                lines.texts[position] = ""
                cause = f"longer than {MAX_LINE_LENGTH:,} characters"
                bad.append(BadLine(lines.path, lines.start + position, cause))
    return bad
