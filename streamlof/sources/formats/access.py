"""Access logs of Apache and nginx, in a usual format or one given as the server's own setting."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from streamlof.events.block import BadLine, Block, InputError
from streamlof.events.table import Column, Table
from streamlof.events.times import spelled_time
from streamlof.sources.conventions import Conventions
from streamlof.sources.formats.base import Format
from streamlof.sources.lines import Lines

COMMON = '%h %l %u %t "%r" %>s %b'
COMBINED = COMMON + ' "%{Referer}i" "%{User-Agent}i"'
USUAL_LAYOUTS = (
    f'{COMBINED} "%{{X-Forwarded-For}}i"',
    f"{COMBINED} $extra",
    COMBINED,
    f"%v:%p {COMBINED}",
    f"{COMMON} $extra",
    COMMON,
)
DIRECTIVE = re.compile(r"\$\{?(\w+)\}?|%[<>]?(?:\{([^}]*)\})?([a-zA-Z])")
APACHE_NAMES = {
    "a": "client", "h": "client", "l": "identity", "u": "user", "t": "time", "r": "request",
    "s": "status", "b": "bytes", "B": "bytes", "O": "bytes_sent", "I": "request_length",
    "D": "microseconds", "T": "request_time", "m": "method", "U": "path", "q": "query",
    "H": "protocol", "v": "server", "V": "server", "p": "port", "P": "process",
}  # fmt: skip
NGINX_NAMES = {
    "remote_addr": "client", "remote_user": "user", "time_local": "time", "time_iso8601": "time",
    "msec": "time", "body_bytes_sent": "bytes", "request_method": "method", "uri": "path",
    "request_uri": "path", "server_protocol": "protocol",
}  # fmt: skip
SHAPES = {"status": r"\d{3}|-", "bytes": r"\d++|-", "extra": ".*+", "query": r"(?:\?\S*+)?"}


class AccessLog(Format):
    """The request becomes `method`, `path` and `protocol`. A status is a name, not an amount."""

    name = "access log"
    text = ("status",)
    layout: str
    time: str | None

    def __init__(self, layout: str) -> None:
        self.layout = layout
        names, _ = _compile(layout)
        self.time = "time" if "time" in names else None

    def accepts(self, text: str) -> bool:
        return bool(_compile(self.layout)[1].fullmatch(text))

    def parse(self, lines: Lines, conventions: Conventions, final: bool) -> Iterator[Block]:
        names, pattern = _compile(self.layout)
        rows, numbers, bad = [], [], []
        for number, text in enumerate(lines.texts, lines.start):
            if match := pattern.fullmatch(text):
                rows.append(match.groups(""))
                numbers.append(number)
            elif text.strip():
                bad.append(BadLine(lines.path, number, f"does not fit the format {self.layout}"))
        columns: dict[str, Column] = {}
        for name, values in zip(names, zip(*rows, strict=True), strict=False):
            columns |= _columns(name, values)
        yield Block(lines.path, Table(columns), numbers, bad)


def _columns(name: str, values: tuple[str, ...]) -> dict[str, Column]:
    if name == "request":
        parts = map(list, zip(*map(_split_request, values), strict=True))
        return dict(zip(("method", "path", "protocol"), parts, strict=True))
    if name == "time":
        return {name: list(map(_iso_time, values))}
    if name == "bytes":
        return {name: ["0" if value == "-" else value for value in values]}
    return {} if name == "identity" else {name: list(values)}


def _split_request(request: str) -> tuple[str, str, str]:
    method, _, rest = request.partition(" ")
    path, _, protocol = rest.rpartition(" ")
    if protocol.startswith("HTTP/"):
        return method, path, protocol
    return (method, rest, "") if rest and method.isalpha() else ("", request, "")


@lru_cache(maxsize=256)
def _iso_time(text: str) -> str:
    with suppress(ValueError):
        if "/" in text and (moment := spelled_time(text)):
            return moment.isoformat()
    return text


@lru_cache(maxsize=16)
def _compile(layout: str) -> tuple[list[str], re.Pattern]:
    """The fields of a layout, and a pattern that never backtracks with a group for each."""
    layout = layout.replace('\\"', '"').replace("\\t", "\t").replace("%t", "[%t]")
    literals = DIRECTIVE.split(layout)[:: DIRECTIVE.groups + 1]
    names = [_field_name(*directive) for directive in DIRECTIVE.findall(layout)]
    if not names:
        raise InputError(f"the log format {layout!r} has no fields")
    pattern = re.escape(literals[0])
    for position, (name, after) in enumerate(zip(names, literals[1:], strict=True), 1):
        stop = after[:1] or ("?" if names[position:] == ["query", *names[position + 1 :]] else "")
        pattern += f"({SHAPES.get(name) or _up_to(stop, name)}){re.escape(after)}"
    return names, re.compile(pattern + r"\s*+")


def _up_to(stop: str, name: str) -> str:
    if stop == '"':
        return r'[^"\\]*+(?:\\.[^"\\]*+)*+'
    if stop == " " and name == "time":
        return r"\S++(?: [+-]\d{4})?+"
    if stop == "?":
        return r"[^?\s]*+"
    return f"[^{re.escape(stop)}]*+" if stop else ".*+"


def _field_name(variable: str, argument: str, letter: str) -> str:
    if variable:
        return NGINX_NAMES.get(variable, variable.removeprefix("http_"))
    if argument and letter in "ioCen":
        return argument.lower().replace("-", "_")
    if letter not in APACHE_NAMES:
        raise InputError(f"%{letter} is not a directive of an Apache log format that can be read")
    return APACHE_NAMES[letter]
