"""A summary in words, for the terminal and the report alike."""

from datetime import UTC, datetime

from streamlof.evaluation.incidents import Incident
from streamlof.evaluation.quality import Quality
from streamlof.evaluation.summary import Summary
from streamlof.text import duration, rounded

MAX_NAME = 80


def figures(summary: Summary) -> dict[str, str]:
    """Each line of the summary under its heading."""
    lines = {"Events": _events(summary), "Alerts": _alerts(summary)}
    if lengths := summary.interval_seconds:
        late = f"; {counted(summary.late_events, 'event')} came too late for them"
        lines["Intervals"] = ", ".join(map(duration, lengths)) + late * bool(summary.late_events)
    if summary.quality.labelled:
        lines |= _against_labels(summary.quality, summary.events)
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


def place(incident: Incident) -> str:
    """Where in the stream an incident's alert is, and how far the incident reaches."""
    alert = incident.alert
    parts = [
        f"{duration(alert.span[1] - alert.span[0])} to {moment(alert.time)}"
        if alert.span
        else moment(alert.time),
        "" if alert.key is None else str(alert.key),
        f"row {alert.row:,}",
        f"{incident.events:,} events" if incident.events > 1 else "",
        "labelled" if incident.labelled_anomaly else "",
    ]
    return ", ".join(filter(None, parts))


def listed(names: list[str], most: int) -> str:
    """
    >>> listed(["a", "b", "c", "d"], 2)
    'a, b and 2 more'
    """
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name[:MAX_NAME] for name in names[:most]) + more


def share(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.10g} {noun}{'' if count == 1 else 's'}"


def moment(seconds: float | None) -> str:
    """
    >>> moment(86_400.5), moment(float("nan"))
    ('1970-01-02 00:00:00', '')
    """
    try:
        return "" if seconds is None else f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %X}"
    except (OverflowError, OSError, ValueError):
        return ""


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
