"""Replaying a recorded stream through monitors, and measuring what they find."""

from streamlof.evaluation.comparison import Comparison
from streamlof.evaluation.evaluate import compare, evaluate
from streamlof.evaluation.quality import Quality
from streamlof.evaluation.ranges import read_ranges
from streamlof.evaluation.summary import Summary, best_of

__all__ = ["Comparison", "Quality", "Summary", "best_of", "compare", "evaluate", "read_ranges"]
