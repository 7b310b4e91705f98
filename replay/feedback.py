"""What labels add: python -m replay.feedback FOLDER.

Each set is shuffled and cut to 10,000 rows, which are scored and learned in blocks of 100. From the
third block on, each block's top row is labelled. Average precision is over the last three quarters.
"""

import sys
import time
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from replay.streams import labelled_set
from replay.tables import print_header, print_row
from streamlof import FeedbackDetector, HybridDetector

ROWS, BLOCK, LEAST_ANOMALIES = 10_000, 100, 10
WRONG, DRAWS = 0.1, 5  # the share of labels that are flipped, and how often that is tried


def precision(rows: np.ndarray, labels: np.ndarray, given: np.ndarray | None) -> float:
    """`given` are the labels that the detector is told."""
    detector, scores = FeedbackDetector(seed=0), np.empty(len(rows))
    for start in range(0, len(rows), BLOCK):
        block = slice(start, start + BLOCK)
        scores[block] = detector.score_learn_many(rows[block])
        if given is not None and start >= 2 * BLOCK:
            top = start + scores[block].argmax()
            detector.label_one(rows[top], bool(given[top]))
    first = len(rows) // 4
    return average_precision_score(labels[first:], scores[first:])


def precisions(rows: np.ndarray, labels: np.ndarray) -> list[float]:
    flips = np.random.default_rng(0).random((DRAWS, len(rows))) < WRONG
    noisy = np.mean([precision(rows, labels, (labels > 0) ^ flip) for flip in flips])
    return [precision(rows, labels, None), precision(rows, labels, labels), float(noisy)]


def costs(rows: np.ndarray, labels: np.ndarray) -> list[float]:
    """An event's time over the bare detector's, as a dict and in an array, and ms for a label."""
    taught, bare, waits = FeedbackDetector(seed=0), HybridDetector(seed=0), []
    for detector in taught, bare:
        detector.learn_many(rows[:1000])
    for row, label in zip(rows[:300], labels, strict=False):  # more than it keeps
        start = time.perf_counter()
        taught.label_one(row, bool(label))
        waits.append(time.perf_counter() - start)
    events, seconds = [dict(enumerate(row)) for row in rows[:1000].tolist()], np.empty((5, 2, 2))
    for turn, at in np.ndindex(5, 2):
        detector, start = (taught, bare)[at], time.perf_counter()
        for x in events:
            detector.score_one(x)
            detector.learn_one(x)
        middle = time.perf_counter()
        detector.score_learn_many(rows[:1000])
        seconds[turn, at] = middle - start, time.perf_counter() - middle
    return [*np.divide(*seconds.min(axis=0)), 1000 * float(np.median(waits[-50:]))]


def main(folder: str) -> None:
    print_header("Set", "No labels", "Labels", "A tenth wrong", "Dicts", "Array", "Label, ms")
    table = []
    for path in sorted(Path(folder).glob("*.csv.gz")):
        rows, labels = (part[:ROWS] for part in labelled_set(path))
        if labels[len(rows) // 4 :].sum() >= LEAST_ANOMALIES:
            table.append(precisions(rows, labels) + costs(rows, labels))
            print_row([path.name.removesuffix(".csv.gz"), *(f"{each:.2f}" for each in table[-1])])
    print_row(["Mean", *(f"{each:.3f}" for each in np.mean(table, axis=0))])


if __name__ == "__main__":
    main(*sys.argv[1:])
