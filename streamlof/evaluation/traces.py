"""One cause's field before, during and after its incident."""

from dataclasses import dataclass, field

import numpy as np

from streamlof.monitor import Cause

USUAL_SHARE = 0.98  # of the points before an incident, which its expected range holds
LEAST_BEFORE = 8  # points
_QUANTILES = {"median": 0.5, "90th percentile": 0.9}


@dataclass
class Trace:
    """A point for each of a key's events, or for each span of `width` seconds.

    A place is a time, or without a time field a row.
    """

    cause: Cause
    width: float | None
    places: np.ndarray = field(default_factory=lambda: np.zeros(0))
    readings: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @property
    def is_share(self) -> bool:
        return self.cause.portion is not None

    @property
    def title(self) -> str:
        cause = self.cause
        if cause.basis in ("rate", "silence"):
            return f"{cause.unit} a minute"
        if cause.basis in ("above", "below"):
            return f"% of {cause.unit} with {cause.field} {cause.basis} {cause.value:.4g}"
        if cause.is_about_a_value:
            start = f"% of {cause.unit} with" if self.is_share else "1 for each event with"
            return f"{start} {cause.field} {str(cause.value)[:80]}"
        prefix = f"{cause.basis} of " if cause.basis in (*_QUANTILES, "increment") else ""
        return f"{prefix}{cause.field}"

    def add(self, places: np.ndarray, readings: list[float]) -> None:
        self.places, self.readings = (
            np.append(self.places, places),
            np.append(self.readings, readings),
        )

    def points(self) -> tuple[np.ndarray, np.ndarray]:
        """In order of place."""
        order = np.argsort(self.places, kind="stable")
        places, readings, basis = self.places[order], self.readings[order], self.cause.basis
        if self.width is None or not len(places):
            if basis == "increment":
                rises = np.diff(readings, prepend=np.nan)
                readings = np.where(rises < 0, np.nan, rises)
            return places, readings
        spans = (places // self.width).astype(np.int64)
        parts = np.split(readings, np.searchsorted(spans, np.arange(spans[0] + 1, spans[-1] + 1)))
        middles = (np.arange(spans[0], spans[-1] + 1) + 0.5) * self.width
        return middles, np.array([self._summed_up(part) for part in parts])

    def _summed_up(self, readings: np.ndarray) -> float:
        cause, known = self.cause, readings[~np.isnan(readings)]
        if cause.basis in ("rate", "silence"):
            return len(readings) * 60 / (self.width or 1.0)
        if not len(known):
            return np.nan
        if cause.basis in _QUANTILES:
            return float(np.quantile(known, _QUANTILES[cause.basis]))
        if cause.basis in ("above", "below"):
            known = known > cause.value if cause.basis == "above" else known < cause.value
        return 100 * float(known.mean())


def expected_range(
    places: np.ndarray, values: np.ndarray, start: float
) -> tuple[float, float] | None:
    before = values[(places < start) & ~np.isnan(values)]
    if len(before) < LEAST_BEFORE:
        return None
    low, high = np.quantile(before, [(1 - USUAL_SHARE) / 2, (1 + USUAL_SHARE) / 2]).tolist()
    return low, high
