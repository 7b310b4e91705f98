"""Currencies and units beside a number, and durations."""

import re
import unicodedata
from statistics import mode

SECONDS = {"ns": 1e-9, "us": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_SPELLED_OUT = {
    word + plural: SECONDS[unit]
    for unit, words in {
        "us": "usec microsecond",
        "ms": "msec millisecond",
        "s": "sec second",
        "m": "min minute",
        "h": "hr hour",
        "d": "day",
    }.items()
    for word in words.split()
    for plural in ("", "s")
}
_PREFIXES = {"m": 1e-3, "": 1, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_PREFIXES |= {f"{letter}i": 1024**power for power, letter in enumerate("KMGT", 1)}
_MULTIPLES = ("k", "K", "M", "G", "T")  # as in 1.5K
_SCALED = ("B", "B/s", "bit", "bit/s", "bps", "W", "Wh", "Hz", "Pa")
_CURRENCIES = "USD EUR GBP JPY CNY CHF CAD AUD NZD SEK NOK DKK PLN CZK HUF RUB INR BRL MXN ZAR TRY"
_CURRENCY = rf"(?:{'|'.join(_CURRENCIES.split())}|kr\.?|zł|Kč|Ft|руб\.?|円|元|Rp|Rs\.?|Fr\.)"  # noqa: RUF001
# These may touch their number. Any other short word counts as a unit only after a space.
SCALES: dict[str, float] = {
    **{prefix + unit: scale for unit in _SCALED for prefix, scale in _PREFIXES.items()},
    **{prefix: scale for prefix, scale in _PREFIXES.items() if prefix.endswith("i")},
    **{"mV": 1e-3, "V": 1, "kV": 1e3, "mA": 1e-3, "hPa": 100, "mg": 1e-6, "g": 1e-3, "kg": 1},
    **{"mm": 1e-3, "cm": 1e-2, "km": 1e3, "kb": 1e3, "mb": 1e6, "gb": 1e9, "bytes": 1},
    **dict.fromkeys(("%", "‰", "°", "°C", "°F", "dB", "dBm", "rpm", "ppm"), 1),
    **SECONDS,
    **_SPELLED_OUT,
}

_SIGN = "\u00a2-\u00a5$\u20a0-\u20cf"
_BEFORE = re.compile(rf"([-+\u2212(]?) ?(?:[A-Z]{{0,2}}[{_SIGN}]|{_CURRENCY}|%) ?")
_AFTER = re.compile(
    rf"(?<=[\d.)-])( ?)([{_SIGN}]|{_CURRENCY}|[^\d\s.,:()-][^\s.,:()]{{0,11}})(\)?)$"
)
_MONEY = re.compile(rf"[{_SIGN}]|{_CURRENCY}")
_CLOCK = re.compile(r"(-?)(?:(\d+)(?:\.|-| days?,? ))?(\d+):(\d{1,3}):([0-5]\d(?:[.,]\d+)?)")
_LAP = re.compile(r"\d{1,3}:[0-5]\d[.,]\d+")  # without a fraction, it could be a time of day
_PART = re.compile(rf"(\d++(?:\.\d++)?) ?({'|'.join(sorted(SECONDS, key=len, reverse=True))}) ?")
_PARTS = re.compile(f"(?:{_PART.pattern}){{2,}}")
_ISO = re.compile(r"P(?:\d+D)?T(?=\d)(?:\d+H)?(?:\d+M)?(?:\d+(?:\.\d+)?S)?")
_QUANTITY = re.compile(r"(-?\d++(?:[.,]\d++){0,2}) ?((?![.,@/])[^\d\s:_-][^\s@]{0,15})")
_MANY_NUMBERS = 8


def without_unit(text: str) -> tuple[str, float]:
    """Text without its currency or unit, and that unit in seconds, bytes or the like.

    >>> [without_unit(text) for text in ("-R$ 5,1", "54ms", "2 KiB", "12 req/s", "12ab")]
    [('-5,1', 1), ('54', 0.001), ('2', 1024), ('12', 1), ('12ab', 1)]
    """
    text = unicodedata.normalize("NFKC", text).strip()
    if before := _BEFORE.match(text):
        return before[1] + text[before.end() :], 1
    if after := _AFTER.search(text):
        space, unit, bracket = after.groups()
        is_short = bool(space) and len(unit) <= 5 and not (unit[0].isupper() and len(unit) > 1)
        if not space and unit in _MULTIPLES:
            return text[: after.start()] + bracket, _PREFIXES[unit]
        if unit in SCALES or is_short or _MONEY.fullmatch(unit):
            is_metres = unit == "m" and space
            return text[: after.start()] + bracket, 1 if is_metres else SCALES.get(unit, 1)
    return text, 1


def seconds_in(text: str) -> float | None:
    """A duration of several parts.

    >>> [seconds_in(text) for text in ("00:01:30.5", "1 day, 0:00:01", "1m30s", "PT1M30S", "1:30")]
    [90.5, 86401.0, 90.0, 90.0, None]
    """
    text = text.strip()
    if clock := _CLOCK.fullmatch(f"0:{text}" if _LAP.fullmatch(text) else text):
        days, hours, minutes, seconds = (
            float(n.replace(",", ".") or 0) for n in clock.groups("")[1:]
        )
        return (86_400 * days + 3600 * hours + 60 * minutes + seconds) * (-1 if clock[1] else 1)
    if _ISO.fullmatch(text):
        text = text[1:].replace("T", "").lower()
    elif not _PARTS.fullmatch(text):
        return None
    return sum(float(count) * SECONDS[unit] for count, unit in _PART.findall(text))


def common_unit(texts: list[str]) -> str | None:
    """The word that follows many different numbers in nearly all of these, whatever it is.

    >>> common_unit([f"{n}.5km/h" for n in range(9)]), common_unit(["2xx", "4xx", "5xx"] * 3)
    ('km/h', None)
    """
    matches = [match for text in texts if (match := _QUANTITY.fullmatch(text.strip()))]
    unit = mode([match[2] for match in matches] or [None])
    numbers = [match[1] for match in matches if match[2] == unit]
    is_common = len(numbers) >= 0.9 * len(texts) and len(set(numbers)) >= _MANY_NUMBERS
    return unit if is_common else None
