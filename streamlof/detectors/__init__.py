"""The anomaly detectors: river models that score an event against a sliding window."""

from streamlof.detectors.base import Detector
from streamlof.detectors.ensemble.bagging import FeatureBagging
from streamlof.detectors.ensemble.greedy import GreedyEnsemble
from streamlof.detectors.ensemble.unified import UnifiedScore
from streamlof.detectors.feedback.detector import FeedbackDetector
from streamlof.detectors.forest.detector import WindowedIsolationForest
from streamlof.detectors.hybrid.detector import HybridDetector
from streamlof.detectors.lof.detector import IncrementalLOF, IncrementalLoOP
from streamlof.detectors.series.detector import SeriesDetector

__all__ = [
    "Detector",
    "FeatureBagging",
    "FeedbackDetector",
    "GreedyEnsemble",
    "HybridDetector",
    "IncrementalLOF",
    "IncrementalLoOP",
    "SeriesDetector",
    "UnifiedScore",
    "WindowedIsolationForest",
]
