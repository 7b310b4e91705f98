"""Which names are those of secrets."""

import enum
import re

# Any name or text that holds a secret has one of these in it, in lower case.
STEMS = "pass pw secret token cookie auth cred key otp jwt bearer cvv sess sig sid= code="

_KEYS = "api|access|secret|private|auth|app|client|master|account|signing|encryption|licen[cs]e"
_SECRET = (
    r"(?:pass(?:word|(?<!chpass)wd|phrase|code)|secret|token|cookie|authori[sz]ation|credential"
    rf"|(?:{_KEYS}|subscription)[\W_]?key|(?<![a-z])(?:pwd|otp|jwt|cvv))"
)
_ABOUT = (
    "type|kind|method|mode|scheme|status|state|result|error|reason|scope|source|version|name"
    "|path|file|url|endpoint|at|time|date|expiry|count|length|policy"
)
_IS = re.compile(rf"{_SECRET}$")
_HAS = re.compile(rf"{_SECRET}s?(?![a-z])|(?<![a-z])(?:pass|pw|auth|bearer|creds)$")
_IS_ABOUT = re.compile(rf"{_SECRET}s?[-_ ](?:id|(?:[a-z]+[-_ ])?(?:{_ABOUT}))$")
_COUNTS = re.compile(r"(?<![a-z])(?:per|first|n|num|total|max|has|bad|wrong|failed|invalid)[\W_]")
_IN_URLS = re.compile(r"key|code|sid|sig|(?:.*[-_])?signature|.*sess(?:ion)?(?:[-_]?id)?")
_CAMEL = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_INDEX = re.compile(r"(?<![\W\d_])[\W\d_]++$")


class Secrecy(enum.IntEnum):
    NONE = 0
    TEXT = 1  # a number under such a name is a count or a measurement
    ALL = 2


def secrecy(name: str) -> Secrecy:
    """
    >>> [secrecy(name).name for name in ("X-Api-Key", "dbPassword", "tokens", "token_type")]
    ['ALL', 'ALL', 'TEXT', 'NONE']
    """
    spellings = [_INDEX.sub("", each.lower()) for each in (name, _CAMEL.sub("_", name))]
    if any(map(_IS.search, spellings)):
        return Secrecy.TEXT if any(map(_COUNTS.search, spellings)) else Secrecy.ALL
    words = (_IS_ABOUT.sub("", spelling) for spelling in spellings)
    return Secrecy.TEXT if any(map(_HAS.search, words)) else Secrecy.NONE


def is_secret_in_url(name: str) -> bool:
    """Parameters that grant access, though a field of that name need not."""
    return bool(_IN_URLS.fullmatch(name.lower()))
