"""Streams to measure on."""

from collections.abc import Callable
from pathlib import Path

import numpy as np


def mixture(count: int, width: int, seed: int = 0) -> np.ndarray:
    """Five Gaussian clusters of different spreads: the ordinary data."""
    random = np.random.default_rng(seed)
    centres, spreads = random.normal(0, 5, (5, width)), random.uniform(0.5, 1.5, (5, 1))
    cluster = random.integers(0, 5, count)
    return centres[cluster] + spreads[cluster] * random.normal(size=(count, width))


def _random(count: int, width: int) -> np.ndarray:
    return np.random.default_rng(1).random((count, width))


SHAPES: dict[str, Callable[[int, int], np.ndarray]] = {
    "ordinary": mixture,
    "one cluster": lambda n, d: np.random.default_rng(1).normal(size=(n, d)),
    "one event repeated": lambda n, d: np.ones((n, d)),
    "half copies": lambda n, d: mixture(n, d) * (_random(n, 1) < 0.5),
    "grid": lambda n, d: np.floor(_random(n, d) * 4),
    "binary": lambda n, d: np.floor(_random(n, d) * 2),
    "one-hot": lambda n, d: (np.arange(d) == np.floor(_random(n, 1) * d)).astype(float),
    "drifting": lambda n, d: mixture(n, d) + np.arange(n)[:, None] / 100,
    "sorted": lambda n, d: np.sort(mixture(n, d), axis=0),
}


def as_dicts(rows: np.ndarray) -> list[dict]:
    names = [f"f{column}" for column in range(rows.shape[1])]
    return [dict(zip(names, row, strict=True)) for row in rows.tolist()]


def labelled_set(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """A labelled CSV under the protocol: shuffled, and cut to 20,000 rows."""
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    table = table[np.random.default_rng(0).permutation(len(table))[:20_000]]
    return np.ascontiguousarray(table[:, :-1]), table[:, -1]
