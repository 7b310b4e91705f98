"""The anomaly detectors: river models that score an event against a sliding window."""

from streamlof.detectors.bagging import FeatureBagging
from streamlof.detectors.base import Detector
from streamlof.detectors.ensemble import GreedyEnsemble
from streamlof.detectors.forest import WindowedIsolationForest
from streamlof.detectors.hybrid import HybridDetector
from streamlof.detectors.lof import IncrementalLOF
from streamlof.detectors.loop import IncrementalLoOP
from streamlof.detectors.unified import UnifiedScore

__all__ = [
    "Detector",
    "FeatureBagging",
    "GreedyEnsemble",
    "HybridDetector",
    "IncrementalLOF",
    "IncrementalLoOP",
    "UnifiedScore",
    "WindowedIsolationForest",
]
