"""Lines in a wrapper, whose content is read as any other line is."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from streamlof.events.block import BadLine, Block
from streamlof.events.limits import MAX_LINE_LENGTH
from streamlof.events.secrets import Secrets
from streamlof.events.table import Event
from streamlof.sources.conventions import Conventions
from streamlof.sources.formats.base import Format
from streamlof.sources.formats.free_text import described
from streamlof.sources.formats.json_lines import JsonLines
from streamlof.sources.lines import Lines
from streamlof.sources.wrappers import JOURNAL_TIME, WRAPPERS

MAX_STREAMS = 8


class Wrapped(Format):
    """The wrapper's fields join the content's. Its time, which has a zone, is the event's.

    Programs mix formats, so content that does not fit the usual one is a JSON object or a message.
    """

    wrapper: Literal[*WRAPPERS]  # type: ignore[valid-type]
    wanted: list[str]
    inner: Format
    time: str | None
    last_time: Any = None
    pieces: dict[str, list[Any]]  # by stream: the number of a split line's start, and its text
    waiting: dict[int, tuple[Event, str]]  # by line: the fields and content of events to come

    def __init__(self, wrapper: str, inner: Format, first: Event, wanted: list[str]) -> None:
        self.wrapper, self.inner, self.wanted = wrapper, inner, wanted
        self.time = next((name for name in (JOURNAL_TIME, "time") if name in first), inner.time)
        self.pieces, self.waiting = {}, {}

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.inner.name} in {self.wrapper} lines"

    @property
    def text(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*self.inner.text, "message", "host", "component", "service", "message_id")

    def parse(self, lines: Lines, conventions: Conventions, final: bool) -> Iterator[Block]:
        bad: list[BadLine] = []
        texts = [
            self._content(lines.path, number, text, bad)
            for number, text in enumerate(lines.texts, lines.start)
        ]
        if final:
            bad += [BadLine(lines.path, start, "cut off") for start, _ in self.pieces.values()]
            self.pieces = {}
        blocks = self.inner.parse(lines._replace(texts=texts), conventions, final)
        yield self._joined(lines.path, blocks, bad)

    def pause(self, path: str) -> Block:
        return self._joined(path, [self.inner.pause(path)], [])

    def mask(self, secrets: Secrets) -> None:
        self.inner.mask(secrets)
        for piece in self.pieces.values():
            piece[1] = self.inner.masked_start(secrets, piece[1])
        for number, (fields, text) in self.waiting.items():
            self.waiting[number] = dict(secrets.masked(fields)), secrets.value("message", text)

    def _content(self, path: str, number: int, text: str, bad: list[BadLine]) -> str:
        """What a line holds or completes. Nothing, if it is bad or goes on."""
        line = WRAPPERS[self.wrapper](text, self.wanted)
        if line is None:
            if self.wrapper not in ("RFC 5424", "Compose") and text.strip():
                bad.append(BadLine(path, number, f"not a {self.wrapper} line"))
                return ""
            fields, content = {}, text  # these two pass line breaks and remarks on as they are
        else:
            stream = str(line.fields.get("stream"))
            start, before = self.pieces.pop(stream, (number, ""))
            fields, content = line.fields, (before + line.text)[: MAX_LINE_LENGTH + 1]
            if not line.is_whole and len(self.pieces) < MAX_STREAMS:
                self.pieces[stream] = [start, content]
                return ""
        if len(content) > MAX_LINE_LENGTH:
            bad.append(BadLine(path, number, f"longer than {MAX_LINE_LENGTH:,} characters"))
            return ""
        if content.strip():
            self.waiting[number] = fields, content
        return content

    def _joined(self, path: str, blocks: Iterable[Block], bad: list[BadLine]) -> Block:
        contents: dict[int, Event | None] = {}
        for block in blocks:
            contents |= zip(block.lines, block.events, strict=True)
            contents |= dict.fromkeys(line.line for line in block.bad)
        numbers, events = sorted(contents), []
        for number in numbers:
            fields, text = self.waiting[number]
            content = contents[number]
            is_json = content and text[0] == "{" and content.get("message") == text
            event = fields | (_any_line(text) if is_json or content is None else content)
            if self.time:
                self.last_time = fields.get(self.time) or event.get(self.time) or self.last_time
                event[self.time] = self.last_time
            events.append(event)
        held = self.inner.held_line
        self.waiting = {held: self.waiting[held]} if held in self.waiting else {}
        return Block(path, events, numbers, bad)


def _any_line(text: str) -> Event:
    json = JsonLines()
    return (json.accepts(text) and json.parse_line(text.strip())) or described(text.strip())
