"""Feature bagging, unified scores and the greedy ensemble, against batch references."""

import numpy as np
import pytest
from river import anomaly, base, metrics, preprocessing
from scipy import stats

from streamlof import (
    FeatureBagging,
    GreedyEnsemble,
    IncrementalLOF,
    UnifiedScore,
    WindowedIsolationForest,
)
from tests.detectors import naive
from tests.detectors.streams import dicts, loop, stream


class Column(base.AnomalyDetector):
    """Scores an event with one of its features."""

    def __init__(self, name=0):
        self.name = name

    def learn_one(self, x):
        pass

    def score_one(self, x):
        return x[self.name]


@pytest.mark.parametrize("rounding", [0, 9])
def test_bagging_sums_and_ranks_its_members_factors(rounding):
    rows = np.random.default_rng(0).normal(size=(201, 6)).round(rounding)
    model = FeatureBagging(4, n_neighbors=5, window_size=61, seed=1)
    model.learn_many(rows[:-1])
    model.forget_one(rows[-62])
    assert all(3 <= len(subset) <= 5 for subset in model.subsets)
    members = [naive.Neighborhoods(rows[-61:-1, subset].tolist(), 5) for subset in model.subsets]
    table = np.array([[member.lof(p) for p in range(60)] for member in members])
    np.testing.assert_allclose(model.window_scores(), table.sum(axis=0), 1e-9)
    expected = [m.lof([rows[-1, s].tolist()]) for m, s in zip(members, model.subsets, strict=True)]
    assert model.score_one(rows[-1]) == pytest.approx(sum(expected), 1e-9)
    if rounding:
        rankings = [sorted(range(60), key=lambda p, row=row: -row[p]) for row in table]
        turns = [p for places in zip(*rankings, strict=True) for p in places]
        assert model.window_ranking().tolist()[:20] == list(dict.fromkeys(turns))[:20]


def test_every_later_feature_joins_some_member():
    model = FeatureBagging(2, seed=0)
    for index in range(50):
        model.learn_one({f"f{index}": 1})
    assert len({name for subset in model.subsets for name in subset}) == 50


@pytest.mark.parametrize("scaling", ["gaussian", "gamma"])
@pytest.mark.parametrize("shape", [2, 3000])
def test_unified_scores_equal_the_papers_scaling(scaling, shape):
    raw = np.random.default_rng(0).gamma(shape, size=400)
    scores = UnifiedScore(Column(), scaling, window_size=100).score_learn_many(raw[:, None])
    for index in range(100, 400):
        recent, score = raw[index - 100 : index], raw[index]
        fitted = stats.norm(recent.mean(), recent.std())
        if scaling == "gamma":
            mean, variance = recent.mean() - recent.min(), recent.var()
            fitted = stats.gamma(mean**2 / variance, recent.min(), variance / mean)
        expected = max(0, 1 - fitted.sf(score) / fitted.sf(recent.mean()))
        assert scores[index] == pytest.approx(expected, abs=1e-9)


def test_lof_is_regularised_by_its_baseline_of_one():
    rows = stream("continuous", 300)
    raw = np.maximum(IncrementalLOF().score_learn_many(rows)[21:] - 1, 0)
    expected = 2 * stats.norm(raw[-101:-1].mean(), raw[-101:-1].std()).cdf(raw[-1]) - 1
    model = UnifiedScore(IncrementalLOF(), window_size=100)
    assert model.score_learn_many(rows)[-1] == pytest.approx(max(expected, 0), abs=1e-9)


@pytest.mark.parametrize("scaling", ["gaussian", "gamma"])
def test_extreme_scores_keep_their_order_and_mask_nothing(scaling):
    model = UnifiedScore(Column(), scaling)
    model.learn_many(np.r_[np.random.default_rng(0).normal(size=500), 1e7, np.nan, np.inf][:, None])
    scores = model.score_many(np.array([[6, 10, 11, 100, 1e3, 1e6, 1e12, 1e100]]).T)
    assert (np.diff(scores) > 0).all() and scores[0] > 0.99 and scores[-1] < 1


@pytest.mark.parametrize(
    "detector", [IncrementalLOF(), preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)]
)
def test_unified_scores_suit_rivers_roc_auc(detector):
    rows = stream("continuous", 1500)
    labels = np.arange(1500) % 100 == 99
    rows[labels] = 8 * rows[labels] / np.linalg.norm(rows[labels], axis=1, keepdims=True)
    model, metric = UnifiedScore(detector), metrics.ROCAUC()
    for label, score in zip(labels[500:], loop(model, dicts(rows))[500:], strict=True):
        metric.update(bool(label), score)
    assert metric.get() > 0.9
    assert next(iter(model.explain_one({0: 0, 1: 30, 2: 0}))) == 1


def greedy_choice(table):
    """Schubert et al.'s algorithm on a table of [member, event]."""
    top = table.shape[1] // 50
    target = np.isin(np.arange(table.shape[1]), np.argsort(-table, axis=1)[:, :top])
    weights = np.where(target, 1 / target.sum(), 1 / (~target).sum())

    def correlation(a, b):
        covariance = np.cov(a, b, aweights=weights)
        return covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])

    others = sorted(range(len(table)), key=lambda i: -correlation(table[i], target))
    chosen = [others.pop(0)]
    while others:
        mean = table[chosen].mean(axis=0)
        others.sort(key=lambda i: correlation(table[i], mean))
        trial = [*chosen, others.pop(0)]
        if correlation(table[trial].mean(axis=0), target) > correlation(mean, target) + 1e-9:
            chosen = trial
    return sorted(chosen), [[correlation(a, b) for b in table] for a in table]


@pytest.mark.parametrize("seed", range(3))
def test_the_ensemble_equals_the_batch_algorithm(seed):
    random = np.random.default_rng(seed)
    rows = random.exponential(size=(601, 3)) @ random.random((3, 6)) ** 4
    model = GreedyEnsemble([Column(name) for name in range(6)], window_size=200)
    model.learn_many(rows[:-1])
    table = np.array(
        [UnifiedScore(Column(name), window_size=200).score_learn_many(rows) for name in range(6)]
    )
    chosen, similarity = greedy_choice(table[:, 400:600])
    assert model.selected == chosen
    np.testing.assert_allclose(model.similarity(), similarity, atol=1e-9)
    assert model.score_one(dicts(rows)[-1]) == pytest.approx(table[chosen, -1].mean())


def test_the_ensemble_drops_repeats_and_clones_fresh():
    model = GreedyEnsemble([IncrementalLOF(), IncrementalLOF(), WindowedIsolationForest(seed=0)])
    model.learn_many(stream("continuous", 1000))
    assert model.similarity()[0, 1] == pytest.approx(1)
    assert len(model.clone().detectors[0].window_scores()) == 0


@pytest.mark.parametrize("unknown", [None, np.nan])
def test_a_wrapped_river_detector_gets_the_last_known_value_for_an_unknown(unknown):
    events = dicts(stream("continuous", 600))
    gappy, filled = [*events], [*events]
    gappy[300], filled[300] = events[300] | {0: unknown}, events[300] | {0: events[299][0]}
    gappy[0], filled[0] = {0: unknown, 1: 0.5}, {1: 0.5}
    model = UnifiedScore(preprocessing.StandardScaler() | anomaly.OneClassSVM())
    scores = loop(model.clone(), gappy)
    assert scores.tolist() == loop(model, filled).tolist() and scores[301:].any()
