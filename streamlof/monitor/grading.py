"""The last stages, event by event: signals, their combination into a severity, and policy."""

import math
from typing import Any

import numpy as np

from streamlof.compiled import kernel
from streamlof.compiled.growing import Sized
from streamlof.detectors.engine.batch import LARGEST
from streamlof.detectors.series.series import WARM_UP
from streamlof.features.slots import slot_of
from streamlof.monitor.combination import severity_of, strongest
from streamlof.monitor.policy import Policy
from streamlof.monitor.signals import EventSignals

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


@kernel
def grade(
    grader: Grader,
    series: Any,
    fields: np.ndarray,
    scores: np.ndarray,
    categories: np.ndarray,
    times: np.ndarray,
    threshold: float,
    learn: bool,
    verdicts: Any,
) -> int:
    """Fill in the verdicts, and return how many are alerts.

    `series` and `fields` are the findings of the series. Each rarity in `categories` is replaced
    by its strength.
    """
    signals, policy, alerts = grader.signals, grader.policy, 0
    for row in range(len(scores)):
        found, verdict, slot = series[row], verdicts[row], slot_of(times[row])
        if found.is_unsettled and signals.is_hybrid:
            signals.mute(grader.count)
        signals.calibration.look_up(slot)
        score = 0.0 if math.isnan(scores[row]) else min(max(scores[row], -LARGEST), LARGEST)
        alone = signals.detector(score, grader.count, found.dependence)
        for column in range(categories.shape[1]):
            categories[row, column] = signals.category(column, categories[row, column])
            alone = max(alone, categories[row, column])
        signals.finish(score, slot, learn)

        strength = strongest(found.strength, found.dependence, alone)
        verdict.score, verdict.warming_up = score, grader.count < WARM_UP
        verdict.severity = 0.0 if verdict.warming_up else severity_of(strength)
        spike = severity_of(max(found.spike, alone))
        verdict.alert = policy.decide(verdict.severity, threshold, spike, found.step, fields[row])
        verdict.incident = int(policy.incidents) if verdict.severity >= threshold else 0
        alerts += verdict.alert
        grader.count += learn
    return alerts
