"""One severity for each event, from the detector's score and the evidence of its fields."""

from typing import Any

import numpy as np

from streamlof.compiled import kernel, step
from streamlof.events.limits import MAX_MAGNITUDE
from streamlof.features.kernels.context import CHANGE
from streamlof.monitor.kernels import incidents
from streamlof.monitor.kernels import trend as trends
from streamlof.monitor.kernels.blame import blame, lead_field
from streamlof.monitor.kernels.evidence import CONVINCING, examine
from streamlof.monitor.kernels.incidents import INCIDENT
from streamlof.monitor.kernels.tail import BLOCK, TAIL, record, surprise
from streamlof.monitor.kernels.trend import TREND

WARM_UP = 128  # events
SETTLING = 32  # events before the scores of a new detector mean anything
RESETTLING = 768  # events for a detector to get used to a change in its inputs
UNREST_SPAN = 16  # events
STEADY = 1000  # events over which a real stream is taken to keep its character
QUORUM = 3  # when this many witnesses agree on a surprise, that is the severity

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
        strength = combine(judge, score_surprise(judge, fields, scores[row]), fields, views)
        verdict.score, verdict.warming_up = scores[row], judge.count < WARM_UP
        judge.count += 1
        strength = 0.0 if verdict.warming_up else strength
        decide(judge, fields, views, readings[row], strength, verdict)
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
def combine(judge: Any, by_score: float, fields: np.ndarray, views: np.ndarray) -> float:
    """The agreement of the witnesses, or the strongest of them if it is convincing by itself."""
    chance = np.log10(len(fields))  # among more fields, one stands out by chance
    # Real streams wander, so merely being among the peaks says little more in a longer one.
    age = np.log10(max(judge.scores.blocks * BLOCK / STEADY, 1.0))
    squares, strongest, outright = 0.0, max(by_score, judge.unrest.surprise), 0.0
    for index in range(len(fields)):
        field = fields[index]
        squares = max(squares, squared_votes(field, views[index], chance + age))
        strongest = max(strongest, field.drift.surprise - chance)
        for view in views[index]:
            strongest = max(strongest, view.finding.surprise - chance)
            outright = max(outright, view.finding.outright)
    agreement = np.sqrt((vote(judge.unrest.surprise, age) + squares) / QUORUM)
    alone = strongest - 2 * max(CONVINCING - strongest, 0.0)
    return max(agreement, alone, outright)


@step
def squared_votes(field: Any, views: np.ndarray, discount: float) -> float:
    """A jump lands on a large value or comes back from one, so it is no witness of its own."""
    total = vote(field.burst.surprise, discount) + vote(field.drift.surprise, discount)
    for view in range(len(views)):
        total += 0.0 if view == CHANGE else vote(views[view].finding.surprise, discount)
    return total


@step
def vote(surprise: float, discount: float) -> float:
    return max(surprise - discount, 0.0) ** 2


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
        is_news = is_abnormal and incidents.escalates(fields, views, lead_field(fields, views))
    else:
        belongs, is_news = is_abnormal, is_abnormal or not is_echo
        if is_abnormal:
            incidents.open_incident(incident, fields, views, lead_field(fields, views))
    if incident.length:
        incidents.note_deviations(fields, views)
    verdict.severity = strength if is_news else min(strength, judge.threshold) / 4
    verdict.alert = is_news and is_abnormal
    verdict.incident = incident.number if belongs else 0
