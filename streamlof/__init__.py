"""Anomalies in event streams: exact incremental LOF and a sliding-window isolation forest."""

from streamlof import sources as sources  # whose `Stream` a checkpoint holds
from streamlof.detectors import (
    Detector,
    FeatureBagging,
    FeedbackDetector,
    GreedyEnsemble,
    HybridDetector,
    IncrementalLOF,
    IncrementalLoOP,
    SeriesDetector,
    UnifiedScore,
    WindowedIsolationForest,
)
from streamlof.monitor import Monitor
from streamlof.storage import StateError, load, save

__all__ = [
    "Detector",
    "FeatureBagging",
    "FeedbackDetector",
    "GreedyEnsemble",
    "HybridDetector",
    "IncrementalLOF",
    "IncrementalLoOP",
    "Monitor",
    "SeriesDetector",
    "StateError",
    "UnifiedScore",
    "WindowedIsolationForest",
    "load",
    "save",
]
