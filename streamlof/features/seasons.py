"""What each field was at this time on earlier days, and in earlier weeks."""

import math
from typing import ClassVar

import numpy as np

from streamlof.compiled import step
from streamlof.compiled.growing import Growing
from streamlof.compiled.selection import select
from streamlof.features.slots import DAY, WEEK, Slots

DAYS, WEEKS = 7, 3
LEAST_DAYS = LEAST_WEEKS = 2


class Seasons(Growing):
    means: Slots
    weights: np.ndarray  # [field]: the readings in the latest slot's mean
    daily: np.ndarray  # [field, 2]: the lower and upper median of its means in this slot, or NaN
    weekly: np.ndarray  # [field, week]: its mean in this slot then, or NaN
    places: np.ndarray
    work: np.ndarray
    scratch = ("daily", "weekly", "places", "work")
    dtypes: ClassVar = {"weights": int, "places": int}

    def __init__(self, is_timed: bool) -> None:
        self.means = Slots(7 * WEEKS if is_timed else 0)

    def shapes(self, width: int, rows: int) -> dict[str, tuple[int, ...]]:
        by_day = dict.fromkeys(("places", "work"), (DAYS,))
        return {"weights": (width,), "daily": (width, 2), "weekly": (width, WEEKS), **by_day}

    @step
    def look_up(self, slot: float) -> None:
        means, work = self.means, self.work
        if slot == means.looked_up:
            return
        means.looked_up = slot
        for day in range(DAYS):
            self.places[day] = means.find(slot - (day + 1) * DAY)
        for field in range(len(self.daily)):
            days = 0
            for place in self.places:
                work[days] = means.values[place, field] if place >= 0 else math.nan
                days += not math.isnan(work[days])
            for side in range(2):
                is_known, rank = days >= LEAST_DAYS, (days - 1 + side) // 2
                self.daily[field, side] = select(work[:days], rank) if is_known else math.nan
        for week in range(WEEKS):
            place = means.find(slot - (week + 1) * WEEK)
            for field in range(len(self.daily)):
                self.weekly[field, week] = means.values[place, field] if place >= 0 else math.nan

    @step
    def of_day(self, field: int, reading: float) -> float:
        """The nearer daily median, so that one odd day sets no expectation; or, since weekends
        differ, an earlier week's mean if that is nearer still.
        """
        lower, upper = self.daily[field, 0], self.daily[field, 1]
        daily = upper if abs(upper - reading) < abs(lower - reading) else lower
        return daily if math.isnan(daily) else self.nearest(field, reading, daily)

    @step
    def of_week(self, field: int, reading: float) -> float:
        weeks = 0
        for mean in self.weekly[field]:
            weeks += not math.isnan(mean)
        return self.nearest(field, reading, math.inf) if weeks >= LEAST_WEEKS else math.nan

    @step
    def nearest(self, field: int, reading: float, nearest: float) -> float:
        for mean in self.weekly[field]:
            if abs(mean - reading) < abs(nearest - reading):
                nearest = mean
        return nearest

    @step
    def restart(self, field: int) -> None:
        self.means.values[:, field] = self.means.looked_up = math.nan

    @step
    def learn(self, readings: np.ndarray, slot: float) -> None:
        place = self.means.open(slot)
        if place < 0:
            return
        means = self.means.values[place]
        for field in range(len(readings)):
            if math.isnan(means[field]):
                means[field], self.weights[field] = readings[field], 1
            elif not math.isnan(readings[field]):
                self.weights[field] += 1
                means[field] += (readings[field] - means[field]) / self.weights[field]
