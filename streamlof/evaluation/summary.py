"""What a replay found."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from streamlof.evaluation.incidents import Incident
from streamlof.evaluation.quality import Quality
from streamlof.evaluation.ranking import Curve
from streamlof.evaluation.timeline import Timeline
from streamlof.sources import BadLine


@dataclass(frozen=True)
class Summary:
    """One monitor's results on one stream. docs/replay.md defines each figure."""

    events: int
    skipped: int
    unusable: int
    alerts: int
    incidents: int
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
    quality: Quality
    top_incidents: list[Incident] = field(repr=False)
    bad_rows: list[BadLine] = field(repr=False)
    unusable_values: list[BadLine] = field(repr=False)
    curve: Curve | None = field(repr=False)
    timeline: Timeline = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values, with those of `quality` among the others."""
        figures = vars(self) | asdict(self.quality)
        figures["top_incidents"] = [
            vars(incident) | {"alert": json.loads(incident.alert.to_json())}
            for incident in self.top_incidents
        ]
        for name in ("bad_rows", "unusable_values"):
            figures[name] = [bad._asdict() for bad in figures[name]]
        del figures["quality"], figures["curve"], figures["timeline"]
        return figures


def best_of(summaries: Sequence[Summary]) -> int | None:
    """The position of the highest average precision, or None where the labels give none.

    Unlike ROC AUC, it is decided at the top of the ranking, which is where alerts come from.
    """
    merits = [(s.curve.average_precision, s.curve.roc_auc) for s in summaries if s.curve]
    return merits.index(max(merits)) if merits else None
