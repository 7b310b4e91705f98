"""Filling in the page. The template escapes every value, and the page allows no script."""

import jinja2

from streamlof.evaluation import wording
from streamlof.evaluation.comparison import Comparison
from streamlof.report import charts
from streamlof.text import printable

MAX_TEXT = 400  # characters of any one value from the input
MAX_EVENT = 4000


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
        chart=charts.TimelineChart(summary.timeline, summary.threshold),
        charts=charts,
        wording=wording,
        max_event=MAX_EVENT,
    )


def _text(value: object, most: int = MAX_TEXT) -> str:
    text = str(value)
    return printable(text[:most]) + ("…" if len(text) > most else "")
