"""A stream of any length in a bounded number of bins, without losing a spike."""

import numpy as np

from streamlof.monitor import Results

MAX_BINS = 2048
# Each figure of a bin: how two of them merge, and its value for no events.
FIGURES = {
    "time": (np.fmin, np.nan),
    "last_time": (np.fmax, np.nan),
    "low": (np.fmin, np.nan),
    "high": (np.fmax, np.nan),
    "severity": (np.fmax, np.nan),
    "alerts": (np.add, 0.0),
    "anomalies": (np.add, 0.0),
}


class Timeline:
    """Bins of `width` consecutive events. When they run out, neighbours merge in pairs.

    `timeline[name]` gives for each bin its earliest `time` and its `last_time`, its `low` and
    `high` score, its highest `severity`, or its number of `alerts` or labelled `anomalies`.
    """

    def __init__(self, has_scores: bool = True) -> None:
        self.has_scores = has_scores
        self.events = 0
        self.width = 1
        self._bins = {name: np.full(MAX_BINS, empty) for name, (_, empty) in FIGURES.items()}

    def __len__(self) -> int:
        return -(-self.events // self.width)

    def __getitem__(self, name: str) -> np.ndarray:
        return self._bins[name][: len(self)]

    def add(self, results: Results, anomalous: np.ndarray) -> None:
        first = self.events
        self.events += len(results)
        while len(self) > MAX_BINS:
            self._merge_pairs()
        touched = slice(first // self.width, len(self))
        starts = np.maximum(np.arange(touched.start, touched.stop) * self.width - first, 0)
        severity = results.severity.copy()
        for alert in results.alerts:  # that of an interval or a silence is no event's own
            at = alert.row - results.row[0]
            severity[at] = max(severity[at], alert.severity)
        scores = results.score if self.has_scores else np.full(len(results), np.nan)
        values = {
            "time": results.time,
            "last_time": results.time,
            "low": scores,
            "high": scores,
            "severity": severity,
            "alerts": results.alert,
            "anomalies": anomalous,
        }
        for name, (merge, _) in FIGURES.items():
            bins = self._bins[name]
            bins[touched] = merge(bins[touched], merge.reduceat(values[name], starts, dtype=float))

    def _merge_pairs(self) -> None:
        self.width *= 2
        for name, (merge, empty) in FIGURES.items():
            merged = merge(self._bins[name][::2], self._bins[name][1::2])
            self._bins[name] = np.concatenate([merged, np.full_like(merged, empty)])
