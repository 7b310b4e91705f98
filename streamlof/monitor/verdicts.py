"""A scored batch's results: each event's severity, and the alerts and incidents of each key."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamlof.events.records import Event, flatten
from streamlof.monitor.batches import Batch, Noted, Run
from streamlof.monitor.causes import causes_of
from streamlof.monitor.findings import Finding, Observed, Sign, Source
from streamlof.monitor.grading import NOTABLE, VERDICT, blamed
from streamlof.monitor.ledger import Ledger
from streamlof.monitor.model import Model
from streamlof.monitor.results import Alert, IncidentRecord, Results


class Judged(NamedTuple):
    place: int
    key: Any
    finding: Finding
    alert: Alert | None


def conclude(
    batch: Batch, events: Sequence[Event], first_row: int, ledger: Ledger, learn: bool
) -> tuple[Results, int]:
    """The results, and how many incidents have opened."""
    times, size = np.asarray(batch.times, float), len(batch.index)
    verdicts, thresholds, noted = np.empty(size, VERDICT), np.empty(size), batch.noted
    for run in batch.runs:
        verdicts[run.places], thresholds[run.places] = run.verdicts, run.threshold
    severity = verdicts["severity"].copy()
    severity[list(batch.lines)] = 0.0
    is_severe_row = severity >= thresholds
    for run in batch.runs:
        if run.blames:
            noted += _blamed_rows(run, batch, events, severity, learn)
    if places := list(batch.severities):
        severity[places] = np.maximum(severity[places], list(batch.severities.values()))

    is_alert = np.zeros(size, bool)
    openings: dict[Model, list[int]] = {}
    judged: list[Judged] = []
    for place, key, model, finding in _in_order(noted):
        before, alert = model.incidents.number, None
        if model.incidents.admit(finding):
            row, number = first_row + place, model.incidents.number
            time: float | None
            if finding.span:
                time, score, event = finding.time, finding.score, dict(*finding.examples[:1])
            else:
                time = None if np.isnan(times[place]) else float(times[place])
                score, event = float(verdicts["score"][place]), dict(events[batch.index[place]])
            details = finding.causes, finding.span, finding.examples
            alert = Alert(row, time, key, score, finding.severity, number, event, *details)
            is_alert[place : place + 1] = True
        if model.incidents.number > before:
            openings.setdefault(model, []).append(place)
        seen = finding if finding.span else finding._replace(time=float(times[place]))
        judged.append(Judged(place, key, seen, alert))

    records = []
    if judged or ledger.firing:
        signs = [*batch.signs, *_signs_of_rows(batch, verdicts, is_severe_row)]
        nows = batch.nows if ledger.has_clock else np.arange(first_row, first_row + size)
        records = _records(ledger, [*judged, *signs], np.fmax.accumulate(np.asarray(nows, float)))

    results = Results(
        index=np.asarray(batch.index, np.int64),
        row=np.arange(first_row, first_row + size),
        time=times,
        keys=batch.keys,
        score=verdicts["score"].copy(),
        severity=severity,
        alert=is_alert,
        incident=_incident_numbers(batch.runs, severity >= thresholds, openings),
        warming_up=verdicts["warming_up"].copy(),
        alerts=[each.alert for each in judged if each.alert],
        rejected=batch.rejected,
        unusable=batch.unusable,
        incidents=records,
    )
    return results, sum(map(len, openings.values()))


def _blamed_rows(
    run: Run, batch: Batch, events: Sequence[Event], severity: Any, learn: bool
) -> Iterator[Noted]:
    """The rows of a series that alert, and the lines of a log that its detector finds severe.

    The `severity` of those lines is filled in.
    """
    model = run.model
    for at, blame in zip(blamed(run.verdicts).tolist(), run.blames, strict=True):
        verdict, place = run.verdicts[at], int(run.places[at])
        time, count = float(batch.times[place]), batch.lines.get(place)
        if count is not None and (strength := float(verdict["unexplained"])) >= NOTABLE:
            severity[place] = model.log.detection(strength, time, count, learn)
        if verdict["alert"] if count is None else severity[place] >= run.threshold:
            fields = model.encoder.maps.fold(flatten(events[batch.index[place]]))
            commonest = run.commonest[at] if run.commonest else model.encoder.commonest
            finding = Finding(
                Source.ROW if count is None else Source.LINE,
                time,
                0.0,
                float(severity[place]),
                causes_of(blame, run.stages.columns, fields, commonest),
                line=count or 0,
                opens=bool(verdict["opens"]),
                step=float(verdict["step"]),
            )
            yield Noted(place, run.key, model, finding)


def _in_order(noted: list[Noted]) -> list[Noted]:
    """By place. Of the findings about one event itself, that of a series or the first counts."""
    own: dict[int, Noted] = {}
    for each in noted:
        if not each.finding.span and (each.place not in own or each.finding.source == Source.ROW):
            own[each.place] = each
    spans = [each for each in noted if each.finding.span]
    return sorted([*spans, *own.values()], key=lambda each: each.place)


def _signs_of_rows(batch: Batch, verdicts: Any, is_severe: Any) -> Iterator[Observed]:
    for place in np.flatnonzero(is_severe | verdicts["calms"]).tolist():
        key, verdict = batch.keys[place] if batch.keys else None, verdicts[place]
        calm = Sign.SHIFTED if verdict["is_shifted"] else Sign.CALM
        sign = Sign.SEVERE if is_severe[place] else calm
        yield Observed(place, key, sign, float(batch.times[place]), float(verdict["severity"]))


def _records(ledger: Ledger, entries: list[Judged | Observed], nows: Any) -> list[IncidentRecord]:
    """Give the ledger what was seen on reading each event, and then that event's time."""
    records = []
    for entry in sorted(entries, key=lambda entry: entry.place):
        if entry.place > 0:
            records += ledger.pass_time(nows[entry.place - 1])
        if isinstance(entry, Observed):
            ledger.observe(entry, float(nows[entry.place]))
        else:
            records += ledger.note(entry.key, entry.finding, entry.alert, float(nows[entry.place]))
    return records + ledger.pass_time(nows[-1]) if len(nows) else records


def _incident_numbers(runs: list[Run], is_severe: Any, openings: dict[Model, list[int]]) -> Any:
    numbers = np.zeros(len(is_severe), np.int64)
    for run in runs if is_severe.any() else ():
        places, opened = run.places[is_severe[run.places]], openings.get(run.model, [])
        later = len(opened) - np.searchsorted(opened, places, "right")
        numbers[places] = run.model.incidents.number - later
    return numbers
