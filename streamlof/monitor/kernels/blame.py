"""Which fields are the cause of an alert, and in which view."""

from typing import Any

import numpy as np

from streamlof.compiled import step
from streamlof.features.kernels.context import VALUE

BLAME = np.dtype([("weight", "f8"), ("usual", "f8"), ("basis", "i8")], align=True)


@step
def weight(field: Any, finding: Any, view: int) -> float:
    """A view's claim to be the cause. Spreads decide when only the detector saw anything."""
    by_trend = max(field.burst.surprise, field.drift.surprise) if view == VALUE else 0.0
    evidence = max(finding.surprise, finding.outright, by_trend)
    return evidence**2 + min(finding.spreads, 4.0) ** 2 / 4


@step
def clearest_view(field: Any, views: np.ndarray) -> int:
    """The plain value, unless a view in context is much more telling."""
    best, best_weight = VALUE, 2 * weight(field, views[VALUE].finding, VALUE)
    for view in range(len(views) - 1, 0, -1):
        if weight(field, views[view].finding, view) > best_weight:
            best, best_weight = view, 2 * weight(field, views[view].finding, view)
    return best


@step
def field_weight(field: Any, views: np.ndarray) -> float:
    view = clearest_view(field, views)
    return weight(field, views[view].finding, view)


@step
def lead_field(fields: np.ndarray, views: np.ndarray) -> int:
    lead = 0
    for index in range(1, len(fields)):
        if field_weight(fields[index], views[index]) > field_weight(fields[lead], views[lead]):
            lead = index
    return lead


@step
def blame(field: Any, views: np.ndarray, out: Any) -> None:
    out.basis, out.weight = clearest_view(field, views), field_weight(field, views)
    out.usual = views[out.basis].finding.usual
