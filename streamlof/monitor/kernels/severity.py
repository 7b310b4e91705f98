"""One severity for each event, from the detector's score and the evidence of its fields."""

from typing import Any

import numpy as np

from streamlof.compiled import kernel, step
from streamlof.features.events import MAX_MAGNITUDE
from streamlof.features.kernels.context import CHANGE, VALUE
from streamlof.monitor.kernels import incidents
from streamlof.monitor.kernels import trend as trends
from streamlof.monitor.kernels.evidence import CONVINCING, examine
from streamlof.monitor.kernels.incidents import INCIDENT
from streamlof.monitor.kernels.tail import TAIL, record, surprise
from streamlof.monitor.kernels.trend import TREND

WARM_UP = 128  # events
SETTLING = 32  # events before the scores of a new detector mean anything
RESETTLING = 768  # events for a detector to get used to a change in its inputs
UNREST_SPAN = 16  # events

JUDGE = np.dtype(
    [
        ("threshold", "f8"),
        ("uses_odds", "?"),  # scores are squashed into [0, 1), which their odds undo
        ("count", "i8"),
        ("trusted_from", "i8"),  # the first event whose score is taken as evidence
        ("scores", TAIL),
        ("unrest", TREND),  # of the scores' logarithms
        ("incident", INCIDENT),
    ],
    align=True,
)
VERDICT = np.dtype(
    [
        ("score", "f8"),
        ("severity", "f8"),
        ("incident", "i8"),
        ("alert", "?"),
        ("warming_up", "?"),
    ],
    align=True,
)
BLAME = np.dtype([("weight", "f8"), ("usual", "f8"), ("basis", "i8")], align=True)


@kernel
def judge_events(
    judges: np.ndarray,
    fields: np.ndarray,
    views: np.ndarray,
    readings: np.ndarray,
    scores: np.ndarray,
    verdicts: np.ndarray,
    blames: np.ndarray,
) -> int:
    """Fill in the verdicts, and the blames of the alerts in order. Returns how many there are."""
    judge, alerts = judges[0], 0
    for row in range(len(scores)):
        verdict = verdicts[row]
        for index in range(len(fields)):
            examine(fields[index], views[index], readings[row, index])
        strength = combine(score_surprise(judge, fields, scores[row]), judge.unrest, fields, views)
        verdict.score, verdict.warming_up = scores[row], judge.count < WARM_UP
        judge.count += 1
        decide(
            judge, fields, views, readings[row], 0.0 if verdict.warming_up else strength, verdict
        )
        if verdict.alert:
            for index in range(len(fields)):
                blame(fields[index], views[index], blames[alerts, index])
            alerts += 1
    return alerts


@step
def score_surprise(judge: Any, fields: np.ndarray, score: float) -> float:
    judge.unrest.surprise = 0.0
    for index in range(len(fields)):
        if fields[index].is_excused:  # the detector is distracted, and stays so for as long again
            wait = max(judge.trusted_from - judge.count, 0) + 2
            judge.trusted_from = judge.count + min(wait, RESETTLING)
            break
    if judge.count < judge.trusted_from or score <= 0:  # a detector that is not ready says 0
        return 0.0
    size = min(score / (1 - score) if judge.uses_odds else score, MAX_MAGNITUDE)
    trends.follow(judge.unrest, np.log1p(size), UNREST_SPAN, 0)
    result = surprise(judge.scores, size)
    record(judge.scores, size)
    return result


@step
def combine(by_score: float, unrest: Any, fields: np.ndarray, views: np.ndarray) -> float:
    """The agreement of the witnesses, or the strongest of them if it is convincing by itself."""
    chance = np.log10(len(fields))  # among more fields, one stands out by chance
    squares, strongest, outright = 0.0, max(by_score, unrest.surprise), 0.0
    for index in range(len(fields)):
        own_squares, own_strongest, own_outright = testimony(fields[index], views[index], chance)
        squares, strongest = max(squares, own_squares), max(strongest, own_strongest)
        outright = max(outright, own_outright)
    agreement = np.sqrt(unrest.surprise**2 + squares) / 2
    alone = strongest - 2 * max(CONVINCING - strongest, 0.0)
    return max(agreement, alone, outright)


@step
def testimony(field: Any, views: np.ndarray, chance: float) -> tuple[float, float, float]:
    """A field's surprises: the sum of their squares, the largest, and its outright severity."""
    burst, drift = max(field.burst.surprise - chance, 0.0), max(field.drift.surprise - chance, 0.0)
    squares, strongest, outright = burst**2 + drift**2, drift, 0.0
    for view in range(len(views)):
        finding = views[view].finding
        own = max(finding.surprise - chance, 0.0)
        # A jump lands on a large value or comes back from one, so it is no second witness.
        squares += 0.0 if view == CHANGE else own**2
        strongest, outright = max(strongest, own), max(outright, finding.outright)
    return squares, strongest, outright


@step
def decide(
    judge: Any,
    fields: np.ndarray,
    views: np.ndarray,
    readings: np.ndarray,
    strength: float,
    verdict: Any,
) -> None:
    incident, is_abnormal = judge.incident, strength >= judge.threshold
    is_echo = incidents.is_echo(incident, strength)
    if incident.length:
        belongs = incidents.continues(incident, readings, is_abnormal)
        is_news = is_abnormal and incidents.is_worse(fields, views, lead_field(fields, views))
    else:
        belongs, is_news = is_abnormal, is_abnormal or not is_echo
        if is_abnormal:
            incidents.open_incident(incident, fields, views, lead_field(fields, views))
    if incident.length:
        incidents.note_deviations(fields, views)
    verdict.severity = strength if is_news else min(strength, judge.threshold) / 4
    verdict.alert = is_news and is_abnormal
    verdict.incident = incident.number if belongs else 0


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
