"""Events, values and text without their secrets."""

import functools
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from streamlof.events.records import Event
from streamlof.events.secrets import names, patterns
from streamlof.events.secrets.names import Secrecy
from streamlof.events.secrets.patterns import MASK
from streamlof.events.table import NUMBERS
from streamlof.events.values import as_text, is_missing, is_number

CACHED, CACHED_LENGTH = 4096, 400  # names or texts, and the characters of one
_PSEUDONYM = re.compile(r"\*\*\*[0-9a-f]{16}$")


class Secrets:
    """Masks what looks like a secret and what is named in `redact`, but nothing in `reveal`.

    A masked key gets a digest, which tells it from others. Masking twice changes nothing.

    >>> Secrets(redact=["email"]).masked({"user": {"email": "a@b.c"}, "url": "/?token=x1&n=2"})
    {'user': {'email': '***'}, 'url': '/?token=***&n=2'}
    """

    def __init__(
        self, redact: Iterable[str] = (), reveal: Iterable[str] = (), key: str | None = None
    ) -> None:
        self.redact, self.reveal = list(map(_dotted, redact)), list(map(_dotted, reveal))
        self.key = key
        own = [name.split(".")[-2] for name in self.redact]
        stems = [*names.STEMS.split(), *patterns.STEMS.split(), *own]
        self._may_hold_one = re.compile("|".join(map(re.escape, stems))).search
        self._secrecy = functools.lru_cache(CACHED)(self._find_secrecy)
        self._short_text = functools.lru_cache(CACHED)(self.text)
        self._ordinary: set[Any] = set()  # names

    def masked(self, event: Event, prefix: str = "") -> Event:
        """The event itself if it has no secret, or else a copy. It must be within the limits."""
        ordinary, changes = () if prefix else self._ordinary, {}
        for name, value in event.items():
            if name not in ordinary:
                shown = self.value(f"{prefix}{name}" if prefix else name, value)
                if len(self._ordinary) < CACHED * 4 and self._secrecy(name) is Secrecy.NONE:
                    self._ordinary.add(name)
            elif (kind := type(value)) in NUMBERS or (
                kind is str and len(value) <= CACHED_LENGTH and self._short_text(value) == value
            ):
                continue
            else:
                shown = self.value(name, value)
            if shown is not value:
                changes[name] = shown
        return {**event, **changes} if changes else event

    def value(self, name: Any, value: Any) -> Any:
        """The value itself, or what is shown in its place."""
        if type(value) is not str:
            if isinstance(value, Mapping):
                return self.masked(value, f"{name}.")
            if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
                items = dict(enumerate(value))
                shown = self.masked(items, f"{name}.")
                return value if shown is items else list(shown.values())
        if (secrecy := self._secrecy(name)) is None:
            return value
        if _is_secret(value, secrecy):
            return self._keyed(name, value, MASK)
        if type(value) in NUMBERS:
            return value
        text = value if type(value) is str else as_text(value)
        return value if (masked := self.text(text)) == text else self._keyed(name, value, masked)

    def hides(self, name: Any, is_number: bool = False) -> bool:
        """Whether a field is masked whole."""
        return (self._secrecy(name) or 0) > is_number

    def would_reveal_key(self, key: Any) -> bool:
        """Whether a key that was masked would now come as it is."""
        masked = _PSEUDONYM.search(str(key))
        is_whole = masked and not masked.start() and not self.hides(self.key)
        return bool(is_whole or (masked and self._secrecy(self.key) is None))

    def text(self, text: str) -> str:
        if not self._may_hold_one(text.lower()):
            return text
        return patterns.without_secrets(text, self._suspects, self._judge)

    def _suspects(self, name: str) -> bool:
        secrecy = self._secrecy(name)
        return secrecy is not None and (secrecy > 0 or names.is_secret_in_url(name))

    def _judge(self, name: str, value: str, is_parameter: bool) -> str:
        secrecy = self._secrecy(name) or Secrecy(is_parameter)
        return self._keyed(name, value, MASK) if _is_secret(value, secrecy) else value

    def _keyed(self, name: Any, value: Any, shown: str) -> str:
        if name != self.key:
            return shown
        if _PSEUDONYM.search(text := as_text(value)):
            return text
        digest = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
        return (shown if shown.endswith(MASK) else f"{shown} {MASK}") + digest

    def _find_secrecy(self, name: Any) -> Secrecy | None:
        """None for a field that is revealed, whose text is not searched either."""
        dotted = _dotted(name)
        redacted, revealed = (
            max((len(given) for given in each if given in dotted), default=0)
            for each in (self.redact, self.reveal)
        )
        if redacted or revealed:
            return Secrecy.ALL if redacted >= revealed else None
        return names.secrecy(str(name)[-200:])


class Masked(Sequence[Event]):
    """Events that are masked when they are looked up, which few are."""

    def __init__(self, events: Sequence[Event], secrets: Secrets) -> None:
        self.events, self.secrets = events, secrets

    def __len__(self) -> int:
        return len(self.events)

    def __getitem__(self, position: Any) -> Any:
        return self.secrets.masked(self.events[position])


def _is_secret(value: Any, secrecy: Secrecy) -> bool:
    if not secrecy or isinstance(value, bool | np.bool_) or is_missing(value):
        return False
    return secrecy is Secrecy.ALL or not (is_number(value) or isinstance(value, np.number))


def _dotted(name: Any) -> str:
    """So that `in` finds a name among the parts of a nested one."""
    return f".{str(name).strip().lower()}."
