"""A made-up shop's request log, with incidents planted at known times."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

Request = dict[str, Any]

START = datetime(2025, 3, 3, tzinfo=UTC)
DURATION = timedelta(days=2)
SECONDS_BETWEEN_REQUESTS = 6  # on average over a day
USUAL_LATENCY_MS = {"checkout": 180, "search": 45, "accounts": 20}
USUAL_BYTES = {"checkout": 2_400, "search": 18_000, "accounts": 900}
REGIONS = {"eu-west": 6, "us-east": 3, "ap-south": 1}
STATUSES = {200: 92, 304: 5, 404: 3}


@dataclass(frozen=True)
class Fault:
    story: str
    service: str
    start: datetime
    minutes: int
    effect: Callable[[Request], Request]  # the fields that it changes
    requests: int = 1  # that come in the place of each

    @property
    def end(self) -> datetime:
        return self.start + timedelta(minutes=self.minutes)


FAULTS = [
    Fault(
        "the database slows down",
        "checkout",
        START + timedelta(hours=15, minutes=10),
        minutes=25,
        effect=lambda request: {"latency_ms": round(request["latency_ms"] * 14, 1)},
    ),
    Fault(
        "a bad release fails requests",
        "search",
        START + timedelta(hours=27, minutes=40),
        minutes=20,
        effect=lambda request: {"status": 503, "bytes": 162},
    ),
    Fault(
        "someone exports data from a new place",
        "accounts",
        START + timedelta(hours=40, minutes=5),
        minutes=15,
        effect=lambda request: {"region": "sa-east", "bytes": request["bytes"] * 300},
    ),
    Fault(
        "clients retry, so that requests triple, though each looks ordinary",
        "checkout",
        START + timedelta(hours=36, minutes=20),
        minutes=40,
        effect=lambda request: {},
        requests=3,
    ),
]


def requests(seed: int) -> Iterator[Request]:
    """The log, in order of time."""
    rng = random.Random(seed)
    now = START
    while now < START + DURATION:
        load = 1 - 0.6 * math.cos(math.tau * (now - START) / timedelta(days=1))
        now += timedelta(seconds=rng.expovariate(load / SECONDS_BETWEEN_REQUESTS))
        request = _ordinary_request(rng, now, load, rng.choice(list(USUAL_LATENCY_MS)))
        for fault in FAULTS:
            if fault.service == request["service"] and fault.start <= now <= fault.end:
                request |= fault.effect(request)
                for _ in range(fault.requests - 1):
                    yield _ordinary_request(rng, now, load, fault.service)
        yield request


def _ordinary_request(rng: random.Random, now: datetime, load: float, service: str) -> Request:
    slowdown = (0.85 + 0.15 * load) * rng.lognormvariate(0, 0.25)
    return {
        "ts": now.isoformat(timespec="milliseconds"),
        "service": service,
        "request_id": f"{rng.getrandbits(64):016x}",
        "region": _weighted(rng, REGIONS),
        "status": _weighted(rng, STATUSES),
        "latency_ms": round(USUAL_LATENCY_MS[service] * slowdown, 1),
        "bytes": round(USUAL_BYTES[service] * rng.lognormvariate(0, 0.3)),
    }


def _weighted(rng: random.Random, weights: dict[Any, int]) -> Any:
    return rng.choices(list(weights), list(weights.values()))[0]
