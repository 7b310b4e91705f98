"""Incidents planted in the lines of an access log, and the false alerts in its ordinary traffic.

    python -m replay.incidents ACCESS_LOG [caught] [false] [--rates 2,20,200] [--hours 24]

The log's lines get new times, at a rate with a daily rhythm, a latency, and 1% errors. They come
either shuffled, or as visits: runs of lines in the log's own order, with its clients' bursts.
"""

import argparse
import math
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

from streamlof import Monitor
from streamlof.monitor import Alert
from streamlof.sources import read

START = 1_767_225_600  # a midnight
HOUR, DAY = 3600, 86_400
LENGTH, IN_TIME = 900, 300  # seconds of an incident, and within which it is to be caught
ATTACKER = "203.0.113.9"
VISIT = 200  # lines in a run, on average


@dataclass(frozen=True)
class Traffic:
    """How requests differ from the ordinary, and the field that an alert has to name."""

    field: str = ""
    rate: float = 1.0
    errors: float = 0.01
    latency: float = 1.0
    attacker: float = 0.0


ORDINARY = Traffic()
KINDS = {
    "Requests triple": Traffic("rate", rate=3),
    "Requests fall to a third": Traffic("rate", rate=1 / 3),
    "Requests stop": Traffic("rate", rate=0),
    "10% are errors": Traffic("status", errors=0.1),
    "All are errors": Traffic("status", errors=1),
    "Latency doubles": Traffic("latency", latency=2),
    "One client sends a third": Traffic("client", attacker=1 / 3),
}


def requests(
    lines: list[dict],
    rate: float,
    start: float,
    end: float,
    traffic_at: Callable[[float], Traffic],
    as_visits: bool,
    seed: int,
) -> Iterator[dict]:
    """Poisson arrivals at from 0.4 to 1.6 times the rate, with times in whole seconds."""
    rng, at = random.Random(seed), 0
    for second in range(int(start), int(end)):
        traffic, load = traffic_at(second), 1 - 0.6 * math.cos(math.tau * second / DAY)
        clock = 0.0
        while traffic.rate and (clock := clock + rng.expovariate(rate * load * traffic.rate)) < 1:
            jumps = not as_visits or rng.random() < 1 / VISIT
            at = rng.randrange(len(lines)) if jumps else (at + 1) % len(lines)
            latency = 0.05 * (0.85 + 0.15 * load) * rng.lognormvariate(0, 0.5) * traffic.latency
            request = lines[at] | {"time": second, "latency": round(latency, 3)}
            if rng.random() < traffic.errors:
                request["status"] = rng.choice(["500", "502", "503"])
            if rng.random() < traffic.attacker:
                request["client"] = ATTACKER
            yield request


def planted(
    lines: list[dict], rate: float, as_visits: bool, seed: int, apart: float = HOUR
) -> tuple[list[tuple[str, float]], list[Alert]]:
    """Each kind once, in a random order, and the alerts of one monitor that sees them all."""
    rng = random.Random(seed)
    start = START + rng.randrange(DAY)
    kinds = rng.sample(list(KINDS), len(KINDS))
    plan = [(kind, start + apart * n + rng.randrange(300)) for n, kind in enumerate(kinds, 1)]

    def traffic_at(time: float) -> Traffic:
        return next((KINDS[kind] for kind, at in plan if at <= time < at + LENGTH), ORDINARY)

    end = plan[-1][1] + 2 * LENGTH
    return plan, alerts_on(requests(lines, rate, start, end, traffic_at, as_visits, seed))


def alerts_on(events: Iterator[dict]) -> list[Alert]:
    """Each alert has the time at which it was raised, which is that of the last event read."""
    results = Monitor(time="time", seed=0).process_many(events)
    return [
        alert
        if alert.causes[0].basis == "silence"
        else alert._replace(time=results.time[alert.row])
        for alert in results.alerts
    ]


def outcome(kind: str, start: float, alerts: list[Alert]) -> tuple[float | None, int]:
    """The delay of the first alert that names the right field, and the number of alerts."""
    own = [alert for alert in alerts if start <= alert.time < start + 2 * LENGTH]
    named = (a for a in own if any(cause.field == KINDS[kind].field for cause in a.causes))
    return next((alert.time - start for alert in named), None), len(own)


def print_caught(lines: list[dict], rates: list[float], seeds: range) -> None:
    print("| Requests a second | Lines | Caught in 5 min | Median delay | Alerts each | Others |")
    print("|--:|---|--:|--:|--:|--:|")
    for rate in rates:
        for as_visits in (False, True):
            outcomes, others, missed = [], 0, []
            for seed in seeds[: max(1, int(len(seeds) * 2 / rate**0.75))]:
                plan, alerts = planted(lines, rate, as_visits, seed)
                own = [outcome(kind, start, alerts) for kind, start in plan]
                missed += [k for (k, _), (d, _) in zip(plan, own, strict=True) if not in_time(d)]
                outcomes, others = outcomes + own, others + len(alerts) - sum(n for _, n in own)
            delays = [delay for delay, _ in outcomes if in_time(delay)]
            each = sum(count for _, count in outcomes) / len(outcomes)
            print(
                f"| {rate:g} | {order(as_visits)} | {len(delays)} of {len(outcomes)} "
                f"| {median(delays):.0f} s | {each:.2f} | {others} |",
                *missed,
                flush=True,
            )


def print_false(lines: list[dict], rates: list[float], hours: float, seed: int) -> None:
    print("| Requests a second | Lines | Hours | False alerts |\n|--:|---|--:|--:|")
    for rate in rates:
        for as_visits in (False, True):
            end = START + hours * HOUR
            events = requests(lines, rate, START, end, lambda _: ORDINARY, as_visits, seed)
            alerts = alerts_on(events)
            print(f"| {rate:g} | {order(as_visits)} | {hours:g} | {len(alerts)} |", flush=True)
            for alert in alerts:
                print(
                    f"  hour {(alert.time - START) / HOUR:.1f}: {alert.causes[0]}", file=sys.stderr
                )


def in_time(delay: float | None) -> bool:
    return delay is not None and delay <= IN_TIME


def order(as_visits: bool) -> str:
    return "visits" if as_visits else "shuffled"


def lines_of(path: str) -> list[dict]:
    return [event for block in read(path) for event in block.events]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("parts", nargs="*", default=["caught", "false"])
    parser.add_argument("--rates", default="2,20,200")
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--seed", type=int, default=0, help="the first of those used")
    options = parser.parse_args()
    lines, rates = lines_of(options.log), list(map(float, options.rates.split(",")))
    if "caught" in options.parts:
        print_caught(lines, rates, range(options.seed, options.seed + 8))
    if "false" in options.parts:
        print_false(lines, rates, options.hours, options.seed)


if __name__ == "__main__":
    main()
