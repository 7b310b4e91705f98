"""Scales and their ticks. Drawings stretch to the page, so places are percentages."""

import math
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from streamlof.events.zones import as_zone

HEADROOM = 1.1
# Peaks this far above the usual peak would flatten the rest of a linear axis.
LOGARITHMIC_RATIO = 50
MOST_TICKS = 4.5  # across, which is as many as a phone has room for
DAY = 86_400
TIME_STEPS = (1, 2, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200)

Tick = tuple[float, str]


@dataclass(frozen=True)
class Axis:
    """A vertical scale, measured from the top."""

    low: float
    high: float
    logarithmic: bool = False

    @classmethod
    def covering(cls, low: float, peaks: np.ndarray, reach: float = -math.inf) -> "Axis":
        high = max(float(peaks.max()), reach) * HEADROOM
        usual = max(float(np.median(peaks)), 1.0)
        return cls(low, high if high > low else low + 1, high > LOGARITHMIC_RATIO * usual)

    @classmethod
    def around(cls, values: np.ndarray) -> "Axis":
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        margin = (
            max((high - low) * (HEADROOM - 1), abs(high) * 1e-9)
            if high > low
            else abs(high) / 10 or 1.0
        )
        return cls(max(low - margin, 0.0) if low >= 0 else low - margin, high + margin)

    def y(self, values: Any) -> Any:
        warp = np.arcsinh if self.logarithmic else np.asarray
        share = (warp(values) - warp(self.low)) / (warp(self.high) - warp(self.low))
        return np.round(100 * (1 - share), 2)

    def ticks(self) -> list[Tick]:
        if self.logarithmic:
            decades = int(math.log10(self.high))
            values = np.append(0, 10.0 ** np.arange(decades, 0, -math.ceil(decades / 4)))
        else:
            values = _multiples(self.low, self.high, _round_step((self.high - self.low) / 4))
        values = values[values >= self.low]
        return list(zip(self.y(values).tolist(), _labels(values), strict=True))


@dataclass(frozen=True)
class Across:
    """A horizontal scale: of times in a zone or, without one, of rows."""

    start: float
    end: float
    zone: str | None

    @property
    def title(self) -> str:
        if self.zone and (day := self._local(self.start)):
            return f"time ({self.zone}), from {day:%Y-%m-%d}"
        return "seconds since 1970" if self.zone else "row"

    def x(self, places: Any) -> Any:
        share = (np.asarray(places) - self.start) / ((self.end - self.start) or 1.0)
        return np.round(100 * np.clip(share, 0, 1), 3)

    def ticks(self) -> list[Tick]:
        least = max((self.end - self.start) / MOST_TICKS, 1.0)
        first = self._local(self.start) if self.zone and self._local(self.end) else None
        if first is None:
            values = _multiples(self.start, self.end, math.ceil(_round_step(least)))
            return list(zip(self.x(values).tolist(), _labels(values), strict=True))
        step = next((s for s in TIME_STEPS if s >= least), 0) or DAY * math.ceil(
            _round_step(max(least / DAY, 1))
        )
        offset = first.utcoffset().total_seconds()  # type: ignore[union-attr]
        times = _multiples(self.start + offset, self.end + offset, step) - offset
        return [(float(self.x(time)), self._label(time, step)) for time in times.tolist()]

    def _label(self, time: float, step: float) -> str:
        local = self._local(time + 3600 * (step >= DAY))  # the clocks may have gone back
        assert local is not None
        if step >= DAY or local.hour == local.minute == local.second == 0:
            return f"{local:%b} {local.day}" if step < 90 * DAY else f"{local:%b %Y}"
        return f"{local:%H:%M}" if step >= 60 else f"{local:%X}"

    def _local(self, time: float) -> datetime | None:
        with suppress(OverflowError, OSError, ValueError):
            return datetime.fromtimestamp(time, as_zone(self.zone or "UTC"))
        return None


def _multiples(low: float, high: float, step: float) -> np.ndarray:
    return np.arange(math.ceil(low / step), math.floor(high / step + 1e-9) + 1) * float(step)


def _round_step(least: float) -> float:
    decade = 10.0 ** math.floor(math.log10(least))
    return next(step * decade for step in (1, 2, 2.5, 5, 10) if step * decade >= least)


def _labels(values: np.ndarray) -> list[str]:
    """With the fewest digits that give each exactly enough."""
    gap = float(np.abs(np.diff(values)).min()) if len(values) > 1 else math.inf
    for digits in range(6, 18):
        labels = [f"{value + 0.0:,.{digits}g}" for value in values.tolist()]
        written = np.array([float(label.replace(",", "")) for label in labels])
        if (np.abs(written - values) <= gap / 100).all():
            break
    return labels


def points(xs: Any, ys: Any) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in zip(np.round(xs, 2), np.round(ys, 2), strict=True))
