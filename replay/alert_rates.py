"""False alerts on clean streams, and the share of 8-sigma spikes that alert, at default settings.

python -m replay.alert_rates
"""

import argparse
import itertools
from collections.abc import Callable

import numpy as np

from replay.tables import print_header, print_row
from streamlof.events.table import Table
from streamlof.monitor import Monitor, Results

Noise = Callable[[np.random.Generator, tuple[int, int]], np.ndarray]

NOISES: dict[str, Noise] = {
    "Gaussian": lambda random, shape: random.normal(size=shape),
    "Student's t, 10": lambda random, shape: random.standard_t(10, shape),
    "Student's t, 5": lambda random, shape: random.standard_t(5, shape),
    "Student's t, 3": lambda random, shape: random.standard_t(3, shape),
    "Cauchy": lambda random, shape: random.standard_cauchy(shape),
    "Log-normal": lambda random, shape: random.lognormal(size=shape),
    "Pareto, 1.5": lambda random, shape: random.pareto(1.5, shape),
    "Poisson, 0.3": lambda random, shape: random.poisson(0.3, shape),
}
# The number of fields, and the seconds between events if there is a time field.
SHAPES = list(itertools.product((1, 3, 8, 32), (None, 60)))
FIRST_SPIKE = 200


def monitored(values: np.ndarray, interval: float | None) -> Results:
    """The results for a stream whose fields each have their own unit and offset."""
    columns = {f"x{i}": (column + i) * 10.0 ** (i % 7 - 3) for i, column in enumerate(values.T)}
    if interval:
        columns["t"] = 1.7e9 + interval * np.arange(len(values))
    return Monitor(time="t" if interval else None, seed=0).process_many(Table(columns))


def false_alerts(noise: Noise, shape: tuple, events: int, streams: int) -> float:
    """Alerts in 10,000 events, from the end of the warm-up."""
    fields, interval = shape
    alerts = judged = 0
    for stream in range(streams):
        random = np.random.default_rng([fields, interval or 0, stream])
        results = monitored(noise(random, (events, fields)), interval)
        alerts, judged = alerts + results.alert.sum(), judged + (~results.warming_up).sum()
    return 10_000 * alerts / judged


def recall(gap: int, shape: tuple, events: int, streams: int) -> float:
    """The share that alerts when 8 sigma is added to or taken from one field every `gap` events."""
    fields, interval = shape
    rows, hits = np.arange(FIRST_SPIKE, events, gap), []
    for stream in range(streams):
        random = np.random.default_rng([fields, interval or 0, stream, gap])
        values = random.normal(size=(events, fields))
        values[rows, random.integers(fields, size=len(rows))] += random.choice([-8, 8], len(rows))
        hits.append(monitored(values, interval).alert[rows])
    return float(np.mean(hits))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure false alerts and the recall of spikes.")
    parser.add_argument("--events", type=int, default=20_000, help="in each stream")
    parser.add_argument("--streams", type=int, default=10, help="for each figure")
    options = parser.parse_args()
    size = options.events, options.streams
    titles = [f"{fields}, time" if interval else str(fields) for fields, interval in SHAPES]
    print_header("False alerts in 10,000, by fields", *titles)
    for name, noise in NOISES.items():
        print_row([name, *(false_alerts(noise, shape, *size) for shape in SHAPES)])
    print_header("Spikes that alert, by fields", *titles)
    for gap in (450, 2000):
        print_row([f"One in {gap:,}", *(f"{recall(gap, shape, *size):.1%}" for shape in SHAPES)])
    first = (recall(450, shape, FIRST_SPIKE + 1, 30 * options.streams) for shape in SHAPES)
    print_row([f"At event {FIRST_SPIKE}", *(f"{share:.1%}" for share in first)])


if __name__ == "__main__":
    main()
