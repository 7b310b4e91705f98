"""Anomalies in event streams: exact incremental LOF and a sliding-window isolation forest."""

from streamlof.detectors import (
    FeatureBagging,
    GreedyEnsemble,
    HybridDetector,
    IncrementalLOF,
    IncrementalLoOP,
    UnifiedScore,
    WindowedIsolationForest,
)
from streamlof.storage import StateError, load, save

__all__ = [
    "FeatureBagging",
    "GreedyEnsemble",
    "HybridDetector",
    "IncrementalLOF",
    "IncrementalLoOP",
    "StateError",
    "UnifiedScore",
    "WindowedIsolationForest",
    "load",
    "save",
]
