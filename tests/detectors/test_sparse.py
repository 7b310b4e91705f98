"""Events that are mostly zeros, against the definition and against the dense index."""

import copy

import numpy as np
import pytest

from streamlof import IncrementalLOF, IncrementalLoOP
from streamlof.detectors.index.sparse_space import SparseSpace
from tests.detectors import naive

pytestmark = pytest.mark.slow  # each model compiles for both spaces
WIDTH = 150
VALUES = {
    "binary": lambda random, size: np.ones(size),
    "fractions": lambda random, size: random.normal(size=size),
    "tenths beside millions": lambda random, size: random.choice([0.1, 0.2, 1e6, 3.0], size),
}


def sparse(kind, count, seed=0):
    """A few features are common, most are rare, and some events are copies or have none."""
    random = np.random.default_rng(seed)
    is_set = random.random((count, WIDTH)) < 0.5 / (1 + np.arange(WIDTH))
    rows = is_set * VALUES[kind](random, (count, WIDTH))
    rows[7::10] = rows[: count - 7 : 10]
    return rows


def is_sparse(model):
    return isinstance(model._feed.engine.model.graph.space, SparseSpace)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("kind", ["binary", "fractions"])
def test_scores_equal_the_definition(kind, metric):
    rows, model = sparse(kind, 405), IncrementalLOF(5, 100, metric=metric)
    model.score_learn_many(rows[:-5])
    reference = naive.Neighborhoods(rows[300:400].tolist(), 5, getattr(naive, metric), "distinct")
    assert is_sparse(model)
    np.testing.assert_allclose(model.window_scores(), [*map(reference.lof, range(100))], 1e-9)
    expected = [reference.lof([row]) for row in rows[-5:].tolist()]
    np.testing.assert_allclose(model.score_many(rows[-5:]), expected, 1e-9)


@pytest.mark.parametrize("cls", [IncrementalLOF, IncrementalLoOP])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("kind", VALUES)
def test_no_score_shows_which_index_is_in_use(kind, metric, cls):
    dense_rows = np.random.default_rng(1).normal(size=(400, WIDTH))
    switching, dense = (cls(5, 120, metric=metric) for _ in range(2))
    dense._feed.engine.model.may_be_sparse = False
    for rows, suits in [(sparse(kind, 500), True), (dense_rows, False), (sparse(kind, 400), True)]:
        assert np.array_equal(switching.score_learn_many(rows), dense.score_learn_many(rows))
        assert (is_sparse(switching), is_sparse(dense)) == (suits, False)
    queries = sparse(kind, 2500, seed=2)  # enough for two threads
    assert np.array_equal(copy.deepcopy(switching).score_many(queries), dense.score_many(queries))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_features_that_come_and_go(metric):
    random = np.random.default_rng(0)
    switching, dense = (IncrementalLOF(5, 120, metric=metric) for _ in range(2))
    dense._feed.engine.model.may_be_sparse = False
    for count in range(1500):
        x = {f"word {count // 3 + n}": n % 3 + 0.5 for n in random.integers(0, 200, 3).tolist()}
        assert switching.score_one(x) == dense.score_one(x)
        switching.learn_one(x)
        dense.learn_one(x)
    assert is_sparse(switching) and len(switching._feed.engine.names()) < 400
