"""Free-text messages reduced to the wording that their program printed."""

import re

MAX_CHARACTERS = 1_000

_VARIABLE = re.compile(
    r"""
      (?<!\w) "[^"]*" | (?<!\w) '[^']*' (?!\w)              # quoted text
    | (?<==) [^\s,;)\]]+                                    # the value in name=value
    | (?<![^\s,;=(\[]) [^\s,;=()\[\]\d/\\@]*+ [\d/\\@] [^\s,;=()\[\]]*  # numbers, ids, paths
    """,
    re.VERBOSE,
)
_LIST_OF_VARIABLES = re.compile(r"<\*>(?:[\s,;]+<\*>)+")


def template(message: str) -> str:
    """The start of a message, with its variable parts masked.

    It depends on the message alone, so two wordings are never merged into one.

    >>> template("Received block blk_-71 of size 6710 from /10.2.0.7 user=ann")
    'Received block <*> of size <*> from <*> user=<*>'
    """
    return _LIST_OF_VARIABLES.sub("<*>", _VARIABLE.sub("<*>", message[:MAX_CHARACTERS]))
