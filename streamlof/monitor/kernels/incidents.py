"""Which events are news, and which only continue an incident."""

from typing import Any

import numpy as np

from streamlof.compiled import step
from streamlof.features.kernels.context import VALUE
from streamlof.monitor.kernels.baseline import CLIP, SHIFT

ECHO = 64  # events for which a severity below the threshold hides the lesser ones after it
MIN_QUIET, MAX_QUIET = 8, 128  # an incident ends after as many quiet events as it has lasted
WORSE = 2.0  # an incident alerts again when a field strays this many times farther
_RARE = 0.3

INCIDENT = np.dtype(
    [
        ("number", "i8"),
        ("length", "i8"),  # events since it opened; 0 if none is open
        ("quiet", "i8"),
        # It goes on, however familiar it becomes, while this field stays beyond a line.
        ("field", "i8"),
        ("line", "f8"),
        ("side", "f8"),  # 1 above the line, -1 below, and 0 once the field has come back
        ("echo", "f8"),
        ("echo_age", "i8"),
    ],
    align=True,
)


@step
def open_incident(incident: Any, fields: np.ndarray, views: np.ndarray, lead: int) -> None:
    incident.number += 1
    incident.length, incident.quiet = 1, 0
    for index in range(len(fields)):
        spread = np.sqrt(views[index, VALUE].baseline.variance)
        fields[index].reported = CLIP * spread if fields[index].is_number else 1.0
    finding = views[lead, VALUE].finding
    incident.field, incident.side = lead, np.sign(finding.deviation)
    incident.line = finding.usual + finding.deviation / 2 if fields[lead].is_number else _RARE


@step
def continues(incident: Any, readings: np.ndarray, is_abnormal: bool) -> bool:
    """Whether an event belongs to the open incident, which ends if it has been quiet enough."""
    reading = readings[incident.field, VALUE]
    if incident.side * (reading - incident.line) <= 0 or incident.length > 2 * SHIFT:
        incident.side = 0.0
    incident.length += 1
    if is_abnormal or incident.side:
        incident.quiet = 0
        return True
    incident.quiet += 1
    if incident.quiet >= min(MIN_QUIET + incident.length - incident.quiet, MAX_QUIET):
        incident.length = 0
    return False


@step
def escalates(fields: np.ndarray, views: np.ndarray, lead: int) -> bool:
    """Whether the open incident has become much worse. Of its constants, only one may say so."""
    if abs(views[lead, VALUE].finding.deviation) <= WORSE * fields[lead].reported:
        return False
    for field in fields:
        if field.reported == 0:
            field.reported = np.inf
    return True


@step
def note_deviations(fields: np.ndarray, views: np.ndarray) -> None:
    for index in range(len(fields)):
        deviation = abs(views[index, VALUE].finding.deviation)
        fields[index].reported = max(fields[index].reported, deviation)


@step
def is_echo(incident: Any, strength: float) -> bool:
    """Whether an event reaches no higher whole severity than one shortly before it."""
    incident.echo_age += 1
    if incident.echo_age > ECHO:
        incident.echo = 0.0
    grade = np.floor(strength)
    if grade >= incident.echo:
        incident.echo_age = 0
    if grade <= incident.echo:
        return True
    incident.echo = grade
    return False
