"""Every view of a series, brought to bear on one row."""

import math
from typing import ClassVar

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing
from streamlof.detectors.series import signals
from streamlof.detectors.series.shapes import Shapes
from streamlof.detectors.series.signals import (
    ANCHOR,
    DAILY,
    FORECAST,
    LEVEL,
    LONG_SHAPE,
    OTHERS,
    SHAPE,
    SIGNAL_COUNT,
    STUCK,
    VIEW_COUNT,
    WEEKLY,
    Errors,
)
from streamlof.features.clock import GAP, Clock
from streamlof.features.dependence import Dependence
from streamlof.features.forecast import Forecast
from streamlof.features.levels import Levels
from streamlof.features.readings import Readings
from streamlof.features.relations import Relations
from streamlof.features.runs import Runs
from streamlof.features.scales import FIRST_FIT, NO_UNIT, Scales
from streamlof.features.seasons import Seasons

# Rows. Long shapes always have the first, and short ones the second if there are several fields.
SOLE_MEMORY, SHARED_MEMORY = 20_480, 2048
SETTLED = 256  # rows
SHIFTED = 3.0  # spreads from its anchor
OVERDUE = 1.5  # usual steps, after which a row is taken to have missed one
STALE = 16.0  # rows after a gap, for which a forecast is of no use
AFTER_GAP, AFTER_NEW_FIELD = 128.0, 512.0  # rows for which a stretch is unlike any other
FADE = 64.0  # the last of those, over which it comes to count again


class Views(Growing):
    """`measure` looks at a row, `follow` makes it the recent past, and `learn` remembers it."""

    count: int
    ordinary: np.ndarray  # [field]: see `findings.FIELD`
    directions: np.ndarray  # [field]: 1 if only its rises matter, -1 if only its falls
    clock: Clock
    readings: Readings
    scales: Scales
    forecast: Forecast
    relations: Relations
    seasons: Seasons
    levels: Levels
    runs: Runs
    short_shapes: Shapes
    long_shapes: Shapes
    dependence: Dependence
    errors: Errors
    stale: np.ndarray  # [field]: the rows until its forecast is of use again
    broken: float  # the rows until a stretch is whole again
    expected: np.ndarray  # [view, field], of the row at hand
    values: np.ndarray  # [signal]; NaN for one that has nothing to go on
    points: np.ndarray  # [field]: what the shapes get,
    units: np.ndarray  # in these units
    resumes: np.ndarray  # [field]: after a gap in time, or one of its own
    is_gap: bool  # some field does
    is_unsettled: bool  # a field is new, far from its level, or back from being stuck
    is_log: bool  # its rows are lines: they have no shapes, and what they lack means nothing
    fixed = ("is_log",)
    scratch = ("expected", "values", "points", "units", "resumes", "is_gap", "is_unsettled")
    dtypes: ClassVar = {"directions": np.int8, "resumes": bool}

    def __init__(self, seed: int, is_timed: bool) -> None:
        self.clock, self.readings, self.scales = Clock(), Readings(), Scales(seed)
        self.forecast, self.relations, self.seasons = Forecast(), Relations(), Seasons(is_timed)
        self.levels, self.runs, self.dependence = Levels(), Runs(), Dependence()
        self.short_shapes = Shapes(stride=1, span=12, memory=SOLE_MEMORY, excluded=5)
        self.long_shapes = Shapes(stride=4, span=8, memory=SOLE_MEMORY // 4, excluded=3)
        self.errors = Errors()

    def resize(self, width: int, rows: int) -> None:
        if width > 1 and self.short_shapes.memory == SOLE_MEMORY:
            self.short_shapes = Shapes(stride=1, span=12, memory=SHARED_MEMORY, excluded=5)
        super().resize(width, rows)

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        by_field = dict.fromkeys(
            ("ordinary", "directions", "stale", "resumes", "points", "units"), (width,)
        )
        return {"expected": (VIEW_COUNT, width), "values": (SIGNAL_COUNT,), **by_field}

    @step
    def continuity(self) -> float:
        """How far the recent past leads up to this row, from 0 to 1."""
        return 0.0 if self.is_gap else max(1 - self.broken / FADE, 0.0)

    @step
    def measure(self, row: np.ndarray, time: float, slot: float, mode: int) -> None:
        elapsed = self.clock.elapsed(time)
        self.readings.measure(row, elapsed > OVERDUE)
        readings, errors = self.readings.current, self.errors
        self.relations.measure(readings, self.forecast.levels)
        self.seasons.look_up(slot)
        self.is_gap = self.is_unsettled = False
        for field in range(len(row)):
            if self.is_log and math.isnan(readings[field]):
                self.resumes[field] = False
                errors.clear(field)
                continue
            self.resumes[field] = elapsed > GAP or self.returns(field, readings[field])
            self.is_gap |= self.resumes[field]
            self.expect(field, readings[field])
            self.weigh(field, readings[field])
        self.values[:] = math.nan
        if len(row) and self.count >= FIRST_FIT:
            for signal in range(SHAPE):
                if signal >= LEVEL or errors.has_any(signals.VIEW_OF[signal]):
                    self.values[signal] = errors.signal(signal)
            if not self.is_log:
                self.values[SHAPE] = self.short_shapes.measure(self.points, self.units, mode)
                self.values[LONG_SHAPE] = self.long_shapes.measure(self.points, self.units, mode)

    @step
    def expect(self, field: int, reading: float) -> None:
        """What each view expects of a field, and its error."""
        expected, errors = self.expected, self.errors.errors
        has_others, is_known = (
            field < len(self.relations.expected),
            self.readings.ages[field] >= FIRST_FIT,
        )
        expected[FORECAST, field] = self.forecast.measure(field)
        expected[OTHERS, field] = self.relations.expected[field] if has_others else math.nan
        expected[DAILY, field] = self.seasons.of_day(field, reading)
        expected[WEEKLY, field] = self.seasons.of_week(field, reading)
        expected[ANCHOR, field] = self.levels.anchors[field]
        for view in range(ANCHOR):
            errors[view, field] = reading - expected[view, field] if is_known else math.nan
        if is_known and (self.resumes[field] or self.stale[field]):
            # The usual value stands in for the forecast, with its error scaled to match.
            centre = expected[FORECAST, field] = self.scales.centres[field]
            ratio = math.sqrt(self.errors.ordinary[field]) / self.scales.unit(field, reading)
            errors[FORECAST, field] = (reading - centre) * min(ratio, 1.0)

    @step
    def weigh(self, field: int, reading: float) -> None:
        """A field's part in each signal."""
        age, direction = self.readings.ages[field], self.directions[field]
        unit, level = self.scales.unit(field, reading), self.forecast.levels[field]
        least, most = -np.inf, np.inf
        if 2 * age < min(self.count, SETTLED):  # a late field is learned for a while first
            least = most = 0.0
        elif direction:  # so that the recovery from a harmless move is no move of its own
            excess = reading - self.usual(field)
            least, most = (0.0, max(0.0, excess)) if direction > 0 else (min(0.0, excess), 0.0)
        self.errors.measure(field, unit, least, most, len(self.points) == 1)

        has_changed, energies = self.has_changed(field, reading), self.errors.energies
        matters = age >= FIRST_FIT and direction * (level - self.levels.anchors[field]) >= 0
        energies[LEVEL, field] = matters and self.levels.has_left(field, level)
        energies[STUCK, field] = matters and self.runs.is_stuck(field, has_changed)
        self.is_unsettled |= (
            (age == 0 and not math.isnan(reading))
            or self.levels.distance(field, level) > SHIFTED
            or (has_changed and self.runs.stuck[field] > 0)
        )
        has_shape = age >= FIRST_FIT and not direction and unit > NO_UNIT
        self.points[field] = level if math.isnan(reading) else reading
        self.units[field] = unit if has_shape else 0.0

    @step
    def usual(self, field: int) -> float:
        """A field's value at this time of day or, failing that, in the long run."""
        daily = (self.seasons.daily[field, 0] + self.seasons.daily[field, 1]) / 2
        return self.scales.centres[field] if math.isnan(daily) else daily

    @step
    def has_changed(self, field: int, reading: float) -> bool:
        return not math.isnan(reading) and reading != self.readings.last_readings[field]

    @step
    def returns(self, field: int, reading: float) -> bool:
        """Whether a field is back after it was missing or frozen for unusually long."""
        runs = self.runs
        is_long = runs.absences[field] > GAP * runs.usual(field) or runs.stuck[field] > 0
        return is_long and self.has_changed(field, reading)

    @step
    def learn(self, row: np.ndarray, time: float, slot: float) -> None:
        readings, ages, scales = self.readings.current, self.readings.ages, self.scales
        for field in range(len(row)):
            reading, age = readings[field], ages[field]
            if self.is_log and math.isnan(reading):
                continue
            if age == 0:
                self.restart(field, reading)
            self.runs.learn(field, self.has_changed(field, reading))
            if math.isnan(reading):
                continue
            scales.learn(field, reading, age)
            centre, unit = scales.centres[field], scales.unit(field, reading)
            self.forecast.learn(field, reading, age, unit)
            self.errors.learn(field, unit)
            level = self.forecast.levels[field]
            if self.levels.distance(field, level) < SHIFTED:  # one shift is no dependence
                self.dependence.learn(field, reading, age, unit)
            wander = self.dependence.autocorrelation(field) * unit
            self.levels.learn(field, reading, level, age, centre, scales.spreads[field], wander)
            if age < FIRST_FIT or unit > NO_UNIT:
                for shapes in (self.short_shapes, self.long_shapes):
                    shapes.rebase(field, centre, scales.units[field], age == FIRST_FIT - 1)
        self.relations.learn(ages, scales.units)
        self.seasons.learn(readings, slot)
        self.readings.learn(row)
        self.clock.learn(time)
        self.count += 1
        if self.count % signals.SMOOTHING == 0:
            self.dependence.fit(ages)

    @step
    def restart(self, field: int, reading: float) -> None:
        """Forget a field's past, since it is new or has turned into or from a counter."""
        self.runs.restart(field)
        if not math.isnan(reading):
            self.forecast.restart(field, reading)
            self.relations.restart(field, reading)
            self.seasons.restart(field)
            self.errors.restart(field)
            self.broken = max(self.broken, min(self.count, AFTER_NEW_FIELD))

    @step
    def follow(self, row: np.ndarray, time: float) -> None:
        readings = self.readings.current
        for field in range(len(row)):
            reading = readings[field]
            self.stale[field] = STALE if self.resumes[field] else max(self.stale[field] - 1, 0.0)
            self.runs.follow(field, reading, self.has_changed(field, reading))
        self.broken = max(self.broken - 1, AFTER_GAP if self.is_gap else 0.0)
        self.forecast.follow(readings, not self.is_log)
        self.errors.follow()
        self.readings.follow(row)
        self.clock.follow(time)
