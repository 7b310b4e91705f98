"""Apache's and nginx's settings for the format of an access log, as regular expressions."""

import re
from functools import lru_cache
from typing import NamedTuple

from streamlof.events.block import InputError

DIRECTIVE = re.compile(
    r"\$\{?(\w+)\}?|%%|%[<>]?(?:!?\d{3}(?:,\d{3})*)?[<>]?(?:\{([^}]*)\})?(\^t[io]|[a-zA-Z])"
)
APACHE_NAMES = {
    "a": "client", "h": "client", "l": "_", "u": "user", "t": "time", "r": "request",
    "s": "status", "b": "bytes", "B": "bytes", "O": "bytes_sent", "I": "request_length",
    "D": "microseconds", "T": "request_time", "m": "method", "U": "path", "q": "query",
    "H": "protocol", "v": "server", "V": "server", "p": "port", "P": "process",
    "A": "server_address", "f": "file", "k": "keepalive", "L": "log_id", "R": "handler",
    "S": "bytes_transferred", "X": "connection_status",
}  # fmt: skip
DURATION_NAMES = {"ms": "milliseconds", "us": "microseconds", "s": "request_time"}
NGINX_NAMES = {
    "remote_addr": "client", "remote_user": "user", "time_local": "time", "time_iso8601": "time",
    "msec": "time", "body_bytes_sent": "bytes", "request_method": "method", "uri": "path",
    "request_uri": "path", "server_protocol": "protocol", "connection": "connection_id",
}  # fmt: skip
SHAPES = {
    "status": r"\d{3}|-",
    "bytes": r"\d++|-",
    "extra": ".*+",
    "query": r'(?:\?[^\s"]*+)?',
    "connection_status": "[X+-]",
}
# For those that hold spaces without quotes around them.
SPACED_SHAPES = {"request": r"\S++(?>(?: \S++ HTTP/\S++)?)", "time": r"\S++(?>(?: [+-]\d{4})?)"}
LIST = r"[^\s,]++(?>(?:(?:, ?| : )[^\s,]++)*)"
HOLDS_LIST = re.compile(r"upstream|forwarded|^client$")
# strftime's shorthands, and what its directives write.
SHORTHANDS = {
    "%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y", "%e": "%d", "%h": "%b",
    "%k": "%H", "%l": "%I", "%r": "%I:%M:%S %p", "%c": "%a %b %d %H:%M:%S %Y", "%x": "%m/%d/%y",
    "%X": "%H:%M:%S",
}  # fmt: skip
WRITTEN = dict.fromkeys("aAbBp", "[A-Za-z]++") | {"z": r"[+-]\d{4}", "Z": r"[\w+-]++", "%": "%"}
WRITTEN |= {"Y": r"\d{4}", "j": r"\d{3}", "s": r"\d++"} | dict.fromkeys("ymdHIMS", r"[ \d]\d")
COUNTS = ("sec", "msec", "usec", "msec_frac", "usec_frac")


class Part(NamedTuple):
    name: str  # "_" for one that is left out
    spelling: str = ""  # of a time: a format for strptime, or one of `COUNTS`
    is_header: bool = False  # so it may hold anything


class Layout(NamedTuple):
    parts: list[Part]
    pattern: re.Pattern  # with a group for each part
    literals: list[str]  # before, between and after them
    # The pattern of each part, if a line that is cut at the literals is read as `pattern` reads it.
    shapes: list[re.Pattern] | None


@lru_cache(maxsize=32)
def compiled(layout: str) -> Layout:
    layout = layout.replace('\\"', '"').replace("\\t", "\t").removesuffix("\\n")
    parts, literals, end = [], [""], 0
    for directive in DIRECTIVE.finditer(layout):
        literals[-1], end = literals[-1] + layout[end : directive.start()], directive.end()
        if directive[0] == "%%":
            literals[-1] += "%"
            continue
        parts.append(_part(*directive.groups("")))
        is_bracketed = directive[3] == "t" and not parts[-1].spelling
        literals[-1] += "[" * is_bracketed
        literals.append("]" * is_bracketed)
    literals[-1] += layout[end:]
    if not parts:
        raise InputError(f"the log format {layout!r} has no fields")
    pattern, may_backtrack, shapes = re.escape(literals[0]), True, []
    for position, (part, after) in enumerate(zip(parts, literals[1:], strict=True), 1):
        stop = after or ("?" if parts[position : position + 1] == [Part("query")] else "")
        shape = _shape(part, stop)
        # One unquoted header may hold spaces. For more, a line could take long to refuse.
        if part.is_header and stop == " " and shape != LIST and may_backtrack:
            shape, may_backtrack = r"\S*+(?: \S++){0,64}?", False
        pattern += f"({shape}){re.escape(after)}"
        shapes.append(shape)
    is_plain = (
        may_backtrack and all(literals[1:-1]) and set(shapes).isdisjoint(SPACED_SHAPES.values())
    )
    # A leading colon is the middle of a list of upstreams, which has been cut at its spaces.
    pieces = [re.compile(f"(?!:(?: |$))(?:{shape})") for shape in shapes] if is_plain else None
    return Layout(parts, re.compile(pattern + r"\s*+"), literals, pieces)


def _shape(part: Part, stop: str) -> str:
    if part.spelling:
        return r"\d++" if part.spelling in COUNTS else re.sub("%(.)|.", _written, part.spelling)
    if part.name in SHAPES:
        return SHAPES[part.name]
    if stop.startswith('"'):
        return r'[^"\\]*+(?>(?:\\.[^"\\]*+)*)'
    if stop.startswith(" ") and part.name in SPACED_SHAPES:
        return SPACED_SHAPES[part.name]
    if stop[:1] in (" ", ",") and HOLDS_LIST.search(part.name):
        return LIST if stop[0] == " " else r"[^\s,]++(?>(?:(?:, | : )[^\s,]++)*)"
    if len(stop) > 1 and (part.is_header or part.name == "user"):
        return f"(?>(?:(?!{re.escape(stop)}).)*)"
    if stop == "?":
        return r"[^?\s]*+"
    return f"[^{re.escape(stop[0])}]*+" if stop else ".*+"


def _written(directive: re.Match) -> str:
    if not directive[1]:
        return re.escape(directive[0])
    if directive[1] not in WRITTEN:
        raise InputError(f"{directive[0]} is not a part of a time that can be read")
    return WRITTEN[directive[1]]


def _part(variable: str, argument: str, letter: str) -> Part:
    if variable:
        name = NGINX_NAMES.get(variable, variable.removeprefix("http_"))
        return Part(name, is_header=variable.startswith(("http_", "sent_http_")))
    if letter == "t":
        spelling = re.sub("^(?:begin|end)(?::|$)", "", argument)
        return Part(
            "time", re.sub("%.", lambda short: SHORTHANDS.get(short[0], short[0]), spelling)
        )
    if letter == "T" and argument in DURATION_NAMES:
        return Part(DURATION_NAMES[argument])
    if argument and letter == "C":  # named as nginx names it, and so known to be a secret
        return Part(f"cookie_{argument.lower()}", is_header=True)
    if argument and letter in ("i", "o", "e", "n", "x", "^ti", "^to"):
        return Part(argument.lower().replace("-", "_"), is_header=True)
    if letter not in APACHE_NAMES:
        raise InputError(f"%{letter} is not a directive of an Apache log format that can be read")
    return Part(APACHE_NAMES[letter])
