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
from streamlof.storage.state import Stateful, require


class Severities(Stateful):
    """The state of the severity kernels, with `views` readings for each field."""

    state: np.ndarray
    fields: np.ndarray
    views: np.ndarray
    incidents: int

    def __init__(self, threshold: float, uses_odds: bool, views: int) -> None:
        self.state = np.zeros(1, JUDGE)
        self.state["threshold"], self.state["uses_odds"] = threshold, uses_odds
        self.fields = np.zeros(0, FIELD)
        self.views = np.zeros((0, views), VIEW)
        self.incidents = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        # numba recognises these very dtypes at once, and compares equal copies field by field.
        super().__setstate__(state)
        self.state = np.array(self.state.view(JUDGE)).reshape(1)
        self.fields, self.views = self.fields.view(FIELD).flatten(), np.array(self.views.view(VIEW))
        lead, counts = self.state["incident"]["field"].item(), self.views["baseline"]["count"]
        fits = len(self.views) == len(self.fields) and 0 <= lead < max(len(self.fields), 1)
        require(fits and (counts >= 0).all(), "the fields disagree")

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

    def grade(self, readings: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Learn events; return their verdicts, and for each alert the blame on each field."""
        verdicts = np.empty(len(scores), VERDICT)
        blames = np.empty((len(scores), len(self.fields)), BLAME)
        state = self.state, self.fields, self.views
        return verdicts, blames[: judge_events(*state, readings, scores, verdicts, blames)]

    def new_incidents(self) -> int:
        """How many incidents have opened since this was last asked."""
        before, self.incidents = self.incidents, self.state["incident"]["number"].item()
        return self.incidents - before
