"""A scored batch's results: each event's severity, and the alerts and incidents of each key."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamlof.events.records import Event, flatten
from streamlof.monitor.batches import Batch, Noted, Run
from streamlof.monitor.cases import NEARNESS
from streamlof.monitor.causes import causes_of
from streamlof.monitor.findings import Finding, Observed, Sign, Source
from streamlof.monitor.grading import NOTABLE, VERDICT
from streamlof.monitor.incidents import Incidents
from streamlof.monitor.ledger import Ledger
from streamlof.monitor.model import Model
from streamlof.monitor.results import Alert, Cause, IncidentRecord, Results
from streamlof.monitor.stages import Rules


class Judged(NamedTuple):
    place: int
    key: Any
    finding: Finding
    alert: Alert | None


class Conclusion:
    """The steps from a scored batch to its results, which share its arrays."""

    def __init__(self, batch: Batch, events: Sequence[Event], first_row: int, learn: bool) -> None:
        self.batch, self.events, self.first_row = batch, events, first_row
        self.times, size = np.asarray(batch.times, float), len(batch.index)
        self.verdicts, self.thresholds = np.zeros(size, VERDICT), np.full(size, np.inf)
        self.verdicts["warming_up"] = True  # unless a run has it
        for run in batch.runs:
            self.verdicts[run.places] = run.scores.verdicts
            self.thresholds[run.places] = run.rules.threshold
        self.own = self.verdicts["severity"].copy()  # as rows of a series, or by the detector
        self.own[np.asarray(batch.lines, int) >= 0] = 0.0
        self.is_severe_row = self.own >= self.thresholds
        for run in batch.runs:
            self._grade_detections(run, learn)
        self.severity = np.maximum(self.own, batch.severities)
        self._causes: dict[int, list[Cause]] = {}

    def results(self, rules_of: Callable[[Any], Rules], ledger: Ledger) -> Results:
        batch, size = self.batch, len(self.times)
        openings: dict[Model, list[int]] = {}
        judged: list[Judged] = []
        for place, key, model, finding in self._findings(lambda key: rules_of(key).threshold):
            incidents, before, alert = model.incidents, model.incidents.number, None
            if incidents.admit(finding, rules_of(key).precedents):
                alert = self._alert(place, key, finding, incidents.number)
            if incidents.number > before:
                openings.setdefault(model, []).append(place)
            if not incidents.is_muted:
                seen = finding if finding.span else finding._replace(time=float(self.times[place]))
                judged.append(Judged(place, key, seen, alert))
        is_alert = np.zeros(size, bool)
        is_alert[[each.place for each in judged if each.alert and each.place >= 0]] = True
        return Results(
            index=np.asarray(batch.index, np.int64),
            row=np.arange(self.first_row, self.first_row + size),
            time=self.times,
            keys=batch.keys,
            score=self.verdicts["score"].copy(),
            severity=self.severity,
            alert=is_alert,
            incident=_incident_numbers(batch.runs, self.severity >= self.thresholds, openings),
            warming_up=self.verdicts["warming_up"].copy(),
            alerts=[each.alert for each in judged if each.alert],
            rejected=batch.rejected,
            unusable=batch.unusable,
            incidents=self._records(ledger, judged) if judged or ledger.firing else [],
        )

    def alerts_at(self, threshold: float) -> list[Alert]:
        """Those of a monitor that had had this threshold all along, and no verdicts."""
        alerts = []
        for place, key, model, finding in self._findings(lambda _: threshold, trial=threshold):
            incidents = model.trials.get(threshold) or model.trials.setdefault(
                threshold, Incidents()
            )
            if incidents.admit(finding):
                alerts.append(self._alert(place, key, finding, incidents.number))
        return alerts

    def _grade_detections(self, run: Run, learn: bool) -> None:
        """The severity of each line of a log in which the detector sees something."""
        for at in run.scores.blames:
            place, strength = int(run.places[at]), float(run.scores.verdicts["unexplained"][at])
            if strength >= NOTABLE and (count := int(self.batch.lines[place])) >= 0:
                time = float(self.times[place])
                self.own[place] = run.model.log.detection(strength, time, count, learn)

    def _findings(self, threshold_of: Callable[[Any], float], trial: float = 0.0) -> list[Noted]:
        noted = [
            each for each in self.batch.noted if each.finding.severity >= threshold_of(each.key)
        ]
        for run in self.batch.runs:
            verdicts = run.scores.trials[trial] if trial else run.scores.verdicts
            for at in run.scores.blames:
                verdict, place = verdicts[at], int(run.places[at])
                is_row = (count := int(self.batch.lines[place])) < 0
                is_rise = is_row and bool(verdict["rises"]) and not trial
                if (
                    verdict["alert"] or is_rise
                    if is_row
                    else self.own[place] >= threshold_of(run.key)
                ):
                    finding = Finding(
                        Source.ROW if is_row else Source.LINE,
                        float(self.times[place]),
                        0.0,
                        float(self.own[place]),
                        self._causes_at(run, at, place),
                        line=max(count, 0),
                        opens=bool(verdict["opens"]),
                        is_rise=is_rise,
                        ordinary=_ordinary(run, at, self._causes_at(run, at, place)),
                        step=float(verdict["step"]),
                    )
                    noted.append(Noted(place, run.key, run.model, finding))
        return _in_order(noted)

    def _causes_at(self, run: Run, at: int, place: int) -> list[Cause]:
        if place not in self._causes:
            encoder = run.model.encoder
            fields = encoder.maps.fold(flatten(self.events[self.batch.index[place]]))
            commonest, blame = run.commonest[at], run.scores.blames[at]
            self._causes[place] = causes_of(blame, run.stages.columns, fields, commonest)
        return self._causes[place]

    def _alert(self, place: int, key: Any, finding: Finding, number: int) -> Alert:
        time: float | None
        if finding.span:
            time, score, event = finding.time, finding.score, dict(*finding.examples[:1])
        else:
            time = None if np.isnan(self.times[place]) else float(self.times[place])
            score = float(self.verdicts["score"][place])
            event = dict(self.events[self.batch.index[place]])
        details = event, finding.causes, finding.span, finding.examples
        return Alert(self.first_row + place, time, key, score, finding.severity, number, *details)

    def _records(self, ledger: Ledger, judged: list[Judged]) -> list[IncidentRecord]:
        """Give the ledger what was seen on reading each event, and then that event's time."""
        rows = np.arange(self.first_row, self.first_row + len(self.times))
        nows = np.fmax.accumulate(np.asarray(self.batch.nows if ledger.has_clock else rows, float))
        entries: list[Judged | Observed] = [*judged, *self.batch.signs, *self._signs_of_rows()]
        records = []
        for entry in sorted(entries, key=lambda entry: entry.place):
            if entry.place > 0:
                records += ledger.pass_time(nows[entry.place - 1])
            now = float(nows[entry.place])
            if isinstance(entry, Observed):
                ledger.observe(entry, now)
            else:
                records += ledger.note(entry.key, entry.finding, entry.alert, now)
        return records + ledger.pass_time(nows[-1]) if len(nows) else records

    def _signs_of_rows(self) -> Iterator[Observed]:
        for place in np.flatnonzero(self.is_severe_row | self.verdicts["calms"]).tolist():
            key, verdict = self.batch.keys[place] if self.batch.keys else None, self.verdicts[place]
            calm = Sign.SHIFTED if verdict["is_shifted"] else Sign.CALM
            sign = Sign.SEVERE if self.is_severe_row[place] else calm
            yield Observed(place, key, sign, float(self.times[place]), float(verdict["severity"]))


def _ordinary(run: Run, at: int, causes: list[Cause]) -> float:
    names = [name for name, kind in run.stages.columns if kind == "number"]
    ordinary = dict(zip(names, run.scores.blames[at].numbers["ordinary"].tolist(), strict=False))
    return ordinary.get(causes[0].field, 0.0) if causes and causes[0].basis in NEARNESS else 0.0


def _in_order(noted: list[Noted]) -> list[Noted]:
    """By place. Of the findings about one event itself, that of a series or the first counts."""
    own: dict[int, Noted] = {}
    for each in noted:
        is_row = each.finding.source == Source.ROW and not each.finding.is_rise
        if not each.finding.span and (each.place not in own or is_row):
            own[each.place] = each
    spans = [each for each in noted if each.finding.span]
    return sorted([*spans, *own.values()], key=lambda each: each.place)


def _incident_numbers(runs: list[Run], is_severe: Any, openings: dict[Model, list[int]]) -> Any:
    numbers = np.zeros(len(is_severe), np.int64)
    for run in runs if is_severe.any() else ():
        places, opened = run.places[is_severe[run.places]], openings.get(run.model, [])
        later = len(opened) - np.searchsorted(opened, places, "right")
        numbers[places] = run.model.incidents.number - later
    return numbers
