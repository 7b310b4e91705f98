"""What a replay keeps of one monitor's results."""

import copy
from typing import Any

import numpy as np

from streamlof.evaluation.evidence import Evidence, Scored
from streamlof.evaluation.incidents import MAX_INCIDENTS, IncidentList
from streamlof.evaluation.labels import NORMAL, Labels
from streamlof.evaluation.misses import Misses
from streamlof.evaluation.operator import Operator
from streamlof.evaluation.outcomes import THRESHOLDS, Outcomes
from streamlof.evaluation.quality import Tally
from streamlof.evaluation.stopwatch import Stopwatch
from streamlof.evaluation.summary import Summary
from streamlof.evaluation.timeline import Timeline
from streamlof.monitor import Alert, Monitor


class Account:
    def __init__(self, monitor: Monitor, details: bool, feedback: bool) -> None:
        self.monitor = monitor
        self.before, self.late_before = monitor.counts, monitor.late
        self.stopwatch = Stopwatch(monitor)
        self.tally, self.timeline = Tally(), Timeline(has_scores=details)
        self.incidents, self.misses = IncidentList(), Misses()
        self.warm_up_events = 0
        self.evidence = Evidence(monitor) if details else None
        thresholds = sorted({*THRESHOLDS, monitor.threshold}) if details else []
        self.trials = {} if self.before.events else {each: Outcomes() for each in thresholds}
        self.operator = Operator(copy.deepcopy(monitor)) if feedback else None

    def add(self, block: Scored, truth: np.ndarray, labels: Labels, learn: bool) -> None:
        results = block.results

        def truth_of(alert: Alert) -> int:
            return labels.during(alert) if alert.span else int(truth[alert.row - results.row[0]])

        truths = list(map(truth_of, results.alerts))
        self.tally.add(results, truth, truths)
        self.timeline.add(results, truth > NORMAL)
        self.incidents.add(results, truths)
        self.incidents.update(self.monitor.open_incidents)
        self.misses.add(results, truth, truths)
        self.warm_up_events += int(np.count_nonzero(results.warming_up))
        for threshold, alerts in results.trials.items():
            self.trials[threshold].add(alerts, list(map(truth_of, alerts)))
        if self.evidence:
            self.evidence.add(block, self.incidents.top())
        if self.operator:
            self.operator.watch(block.events, learn, truth_of)

    def summary(self, facts: dict[str, Any]) -> Summary:
        monitor, curve = self.monitor, self.tally.ranking.curve()
        counts, kept = monitor.counts, self.incidents.top(MAX_INCIDENTS)
        return Summary(
            **facts,
            alerts=counts.alerts - self.before.alerts,
            incidents=counts.incidents - self.before.incidents,
            false_incidents=self.incidents.false,
            warm_up_events=self.warm_up_events,
            keys=counts.keys,
            evicted_keys=counts.evicted - self.before.evicted,
            interval_seconds=sorted(set(monitor.intervals.values())),
            late_events=monitor.late - self.late_before,
            threshold=monitor.threshold,
            highest_severity=float(self.timeline["severity"].max()),
            monitor_events_per_second=facts["events"] / self.stopwatch.seconds,
            latency_us=self.stopwatch.latency_us(),
            fields={str(name): made["kind"] for name, made in monitor.describe().items()},
            time_field=monitor.time,
            timezone=monitor.settings["timezone"] or "UTC",
            quality=self.tally.quality(curve),
            with_feedback=self.operator.outcomes.outcome() if self.operator else None,
            thresholds={threshold: each.outcome() for threshold, each in self.trials.items()},
            top_incidents=self.incidents.top(),
            all_incidents=sorted(kept, key=lambda incident: incident.first_row),
            missed=self.misses.first(),
            curve=curve,
            timeline=self.timeline,
        )
