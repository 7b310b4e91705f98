"""The standard profile of the Numenta Anomaly Benchmark, from the monitor's alerts.

    python -m replay.nab DATA/nab

The folder is laid out as in https://github.com/numenta/NAB: `data/` and
`labels/combined_windows.json`. Published scores in `scorer-check/`, if any, check the scorer.
"""

import argparse
import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from replay.tables import print_header, print_row
from streamlof.monitor import Monitor

FALSE_ALERT_COST = 0.11
MISS_COST = 1.0
THRESHOLDS = [tenths / 10 for tenths in range(20, 61)]


class Series(NamedTuple):
    """What an alert on each row would earn, and the row's labelled window (-1 for none)."""

    severity: np.ndarray
    reward: np.ndarray
    window: np.ndarray


def sigmoid(position: np.ndarray | float) -> np.ndarray:
    """From about 1 at a window's start (-1), through 0 at its end, to -1 well after it."""
    return np.where(position > 3, -1.0, 2 / (1 + np.exp(5 * np.minimum(position, 3))) - 1)


def label(severity: np.ndarray, windows: Sequence[tuple[int, int]]) -> Series:
    """Price each row after the probation period, given the first and last row of each window."""
    rows = np.arange(len(severity))
    reward = np.full(len(rows), -FALSE_ALERT_COST)
    window = np.full(len(rows), -1)
    for number, (first, last) in enumerate(windows):
        width = last - first + 1
        inside, after = slice(first, last + 1), slice(last + 1, None)
        reward[inside] = sigmoid((rows[inside] - last - 1) / width) / sigmoid(-1.0)
        reward[after] = FALSE_ALERT_COST * sigmoid((rows[after] - last) / max(width - 1, 1))
        window[inside] = number
    probation = min(int(0.15 * len(rows)), 750)
    return Series(severity[probation:], reward[probation:], window[probation:])


def raw_scores(series: Series, thresholds: np.ndarray) -> np.ndarray:
    """At each threshold: each window's earliest alert, less the misses and the false alerts."""
    outside = series.window < 0
    order = np.argsort(-series.severity[outside])
    costs = np.concatenate([[0], np.cumsum(series.reward[outside][order])])
    total = costs[np.searchsorted(-series.severity[outside][order], -thresholds, side="right")]
    for number in np.unique(series.window[~outside]):
        inside = series.window == number
        earliest = np.searchsorted(np.maximum.accumulate(series.severity[inside]), thresholds)
        total += np.append(series.reward[inside], -MISS_COST)[earliest]
    return total


def count_windows(windows_of_rows: Sequence[np.ndarray]) -> int:
    return sum(len(np.unique(windows[windows >= 0])) for windows in windows_of_rows)


def profile(corpus: Sequence[Series], thresholds: np.ndarray) -> np.ndarray:
    """The score at each threshold, where 0 is for no alerts and 100 is perfect."""
    windows = count_windows([series.window for series in corpus])
    raw = sum(raw_scores(series, thresholds) for series in corpus)
    return 100 * (raw + windows * MISS_COST) / (windows * (1 + MISS_COST))


def read_column(path: Path, name: str, dtype: str) -> np.ndarray:
    with path.open(newline="") as file:
        return np.array([row[name] for row in csv.DictReader(file)], dtype=dtype)


def window_rows(folder: Path, name: str) -> list[tuple[int, int]]:
    times = read_column(folder / "data" / name, "timestamp", "datetime64[us]")
    labels = json.loads((folder / "labels" / "combined_windows.json").read_text())[name]
    spans = np.array(labels, dtype="datetime64[us]")
    rows = [np.flatnonzero((times >= start) & (times <= end)) for start, end in spans]
    return [(inside[0], inside[-1]) for inside in rows]


def check_scorer(folder: Path) -> None:
    """Reproduce NAB's published raw results from its published per-row scores."""
    with (folder / "scorer-check" / "expected.csv").open(newline="") as file:
        for expected in csv.DictReader(file):
            (path,) = (folder / "scorer-check").glob(f"*_{Path(expected['File']).name}")
            scores = read_column(path, "anomaly_score", "float64")
            series = label(scores, window_rows(folder, expected["File"]))
            (ours,) = raw_scores(series, np.array([float(expected["Threshold"])]))
            if abs(ours - float(expected["Score"])) > 1e-9:
                raise SystemExit(f"{expected['File']}: scored {ours}, not {expected['Score']}")
    print("The scorer reproduces the published results.")


def alerts(events: pd.DataFrame, threshold: float) -> np.ndarray:
    """1 for each row that alerts, with no setting but the time field and the threshold."""
    monitor = Monitor(time="timestamp", seed=0, threshold=threshold)
    return monitor.process_many(events).alert.astype(float)


def score_of(corpus: Sequence[Series]) -> float:
    return profile(corpus, np.ones(1)).item()


def report(title: str, threshold: float, corpus: Sequence[Series]) -> None:
    alerted = [series.window[series.severity > 0] for series in corpus]
    caught, total = count_windows(alerted), count_windows([series.window for series in corpus])
    false = sum(np.count_nonzero(windows < 0) for windows in alerted)
    print_row([title, threshold, score_of(corpus), f"{caught} of {total}", false])


def main() -> None:
    parser = argparse.ArgumentParser(description="Score the monitor on NAB's standard profile.")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if (folder / "scorer-check").is_dir():
        check_scorer(folder)
    paths = sorted(folder.glob("data/*/*.csv"))
    windows = [window_rows(folder, path.relative_to(folder / "data").as_posix()) for path in paths]
    frames = [pd.read_csv(path) for path in paths]
    corpora = {
        threshold: [label(alerts(f, threshold), w) for f, w in zip(frames, windows, strict=True)]
        for threshold in THRESHOLDS
    }

    def best(part: slice) -> float:
        return max(corpora, key=lambda threshold: score_of(corpora[threshold][part]))

    every, odd, even = slice(None), slice(0, None, 2), slice(1, None, 2)
    print_header("Series", "Threshold", "Score", "Windows caught", "False alerts")
    for title, part, threshold in [
        (f"All {len(paths)}, at the default", every, Monitor().threshold),
        (f"All {len(paths)}, at the best threshold", every, best(every)),
        ("Odd ones, at the best for the others", odd, best(even)),
        ("Even ones, at the best for the others", even, best(odd)),
        *((f"All {len(paths)}", every, threshold) for threshold in (3.0, 5.0, 6.0)),
    ]:
        report(title, threshold, corpora[threshold][part])


if __name__ == "__main__":
    main()
