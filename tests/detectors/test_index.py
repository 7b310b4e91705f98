"""The tree of pages, at sizes where it has several levels, against a k-d tree built afresh."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from streamlof import IncrementalLOF

COUNT = 30_000
SHAPES = {
    "uniform": lambda random: random.random((COUNT, 4)),
    "sorted": lambda random: np.sort(random.normal(size=(COUNT, 1)), axis=0),
    "walk": lambda random: random.normal(size=(COUNT, 2)).cumsum(axis=0),
    "heavy tails": lambda random: random.standard_cauchy((COUNT, 3)),
    "shrinking": lambda random: random.normal(size=(COUNT, 2)) * 0.999 ** np.c_[:COUNT],
}


def factors(window, k):
    distances, neighbors = (part[:, 1:] for part in KDTree(window).query(window, k + 1))
    lrd = 1 / np.maximum(distances, distances[neighbors, -1]).mean(axis=1)
    return lrd[neighbors].mean(axis=1) / lrd


@pytest.mark.parametrize("shape", SHAPES)
def test_stays_exact_as_the_window_grows_slides_collapses_and_regrows(shape):
    rows = SHAPES[shape](np.random.default_rng(0))
    times = np.arange(COUNT) + 8900.0 * (np.arange(COUNT) >= 20_000)
    model = IncrementalLOF(n_neighbors=4, window_size=None, window_time=9000)
    for start, end in [(0, 9000), (9000, 20_000), (20_000, 20_001), (20_001, COUNT)]:
        model.learn_many(rows[start:end], times[start:end])
        window = rows[:end][times[:end] >= times[end - 1] - 9000]
        np.testing.assert_allclose(model.window_scores(), factors(window, 4), rtol=1e-9)
