"""Access logs of Apache, nginx and load balancers, in a usual format or a given one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from operator import itemgetter

import numpy as np

from streamlof.events.block import BadLine, Block
from streamlof.events.table import Coded, Column, Table
from streamlof.events.times import spelled_time
from streamlof.sources.conventions import Conventions
from streamlof.sources.fields import distinct
from streamlof.sources.formats.base import Format
from streamlof.sources.formats.cutting import cut
from streamlof.sources.formats.directives import COUNTS, Layout, compiled
from streamlof.sources.lines import Lines

COMMON = '%h %l %u %t "%r" %>s %b'
COMBINED = COMMON + ' "%{Referer}i" "%{User-Agent}i"'
_BALANCED = (
    "$time_iso8601 $balancer $peer $upstream_addr $request_processing_time $upstream_response_time "
    "$response_processing_time $status $upstream_status $request_length $body_bytes_sent "
    '"$request" "$http_user_agent" $ssl_cipher $ssl_protocol'
)
USUAL_LAYOUTS = (
    f'{COMBINED} "%{{X-Forwarded-For}}i"',
    # ingress-nginx
    f"{COMBINED} $request_length $request_time [$proxy_name] [$_] $upstream_addr "
    "$upstream_response_length $upstream_response_time $upstream_status $request_id",
    f"{COMBINED} $extra",
    COMBINED,
    f"%v:%p {COMBINED}",
    f"{COMMON} $extra",
    COMMON,
    # Amazon's Application, Classic and Network Load Balancers
    f"$type {_BALANCED} $_",
    _BALANCED,
    "tls $_ $time_iso8601 $balancer $_ $peer $upstream_addr $connection_time $handshake_time "
    "$request_length $body_bytes_sent $_",
)
MANY_LINES = 2000  # fewer are not worth loading a kernel for
_SECONDS = frozenset(f"{second:02}" for second in range(60))
_SEPARATOR = re.compile(", ?| : ")


class AccessLog(Format):
    """The request becomes `method`, `path` and `protocol`. A status is a name, not an amount."""

    name = "access log"
    text = ("status", "upstream_status", "connection_status")
    layout: str
    time: str | None

    def __init__(self, layout: str) -> None:
        self.layout = layout
        self.time = "time" if any(part.name == "time" for part in compiled(layout).parts) else None

    def accepts(self, text: str) -> bool:
        return bool(compiled(self.layout).pattern.fullmatch(text))

    def parse(self, lines: Lines, conventions: Conventions, final: bool) -> Iterator[Block]:
        layout, cause = compiled(self.layout), f"does not fit the format {self.layout}"
        pieces, fits = _pieces(layout, lines.texts)
        misfits = (at for at in np.flatnonzero(~fits).tolist() if lines.texts[at].strip())
        bad = [BadLine(lines.path, lines.start + at, cause) for at in misfits]
        columns: list[tuple[str, Column]] = []
        times: dict[str, Coded] = {}  # by spelling; Apache writes a time in pieces
        for part, values in zip(layout.parts, pieces if fits.any() else (), strict=False):
            if part.name != "time":
                columns += _columns(part.name, values)
            else:
                columns += [] if times else [("time", [])]
                times.setdefault(part.spelling, values)
        table = dict(
            zip(distinct([name for name, _ in columns]), (c for _, c in columns), strict=True)
        )
        if list(times) == [""]:
            table["time"] = times[""].map(_usual_time)
        elif times:
            together = Coded.of(list(zip(*times.values(), strict=True)))
            table["time"] = together.map(partial(_time, tuple(times)))
        yield Block(lines.path, Table(table), (lines.start + np.flatnonzero(fits)).tolist(), bad)


def _pieces(layout: Layout, texts: list[str]) -> tuple[list[Coded], np.ndarray]:
    """Each part of the lines that fit, and which those are.

    Most lines can be cut at the literals, and then a value that repeats is checked only once.
    """
    if layout.shapes and len(texts) >= MANY_LINES:
        columns, fits = cut(texts, layout.literals)
        for column, shape in zip(columns, layout.shapes, strict=True) if fits.any() else ():
            fits &= np.array(list(map(bool, map(shape.fullmatch, column.values))))[column.codes]
    else:
        columns = [Coded([], np.zeros(len(texts), np.int64)) for _ in layout.parts]
        fits = np.zeros(len(texts), bool)
    others = np.flatnonzero(~fits).tolist()
    matches = {at: match for at in others if (match := layout.pattern.fullmatch(texts[at]))}
    places, rows = list(matches), (match.groups("") for match in matches.values())
    for column, values in zip(columns, map(Coded.of, zip(*rows, strict=True)), strict=False):
        column.codes[places] = len(column.values) + values.codes
        column.values += values.values
    fits[places] = True
    return [column[fits].compact() for column in columns] if others else columns, fits


def _columns(name: str, values: Coded) -> list[tuple[str, Column]]:
    if name == "request":
        requests = values.map(_split_request)
        names = enumerate(("method", "path", "protocol"))
        return [(name, requests.map(itemgetter(index)).merged()) for index, name in names]
    if name == "bytes":
        return [(name, values.map(lambda value: "0" if value == "-" else value))]
    if name == "peer":
        return [("client", values.map(lambda value: value.rpartition(":")[0]))]
    if name.startswith("upstream_") or name.endswith("_processing_time"):
        is_amount = name.endswith(("_time", "_length", "_received", "_sent"))
        return [(name, values.map(partial(_of_upstreams, is_amount=is_amount)))]
    return [] if name == "_" else [(name, values)]


def _of_upstreams(text: str, is_amount: bool) -> str:
    """If several servers were tried: the total of their times or sizes, or the last one's value."""
    values = [value for value in _SEPARATOR.split(text) if value not in ("-", "-1")]
    if is_amount and len(values) > 1:
        with suppress(ValueError):
            return f"{sum(map(float, values)):.12g}"
    return values[-1] if values else ""


def _split_request(request: str) -> tuple[str, str, str]:
    method, _, rest = request.partition(" ")
    path, _, protocol = rest.rpartition(" ")
    if protocol.startswith("HTTP/"):
        return method, path, protocol
    return (method, rest, "") if rest and method.isalpha() else ("", request, "")


def _usual_time(text: str) -> str:
    """The same as `_time`, with the work done once a minute for 17/May/2015:10:05:03 +0000."""
    if len(text) == 26 and text[17] == ":" and (seconds := text[18:20]) in _SECONDS:
        minute = _time(("",), (f"{text[:18]}00{text[20:]}",))
        if minute[16:19] == ":00":
            return f"{minute[:17]}{seconds}{minute[19:]}"
    return _time(("",), (text,))


@lru_cache(maxsize=4096)
def _time(spellings: tuple[str, ...], pieces: tuple[str, ...]) -> str:
    """In ISO 8601 or as a number, unless it cannot be read."""
    written = dict(zip(spellings, pieces, strict=True))
    fraction = written.get("usec_frac") or written.get("msec_frac")
    with suppress(ValueError, re.error):
        if "" in written:
            moment = spelled_time(written[""]) if "/" in written[""] else None
            return moment.isoformat() if moment else written[""]
        if count := written.get("usec") or written.get("msec"):
            return count
        if seconds := written.get("sec") or written.get("%s"):
            return f"{seconds}.{fraction or 0}"
        formats = [spelling for spelling in spellings if spelling not in COUNTS]
        text, spelling = " ".join(map(written.__getitem__, formats)), " ".join(formats)
        zone = ""
        if "%Z" in spelling:  # strptime knows no names but the machine's own
            zone = re.findall(r"[A-Z]{3,5}\b|[+-]\d{2,4}\b(?!-)|$", text)[0]
            spelling = spelling.replace("%Z", zone)
        moment = datetime.strptime(text, spelling).replace(
            microsecond=int((fraction or "0").ljust(6, "0"))
        )
        return f"{moment.isoformat()} {'' if moment.tzinfo else zone}".strip()
    return " ".join(pieces)
