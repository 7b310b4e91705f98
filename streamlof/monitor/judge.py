"""One key's record of what is usual, which turns scores into severities and incidents."""

from typing import Any

import numpy as np

from streamlof.monitor.kernels.blame import BLAME
from streamlof.monitor.kernels.evidence import FIELD, VIEW
from streamlof.monitor.kernels.severity import (
    JUDGE,
    RESETTLING,
    SETTLING,
    VERDICT,
    judge_events,
)
from streamlof.storable import storable


@storable("Judge")
class Judge:
    """The state of the severity kernels, with `views` readings for each field."""

    def __init__(self, threshold: float, uses_odds: bool, views: int) -> None:
        self.state = np.zeros(1, JUDGE)
        self.state["threshold"], self.state["uses_odds"] = threshold, uses_odds
        self.fields = np.zeros(0, FIELD)
        self.views = np.zeros((0, views), VIEW)
        self.incidents = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        # numba recognises these very dtypes at once, and compares equal copies field by field.
        vars(self).update(state)
        self.state = self.state.view(JUDGE)
        self.fields, self.views = self.fields.view(FIELD), self.views.view(VIEW)

    @property
    def count(self) -> int:
        return self.state["count"].item()

    def add(self, is_number: list[bool], directions: list[int]) -> None:
        """Append fields. New inputs unsettle the detector, so its scores are set aside a while."""
        added = np.zeros(len(is_number), FIELD)
        added["is_number"], added["direction"] = is_number, directions
        blank = np.zeros((len(added), self.views.shape[1]), VIEW)
        self.state["trusted_from"] = self.count + min(max(self.count, SETTLING), RESETTLING)
        self.fields = np.concatenate([self.fields, added], dtype=FIELD)
        self.views = np.concatenate([self.views, blank], dtype=VIEW)

    def judge(self, readings: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Learn events; return their verdicts, and for each alert the blame on each field."""
        verdicts = np.empty(len(scores), VERDICT)
        blames = np.empty((len(scores), len(self.fields)), BLAME)
        state = self.state, self.fields, self.views
        return verdicts, blames[: judge_events(*state, readings, scores, verdicts, blames)]

    def new_incidents(self) -> int:
        """How many incidents have opened since this was last asked."""
        before, self.incidents = self.incidents, self.state["incident"]["number"].item()
        return self.incidents - before
