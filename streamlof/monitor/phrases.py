"""Causes, alerts and incidents in words."""

import re
from collections.abc import Sequence
from typing import Any

from streamlof.text import duration, printable

SUMMED_UP = 2  # causes
OUTGROWN = (
    "a key needed more than --max-memory by itself, so it began again: "
    "raise that, or --ignore some fields."
)
_PHRASES = {
    "value": "{} is {}, usually {}",
    "recent": "{} is {}, lately {}",
    "time of day": "{} is {}, usually {} at this time of day",
    "time of week": "{} is {}, usually {} at this time of the week",
    "relation": "{} is {}, where the other fields suggest {}",
    "shape": "{} is {}, expected {}, in a pattern not seen before",
    "increment": "{} rose by {}, usually by {}",
    "frozen": "{} has been frozen for {} rows",
    "missing": "{} has been missing for {} rows",
    "category": "{} is {}, which is rare (most often {})",
    "message": "{} is {}, which is rare (most often {})",
    "mix": "{} is {}, in an unusual mix of values (most often {})",
    "recurrence": "{} is {}, as in an incident that was real",
    "detector": "{} is {}, usually {}, in an event that the detector finds unusual",
    "rate": "the {} is {}, usually {}",
    "silence": "the {} is 0: silence for {}, where there is usually an event every {}",
    "share": "{} {} is {portion} of {unit}, usually {}",
    "busiest": "{1} sent {portion} of {unit}, usually {2}",
    "median": "median {} is {}, usually {}",
    "90th percentile": "90th percentile of {} is {}, usually {}",
    "above": "{} is above {} in {portion} of {unit}, usually {}",
    "below": "{} is below {} in {portion} of {unit}, usually {}",
}
_WORD = re.compile(r"[\w.:/@-]{1,120}")
_ENDINGS = {
    "recovered": "is back to usual{after}",
    "accepted": "has stayed at a new level, which now counts as usual",
    "superseded": "has a new incident, which takes the place of this one",
    "expired": "has had no events for so long that its incident is closed",
}


def of_cause(cause: Any) -> str:
    name = str(cause.field)
    name = name if name.isprintable() else repr(name)
    (value, usual), portion = _apart(cause.value, cause.usual), ""
    if cause.portion is not None:
        portion, usual = _percents(cause.portion, float(cause.usual))
        value = cause.value if _WORD.fullmatch(str(cause.value)) else value
    elif cause.basis == "rate":
        value, usual = _rates(cause.value, float(cause.usual), cause.unit)
    elif cause.basis == "silence":
        value, usual = duration(cause.value), duration(float(cause.usual))
    return _PHRASES[cause.basis].format(name, value, usual, portion=portion, unit=cause.unit)


def of_alert(key: Any, causes: Sequence[Any]) -> str:
    return f"{_reasons(causes)}." if key is None else f"{of_key(key)}: {_reasons(causes)}."


def of_resolution(key: Any, causes: Sequence[Any], resolution: str, seconds: float) -> str:
    ending = _ENDINGS[resolution].format(after=f" after {duration(seconds)}" if seconds > 0 else "")
    subject = "The stream" if key is None else of_key(key)
    return f"{subject} {ending}; the sign was that {_reasons(causes)}."


def time_hint(field: str) -> str:
    return (
        f"the field {field!r:.80} looks like a time, and is not used as one: name it with --time "
        "to get daily rhythms, rates and silence"
    )


def of_key(key: Any) -> str:
    return printable(str(key)[:120])


def _reasons(causes: Sequence[Any]) -> str:
    reasons = map(of_cause, causes[:SUMMED_UP])
    return ", and ".join(reasons) or "the detector finds an event unusual"


def _apart(value: Any, usual: Any) -> tuple[str, str]:
    """With as many digits as it takes to tell two numbers apart.

    >>> _apart(101.31, 101.304), _apart(1200, 1200.2)
    (('101.31', '101.3'), ('1200', '1,200.2'))
    """
    shown = _show(value), _show(usual)
    if {type(value), type(usual)} <= {int, float} and value != usual:
        for digits in range(5, 18):
            if float(shown[0].replace(",", "")) != float(shown[1].replace(",", "")):
                break
            first, second = (
                f"{n:,.{digits}g}" if isinstance(n, float) else _show(n) for n in (value, usual)
            )
            shown = first, second
    return shown


def _percents(part: float, usual: float) -> tuple[str, str]:
    """With the decimals that tell them apart, and that keep 99.7% from being 100%."""
    for decimals in range(4):
        first, second = _percent(part, decimals), _percent(usual, decimals)
        if first != second and ("100%" not in (first, second) or max(part, usual) == 1):
            break
    return first, second


def _percent(part: float, decimals: int) -> str:
    if part < 0.095:
        return f"{round(100 * part, 2 + decimals):.{2 + decimals}g}%"
    return f"{round(100 * part, decimals):g}%"


def _rates(rate: float, usual: float, unit: str) -> tuple[str, str]:
    periods = {"a second": 1, "a minute": 60, "an hour": 3600}
    period = next((name for name, size in periods.items() if usual * size >= 1), "an hour")
    shown, usually = (_show(float(f"{each * periods[period]:.3g}")) for each in (rate, usual))
    return f"{shown} {unit} {period}", usually


def _show(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"
    if isinstance(value, str) and len(value) > 120:
        return repr(value[:120]) + "..."
    return repr(value)
