"""Small streams of each awkward kind, and ways to run them."""

import numpy as np

KINDS = {
    "continuous": lambda random, n: random.normal(size=(n, 3)),
    "grid": lambda random, n: random.integers(0, 5, size=(n, 3)).astype(float),
    "flood": lambda random, n: random.normal(size=(n, 3)) * (random.random((n, 1)) < 0.3),
    "one-hot": lambda random, n: np.eye(12)[random.integers(0, 12, n)],
    "two-hot": lambda random, n: np.eye(8)[random.integers(0, 8, (2, n))].sum(axis=0),
    "drift": lambda random, n: random.normal(size=(n, 2)) + np.arange(n)[:, None] / 10,
}


def stream(kind, n, seed=0):
    return KINDS[kind](np.random.default_rng(seed), n)


def dicts(rows, names=None):
    return [dict(zip(names or range(len(row)), row, strict=True)) for row in rows.tolist()]


def loop(model, events):
    scores = []
    for x in events:
        scores.append(model.score_one(x))
        model.learn_one(x)
    return np.array(scores)
