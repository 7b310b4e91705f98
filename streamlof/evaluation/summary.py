"""What a replay found."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from streamlof.evaluation.incidents import Incident
from streamlof.evaluation.misses import Miss
from streamlof.evaluation.outcomes import Outcome
from streamlof.evaluation.quality import Quality
from streamlof.evaluation.ranking import Curve
from streamlof.evaluation.timeline import Timeline
from streamlof.sources import BadLine
from streamlof.text import counted


@dataclass(frozen=True, repr=False)
class Summary:
    """One monitor's results on one stream. docs/replay.md defines each figure."""

    events: int
    skipped: int
    unusable: int
    alerts: int
    incidents: int
    false_incidents: int
    warm_up_events: int
    keys: int
    evicted_keys: int
    interval_seconds: list[float]
    late_events: int
    threshold: float
    highest_severity: float
    events_per_second: float
    monitor_events_per_second: float
    latency_us: dict[str, float] | None
    fields: dict[str, str]
    time_field: Any
    timezone: str
    warnings: list[str]
    quality: Quality
    with_feedback: Outcome | None
    thresholds: dict[float, Outcome]
    all_incidents: list[Incident]  # in order; of very many, the most severe
    missed: list[Miss]
    top_incidents: list[Incident]
    bad_rows: list[BadLine]
    unusable_values: list[BadLine]
    curve: Curve | None
    timeline: Timeline

    def __repr__(self) -> str:
        quality, text = (
            self.quality,
            f"{counted(self.events, 'event')}, {counted(self.alerts, 'alert')}",
        )
        text += f" in {counted(self.incidents, 'incident')}"
        if quality.labelled:
            text += f"; {quality.incidents_caught:,} of {quality.labelled_incidents:,} caught"
            text += f", {quality.false_alerts:,} false"
        return f"<Summary: {text}>"

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values, with those of `quality` among the others."""
        figures = vars(self) | asdict(self.quality)
        figures["top_incidents"] = list(map(_as_dict, self.top_incidents))
        figures["with_feedback"] = self.with_feedback and asdict(self.with_feedback)
        figures["thresholds"] = [
            {"threshold": at, **asdict(each)} for at, each in self.thresholds.items()
        ]
        for name in ("bad_rows", "unusable_values"):
            figures[name] = [bad._asdict() for bad in figures[name]]
        for name in ("quality", "curve", "timeline", "all_incidents", "missed"):
            del figures[name]
        return figures


def _as_dict(incident: Incident) -> dict[str, Any]:
    own = {name: value for name, value in vars(incident).items() if name != "traces"}
    return own | {name: json.loads(own[name].to_json()) for name in ("alert", "record")}


def best_of(summaries: Sequence[Summary]) -> int | None:
    """The position of the highest average precision, or None where the labels give none.

    Unlike ROC AUC, it is decided at the top of the ranking, which is where alerts come from.
    """
    merits = [(s.curve.average_precision, s.curve.roc_auc) for s in summaries if s.curve]
    return merits.index(max(merits)) if merits else None
