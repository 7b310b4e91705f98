"""Logs written for people: a time, perhaps a level and a component, and then a message."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal, TypedDict

from streamlof.events.block import BadLine, Block
from streamlof.events.secrets import Secrets
from streamlof.events.table import Event
from streamlof.events.times import CLOCK, MONTH_NAME, MONTHS, NUMERIC_DATE, SPELLINGS, full_year
from streamlof.sources.conventions import Conventions
from streamlof.sources.formats.base import EventPerLine
from streamlof.sources.formats.logfmt import Logfmt
from streamlof.sources.lines import Lines
from streamlof.sources.traces import is_trace
from streamlof.sources.wrappers import COLOUR, SEVERITIES

# Stamps that only logs use, which lack a year or run their digits together.
MONTH_DAY = r"(?P<month>[01]\d)(?P<day>[0-3]\d)"
PARTIAL = {
    "syslog": rf"{MONTH_NAME} +(?P<day>\d\d?) {CLOCK}",
    "log4j": rf"(?P<year>\d\d)/(?P<month>\d\d)/(?P<day>\d\d) {CLOCK}(?= (?-i:[A-Z]{{4,5}}) )",
    "hadoop": rf"^(?P<year>\d\d){MONTH_DAY} (?P<clock>\d{{6}})",
    "glog": rf"^(?P<level>[IWEF]){MONTH_DAY} {CLOCK}",
    "packed": rf"^(?P<year>\d{{4}}){MONTH_DAY}[- ]{CLOCK}",
    "logcat": rf"^\[?(?P<month>[01]\d)[-.](?P<day>[0-3]\d) {CLOCK}",
}
WITH_CLOCK = "(?(clock)|(?!))"
STAMPS = {  # of those that start at the same place, the first counts
    **{name: spelling.pattern + WITH_CLOCK for name, spelling in SPELLINGS.items()},
    **PARTIAL,
    "numeric": NUMERIC_DATE.pattern + WITH_CLOCK,
    "epoch": r"1\d{9}(?:\d{3}|\.\d+)?",
}
PATTERNS = {name: re.compile(rf"(?i)(?<![\w.]){stamp}(?!\d)") for name, stamp in STAMPS.items()}
STAMP_REACH = 120  # how far into a line its time may end
PRIORITY = re.compile(r"<(\d{1,3})>")
LEVELS = "|".join((*SEVERITIES, "TRACE", "WARN", "ERR", "SEVERE", "CRITICAL", "FATAL", "PANIC"))
LEVEL = re.compile(
    rf"(?:(?:\d++|\[[^\]]*+\]|[-|:,]) ++){{0,3}}"
    rf"(?:\[(?:\w+:)?((?i:{LEVELS})) *\]|({LEVELS})\b):?"
)
THREAD = r"\[(?>(?:[^\[\]]++|\[[^\[\]]*+\])*)\]"
COMPONENT = re.compile(
    rf"(?:{THREAD} ++)?([A-Za-z][\w.$/-]*+)(?:\[\d+\])?(?::| +-+) |({THREAD}) - "
)
HOST_AND_PROGRAM = re.compile(r"([\w.-]++) ++([^\s\[:]++)(?:\[\d++\])?: ")
SEPARATORS = " \t-|:,"
MAX_EVENT_LINES, MAX_EVENT_LENGTH = 1000, 1 << 17


class Held(TypedDict):
    """The latest event, to which more lines may be added."""

    number: int  # of its first line,
    indent: int
    first: Event | str  # and that line's fields, or why it is bad
    rest: list[str]
    length: int


class FreeText(EventPerLine):
    """A line without a time, or one of a stack trace, is added to the message before it.

    So the latest event is held back until the next begins. A line that would continue an event
    which has been handed on, or has reached its limits, begins another with the same time.

    A message made of `name=value` pairs gives those fields instead.

    A stamp without a year is taken to be from the last twelve months, and later ones to be in
    whichever year keeps them within six months of their predecessor.
    """

    name = "text log"
    text = ("message",)
    stamp: Literal[*STAMPS] | None  # type: ignore[valid-type]
    time: str | None
    year: int
    month: int
    last_time: str | None
    pairs: Logfmt
    held: Held | None = None

    def __init__(self, head: list[str], verbatim: tuple[str, ...]) -> None:
        self.stamp = usual_stamp(head)
        self.time = "time" if self.stamp else None
        now = datetime.now(UTC)
        self.year, self.month = now.year, now.month - 5
        self.last_time = None
        self.pairs = Logfmt(verbatim)

    @property
    def held_line(self) -> int | None:
        return self.held["number"] if self.held else None

    def parse(self, lines: Lines, conventions: Conventions, final: bool) -> Iterator[Block]:
        block = Block(lines.path, lines=[])
        for number, text in enumerate(lines.texts, lines.start):
            if not (text := COLOUR.sub("", text).rstrip()):
                continue
            if (held := self.held) and self._continues(held, text):
                held["rest"].append(text)
                held["length"] += len(text)
            else:
                self._release(block)
                self._hold(number, text)
        if final:
            self._release(block)
        yield block

    def pause(self, path: str) -> Block:
        block = Block(path, lines=[])
        self._release(block)
        return block

    def mask(self, secrets: Secrets) -> None:
        if held := self.held:
            if isinstance(held["first"], dict):
                held["first"] = dict(secrets.masked(held["first"]))
            if held["rest"]:
                held["rest"] = secrets.value("message", "\n".join(held["rest"])).split("\n")

    def _hold(self, number: int, text: str) -> None:
        try:
            first: Event | str = self.parse_line(text.strip())
        except ValueError as error:
            first = str(error)
        self.held = Held(
            number=number, indent=_indent(text), first=first, rest=[], length=len(text)
        )

    def _continues(self, held: Held, text: str) -> bool:
        if (
            len(held["rest"]) + 1 >= MAX_EVENT_LINES
            or held["length"] + len(text) > MAX_EVENT_LENGTH
        ):
            return False
        indent = held["indent"]
        if is_trace(text):
            return True
        if self.stamp is None:
            return _indent(text) > indent
        stamp = PATTERNS[self.stamp].search(text, 0, STAMP_REACH)
        return stamp is None or (indent < _indent(text) < stamp.start() - 1)

    def _release(self, block: Any) -> None:
        held, self.held = self.held, None
        if held is None:
            return
        if isinstance(event := held["first"], str):
            block.bad.append(BadLine(block.path, held["number"], event))
            return
        if held["rest"]:
            event["message"] = "\n".join([str(event.get("message", "")), *held["rest"]])
        block.events.append(event)
        block.lines.append(held["number"])

    def parse_line(self, text: str) -> Event:
        event: Event = {}
        if priority := PRIORITY.match(text):
            event["level"] = SEVERITIES[int(priority[1]) % 8]
            text = text[priority.end() :]
        if self.stamp is None:
            return event | described(text)
        stamp = PATTERNS[self.stamp].search(text, 0, STAMP_REACH)
        if stamp is None:
            if self.last_time is None:
                raise ValueError("the line has no time")
            return {"time": self.last_time, "message": text}
        parts = stamp.groupdict()
        self.last_time = self._assemble(parts) if self.stamp in PARTIAL else stamp[0]
        if "level" in parts:
            event["level"] = parts["level"]
        before = text[: stamp.start()].rstrip("[ ")
        after = text[stamp.end() :].removeprefix("]").lstrip(SEPARATORS)
        event |= described(f"{before} {after}".lstrip())
        if self.pairs.accepts(event["message"]):
            pairs = self.pairs.parse_line(event["message"])
            if not any(value is True for value in pairs.values()):  # a bare word makes it prose
                del event["message"]
                event |= pairs
        return event | {"time": self.last_time}

    def _assemble(self, parts: dict[str, str]) -> str:
        month = MONTHS.get(parts["month"].lower()) or int(parts["month"])
        if "year" in parts:
            self.year = full_year(parts["year"])
        elif abs(month - self.month) > 6:
            self.year += 1 if month < self.month else -1
        self.month = month
        clock = parts["clock"]
        if clock.isdigit():
            clock = f"{clock[:2]}:{clock[2:4]}:{clock[4:]}"
        return f"{self.year}-{month:02}-{parts['day']:0>2}T{clock}{parts.get('zone') or ''}"


def usual_stamp(head: list[str]) -> str | None:
    """The kind of time stamp that comes first on most lines, if a quarter of them have it."""
    votes: Counter[str] = Counter()
    head = [text for text in head if not (is_trace(text) or _indent(text))] or head
    for text in head:
        starts = {
            name: match.start()
            for name, pattern in PATTERNS.items()
            if (match := pattern.search(COLOUR.sub("", text), 0, STAMP_REACH))
        }
        votes.update(sorted(starts, key=starts.__getitem__)[:1])
    return next((name for name, count in votes.most_common(1) if 4 * count >= len(head)), None)


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def described(text: str) -> Event:
    """The fields of what a line says besides its time."""
    event: Event = {}
    if level := LEVEL.match(text):
        event["level"] = (level[1] or level[2]).upper()
        text = text[level.end() :].lstrip(SEPARATORS)
        if component := COMPONENT.match(text):
            event["component"] = component[1] or _class_of(component[2])
            text = text[component.end() :]
    elif origin := HOST_AND_PROGRAM.match(text):
        event["host"], event["component"] = origin.groups()
        text = text[origin.end() :]
    event["message"] = text
    return event


def _class_of(thread: str) -> str:
    """The class in log4j's `[thread:Class@line]`."""
    return thread[1:-1].rpartition(":")[2].partition("@")[0]
