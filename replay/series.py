"""How the monitor ranks and alerts on labelled time series.

    python -m replay.series FOLDER [monitor] [peers] [ablation] [speed]

The folder holds `index.csv`, with each series' suite, name and first row that counts, and
`SUITE/NAME.csv.gz`, with a `label` and perhaps a `timestamp`. Figures are means over the suites.
"""

import contextlib
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from river import base

from replay import peers
from replay.tables import print_header, print_row
from replay.timing import in_turns
from replay.vus import incidents_of, period_of, vus_pr
from streamlof import Monitor
from streamlof.detectors.series import series, signals

GRACE, UCR_GRACE = 10, 100  # rows after an incident in which an alert still counts
SIGMAS = np.arange(2.0, 13.0)  # a peer's thresholds
HOLD_OFF = 32  # rows
SIGNALS = {
    "Spike": signals.SPIKE,
    "Error": signals.ERROR,
    "Relation": signals.RELATION,
    "Day": signals.DAY,
    "Week": signals.WEEK,
    "Level": signals.LEVEL,
    "Stuck": signals.STUCK,
    "Shape": signals.SHAPE,
    "Long shape": signals.LONG_SHAPE,
}


class Outcome(NamedTuple):
    """For one series. `caught` and `false` have an item for each threshold that was tried."""

    vus: float
    incidents: int
    caught: np.ndarray
    false: np.ndarray


class Constant(base.AnomalyDetector):
    def learn_one(self, x: Any) -> None:
        pass

    def score_one(self, x: Any) -> float:
        return 0.0


@contextlib.contextmanager
def without(removed: tuple[int, ...]) -> Iterator[None]:
    """Make some signals of every series count for nothing."""
    kept = series.PARTS.copy()
    series.PARTS[list(removed), series.WEIGHT] = 0
    series.PARTS[list(removed), series.ALONE] = np.inf
    try:
        yield
    finally:
        series.PARTS[:] = kept


class Ours(NamedTuple):
    removed: tuple[int, ...] = ()
    detector: Any = None

    def __call__(self, events: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        time, is_ablated = "timestamp" if "timestamp" in events else None, self != Ours()
        monitor = Monitor(self.detector, time=time, seed=0, interval=not is_ablated)
        with without(self.removed):
            results = monitor.process_many(events)
        return results.severity, results.alert[None]


class Peer(NamedTuple):
    """It alerts so many standard deviations above the mean of its earlier scores."""

    name: str

    def __call__(self, events: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        rows = events.drop(columns="timestamp", errors="ignore").to_numpy(float)
        scores = pd.Series(np.nan_to_num(PEERS[self.name](rows), posinf=0))
        earlier = scores.shift().where(scores.shift() > 0).expanding(128)
        alerts = ((scores - earlier.mean()) / earlier.std()).to_numpy() > SIGMAS[:, None]
        for flags in alerts:
            high = np.flatnonzero(flags)
            flags[high[1:][np.diff(high) <= HOLD_OFF]] = False
        return scores.to_numpy(), alerts


def shingled_forest(width: int) -> peers.Stream:
    return peers.rcf3("Forest", num_trees=30, shingle_size=8 if width == 1 else 4)


PEERS: dict[str, peers.Stream] = {
    "rcf3 shingled forest": lambda rows: shingled_forest(rows.shape[1])(rows),
    "river half-space trees": lambda rows: peers.scaled_half_space_trees(rows, trees=10),
    "stumpy `aampi`": peers.left_matrix_profile,
}


def outcome(run: Callable, path: Path, first: int) -> Outcome:
    events = pd.read_csv(path)
    labels = events.pop("label").to_numpy()[first:]
    scores, alerts = (part[..., first:] for part in run(events))
    values = events.drop(columns="timestamp", errors="ignore").iloc[first:, 0].to_numpy(float)
    spans = incidents_of(labels) + np.array([0, UCR_GRACE if "ucr" in path.parent.name else GRACE])
    inside, caught = np.zeros(len(labels), bool), np.zeros(len(alerts), int)
    for start, end in spans:
        inside[start:end] = True
        caught += alerts[:, start:end].any(axis=1)
    vus = vus_pr(labels, scores, period_of(values)) if len(spans) else np.nan
    return Outcome(vus, len(spans), caught, alerts[:, ~inside].sum(axis=1))


def report(title: str, run: Callable, folder: Path, index: pd.DataFrame) -> None:
    paths = [folder / suite / f"{name}.csv.gz" for suite, name, _ in index.to_numpy()]
    with ProcessPoolExecutor() as pool:
        outcomes = list(pool.map(outcome, [run] * len(paths), paths, index.iloc[:, 2]))
    areas, f1s = [], []
    for _, suite in pd.DataFrame(outcomes).groupby(index.iloc[:, 0]):
        caught, false = np.sum(suite.caught.tolist(), 0), np.sum(suite.false.tolist(), 0)
        areas.append(suite.vus.mean())
        f1s.append(2 * caught / (suite.incidents.sum() + caught + false))
    f1 = np.array(f1s)[:, np.mean(f1s, axis=0).argmax()]
    cells = (f"{area:.2f} / {score:.2f}" for area, score in zip(areas, f1, strict=True))
    print_row([title, f"**{np.mean(areas):.3f} / {f1.mean():.3f}**", *cells])


def speed() -> None:
    print_header("Fields", "Monitor, µs", "rcf3, µs", "Ratio")
    for width in (1, 38):
        minutes = np.arange(45_000)
        rows = np.random.default_rng(0).normal(size=(len(minutes), width))
        rows += 3 * np.sin(minutes * 2 * np.pi / 1440)[:, None]
        frame = pd.DataFrame(rows).assign(t=60.0 * minutes)
        monitor, forest = Monitor(time="t", seed=0), shingled_forest(width)
        monitor.process_many(frame[:25_000])  # until its memory is full
        ours, theirs = in_turns((monitor.process_many, frame[25_000:]), (forest, rows[25_000:]))
        print_row([width, ours, theirs, theirs / ours])


def main(folder: str, *parts: str) -> None:
    index = pd.read_csv(Path(folder, "index.csv"), dtype={"name": str})
    ablations = {f"No {name.lower()}": Ours((signal,)) for name, signal in SIGNALS.items()} | {
        "A constant detector": Ours(detector=Constant()),
        "No signal of the series": Ours(signals.SIGNALS),
        "Both": Ours(signals.SIGNALS, Constant()),
    }
    tables: dict[str, dict] = {
        "monitor": {"Monitor": Ours()},
        "peers": {name: Peer(name) for name in PEERS},
        "ablation": ablations,
    }
    for part in parts or ("monitor",):
        if part == "speed":
            speed()
            continue
        print_header("VUS-PR / alert F1", "Mean", *sorted(set(index.iloc[:, 0])))
        for title, run in tables[part].items():
            report(title, run, Path(folder), index)


if __name__ == "__main__":
    main(*sys.argv[1:])
