"""A scored batch's results: each event's severity, and the alerts and incidents of each key."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from streamlof.events.records import Event, flatten
from streamlof.monitor.batches import Batch, Noted, Run
from streamlof.monitor.causes import causes_of
from streamlof.monitor.grading import NOTABLE, VERDICT, blamed
from streamlof.monitor.model import Model
from streamlof.monitor.results import Alert, Finding, Results, Source


def conclude(
    batch: Batch, events: Sequence[Event], first_row: int, threshold: float, learn: bool
) -> tuple[Results, int]:
    """The results, and how many incidents have opened."""
    times, size = np.asarray(batch.times, float), len(batch.index)
    verdicts, noted = np.empty(size, VERDICT), batch.noted
    for run in batch.runs:
        verdicts[run.places] = run.verdicts
    severity = verdicts["severity"].copy()
    severity[list(batch.lines)] = 0.0
    for run in batch.runs:
        if run.blames:
            noted += _blamed_rows(run, batch, events, severity, threshold, learn)
    if places := list(batch.severities):
        severity[places] = np.maximum(severity[places], list(batch.severities.values()))

    alerts, is_alert = [], np.zeros(size, bool)
    openings: dict[Model, list[int]] = {}
    for place, key, model, finding in _in_order(noted):
        before = model.incidents.number
        if model.incidents.admit(finding):
            row, number = first_row + place, model.incidents.number
            time: float | None
            if finding.span:
                time, score, event = finding.time, finding.score, dict(*finding.examples[:1])
            else:
                time = None if np.isnan(times[place]) else float(times[place])
                score, event = float(verdicts["score"][place]), dict(events[batch.index[place]])
            details = finding.causes, finding.span, finding.examples
            alerts.append(Alert(row, time, key, score, finding.severity, number, event, *details))
            is_alert[place : place + 1] = True
        if model.incidents.number > before:
            openings.setdefault(model, []).append(place)

    results = Results(
        index=np.asarray(batch.index, np.int64),
        row=np.arange(first_row, first_row + size),
        time=times,
        keys=batch.keys,
        score=verdicts["score"].copy(),
        severity=severity,
        alert=is_alert,
        incident=_incident_numbers(batch.runs, severity >= threshold, openings),
        warming_up=verdicts["warming_up"].copy(),
        alerts=alerts,
        rejected=batch.rejected,
        unusable=batch.unusable,
    )
    return results, sum(map(len, openings.values()))


def _blamed_rows(
    run: Run, batch: Batch, events: Sequence[Event], severity: Any, threshold: float, learn: bool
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
        if verdict["alert"] if count is None else severity[place] >= threshold:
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
            )
            yield Noted(place, batch.keys[place] if batch.keys else None, model, finding)


def _in_order(noted: list[Noted]) -> list[Noted]:
    """By place. Of the findings about one event itself, that of a series or the first counts."""
    own: dict[int, Noted] = {}
    for each in noted:
        if not each.finding.span and (each.place not in own or each.finding.source == Source.ROW):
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
