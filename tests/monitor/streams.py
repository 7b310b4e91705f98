"""Seeded streams for the monitor's tests."""

import numpy as np

from streamlof.events.table import Table
from streamlof.monitor import Monitor

START = 1_700_006_400  # a midnight in UTC
DAY = 86_400


def noise(events, fields=1, seed=0):
    return np.random.default_rng(seed).normal(size=(events, fields))


def table(values, interval=None):
    """Columns x0, x1 and so on, and a time field t if there is an interval."""
    columns = {f"x{i}": column for i, column in enumerate(np.asarray(values, float).T)}
    if interval:
        columns["t"] = START + interval * np.arange(len(values), dtype=float)
    return Table(columns)


def requests(events, seed=0):
    """Three hosts' requests, with nesting, categories, gaps, a late field and a few anomalies."""
    random = np.random.default_rng(seed)
    for row in range(events):
        event = {
            "t": START + 200 * row,
            "host": f"web-{random.integers(3)}",
            "request_id": f"{random.integers(1 << 60):x}",
            "http": {"method": str(random.choice(["GET", "POST"])), "ms": random.normal(50, 5)},
            "bytes": None if random.random() < 0.1 else int(random.normal(4000, 300)),
        }
        if row > events // 3:
            event["queue"] = random.normal(1000, 1)
        if row % 401 == 400:
            event["http"]["ms"] = 500
        if row == events - 50:
            event["http"]["method"] = "TRACE"
        yield event


def monitored(values, interval=None, **settings):
    monitor = Monitor(time="t" if interval else None, seed=0, **settings)
    return monitor.process_many(table(values, interval))


def rows(results):
    return [alert.row for alert in results.alerts]
