"""How well scores and alerts agree with the labels."""

from array import array
from dataclasses import dataclass

import numpy as np

from streamlof.evaluation.labels import NORMAL
from streamlof.evaluation.ranking import Curve, Ranking
from streamlof.monitor import Alert, Results

SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Quality:
    """The figures that need labels. One that is undefined is None."""

    labelled: int
    anomalies: int
    roc_auc: float | None
    average_precision: float | None
    precision: float | None
    recall: float | None
    labelled_incidents: int
    incidents_caught: int
    delay_events: dict[str, float] | None
    delay_seconds: dict[str, float] | None
    false_alerts: int
    false_alerts_per_1000: float | None
    false_alerts_per_day: float | None


class Tally:
    """Keeps a score for each labelled event, and the incident, time and alert of each anomaly."""

    def __init__(self) -> None:
        self.ranking = Ranking()
        self.false_alerts = self.true_alerts = 0
        self.silences: dict[int, float] = {}  # the incidents that were caught by one, and how soon
        self.incident = array("q")
        self.time = array("d")
        self.alert = array("b")
        self.earliest = self.latest = np.nan

    def add(self, results: Results, truth: np.ndarray, verdicts: list[int]) -> None:
        """`verdicts` are the truth about each of the alerts."""
        anomalous, normal = truth > NORMAL, truth == NORMAL
        if anomalous.any() or normal.any():
            self.ranking.add(results.score[anomalous], results.score[normal])
        self.false_alerts += verdicts.count(NORMAL)
        self.true_alerts += sum(number > NORMAL for number in verdicts)
        self.incident.frombytes(truth[anomalous].astype(np.int64).tobytes())
        self.time.frombytes(results.time[anomalous].tobytes())
        rows = results.row[anomalous]
        self.alert.frombytes(bytes(len(rows)))
        for alert, number in zip(results.alerts, verdicts, strict=True):
            if number > NORMAL:
                self._credit(alert, number, later=int(np.count_nonzero(rows > alert.row)))
        self.earliest = np.fmin.reduce(results.time, initial=self.earliest)
        self.latest = np.fmax.reduce(results.time, initial=self.latest)

    def _credit(self, alert: Alert, number: int, later: int) -> None:
        """An alert counts for the last anomaly of its incident that had been read by then."""
        read = len(self.incident) - later
        if read and self.incident[read - 1] == number:
            self.alert[read - 1] = True
        elif len(own := np.flatnonzero(np.array(self.incident[:read]) == number)):
            self.alert[own[-1]] = True
        elif alert.span:
            self.silences.setdefault(number, alert.span[1] - alert.span[0])

    def quality(self, curve: Curve | None) -> Quality:
        anomalies = len(self.ranking.anomalous)
        labelled = anomalies + len(self.ranking.normal)
        true_alerts = self.true_alerts
        days = (self.latest - self.earliest) / SECONDS_PER_DAY
        incidents, delay_events, delay_seconds = self._delays()
        return Quality(
            labelled=labelled,
            anomalies=anomalies,
            roc_auc=curve.roc_auc if curve else None,
            average_precision=curve.average_precision if curve else None,
            precision=_ratio(true_alerts, true_alerts + self.false_alerts),
            recall=_ratio(int(np.count_nonzero(self.alert)), anomalies),
            labelled_incidents=incidents,
            incidents_caught=len(delay_events),
            delay_events=_spread(delay_events),
            delay_seconds=_spread(delay_seconds),
            false_alerts=self.false_alerts,
            false_alerts_per_1000=_ratio(1000 * self.false_alerts, labelled),
            false_alerts_per_day=_ratio(self.false_alerts, days) if labelled else None,
        )

    def _delays(self) -> tuple[int, np.ndarray, np.ndarray]:
        """How many incidents there are, and how long the first alert of each caught one took."""
        order = np.argsort(self.incident, kind="stable")
        incident = np.asarray(self.incident)[order]
        starts = np.flatnonzero(np.diff(incident, prepend=NORMAL))
        alerts = np.flatnonzero(np.asarray(self.alert)[order])
        alerts = alerts[~np.isin(incident[alerts], list(self.silences))]
        first_alerts = alerts[np.diff(incident[alerts], prepend=NORMAL) != 0]
        onsets = starts[np.searchsorted(starts, first_alerts, "right") - 1]
        time = np.asarray(self.time)
        waited = np.maximum(time[order[first_alerts]] - time[order[onsets]], 0)
        return (
            len(self.silences.keys() | set(incident[starts].tolist())),
            np.append(first_alerts - onsets, np.zeros(len(self.silences), int)),
            np.append(waited[~np.isnan(waited)], list(self.silences.values())),
        )


def _ratio(count: float, total: float) -> float | None:
    return float(count / total) if total > 0 else None


def _spread(values: np.ndarray) -> dict[str, float] | None:
    return {"median": float(np.median(values)), "max": float(values.max())} if len(values) else None
