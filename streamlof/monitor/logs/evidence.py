"""The causes of an interval's alert, and lines that show them."""

from typing import Any

from streamlof.features.spans import EXAMPLE_FIELDS, Example, Span
from streamlof.monitor.causes import MAX_CAUSES, with_shares
from streamlof.monitor.logs.departures import Departure, Scored
from streamlof.monitor.results import Cause

MAX_EXAMPLES = 3
SUPPORTING = 0.75  # of its bar, from which a signal is among the causes
DOMINANT = 0.25  # the share from which a sender is named, though such bursts are common
WEB_FIELDS = frozenset({"status", "method", "path"})


def causes_of(leading: Scored, others: Scored, spans: list[Span]) -> list[Cause]:
    """One for each field, from the departures of the leading view and the severe ones of others.

    A sender who stands out is named first.
    """
    highest = max(ratio for ratio, _ in leading)
    weighed = [(highest, found) for _, found in leading + others if _is_dominant(found)]
    for scored, least in ((leading, min(SUPPORTING, highest)), (others, 1.0)):
        weighed += sorted((each for each in scored if each[0] >= least), key=lambda e: -e[0])
    # When the share of one value falls, that of another rises, and that one is the story.
    rises = [each for each in weighed if each[1].cause.basis != "share" or each[1].is_rise]
    if not any(ratio >= min(highest, 1.0) for ratio, _ in rises):
        rises = weighed
    is_web = any(not WEB_FIELDS.isdisjoint(span.tallies) for span in spans)
    unit = "requests" if is_web else "events"
    causes: dict[Any, Cause] = {}
    for ratio, found in rises:
        causes.setdefault(found.cause.field, found.cause._replace(share=ratio, unit=unit))
    return with_shares(list(causes.values())[:MAX_CAUSES], least=0.0)


def _is_dominant(found: Departure) -> bool:
    cause = found.cause
    return cause.basis == "busiest" and found.ratio >= 1 and (cause.portion or 0) >= DOMINANT


def examples_of(causes: list[Cause], spans: list[Span]) -> tuple[dict[Any, Any], ...]:
    """The latest of the kept lines that bear out most of the causes."""
    for span in spans:
        span.settle()
    lines = [example for span in reversed(spans) for example in span.examples]
    support = [sum(c.share for c in causes if _shows(line, c)) for line in lines]
    ranked = sorted(range(len(lines)), key=lambda at: -support[at])[:MAX_EXAMPLES]
    return tuple(_event(lines[at], causes) for at in ranked if support[at] or not any(support))


def _event(example: Example, causes: list[Cause]) -> dict[Any, Any]:
    """A wide event has been cut short, perhaps before the fields at fault."""
    event, values = dict(example["event"]), example["texts"] | example["numbers"]
    for cause in causes if len(event) >= EXAMPLE_FIELDS else ():
        if cause.field in values:
            event.setdefault(cause.field, values[cause.field])
    return event


def _shows(example: Example, cause: Cause) -> bool:
    number = example["numbers"].get(cause.field)
    if number is None or isinstance(cause.usual, str):
        return example["texts"].get(cause.field) == cause.value
    if cause.portion is not None:
        return number > cause.value if cause.basis == "above" else number < cause.value
    return (number - cause.value) * (cause.value - cause.usual) >= 0
