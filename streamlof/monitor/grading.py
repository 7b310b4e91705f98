"""The last stages, event by event: signals, their combination into a severity, and policy."""

import math
from typing import Any

import numpy as np

from streamlof.compiled import kernel
from streamlof.compiled.growing import Sized
from streamlof.detectors.engine.batch import LARGEST
from streamlof.detectors.series.series import WARM_UP
from streamlof.features.slots import slot_of
from streamlof.monitor.combination import FAINT, severity_of, strongest
from streamlof.monitor.policy import Policy
from streamlof.monitor.signals import EventSignals

NOTABLE = 1.0  # a strength of the detector's
VERDICT = np.dtype(
    [
        ("score", "f8"),
        ("severity", "f8"),
        ("warming_up", "?"),
        ("calms", "?"),  # any incident is over with this event,
        ("is_shifted", "?"),  # though its field has not come back
        ("opens", "?"),  # an incident
        ("alert", "?"),
        ("rises", "?"),  # without an alert, its incident has a new peak or still goes on
        ("spike", "f8"),  # its severity without the events before it
        ("unexplained", "f8"),  # the strength of the detector's score, as far as a log heeds it
        ("step", "f8"),
    ],
    align=True,
)


class Grader(Sized):
    """Its columns are the categories."""

    count: int
    signals: EventSignals
    policy: Policy

    def __init__(self, is_hybrid: bool, is_timed: bool) -> None:
        self.signals, self.policy = EventSignals(is_hybrid, is_timed), Policy()

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return {}

    def learned(self) -> int:
        return self.count


def blamed(verdicts: np.ndarray) -> np.ndarray:
    """The places of the verdicts whose causes may be needed."""
    return np.flatnonzero(
        verdicts["alert"] | verdicts["rises"] | (verdicts["unexplained"] >= NOTABLE)
    )


@kernel
def grade(
    grader: Grader,
    series: Any,
    fields: np.ndarray,
    scores: np.ndarray,
    categories: np.ndarray,
    times: np.ndarray,
    threshold: float,
    recurring: np.ndarray,
    learn: bool,
    verdicts: Any,
) -> int:
    """Fill in the verdicts, and return how many of them `blamed` picks.

    `series` and `fields` are the findings of the series. Each rarity in `categories` is replaced
    by its strength. `recurring` marks the rows that are like a real incident, or is empty.
    """
    signals, policy, notable = grader.signals, grader.policy, 0
    for row in range(len(scores)):
        found, verdict, slot = series[row], verdicts[row], slot_of(times[row])
        if found.is_unsettled and signals.is_hybrid:
            signals.mute(grader.count)
        signals.calibration.look_up(slot)
        score = 0.0 if math.isnan(scores[row]) else min(max(scores[row], -LARGEST), LARGEST)
        alone = detected = signals.detector(score, grader.count, found.dependence)
        for column in range(categories.shape[1]):
            categories[row, column] = signals.category(column, categories[row, column])
            alone = max(alone, categories[row, column])
        signals.finish(score, slot, learn)

        # What the default detector makes of a rare value or of a spike, a log judges for itself.
        is_explained = signals.is_hybrid and (categories.shape[1] > 0 or found.spike >= FAINT)
        verdict.unexplained = 0.0 if is_explained or grader.count < WARM_UP else detected
        strength = strongest(found.strength, found.dependence, alone)
        verdict.score, verdict.warming_up = score, grader.count < WARM_UP
        verdict.severity = 0.0 if verdict.warming_up else severity_of(strength)
        verdict.spike, verdict.step = severity_of(max(found.spike, alone)), found.step
        policy.decide(verdict, threshold, len(recurring) > 0 and recurring[row], fields[row])
        notable += verdict.alert or verdict.rises or verdict.unexplained >= NOTABLE
        grader.count += learn
    return notable


@kernel
def decide_again(policy: Policy, fields: np.ndarray, threshold: float, verdicts: Any) -> None:
    """What another policy, with another threshold, makes of graded rows."""
    for row in range(len(verdicts)):
        policy.decide(verdicts[row], threshold, False, fields[row])
