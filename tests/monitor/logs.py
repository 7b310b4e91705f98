"""Seeded logs for the monitor's tests."""

import random

from replay import incidents
from replay.incidents import Traffic
from tests.monitor.streams import START


def access_lines(count=1000):
    rng = random.Random(0)
    return [
        {
            "client": f"198.18.0.{int(rng.paretovariate(0.4)) % 256}",
            "method": "HEAD" if rng.random() < 0.002 else "GET",
            "path": f"/pages/{int(rng.paretovariate(0.3)) % 5000}",
            "status": rng.choices(["200", "304", "404"], [90, 8, 2])[0],
            "bytes": int(rng.lognormvariate(9, 2)),
        }
        for _ in range(count)
    ]


def web(minutes, changes=(), rate=1.25, seed=0):
    """Requests from noon, at 1.6 times the rate. A change is (start, end, traffic) in minutes."""
    noon, ordinary = START + 43_200, Traffic()

    def traffic_at(time):
        minute = (time - noon) / 60
        return next((kind for start, end, kind in changes if start <= minute < end), ordinary)

    end = noon + 60 * minutes
    return list(incidents.requests(access_lines(), rate, noon, end, traffic_at, False, seed))


def minute(time):
    return (time - START - 43_200) / 60


def arrivals(start, end, gap, seed=0, **fields):
    """Events of a Poisson process with one number."""
    rng, time = random.Random(seed), start
    while (time := time + rng.expovariate(1 / gap)) < end:
        yield {"time": START + time, "ms": rng.gauss(50, 5), **fields}


def merged(*streams):
    return sorted((event for stream in streams for event in stream), key=lambda e: e["time"])
