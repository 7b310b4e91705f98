"""How well scores rank anomalies above normal events: exact, with ties."""

from array import array
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Curve:
    """What each threshold would flag, from the highest down.

    Only the anomalies' own scores are thresholds, since nothing but false positives lies between.
    """

    found: np.ndarray  # anomalies that score at least the threshold
    false: np.ndarray  # normal events that score at least the threshold
    false_above: np.ndarray  # normal events that score more than it
    normal: int

    @property
    def recall(self) -> np.ndarray:
        return self.found / self.found[-1]

    @property
    def precision(self) -> np.ndarray:
        return self.found / (self.found + self.false)

    @property
    def roc_auc(self) -> float:
        """The chance that an anomaly outscores a normal event, where a tie counts half."""
        outscored_by = (self.false + self.false_above) / (2 * self.normal)
        return 1 - self._mean_over_anomalies(outscored_by)

    @property
    def average_precision(self) -> float:
        return self._mean_over_anomalies(self.precision)

    def _mean_over_anomalies(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=np.diff(self.found, prepend=0)))


class Ranking:
    """The scores of the labelled events, at 8 bytes each.

    >>> ranking = Ranking()
    >>> ranking.add(anomalous=np.array([0.35, 0.8]), normal=np.array([0.1, 0.4]))
    >>> ranking.curve().roc_auc
    0.75
    """

    def __init__(self) -> None:
        self.anomalous = array("d")
        self.normal = array("d")

    def add(self, anomalous: np.ndarray, normal: np.ndarray) -> None:
        self.anomalous.frombytes(anomalous.astype(float).tobytes())
        self.normal.frombytes(normal.astype(float).tobytes())

    def curve(self) -> Curve | None:
        """None until there are events of both kinds."""
        if not (self.anomalous and self.normal):
            return None
        normal = np.frombuffer(self.normal)
        normal.sort()  # in place, so that the largest array is never held twice
        thresholds, counts = np.unique(np.frombuffer(self.anomalous), return_counts=True)
        return Curve(
            found=np.cumsum(counts[::-1]),
            false=len(normal) - np.searchsorted(normal, thresholds, "left")[::-1],
            false_above=len(normal) - np.searchsorted(normal, thresholds, "right")[::-1],
            normal=len(normal),
        )
