"""A run's figures for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from streamlof.runtime.run import Run
from streamlof.text import notify


class RunCollector(Collector):
    """Runs in the server's threads, so it reads the figures that a run publishes and no model."""

    def __init__(self, run: Run) -> None:
        self.run = run

    def collect(self) -> Iterator[Metric]:
        counts, checkpoint = self.run.counts, self.run.checkpoint
        yield _counter("events", "Events scored.", counts.events)
        yield _counter("skipped", "Bad lines skipped.", self.run.state["skipped"])
        unusable = self.run.state.get("unusable", 0)
        yield _counter("unusable_values", "Values taken as unknown.", unusable)
        yield _counter("late_events", "Events too late for their interval.", self.run.late)
        yield _counter("alerts", "Alerts raised.", counts.alerts)
        yield _counter("incidents", "Incidents opened.", counts.incidents)
        yield _counter("evicted_keys", "Keys whose model was dropped for room.", counts.evicted)
        yield _gauge("keys", "Keys that have a model.", counts.keys)
        yield _gauge("warming_up_keys", "Keys that cannot alert yet.", counts.warming_up)
        by_key = CounterMetricFamily(
            "streamlof_key_alerts", "Alerts by key since the process began.", labels=["key"]
        )
        for label, count in dict(self.run.alerts_by_key).items():
            by_key.add_metric([label], count)
        yield by_key
        if checkpoint:
            yield _counter("checkpoint_failures", "Saves that failed.", checkpoint.failures)
            yield _gauge("checkpoint_timestamp_seconds", "The last save.", checkpoint.saved_at)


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
