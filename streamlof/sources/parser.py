"""Bytes in, events out: the one path that both replay and live monitoring take."""

from contextlib import suppress
from copy import deepcopy
from itertools import takewhile

from streamlof.events.block import BadLine, Block, InputError
from streamlof.events.limits import MAX_LINE_LENGTH
from streamlof.events.secrets import Secrets
from streamlof.sources.conventions import NUMBER, Conventions
from streamlof.sources.fields import values_by_route
from streamlof.sources.formats.base import Format
from streamlof.sources.lines import Lines, LineSplitter
from streamlof.sources.recognise import choose_format
from streamlof.sources.traces import is_trace
from streamlof.storage.state import Stateful

HEAD_LINES = 32
SHORT_HEAD = 3
MAX_HEAD_LINES = 1000  # with comments, stack traces and blank lines


class Parser(Stateful):
    """Turns a file's bytes into events that do not depend on how the bytes were cut up.

    The first lines, the head, are kept back until there are enough to tell the format and the
    kind of each field. Every later line is parsed as soon as it is complete.
    """

    conventions: Conventions
    splitter: LineSplitter
    format: Format | None
    head: list[str]

    def __init__(self, conventions: Conventions, path: str, encoding: str) -> None:
        self.conventions = conventions
        self.splitter = LineSplitter(path, encoding)
        self.format = None
        self.head = []

    def feed(self, data: bytes, final: bool = False, hurried: bool = False) -> list[Block]:
        """The blocks that these bytes complete. `final` says that the file ends with them."""
        lines = self.splitter.split(data, final)
        bad = _blank_long_lines(lines)
        if self.format is None:
            lines = Lines(lines.path, lines.start - len(self.head), self.head + lines.texts)
            lines = self._settle(lines, final or hurried, bad)
            self.head = [] if self.format else lines.texts
        parsed = list(self.format.parse(lines, self.conventions, final)) if self.format else []
        if self.format and hurried:
            parsed.append(self.format.pause(lines.path))
        blocks = list(map(self.conventions.convert, parsed)) or [Block(lines.path)]
        blocks[0].bad = sorted(bad + blocks[0].bad)
        return [block for block in blocks if block.lines or block.bad]

    def hurry(self) -> list[Block]:
        """What is kept back, since the stream has paused: the latest event of a text log, or a
        short head, if that is some events with a number or a time and no doubt.
        """
        if self.format:
            block = self.format.pause(self.splitter.path)
            return [self.conventions.convert(block)] if block.lines or block.bad else []
        with suppress(InputError):
            trial = deepcopy(self)
            blocks = trial.feed(b"", hurried=True)
            clean = sum(len(block.lines) for block in blocks)
            telling = trial.conventions.time or NUMBER in trial.conventions.kinds.values()
            if telling and clean >= SHORT_HEAD and not any(block.bad for block in blocks):
                return self.feed(b"", hurried=True)
        return []

    def drop_unfinished_line(self) -> list[Block]:
        """Skip the half of a line whose other half will never come."""
        splitter = self.splitter
        if not splitter.unfinished:
            return []
        splitter.unfinished = ""
        return [Block(splitter.path, bad=[BadLine(splitter.path, splitter.count + 1, "cut off")])]

    def mask(self, secrets: Secrets) -> None:
        """Take the secrets out of all that is kept back."""
        splitter, self.head = self.splitter, list(map(secrets.text, self.head))
        splitter.document.text = secrets.text(splitter.document.text)
        mask = self.format.masked_start if self.format else Secrets.text
        splitter.unfinished = mask(secrets, splitter.unfinished)
        if self.format:
            self.format.mask(secrets)

    def start_next_file(self, path: str, encoding: str) -> None:
        """Go on, after a final `feed`, with a file in the same format. No head is kept back."""
        self.splitter = LineSplitter(path, encoding)

    def _settle(self, lines: Lines, now: bool, bad: list[BadLine]) -> Lines:
        """Settle on a format at the first head that has fields. Returns the lines from there on."""
        while self.format is None:
            lines = lines.without(len(list(takewhile(lambda text: not text.strip(), lines.texts))))
            length = _head_length(lines.texts) or (len(lines.texts) if now else 0)
            if not length:
                break
            head = lines._replace(texts=lines.texts[:length])
            format = choose_format(self.conventions.options, head.texts, self.conventions.names)
            trial = list(
                deepcopy(format).parse(head, Conventions(self.conventions.options), final=True)
            )
            if sample := values_by_route(trial):
                self.conventions.learn(sample, format)
                self.format = format
            else:
                bad += [line for block in trial for line in block.bad]
                lines = lines.without(length)
        return lines


def _head_length(texts: list[str]) -> int | None:
    """How many lines make the head, or None if it needs more."""
    content = 0
    for length, text in enumerate(texts, 1):
        content += bool(text.strip()) and not text.startswith("#") and not is_trace(text)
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
