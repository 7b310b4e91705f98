"""Which severe events alert: those that open an incident, or make one much worse."""

from typing import Any

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing
from streamlof.features.levels import ACCEPTED
from streamlof.monitor.recovery import Watch

QUIET = 32.0  # events below the threshold, after which an incident is over
# For this many events after one, within this many seconds, a weaker one with no spike is its echo.
ECHO, ECHO_SECONDS = 512.0, 21_600.0
WORSE = 0.75  # the rise in severity that is news within an incident
REMINDER = 8  # events, after which an incident that goes on is described again
HOLD_OFF = 8.0  # events between its alerts


class Policy(Growing):
    incidents: float
    quiet: float  # events since the last severe one
    age: float  # events since the incident opened
    held_for: float  # events, until the incident may alert again
    peak: float  # its greatest severity
    largest_spike: float  # since it was last quiet
    watch: Watch

    def __init__(self) -> None:
        self.watch = Watch()

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return {}

    @step
    def decide(self, verdict: Any, threshold: float, recurs: bool, fields: np.ndarray) -> None:
        """Complete a verdict that has its severities. An event that `recurs` counts as severe."""
        severity, spike, incidents, peak = (
            verdict.severity,
            verdict.spike,
            self.incidents,
            self.peak,
        )
        if recurs and not verdict.warming_up:
            severity, spike = max(severity, threshold), max(spike, threshold)
        verdict.alert = self.alerts(severity, threshold, spike, verdict.step, fields)
        verdict.opens = self.incidents > incidents
        is_reminder = self.quiet == 0 and self.age % REMINDER == 0
        verdict.rises = (self.peak > peak or is_reminder) and not verdict.alert
        verdict.calms, verdict.is_shifted = self.quiet == QUIET, self.has_accepted()

    @step
    def alerts(
        self, severity: float, threshold: float, spike: float, seconds: float, fields: np.ndarray
    ) -> bool:
        """`seconds` is the usual step."""
        is_recovery = self.watch.follow(fields, self.quiet < QUIET)
        self.quiet, self.held_for = self.quiet + 1, max(self.held_for - 1, 0.0)
        self.age += 1
        if severity < threshold:
            return False
        if self.incidents > 0 and self.quiet <= QUIET:
            alerts = spike >= threshold and spike > self.largest_spike + WORSE and not self.held_for
            alerts &= not is_recovery
        else:
            is_near = self.incidents > 0 and self.quiet <= min(ECHO, ECHO_SECONDS / seconds)
            is_echo = is_near and severity <= self.peak + WORSE
            is_drift = self.watch.is_drifting(fields)
            alerts = not (is_recovery or (spike < threshold and (is_echo or is_drift)))
            self.largest_spike = 0.0
            if alerts:
                self.incidents, self.peak, self.age = self.incidents + 1, 0.0, 0.0
                self.watch.start(fields)
        self.quiet, self.peak = 0.0, max(self.peak, severity)
        self.largest_spike = max(self.largest_spike, spike)
        self.held_for = HOLD_OFF if alerts else self.held_for
        return alerts

    @step
    def has_accepted(self) -> bool:
        """Whether an incident has calmed down since its level became usual, not since it ended."""
        if self.watch.reach and self.watch.beyond > 0.5:
            return True
        return self.age >= ACCEPTED and not self.watch.was_displaced
