"""Numbers, text and missing values as people write them."""

import datetime
import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real

from streamlof.events.units import seconds_in, without_unit

MISSING = frozenset(
    spelling
    for word in ("", "-", "--", "?", "NA", "N/A", "#N/A", "<NA>", "NaN", "Null", "None", r"\N")
    for spelling in (word, word.lower(), word.upper())
)
TRUTHS = {"true": 1.0, "false": 0.0}
PADDING = " \t\n\0\xa0\u202f\u3000"
LONGEST_NUMBER = 64  # characters, with a unit or thousands
NUMBER = {
    mark: re.compile(
        rf"(?:(?:[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][+-]?\d+)?"
    )
    for mark, group in ((".", ","), (",", "."))
}
DIGIT = re.compile(r"\d")
NEGATIVE = re.compile(r"[-\u2212](.+)|\((.+)\)|(.+)-")


def clean_text(text: str) -> str:
    """Text without padding, and with each accent spelled one way."""
    return unicodedata.normalize("NFC", text.strip(PADDING))


def parse_number(text: str, decimal: str) -> float | None:
    """The number that text spells with this decimal mark, or None if it spells none.

    It may have a currency or a unit. A duration counts in seconds.

    >>> parse_number("1.234,5", ","), parse_number("($1,234.50)", "."), parse_number("1,5", ".")
    (1234.5, -1234.5, None)
    """
    if decimal == "." and "_" not in text:
        try:
            return float(text)
        except ValueError:
            pass
    if len(text) > LONGEST_NUMBER or not DIGIT.search(text):
        return None
    if (seconds := seconds_in(text)) is not None:
        return seconds
    digits, scale = without_unit(text.strip(PADDING))
    digits = digits.removeprefix("+")
    if negative := NEGATIVE.fullmatch(digits):
        scale, digits = -scale, "".join(negative.groups("")).strip()
    if not NUMBER[decimal].fullmatch(digits):
        return None
    plain = re.sub(rf"[^\deE{decimal}+-]", "", digits).replace(",", ".")
    return float(plain) * scale if abs(scale) >= 1 else float(plain) / round(1 / scale)


def evident_mark(text: str) -> str | None:
    """The only decimal mark with which text is a number. 1,234 and 12 are numbers with either."""
    if "." not in text and "," not in text:
        return None
    marks = [mark for mark in NUMBER if parse_number(text, mark) is not None]
    return marks[0] if len(marks) == 1 else None


def is_number(value: object) -> bool:
    """Whether a value is a number, or text that spells one with either decimal mark."""
    if isinstance(value, str):
        return any(parse_number(value, mark) is not None for mark in NUMBER)
    return isinstance(value, int | float) and not isinstance(value, bool)


def as_number(value: object, decimal: str | None = None) -> float | None:
    """The number that a value is or spells, if any. A duration counts in seconds."""
    if isinstance(value, str):
        number = parse_number(value, decimal or evident_mark(value) or ".")
        return TRUTHS.get(value.strip(PADDING).lower()) if number is None else number
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    try:
        return float(value) if isinstance(value, Real | Decimal) else None
    except OverflowError:
        return math.inf


def as_text(value: object) -> str:
    """A value as a category, which is the same from text, an integer or a column of floats."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return clean_text(str(int(value) if isinstance(value, float) and value.is_integer() else value))


def is_missing(value: object, verbatim: bool = False) -> bool:
    """Whether a value says nothing: None, NaN, empty text or, unless `verbatim`, a word like NA."""
    if isinstance(value, str):
        return value.strip(PADDING) in (("",) if verbatim else MISSING)
    try:
        return bool(value is None or value != value)
    except TypeError:  # pandas' NA refuses to be true or false
        return True


def mostly_numbers(values: Iterable) -> bool:
    """Whether at least half of the values that are present are numbers, and one is."""
    verdicts = [is_number(value) for value in values if not is_missing(value)]
    return 2 * sum(verdicts) >= len(verdicts) > 0
