"""A summary in words, for the terminal and the report alike."""

from contextlib import suppress
from datetime import datetime

from streamlof.evaluation.incidents import Incident
from streamlof.evaluation.misses import Miss
from streamlof.evaluation.quality import Quality
from streamlof.evaluation.summary import Summary
from streamlof.events.records import flatten
from streamlof.events.times import parse_time
from streamlof.events.zones import as_zone
from streamlof.monitor.phrases import time_hint
from streamlof.text import counted, duration, rounded

MAX_NAME = 80


def figures(summary: Summary) -> dict[str, str]:
    """Each line of the summary under its heading."""
    lines = {"Events": _events(summary), "Alerts": _alerts(summary)}
    if lengths := summary.interval_seconds:
        late = f"; {counted(summary.late_events, 'event')} came too late for them"
        lines["Intervals"] = ", ".join(map(duration, lengths)) + late * bool(summary.late_events)
    if summary.quality.labelled:
        lines |= _against_labels(summary.quality, summary.events)
    if given := summary.with_feedback:
        caught, false = summary.quality.incidents_caught, summary.quality.false_alerts
        lines["With feedback"] = (
            f"{given.incidents_caught:,} caught (without: {caught:,}), "
            f"{counted(given.false_alerts, 'false alert')} (without: {false:,})"
        )
    lines["Speed"] = f"{summary.events_per_second:,.0f} events a second, reading included"
    if latency := summary.latency_us:
        lines["Latency"] = (
            f"p50 {latency['p50']:,.0f} µs, p95 {latency['p95']:,.0f} µs, "
            f"p99 {latency['p99']:,.0f} µs, of {counted(latency['samples'], 'event')} scored alone"
        )
    return lines


def headlines(summary: Summary) -> dict[str, str]:
    """The few figures to read first."""
    quality = summary.quality
    lines = {"Events": f"{summary.events:,}", "Alerts": f"{summary.alerts:,}"}
    if not quality.labelled:
        return lines | {"Incidents": f"{summary.incidents:,}", "Skipped": f"{summary.skipped:,}"}
    return lines | {
        "Incidents caught": f"{quality.incidents_caught:,} of {quality.labelled_incidents:,}",
        "False alerts": f"{quality.false_alerts:,}",
        "ROC AUC": share(quality.roc_auc),
        "Average precision": share(quality.average_precision),
    }


def compared(summary: Summary) -> dict[str, str]:
    """The figures by which detectors are set side by side."""
    quality, row = summary.quality, {"Alerts": f"{summary.alerts:,}"}
    if quality.labelled:
        row = {
            "ROC AUC": share(quality.roc_auc),
            "Avg precision": share(quality.average_precision),
            **row,
            "False": f"{quality.false_alerts:,}",
            "Caught": f"{quality.incidents_caught:,}/{quality.labelled_incidents:,}",
        }
    return row | {"Events/s": f"{summary.monitor_events_per_second:,.0f}"}


def fields_by_kind(summary: Summary) -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    for name, kind in summary.fields.items():
        kinds.setdefault(kind, []).append(name)
    return kinds


def place(incident: Incident, summary: Summary) -> str:
    """When and where an incident was, and what the labels say of it."""
    alert, rows = incident.alert, (incident.first_row, incident.last_row)
    parts = [
        when(incident, summary),
        "" if alert.key is None else str(alert.key),
        f"row {rows[0]:,}" + f" to {rows[1]:,}" * (rows[1] > rows[0]),
        f"{incident.events:,} severe events" if incident.events > 1 else "",
        f"most severe alert at {moment(alert.time, summary.timezone) or f'row {alert.row:,}'}"
        if alert.row > incident.first_row
        else "",
        truth(incident),
    ]
    return ", ".join(filter(None, parts))


def when(incident: Incident, summary: Summary) -> str:
    """Without a time field, any field that looks like one tells when its alert was."""
    if incident.record.start is not None:
        return period(incident.record.start, incident.record.last_seen, summary.timezone)
    fields = {str(name): value for name, value in flatten(incident.alert.event).items()}
    with suppress(ValueError):
        return moment(
            parse_time(fields.get(unused_time(summary) or ""), as_zone(summary.timezone)),
            summary.timezone,
        )
    return ""


def truth(incident: Incident) -> str:
    if incident.labelled_anomaly:
        return "labelled" + f" ({counted(incident.false_alerts, 'false alert')})" * bool(
            incident.false_alerts
        )
    return "false" if incident.is_false else ""


def missed(miss: Miss, summary: Summary) -> str:
    key = "" if miss.key is None else str(miss.key)
    parts = [period(miss.start, miss.end, summary.timezone), key, f"row {miss.first_row:,}"]
    return ", ".join(filter(None, [*parts, counted(miss.events, "event")]))


def unused_time(summary: Summary) -> str | None:
    times = (name for name, kind in summary.fields.items() if kind == "time")
    return next(times, None) if summary.time_field is None else None


def remarks(summary: Summary) -> list[str]:
    time = unused_time(summary)
    return summary.warnings + ([time_hint(time)] if time else [])


def listed(names: list[str], most: int) -> str:
    """
    >>> listed(["a", "b", "c", "d"], 2)
    'a, b and 2 more'
    """
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:MAX_NAME] for name in names[:most]) + more


def share(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def moment(seconds: float | None, zone: str = "UTC") -> str:
    """
    >>> moment(86_400.5), moment(0, "Asia/Tokyo"), moment(float("nan"))
    ('1970-01-02 00:00:00 UTC', '1970-01-01 09:00:00 JST', '')
    """
    try:
        local = None if seconds is None else datetime.fromtimestamp(seconds, as_zone(zone))
    except (OverflowError, OSError, ValueError):
        return ""
    return f"{local:%Y-%m-%d %X %Z}" if local else ""


def period(start: float | None, end: float | None, zone: str) -> str:
    """
    >>> period(0, 5400, "UTC")
    '1970-01-01 00:00:00 to 01:30:00 UTC'
    """
    first, last = moment(start, zone), moment(end, zone)
    if first == last or not (first and last):
        return first
    first = first[:19] if first[19:] == last[19:] else first
    return f"{first} to {last.removeprefix(first[:11])}"


def _events(summary: Summary) -> str:
    parts = [f"{summary.events:,} scored", f"{summary.skipped:,} skipped"]
    if summary.unusable:
        parts.append(counted(summary.unusable, "unusable value"))
    if summary.keys > 1:
        parts.append(counted(summary.keys, "key"))
    if summary.evicted_keys:
        parts.append(f"{summary.evicted_keys:,} evicted")
    return ", ".join([*parts, f"{summary.warm_up_events:,} during warm-up"])


def _alerts(summary: Summary) -> str:
    if summary.alerts:
        return f"{summary.alerts:,} in {counted(summary.incidents, 'incident')}"
    if summary.warm_up_events == summary.events:
        return "none: the stream ended before any key had warmed up"
    return (
        f"none: the highest severity is {summary.highest_severity:.2f}, "
        f"and the threshold {summary.threshold:g}"
    )


def _against_labels(quality: Quality, events: int) -> dict[str, str]:
    lines = {"Labels": f"{quality.anomalies:,} anomalous of {counted(quality.labelled, 'event')}"}
    if quality.labelled < events:
        lines["Labels"] += f"; {events - quality.labelled:,} without a label are left out"
    if quality.roc_auc is None:
        lines["Scores"] = "not rated: that needs both anomalous and normal events"
    else:
        lines["Scores"] = (
            f"ROC AUC {share(quality.roc_auc)}, "
            f"average precision {share(quality.average_precision)}"
        )
    if quality.anomalies:
        lines["Caught"] = _caught(quality)
        lines["Alerting"] = f"precision {share(quality.precision)}, recall {share(quality.recall)}"
        if quality.labelled_incidents < quality.anomalies:
            lines["Alerting"] += " (of events; an incident alerts once)"
    rates = {
        "per 1,000 events": quality.false_alerts_per_1000,
        "a day": quality.false_alerts_per_day,
    }
    lines["False alerts"] = ", ".join(
        [f"{quality.false_alerts:,}"]
        + [f"{rounded(rate)} {unit}" for unit, rate in rates.items() if rate]
    )
    return lines


def _caught(quality: Quality) -> str:
    text = f"{quality.incidents_caught:,} of {counted(quality.labelled_incidents, 'incident')}"
    if quality.delay_events:
        text += f", after a median of {counted(quality.delay_events['median'], 'event')}"
    if quality.delay_seconds:
        text += f" ({duration(quality.delay_seconds['median'])})"
    return text
