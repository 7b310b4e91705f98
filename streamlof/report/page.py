"""Filling in the page. The template escapes every value, and the page allows no script."""

import jinja2

from streamlof.evaluation import wording
from streamlof.evaluation.comparison import Comparison
from streamlof.events.records import Event, flatten
from streamlof.monitor import Cause
from streamlof.report import charts
from streamlof.report.evidence import charts_of
from streamlof.text import printable

MAX_TEXT = 400  # characters of any one value from the input
MAX_EVENT = 4000
MAX_FIELDS, MAX_NAME = 40, 100


def render(comparison: Comparison) -> str:
    """The page for a comparison of one or more detectors."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["text"] = _text
    summary = comparison.summary
    return environment.get_template("page.html").render(
        comparison=comparison,
        summary=summary,
        chart=charts.TimelineChart(summary.timeline, summary.threshold, summary.timezone),
        traces_of=lambda incident: charts_of(incident, summary.timezone),
        event_text=_event_text,
        charts=charts,
        wording=wording,
        max_event=MAX_EVENT,
    )


def _event_text(event: Event, causes: list[Cause]) -> str:
    """A field on each line. Those at fault come first, so that a wide event is cut after them."""
    fields = flatten(event)
    names = dict.fromkeys([*(cause.field for cause in causes if cause.field in fields), *fields])
    lines = [f"{_text(name, MAX_NAME)}: {_text(fields[name])}" for name in list(names)[:MAX_FIELDS]]
    more = [f"and {len(names) - MAX_FIELDS:,} more fields"] * (len(names) > MAX_FIELDS)
    return "\n".join(lines + more)


def _text(value: object, most: int = MAX_TEXT) -> str:
    text = str(value)
    return printable(text[:most]) + ("…" if len(text) > most else "")
