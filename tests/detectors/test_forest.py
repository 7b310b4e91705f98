import numpy as np
import pytest
from river import datasets
from scipy.stats import spearmanr
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from streamlof import WindowedIsolationForest
from tests.detectors import naive
from tests.detectors.streams import stream


def learned(rows, t=None, seed=0, **parameters):
    model = WindowedIsolationForest(seed=seed, **parameters)
    model.learn_many(rows, t)
    return model


def trees(model):
    """Each tree's columns and splits in a heap of its own, with the root at 1."""
    forest = model._feed.engine.model
    places = [(0, 0)] + [(level, at) for level in range(forest.depth) for at in range(2**level)]
    levels, offsets = np.array(places).T
    nodes = (model.n_trees + np.c_[: model.n_trees] << levels) + offsets
    return list(zip(forest.columns[nodes].tolist(), forest.splits[nodes].tolist(), strict=True))


@pytest.mark.parametrize("kind", ["continuous", "grid", "flood", "one-hot"])
def test_scores_equal_a_naive_walk_of_the_same_trees(kind):
    sample, queries = stream(kind, 50), stream(kind, 10, seed=1) * 1.5
    # Every window of a repeating stream holds the same events, so each tree's sample is known.
    model = learned(np.tile(sample, (3, 1)), n_trees=10, window_size=50)
    for query, score in zip(queries.tolist(), model.score_many(queries), strict=True):
        lengths = [naive.path_length(query, *tree, sample.tolist()) for tree in trees(model)]
        assert score == pytest.approx(
            2 ** -(np.mean(lengths) / naive.average_path_length(50)), 1e-12
        )


def test_trees_are_grown_on_samples_without_replacement():
    rows = np.tile(np.arange(100.0), 3)[:, None]
    model = learned(rows, sample_size=2, window_size=100, n_trees=2000)
    roots = np.array([splits[1] for _, splits in trees(model)])
    assert np.isfinite(roots).all()  # an event drawn twice could not be split
    assert roots.mean() == pytest.approx(49.5, abs=2)


def test_agrees_with_scikit_learn_as_its_seeds_do_with_each_other():
    random = np.random.default_rng(0)
    window, queries = random.standard_t(5, size=(2048, 6)), random.standard_t(5, size=(1000, 6))
    ours = [learned(np.tile(window, (2, 1)), seed=seed).score_many(queries) for seed in range(5)]
    theirs = [-IsolationForest(random_state=s).fit(window).score_samples(queries) for s in range(6)]
    with_them = np.mean([spearmanr(a, b)[0] for a, b in zip(ours, theirs, strict=False)])
    among_them = np.mean([spearmanr(a, b)[0] for a, b in zip(theirs[1:], theirs, strict=False)])
    assert with_them > among_them - 0.01
    assert np.mean(ours) == pytest.approx(np.mean(theirs), abs=0.005)


def test_scores_owe_nothing_to_events_older_than_two_windows():
    recent = stream("continuous", 600)
    old = [stream("continuous", 1000, seed=1) * 100, stream("flood", 1000)]
    first, second = (learned(np.r_[rows, recent], window_size=300) for rows in old)
    assert first.score_many(recent).tolist() == second.score_many(recent).tolist()


def test_scores_owe_nothing_to_events_older_than_two_spans_however_few_follow():
    old, recent = stream("continuous", 2000) + 1000, stream("continuous", 30)
    times = np.r_[np.linspace(0, 10, 2000), np.linspace(19, 30.1, 30)]
    model = learned(np.r_[old, recent], times, window_time=10)
    assert max(split for _, splits in trees(model) for split in splits if split < np.inf) < 10


def test_each_tree_is_renewed_once_per_window_and_one_at_a_time():
    rows = stream("continuous", 1500)
    model, changes = learned(rows[:1000], window_size=500, n_trees=20), []
    for row in rows[1000:]:
        before = trees(model)
        model.learn_one(row)
        changes.append([old != new for old, new in zip(before, trees(model), strict=True)])
    assert np.sum(changes, axis=0).tolist() == [1] * 20 and np.sum(changes, axis=1).max() == 1


def test_identical_events_score_one_half():
    assert learned(np.ones((50, 2))).score_one({0: 1, 1: 1}) == 0.5


def test_trees_differ_from_each_other_and_follow_the_seed():
    first, again, other = (trees(learned(stream("continuous", 500), seed=s)) for s in (1, 1, 2))
    assert len({str(tree) for tree in first}) == 100
    assert first == again != other


def test_finds_the_shuttle_anomalies_as_the_paper_does():
    events, labels = zip(*datasets.Shuttle(), strict=True)
    order = np.random.default_rng(0).permutation(len(events))[:20_000]
    scores = WindowedIsolationForest(seed=0).score_learn_many([events[index] for index in order])
    assert roc_auc_score(np.array(labels)[order][500:], scores[500:]) > 0.98
