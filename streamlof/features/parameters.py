"""The parts of a message that plainly vary, such as numbers, paths and addresses."""

import functools
import re

MAX_CHARACTERS = 1_000
PARAMETER = "<*>"
# Thai, Lao, Myanmar, Khmer, Chinese and Japanese, with their punctuation.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"

_VARIABLE = re.compile(
    rf"""(
      # quoted text
      (?<!\w) "[^"]*" | (?<!\w) '[^']*' (?!\w) | 「[^「」]*」 | “[^“”]*”
      # the value in name=value
    | (?<==) [^\s,;)\]{UNSPACED}]+
      # a word that holds a digit, a slash or @, less a label such as "took:"
    | (?: (?<![^\s,;=(\[{UNSPACED}]) (?!(?![a-f]++:)[a-z_]{{2,}}+:\w) | (?<=[a-z_]{{2}}:) (?=\w) )
      [^\s,;=()\[\]\d/\\@{UNSPACED}]*+ [\d/\\@] [^\s,;=()\[\]{UNSPACED}]*
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_LIST_OF_VARIABLES = re.compile(r"<\*>(?:[\s,;]+<\*>)+")
_EXCEPTION = re.compile(r"^(?>(?:[\w$]++\.)*)([\w$]*(?:Error|Exception))\b", re.MULTILINE)
_ADDRESS = re.compile(
    r"(?<![\w.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)|(?<![\w:])(?:[\da-f]{1,4}::?){2,7}[\da-f]{1,4}\b"
)
_QUANTITY = re.compile(r"(-?\d{1,12}(?:\.\d++)?)([^\W\d]{1,5}(?:/s)?|%)?[.:]?")
_MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "s": 1e3}


def split(message: str) -> list[str]:
    """A message's first line, as its wording and its parameters by turns.

    Of the lines after it, only the class of the last exception counts.

    >>> split("Received block blk_-71 of size 6710")
    ['Received block ', 'blk_-71', ' of size ', '6710', '']
    >>> split("No reply\\nTraceback (most recent call last):\\n  ...\\nTimeoutError: 5 s")
    ['No reply: TimeoutError']
    """
    first, _, rest = message.partition("\n")
    parts = _VARIABLE.split(first[:MAX_CHARACTERS])
    if rest and (exceptions := _EXCEPTION.findall(rest)):
        parts[-1] += f": {exceptions[-1][:MAX_CHARACTERS]}"
    return parts


def masked(parts: list[str]) -> str:
    """The wording, with one mark for each parameter or list of them."""
    return _LIST_OF_VARIABLES.sub(PARAMETER, PARAMETER.join(parts[::2]))


def quantity(parameter: str) -> float | None:
    """The number in a parameter. A duration with its unit attached counts in milliseconds.

    >>> [quantity(text) for text in ("812", "812ms", "1.5s", "10.0.0.1", "blk_7")]
    [812.0, 812.0, 1500.0, None, None]
    """
    match = _QUANTITY.fullmatch(parameter)
    return float(match[1]) * _MILLISECONDS.get(match[2], 1) if match else None


@functools.lru_cache(maxsize=4096)
def address(parameter: str) -> str | None:
    """The IP address in a parameter.

    >>> [address(text) for text in ("/10.2.0.7:4530", "[2001:db8::7]", "12:30:05")]
    ['10.2.0.7', '2001:db8::7', None]
    """
    match = _ADDRESS.search(parameter)
    is_address = match and ("." in match[0] or "::" in match[0] or match[0].count(":") == 7)
    return match[0] if match and is_address else None
