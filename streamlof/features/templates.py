"""The kinds of message in a stream, learned as it goes by."""

import functools
import itertools
import re
from collections.abc import Callable
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from streamlof.features.parameters import PARAMETER, UNSPACED
from streamlof.features.tallies import drop_lesser_half, rename_values
from streamlof.storage.state import Stateful

WORD = "<_>"  # stands for a word that has been seen to vary
MAX_TEMPLATES, MAX_CACHED = 1024, 4096
VARIANTS = 4  # different words in one place, which make it a parameter
FEW = 8  # messages; a wording that has come more often is established
COMPARED, ALIGNED = 64, 6  # the latest templates that a new one is compared and aligned with
MOST_WORDS, MOST_TOKENS = 3, 128  # that vary in one template, and that it has in all

_LETTERS = rf"[^\W{UNSPACED}]++"
_TOKEN = re.compile(rf"<[*_]>|{_LETTERS}(?>(?:[.'-]{_LETTERS})*)|\s++|.")


class Match(NamedTuple):
    template: str
    words: tuple[str, ...] = ()  # those that stand for `WORD`
    is_new: bool = False  # never seen, and no mere variant of a wording that is still rare
    replaces: tuple[str, ...] = ()  # the templates that have just become this one


class Templates(Stateful):
    """Each wording is a template, until several differ only in a word or so, and most are rare.

    Wordings that are all established, such as "job started" and "job ended", stay apart.

    >>> templates = Templates()
    >>> [templates.match(f"no such user {name}").template for name in "ann bo cy dee".split()]
    ['no such user ann', 'no such user bo', 'no such user cy', 'no such user <_>']
    """

    counts: dict[str, int]  # the oldest first

    def __init__(self) -> None:
        self.counts = {}
        self._index()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._index()

    def match(self, wording: str, learn: bool = True) -> Match:
        """The template of a message whose plain parameters are masked."""
        match = self._cache.get(wording) or self._find(wording)
        if match is None:
            return self._add(wording) if learn else Match(wording, is_new=True)
        self.counts[match.template] += learn
        return match

    def rename(self, rename: Callable[[str], str]) -> None:
        rename_values(self.counts, rename)
        self._index()

    def _index(self) -> None:
        self._cache: dict[str, Match] = {}
        general = [template for template in self.counts if WORD in template]
        self._general = sorted(general, key=len, reverse=True)

    def _find(self, wording: str) -> Match | None:
        if wording in self.counts:
            match = Match(wording)
        else:
            fits = ((template, _words(template, wording)) for template in self._general)
            if not (found := next((fit for fit in fits if fit[1]), None)):
                return None
            match = Match(*found)
        if len(self._cache) == MAX_CACHED:
            self._cache.clear()
        self._cache[wording] = match
        return match

    def _add(self, wording: str) -> Match:
        if len(self.counts) == MAX_TEMPLATES:
            drop_lesser_half(self.counts)
            self._index()
        shared = self._generalisations(wording)
        self.counts[wording] = 1
        for general in dict.fromkeys(shared.values()):
            if variants := self._variants(general):
                total = sum(map(self.counts.pop, variants))
                self.counts[general] = total
                self._index()
                return Match(general, _words(general, wording), replaces=variants)
        if WORD in wording:
            self._index()
        return Match(wording, is_new=all(self.counts[similar] > FEW for similar in shared))

    def _generalisations(self, wording: str) -> dict[str, str]:
        """For each of the templates most like a wording, one that covers both."""
        own = _vocabulary(wording)
        latest = itertools.islice(reversed(self.counts), COMPARED)
        overlaps = {known: len(own & _vocabulary(known)) for known in latest}
        similar = [known for known, overlap in overlaps.items() if 2 * overlap >= len(own)]
        similar.sort(key=overlaps.__getitem__, reverse=True)
        pairs = ((known, _generalised(wording, known)) for known in similar[:ALIGNED])
        return {known: general for known, general in pairs if general}

    def _variants(self, general: str) -> tuple[str, ...]:
        """The templates that a general one covers, if they show that each of its words varies."""
        covered = {known: words for known in self.counts if (words := _words(general, known))}
        places = list(zip(*covered.values(), strict=True))
        varies = all(WORD in words or _are_names(set(words)) for words in places)
        rare = sum(self.counts[known] <= FEW for known in covered)
        return tuple(covered) if varies and rare >= VARIANTS - 1 else ()


def _are_names(words: set[str]) -> bool:
    """States, such as RUNNING, and verbs, such as "stopped", tell one message from another."""
    names = [word for word in words if not (word.isupper() or word.endswith(("ed", "ing")))]
    return len(names) >= VARIANTS


@functools.lru_cache(maxsize=4 * COMPARED)
def _vocabulary(wording: str) -> frozenset[str]:
    return frozenset(_TOKEN.findall(wording)) - {" "}


def _generalised(wording: str, other: str) -> str | None:
    """The wording with `WORD` where the two differ, if that is a few single words.

    In a script without spaces, each character is a token, and a word is any run of them.
    """
    tokens, others = _TOKEN.findall(wording), _TOKEN.findall(other)
    if len(tokens) > MOST_TOKENS or wording.count(" ") != other.count(" "):
        return None
    parts, kept = [], 0
    for change, start, end, other_start, other_end in SequenceMatcher(
        None, tokens, others
    ).get_opcodes():
        own = tokens[start:end]
        if change == "equal":
            parts += own
            kept += sum(token[0].isalpha() for token in own)
        elif any(map(str.isspace, own + others[other_start:other_end])):
            return None
        else:
            parts.append(WORD)
    return "".join(parts) if parts.count(WORD) <= min(MOST_WORDS, kept - 1) else None


def _words(general: str, wording: str) -> tuple[str, ...]:
    """What stands for each `WORD` of a template in a wording; nothing if it does not fit."""
    start, *pieces = general.split(WORD)
    if not wording.startswith(start) or not wording.endswith(pieces[-1]):
        return ()
    at, words = len(start), []
    for number, piece in enumerate(pieces, 1):
        end = len(wording) - len(piece) if number == len(pieces) else wording.find(piece, at)
        if end < at or " " in wording[at:end]:
            return ()
        words.append(wording[at:end])
        at = end + len(piece)
    return tuple(words)


def shown(template: str) -> str:
    """A template with one mark for every kind of parameter."""
    return template.replace(WORD, PARAMETER)
