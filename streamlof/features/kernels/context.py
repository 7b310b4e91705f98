"""Each number beside its recent level and its level at the same time of day."""

from typing import Any

import numpy as np

from streamlof.compiled import kernel, step

# The views of a field: itself, less its recent level, and less its level at this time of day.
VALUE, CHANGE, DAILY = range(3)
VIEWS = 3

SLOTS, SLOT_SECONDS = 48, 1800
DAYS = 5  # the median of five days shrugs off an incident on two of them
MIN_DAYS = 2
RECENT_RATE = 0.25
COUNTER_RISES = 16  # by chance, 16 rises in a row have odds of 1 in 17!
_FLOAT32_MAX = 3e38

HISTORY = np.dtype(
    [
        ("column", "i8"),  # its first column among the detector's inputs
        ("is_number", "?"),
        ("is_late", "?"),  # first seen after the key's first event
        ("may_count", "?"),  # every value so far was whole and above the last
        ("count", "i8"),
        ("first", "f8"),
        ("last", "f8"),
        ("recent", "f8"),
    ],
    align=True,
)
# Levels are held relative to the field's first value, which leaves float32 enough digits.
PROFILE = np.dtype(
    [
        ("slot", "f8"),  # the half hour since 1970 that is being averaged
        ("total", "f8"),
        ("count", "i8"),
        ("expected", "f8"),
        ("visits", "i4", SLOTS),
        ("levels", "f4", (SLOTS, DAYS)),
    ],
    align=True,
)


@kernel
def expand(
    histories: np.ndarray, profiles: np.ndarray, values: np.ndarray, times: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The readings (event, field, view) in the fields' own units, and the detector's inputs.

    Without `profiles` there is no time, and a field's value is its only view.
    """
    readings = np.empty((len(values), len(histories), VIEWS if len(profiles) else 1))
    inputs = np.empty((len(values), width))
    for row in range(len(values)):
        for field in range(len(histories)):
            history, value, views = histories[field], values[row, field], readings[row, field]
            for view in range(len(views)):
                views[view] = np.nan
            if not history.is_number:
                views[VALUE] = inputs[row, history.column] = value
                continue
            if not np.isnan(value):
                follow(history, value)
                if not is_counter(history):
                    views[VALUE] = value
                    if len(profiles):
                        views[CHANGE] = change(history, value)
                        views[DAILY] = daily(profiles[field], value - history.first, times[row])
            fill_inputs(inputs[row], history, views)
    return readings, inputs


@step
def follow(history: Any, value: float) -> None:
    if history.count == 0:
        history.first = value
    elif value <= history.last:
        history.may_count = False
    if history.may_count and value != np.floor(value):
        history.may_count = False
    # A value that stays put has not changed. A fading remnant would pass for a very small scale.
    if history.count == 0 or value == history.last or is_counter(history):
        history.recent = value
    history.count += 1
    history.last = value


@step
def is_counter(history: Any) -> bool:
    return history.may_count and history.count > COUNTER_RISES


@step
def change(history: Any, value: float) -> float:
    difference = value - history.recent
    history.recent += RECENT_RATE * difference
    return difference


@step
def daily(profile: Any, level: float, time: float) -> float:
    """How far a level is from this half hour's on earlier days; NaN until there are enough."""
    slot = time // SLOT_SECONDS
    # An event that is slightly late joins the current slot, or the two would take turns.
    if profile.count == 0 or not profile.slot - 2 <= slot <= profile.slot:
        if profile.count:
            close_slot(profile)
        profile.slot, profile.total, profile.count = slot, 0.0, 0
        profile.expected = usual_level(profile, int(slot % SLOTS))
    profile.total += level
    profile.count += 1
    return level - profile.expected


@step
def close_slot(profile: Any) -> None:
    slot = int(profile.slot % SLOTS)
    mean = min(max(profile.total / profile.count, -_FLOAT32_MAX), _FLOAT32_MAX)
    profile.levels[slot, profile.visits[slot] % DAYS] = mean
    profile.visits[slot] += 1


@step
def usual_level(profile: Any, slot: int) -> float:
    days = min(profile.visits[slot], DAYS)
    if days < MIN_DAYS:
        return np.nan
    levels = profile.levels[slot, :days]
    return (ranked(levels, (days - 1) // 2) + ranked(levels, days // 2)) / 2


@step
def ranked(values: np.ndarray, rank: int) -> float:
    """What would be at index `rank` if these few values were sorted."""
    result = -np.inf
    for candidate in values:
        below = 0
        for other in values:
            below += other < candidate
        if below <= rank:
            result = max(result, candidate)
    return result


@step
def fill_inputs(inputs: np.ndarray, history: Any, views: np.ndarray) -> None:
    # A detector holds 0 for a field in the events before it appeared, so 0 has to be typical.
    inputs[history.column] = views[VALUE] - history.first if history.is_late else views[VALUE]
    if len(views) == VIEWS:
        inputs[history.column + CHANGE] = views[CHANGE]
        # Left unknown for days, this input would look like a constant that had begun to move.
        inputs[history.column + DAILY] = views[CHANGE if np.isnan(views[DAILY]) else DAILY]
