"""Second thoughts about a field's kind, which was guessed from its name and its first value."""

import statistics
from typing import Any

from streamlof.events.values import as_number
from streamlof.storage.state import Stateful

TRIAL = 32  # a key's events, from a field's first, whose values are looked at closely
FIRST_NUMBERS = 3  # text among so many makes a field a category
NUMBERS_PER_TEXT, MOST_NUMBERS = 8, 32  # that turn a category into a number
TEXTS = 256  # in a row, that turn a number into a category
MANY_TEXTS = 48  # a category with so many values stays one
FEW_CODES, MAX_WORDS = 4, 16
TIME_STEP = 0.01  # of an epoch time: half a year


class Guess(Stateful):
    """What the values of one field have shown since its kind was guessed."""

    trial_end: int
    firsts: list[float]  # its numbers during the trial
    words: list[str] | None  # if those were a few codes, the texts that have come since
    usual: float  # the commonest of those codes
    doubt: int = 0  # in a category, the numbers that would undo it; in a number, texts in a row
    last_text: int = 0  # the key's count of events at the latest of those

    def __init__(self, count: int) -> None:
        self.trial_end, self.firsts, self.words, self.usual = count + TRIAL, [], None, 0.0

    def kind_after(self, kind: str, value: Any, count: int) -> str:
        """Take a value that is not missing, and say what the field is from now on."""
        number = as_number(value)
        if number is not None and count < self.trial_end:
            self.firsts.append(number)
        if kind == "time":
            steps = zip(self.firsts, self.firsts[1:], strict=False)
            is_amount = sum(abs(b - a) > TIME_STEP * abs(a) for a, b in steps) >= FIRST_NUMBERS
            return "number" if is_amount else kind
        if kind == "category":
            change = NUMBERS_PER_TEXT if number is None else -1
            self.doubt = min(self.doubt + change, MOST_NUMBERS)
            return kind if self.doubt > 0 else "number"
        if number is not None:
            return kind
        self.doubt, self.last_text = self.doubt + 1 if self.last_text == count - 1 else 1, count
        if self.doubt < TEXTS and not (count < self.trial_end and len(self.firsts) < FIRST_NUMBERS):
            return kind
        self.doubt = NUMBERS_PER_TEXT if count < self.trial_end else MOST_NUMBERS
        return "category"

    def heeds(self, text: str) -> bool:
        """Whether a category's known value could change anything here."""
        return self.doubt < MOST_NUMBERS or text[:1].isdigit()

    def end_trial(self) -> None:
        codes = set(self.firsts)
        are_codes = len(self.firsts) >= TRIAL // 2 and len(codes) <= FEW_CODES
        self.words = [] if are_codes and all(code % 1 == 0 for code in codes) else None
        self.usual, self.firsts = statistics.mode(self.firsts or [0.0]), []

    def is_new_word(self, text: str, learn: bool) -> bool:
        """Whether a text among codes is the first of its kind."""
        is_new = self.words is not None and text not in self.words and len(self.words) < MAX_WORDS
        if is_new and learn and self.words is not None:
            self.words.append(text)
        return is_new
