"""What containers and system loggers put around a program's lines."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import orjson

from streamlof.events.table import Event

SEVERITIES = ("EMERG", "ALERT", "CRIT", "ERROR", "WARNING", "NOTICE", "INFO", "DEBUG")
JOURNAL_TIME = "__REALTIME_TIMESTAMP"
# Of the fields that journald adds, those that say where a line came from.
JOURNAL_FIELDS = ("_HOSTNAME", "_SYSTEMD_UNIT", "_COMM", "_TRANSPORT", JOURNAL_TIME)
JOURNAL_NOISE = ("_", "SYSLOG_FACILITY", "SYSLOG_PID", "SYSLOG_TIMESTAMP", "SYSLOG_RAW", "CODE_")

_STAMP = r"\d{4}-\d\d-\d\dT[\d:.]++(?:Z|[+-]\d\d:\d\d)"
_CRI = re.compile(rf"({_STAMP}) (stdout|stderr) ([FP])(?: (.*))?")
_COMPOSE = re.compile(rf"([A-Za-z][\w.-]*+) ++\|(?: (?:({_STAMP}) )?(.*))?")
COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_SYSLOG = re.compile(
    rf"(?:\d++ )?<(\d{{1,3}})>1 ({_STAMP}|-) (\S++) (\S++) \S++ (\S++) "
    r'(-|(?>(?:\[(?>(?:[^\]"]++|"(?>(?:[^"\\]++|\\.)*)")*)\])+))(?: (.*))?'
)
_PARAMETER = re.compile(r'\[([^\s\]@]++)|([^\s="]++)="((?>(?:[^"\\]++|\\.)*))"')


class Unwrapped(NamedTuple):
    fields: Event
    text: str
    is_whole: bool = True  # or it goes on in the next line of its stream


def docker(line: str, wanted: list[str]) -> Unwrapped | None:
    record = _object(line)
    if not (isinstance(record.get("log"), str) and {"stream", "time"} <= record.keys()):
        return None
    text = record.pop("log")
    # Docker cuts a line at 16 KiB; a shorter one lacks its end only if the program wrote none.
    return Unwrapped(
        record,
        text.rstrip("\r\n") if text.endswith("\n") else text,
        text.endswith("\n") or len(text.encode()) < 16_000,
    )


def cri(line: str, wanted: list[str]) -> Unwrapped | None:
    match = _CRI.fullmatch(line)
    if not match:
        return None
    return Unwrapped({"time": match[1], "stream": match[2]}, match[4] or "", match[3] == "F")


def compose(line: str, wanted: list[str]) -> Unwrapped | None:
    if not (match := _COMPOSE.fullmatch(COLOUR.sub("", line))):
        return None
    text = match[3] or ""
    return Unwrapped({"service": match[1]} | ({"time": match[2]} if match[2] else {}), text)


def journald(line: str, wanted: list[str]) -> Unwrapped | None:
    record = _object(line)
    if not {JOURNAL_TIME, "MESSAGE"} <= record.keys():
        return None
    text = record["MESSAGE"]
    if isinstance(text, list):
        text = _from_bytes(text)
    fields = {
        name: value
        for name, value in record.items()
        if name in JOURNAL_FIELDS
        or name.casefold() in wanted
        or not name.startswith((*JOURNAL_NOISE, "PRIORITY"))
    }
    del fields["MESSAGE"]
    if str(priority := record.get("PRIORITY")) in set("01234567"):
        fields["level"] = SEVERITIES[int(str(priority))]
    return Unwrapped(fields, str(text or ""))


def syslog(line: str, wanted: list[str]) -> Unwrapped | None:
    """RFC 5424. Structured data gives fields such as `origin.ip`."""
    match = _SYSLOG.fullmatch(line)
    if not match:
        return None
    header = zip(("time", "host", "component", "message_id"), match.groups()[1:], strict=False)
    fields = {"level": SEVERITIES[int(match[1]) % 8]} | {n: v for n, v in header if v != "-"}
    element = ""
    for opened, name, value in _PARAMETER.findall(match[6]):
        element = opened or element
        if name:
            fields[f"{element}.{name}"] = re.sub(r'\\(["\\\]])', r"\1", value)
    return Unwrapped(fields, match[7] or "")


# Each takes a line, and the fields that the user has named, in lower case.
WRAPPERS: dict[str, Callable[[str, list[str]], Unwrapped | None]] = {
    "Docker": docker,
    "CRI": cri,
    "journald": journald,
    "RFC 5424": syslog,
    "Compose": compose,
}


def _object(line: str) -> Event:
    with suppress(orjson.JSONDecodeError):
        if line.startswith("{") and isinstance(record := orjson.loads(line), dict):
            return record
    return {}


def _from_bytes(numbers: list) -> str:
    """journald gives bytes for words with control characters, such as colours, and for a blob."""
    with suppress(TypeError, ValueError):
        if " " in (text := bytes(numbers).decode()):
            return text
    return f"[{len(numbers)}B blob data]"
