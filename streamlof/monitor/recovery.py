"""Watching the field that opened an incident, so that its drift or its recovery opens no other."""

import math

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing

# A field is displaced while this share of about its last 16 readings are beyond its reach.
DISPLACED, SMOOTHING = 0.8, 16
RETURNING = 64.0  # events after a displacement in which its end can still be felt


class Watch(Growing):
    """`fields` are always the findings of the series on the event at hand."""

    field: float
    is_away: bool  # it has been away from its steady level ever since the incident
    old_level: float
    reach: float  # half of the way that it went from there, with its sign; 0 once it is back
    beyond: float  # the share of its latest readings beyond that
    was_displaced: bool
    patience: float  # the events for which it is still watched, unless it is displaced

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        return {}

    @step
    def start(self, fields: np.ndarray) -> None:
        """Turn to the field that leads a new incident, unless another is still displaced."""
        if self.reach and self.was_displaced:
            return
        self.field, self.beyond, self.was_displaced = _lead_field(fields), 0.0, False
        if self.field >= 0:
            finding = fields[int(self.field)]
            self.patience, self.old_level = RETURNING, finding.level
            self.reach = (finding.reading - finding.level) / 2

    @step
    def follow(self, fields: np.ndarray, is_open: bool) -> bool:
        """Whether the field is back at its old level after a displacement."""
        if not 0 <= self.field < len(fields):
            return False
        finding = fields[int(self.field)]
        self.is_away = finding.is_away and (self.is_away or is_open)
        if not self.reach:
            return False
        distance = (finding.reading - self.old_level) / self.reach
        if not math.isnan(distance):
            self.beyond += ((distance > 1) - self.beyond) / SMOOTHING
        self.patience -= 1
        if distance > 1 and self.beyond > DISPLACED:
            self.patience, self.was_displaced = RETURNING, True
        elif self.patience <= 0:
            self.reach = 0.0
        return self.was_displaced and abs(distance) <= 1

    @step
    def is_drifting(self, fields: np.ndarray) -> bool:
        """Whether the field leads this event too, and has not come back in between."""
        return self.is_away and _lead_field(fields) == self.field


@step
def _lead_field(fields: np.ndarray) -> int:
    """The field with a reading that has the largest part in the strongest signal, or -1."""
    lead, most = -1, 0.0
    for field in range(len(fields)):
        if fields[field].energy > most and not math.isnan(fields[field].reading):
            lead, most = field, fields[field].energy
    return lead
