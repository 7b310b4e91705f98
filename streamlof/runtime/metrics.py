"""A run's figures for Prometheus."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamlof.runtime.run import Run
from streamlof.runtime.status import lag_of
from streamlof.text import notify

TOTALS = {
    "events": "Events scored.",
    "skipped": "Bad lines skipped.",
    "unusable_values": "Values taken as unknown.",
    "late_events": "Events too late for their interval.",
    "alerts": "Alerts raised.",
    "incidents": "Incidents opened.",
    "evicted_keys": "Keys whose model was dropped for room.",
}
DELIVERY = {
    "delivered": ("delivered_records", "Incident records delivered."),
    "failed": ("delivery_failures", "Requests that failed."),
    "dropped": ("dropped_records", "Incident records refused, or dropped from a full queue."),
}


class RunCollector(Collector):
    def __init__(self, run: Run) -> None:
        self.run = run

    def collect(self) -> Iterator[Metric]:
        figures, checkpoint = self.run.figures, self.run.checkpoint
        for name, total in figures.totals.items():
            yield _counter(name, TOTALS[name], total)
        by_key = dict(figures.alerts_by_key)
        yield _labelled(CounterMetricFamily, "key_alerts", "Alerts by key.", "key", by_key)
        yield _gauge("keys", "Keys that have a model.", figures.counts.keys)
        yield _gauge("warming_up_keys", "Keys that cannot alert yet.", figures.counts.warming_up)
        yield _gauge("open_incidents", "Incidents that are firing.", figures.open_incidents)
        lag = lag_of(self.run.state)
        yield _gauge("lag_seconds", "The age of the latest event.", lag.seconds)
        yield _gauge("lag_bytes", "What is still to be read of the file.", lag.bytes)
        yield from self._of_delivery()
        if checkpoint:
            yield _counter("checkpoint_failures", "Saves that failed.", checkpoint.failures)
            yield _gauge("checkpoint_timestamp_seconds", "The last save.", checkpoint.saved_at)

    def _of_delivery(self) -> Iterator[Metric]:
        couriers = {each.receiver.name: each for each in self.run.pager.couriers}
        for count, (name, meaning) in DELIVERY.items():
            totals = {receiver: each.counts[count] for receiver, each in couriers.items()}
            yield _labelled(CounterMetricFamily, name, meaning, "receiver", totals)
        waiting = {receiver: len(each.outbox["waiting"]) for receiver, each in couriers.items()}
        meaning = "Incident records that wait for delivery."
        yield _labelled(GaugeMetricFamily, "waiting_records", meaning, "receiver", waiting)


def serve_metrics(run: Run, host: str, port: int) -> None:
    registry = CollectorRegistry()
    registry.register(RunCollector(run))
    ProcessCollector(registry=registry)
    try:
        server, _ = start_http_server(port, host, registry)
    except OSError as error:
        raise OSError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
    notify(f"Metrics are at http://{host}:{server.server_port}/metrics")


def _counter(name: str, meaning: str, value: float) -> Metric:
    return CounterMetricFamily(f"streamlof_{name}", meaning, value)


def _gauge(name: str, meaning: str, value: float | None) -> Metric:
    return GaugeMetricFamily(f"streamlof_{name}", meaning, value)


def _labelled(family: Any, name: str, meaning: str, label: str, values: dict[str, int]) -> Metric:
    metric = family(f"streamlof_{name}", meaning, labels=[label])
    for labelled, value in values.items():
        metric.add_metric([labelled], value)
    return metric
