"""Which severe events alert: those that open an incident, or make one much worse."""

import math

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing

QUIET = 32.0  # events below the threshold, after which an incident is over
# For this many events after one, within this many seconds, a weaker one with no spike is its echo.
ECHO, ECHO_SECONDS = 512.0, 21_600.0
WORSE = 0.75  # the rise in severity that is news within an incident
HOLD_OFF = 8.0  # events between its alerts
# A field is displaced while this share of about its last 16 readings are beyond its reach.
DISPLACED, SMOOTHING = 0.8, 16
RETURNING = 64.0  # events after a displacement in which its end can still be felt


class Policy(Growing):
    """It also watches the field that opened an incident, so that its recovery opens no other."""

    incidents: float
    quiet: float  # events since the last severe one
    held_for: float  # events, until the incident may alert again
    peak: float  # its greatest severity
    largest_spike: float  # since it was last quiet
    field: float
    old_level: float
    reach: float  # half of the way that it went from there, with its sign; 0 if none is watched
    beyond: float  # the share of its latest readings beyond that
    watched_for: float  # further events, unless it is displaced
    was_displaced: bool
    is_away: bool  # it has been away from its steady level ever since

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return {}

    @step
    def decide(
        self, severity: float, threshold: float, spike: float, step: float, fields: np.ndarray
    ) -> bool:
        """Whether an event alerts. `spike` is its severity without the events before it."""
        is_recovery = self.watch(fields)
        self.quiet, self.held_for = self.quiet + 1, max(self.held_for - 1, 0.0)
        if severity < threshold:
            return False
        if self.incidents > 0 and self.quiet <= QUIET:
            alerts = spike >= threshold and spike > self.largest_spike + WORSE and not self.held_for
            alerts &= not is_recovery
        else:
            is_near = self.incidents > 0 and self.quiet <= min(ECHO, ECHO_SECONDS / step)
            is_echo = is_near and severity <= self.peak + WORSE
            is_drift = self.is_away and lead_field(fields) == self.field
            alerts = not (is_recovery or (spike < threshold and (is_echo or is_drift)))
            self.largest_spike = 0.0
            if alerts:
                self.incidents, self.peak = self.incidents + 1, 0.0
                if not (self.reach and self.was_displaced):
                    self.start_watching(fields)
        self.quiet, self.peak = 0.0, max(self.peak, severity)
        self.largest_spike = max(self.largest_spike, spike)
        self.held_for = HOLD_OFF if alerts else self.held_for
        return alerts

    @step
    def start_watching(self, fields: np.ndarray) -> None:
        self.field, self.beyond, self.was_displaced = lead_field(fields), 0.0, False
        if self.field >= 0:
            finding = fields[int(self.field)]
            self.watched_for, self.old_level = RETURNING, finding.level
            self.reach = (finding.reading - finding.level) / 2

    @step
    def watch(self, fields: np.ndarray) -> bool:
        """Whether the watched field is back at its old level after a displacement."""
        if not 0 <= self.field < len(fields):
            return False
        self.is_away = fields[int(self.field)].is_away and (self.is_away or self.quiet < QUIET)
        if not self.reach:
            return False
        distance = (fields[int(self.field)].reading - self.old_level) / self.reach
        if not math.isnan(distance):
            self.beyond += ((distance > 1) - self.beyond) / SMOOTHING
        self.watched_for -= 1
        if distance > 1 and self.beyond > DISPLACED:
            self.watched_for, self.was_displaced = RETURNING, True
        elif self.watched_for <= 0:
            self.reach = 0.0
        return self.was_displaced and abs(distance) <= 1


@step
def lead_field(fields: np.ndarray) -> int:
    """The field with a reading that has the largest part in the strongest signal, or -1."""
    lead, most = -1, 0.0
    for field in range(len(fields)):
        if fields[field].energy > most and not math.isnan(fields[field].reading):
            lead, most = field, fields[field].energy
    return lead
