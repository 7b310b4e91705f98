"""logfmt: `name=value` pairs with spaces between them."""

import re
from functools import lru_cache

from streamlof.events.limits import MAX_FIELDS, TOO_MANY_FIELDS
from streamlof.events.table import Event
from streamlof.events.values import LONGEST_NUMBER, as_number
from streamlof.sources.fields import fold
from streamlof.sources.formats.base import EventPerLine

PAIR = re.compile(r'([^\s="]++)(?:(=)(?:"((?>(?:[^"\\]++|\\.)*))"|([^\s"]\S*+|)))?(?:\s++|$)|(.+)')
ESCAPE = re.compile(r"\\(.)")
ESCAPED = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "\\": "\\"}
PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(\.\d+)?")
DURATION = re.compile(r"(?:\d++(?:\.\d++)?(?:[nuµm]?s|m|h))+")


class Logfmt(EventPerLine):
    """A name alone is true, and a duration such as 1m30s or 12ms is a number of seconds."""

    name = "logfmt"
    verbatim: list[str]

    def __init__(self, verbatim: tuple[str, ...]) -> None:
        self.verbatim = [fold(name) for name in verbatim]

    def parse_line(self, text: str) -> Event:
        pairs = PAIR.findall(text)
        if len(pairs) > MAX_FIELDS:
            raise ValueError(TOO_MANY_FIELDS)
        event: Event = {}
        flags = 0
        for name, equals, quoted, bare, rest in pairs:
            if rest:
                raise ValueError(f"not a name=value pair: {rest!r:.60}")
            if quoted:
                event[name] = _unescape(quoted)
            elif equals:
                is_text = len(bare) > LONGEST_NUMBER or name.casefold() in self.verbatim
                event[name] = bare if is_text else _bare_value(bare)
            else:
                event[name] = True
                flags += 1
        if 2 * flags >= len(pairs):
            raise ValueError("not name=value pairs")
        return event

    def accepts(self, text: str) -> bool:
        return bool(re.match(r"\s*[\w.@/-]+=", text)) and super().accepts(text)


def _unescape(text: str) -> str:
    return ESCAPE.sub(lambda escape: ESCAPED.get(escape[1], escape[0]), text)


@lru_cache(maxsize=4096)
def _bare_value(text: str) -> str | float | None:
    if number := PLAIN_NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return as_number(text) if DURATION.fullmatch(text) else text
