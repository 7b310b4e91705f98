"""One severity for each event, from the detector's score and the evidence of its fields."""

from typing import Any

import numpy as np

from streamlof.compiled import kernel, step
from streamlof.features.kernels.context import CHANGE
from streamlof.monitor.kernels import incidents
from streamlof.monitor.kernels.evidence import examine
from streamlof.monitor.kernels.incidents import INCIDENT
from streamlof.monitor.kernels.tail import TAIL, record, surprise

WARM_UP = 128  # events
SETTLING = 32  # events before the scores of a new detector mean anything
CONVINCING = 5.0  # a surprise that needs no second witness

JUDGE = np.dtype(
    [
        ("threshold", "f8"),
        ("uses_odds", "?"),  # scores are squashed into [0, 1), which their odds undo
        ("count", "i8"),
        ("trusted_from", "i8"),  # the first event whose score is taken as evidence
        ("scores", TAIL),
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
        strength = combine(score_surprise(judge, fields, scores[row]), fields, views)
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
    if judge.count < judge.trusted_from or not score > 0:
        return 0.0
    for index in range(len(fields)):
        if fields[index].is_excused:
            return 0.0
    size = min(score / (1 - score) if judge.uses_odds else score, 1e100)
    result = surprise(judge.scores, size)
    record(judge.scores, size)
    return result


@step
def combine(by_score: float, fields: np.ndarray, views: np.ndarray) -> float:
    """The agreement of the witnesses, or the strongest of them if it is convincing by itself.

    The witnesses are the detector and, for the field that stands out most, its value, its drift
    and its level for the time of day. With more fields, one of them stands out by chance.
    """
    chance = np.log10(len(fields))
    agreement, strongest, spike = 0.0, by_score, 0.0
    for index in range(len(fields)):
        field = fields[index]
        discount = chance if field.is_number else 0.0
        by_drift = max(field.drift_surprise - discount, 0.0)
        squares, strongest = by_drift**2, max(strongest, by_drift)
        for view in range(views.shape[1]):
            finding = views[index, view].finding
            by_view = max(finding.surprise - discount, 0.0)
            squares += 0.0 if view == CHANGE else by_view**2
            strongest, spike = max(strongest, by_view), max(spike, finding.spike)
        agreement = max(agreement, squares)
    alone = strongest - max(CONVINCING - strongest, 0.0)
    return max(np.sqrt((by_score**2 + agreement) / 4), alone, spike)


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
    evidence = max(finding.surprise, finding.spike, field.drift_surprise if view == 0 else 0.0)
    return evidence**2 + min(finding.spreads, 4.0) ** 2 / 4


@step
def clearest_view(field: Any, views: np.ndarray) -> int:
    """The plain value, unless a view in context is much more telling."""
    best, best_weight = 0, 2 * weight(field, views[0].finding, 0)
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
