"""Where secrets stand in text: after a name, in a URL, or in a shape that gives them away."""

import re
from collections.abc import Callable

MASK = "***"
# Any text with one of the shapes has one of these in it, in lower case, or a stem of a name.
STEMS = "@ basic eyj akia asia aiza _live_ _test_ sk- xox ghp_ gho_ ghs_ _pat_ glpat- hooks"

_QUOTE = r"""(?:\\{0,7}["']|\\x22|%22)"""
_NAME = re.compile(
    rf"""(?<![\w.-]) (?P<name> (?:(?:api|access|secret|private)[ ])? [\w.-]{{1,120}}+ )
    (?:\]|%5d)? (?P<quote>{_QUOTE})?
    (?: [ \t]{{0,4}}+ (?P<sign> =>|=|:(?!//)|%3[ad] ) (?:[ \t]++(?![\w.-]++=[^\s=]))?
      | (?P<tag> >(?=[^<\n]++</) )
      | (?<=[a-z]) (?P<space> [ ](?:is[ ])? ) (?=[^\s=:]) )""",
    re.VERBOSE | re.IGNORECASE,
)
_OPENING = re.compile(_QUOTE)
_BRACKETS = re.compile(r"\[[^\]\n]*+\]?|\{[^}\n]*+\}?")
_STRING = re.compile(r"""(["'])(?>(?:\\.|(?!\1).)*)(\1\s*+:|\1|$)""")
_NOTHING = re.compile(r"(?:null|None|nil|true|false|True|False|-)(?![^\s,;&)}\]])")
_IN_URL = re.compile(r"""(?>(?:(?!%26|\\["'])[^\s&#"])+)""")
_IN_TAG = re.compile(r"[^<\n]++")
_HEADER = re.compile(r"""(?>(?:(?!\\[rn"])[^\n"])+)""")
_WORD = re.compile(
    r"""(?:(?i:bearer|basic|token|digest|negotiate|apikey)[ ](?![\w.-]++=[^\s=]))?
    (?>(?: (?! [,;&]\ ?[\w.-]++[=:] | [,;)\]}'\\]{0,8}+(?:\s|"|$) ) \S )+)""",
    re.VERBOSE,
)
# After a mere space, only what is no word or number of prose.
_UNLIKE_PROSE = re.compile(r"""["']|(?=\S{6})(?=\S{0,64}\d)(?![\d.:/-]++(?!\w))\S{0,64}?[a-zA-Z]""")
_SHAPES = re.compile(
    r"""(?P<user> ://[^\s/:@"]*+: ) [^\s/"]{1,512}(?=@)
    | (?<=://) [^\s/:@"]++ (?=@)
    | (?P<scheme> \b(?i:bearer)[ ]++ (?![a-z]{1,15}\b(?![-.]\w)) | \bBasic[ ](?![A-Z]?[a-z]++\b) )
      [\w.~+/=-]{6,}+
    | (?<![A-Za-z0-9_-]) (?: eyJ[\w-]{8,}+\.[\w.-]*+ | A[KS]IA[A-Z0-9]{16} | AIza[\w-]{30,}+
        | (?:[sr]k_(?:live|test)_|gh[pos]_|github_pat_|glpat-|xox[abeprs]-)[\w-]{8,}+
        | sk-[\w-]{20,}+ )
    | (?P<hook> hooks\.slack\.com/services/ | /api/webhooks/ ) [\w/-]{20,}+
    | (?P<block> -----BEGIN[ A-Z]{1,20}KEY----- ) (?s:.*?) (?=-----END|"|$)""",
    re.VERBOSE,
)

# Given a name, its value and whether that is a URL's parameter: what to show of the value.
Judge = Callable[[str, str, bool], str]


def without_secrets(text: str, suspects: Callable[[str], bool], judge: Judge) -> str:
    """The text with its secrets masked. Only names that it `suspects` come before the `judge`.

    >>> without_secrets("GET ftp://ann:pw1@x/?pin=12&n=3", {"pin"}.__contains__, lambda *_: MASK)
    'GET ftp://ann:***@x/?pin=***&n=3'
    """
    parts: list[str] = []
    done = at = 0
    while named := _NAME.search(text, at):
        at = named.end()
        if not suspects(name := named["name"]) or not (span := _value_span(text, named)):
            continue
        value = text[span[0] : span[1]]
        is_parameter = _follows(text, named, "?&#;")
        if span[0] == at and value[0] in "[{":
            shown = _masked_strings(value) if judge(name, value, is_parameter) != value else value
        else:
            shown = judge(name, value, is_parameter)
            if shown != value and span[0] == at and named["quote"]:  # JSON stays JSON
                shown = f"{named['quote']}{shown}{named['quote']}"
        if shown != value:
            parts += text[done : span[0]], shown
            done = span[1]
        at = span[1] if shown != value or len(value) > 120 else at
    return _SHAPES.sub(_masked_shape, "".join([*parts, text[done:]]))


def _follows(text: str, named: re.Match[str], marks: str) -> bool:
    """Whether NAME=VALUE comes after one of these marks."""
    return named["sign"] == "=" and text.endswith(tuple(marks), 0, named.start())


def _value_span(text: str, named: re.Match[str]) -> tuple[int, int] | None:
    at, name = named.end(), named["name"].lower()
    is_spaced = named["space"] and not name.startswith("-")
    ends_a_path = text.endswith("/", 0, named.start()) and text.startswith(" ", at - 1)
    is_folder = text.startswith("PWD=/", named.start())  # as a shell and sudo write it
    is_prose = is_spaced and not _UNLIKE_PROSE.match(text, at)
    if ends_a_path or is_folder or is_prose or _NOTHING.match(text, at):
        return None
    if named["tag"]:
        value = _IN_TAG.match(text, at)
    elif _follows(text, named, "?&#") or (named["sign"] or "").lower() == "%3d":
        value = _IN_URL.match(text, at)
    elif opening := _OPENING.match(text, at):
        quote = re.escape(opening[0])
        value = re.compile(rf"(?>(?:(?!{quote})(?:\\.|.))+)").match(text, opening.end())
    elif name.endswith(("cookie", "authorization")) and named["sign"] == ":" and not named["quote"]:
        value = _HEADER.match(text, at + text.startswith(" ", at))
    else:
        value = _BRACKETS.match(text, at) or _WORD.match(text, at)
    return value.span() if value else None


def _masked_strings(value: str) -> str:
    """A list or an object without its strings, but for the names. Without strings, nothing."""

    def masked(string: re.Match[str]) -> str:
        return string[0] if string[2].endswith(":") else f"{string[1]}{MASK}{string[2]}"

    shown, strings = _STRING.subn(masked, value)
    return shown if strings or len(value) <= 2 else MASK


def _masked_shape(shape: re.Match[str]) -> str:
    return "".join(shape.groups("")) + MASK
