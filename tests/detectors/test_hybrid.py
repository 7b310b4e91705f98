import math

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from streamlof import HybridDetector, IncrementalLOF, WindowedIsolationForest
from tests.detectors.streams import stream


def units(recent):
    """Each feature's median, weight, edge and number of changes."""
    columns = []
    for values in recent.T:
        median = np.sort(values)[len(values) // 2]
        changes = np.sort(np.abs(values - median)[values != median])
        if not len(changes):
            columns.append((median, 0, np.inf, 0))
            continue
        clip, edge = (changes[int(share * (len(changes) - 1))] for share in (0.9, 0.99))
        columns.append((median, 1 / np.minimum(changes, clip).mean(), edge, len(changes)))
    return np.array(columns).T


def reference_scores(rows, forest_scores):
    """The definition, from scratch for each event."""
    scores, distances, due, centre, spread = np.zeros(len(rows)), [], 19, 0.0, 1.0
    for count, x in list(enumerate(rows))[due:]:
        recent = rows[:count][-512:]
        if count == due:
            due += len(recent) // 2
            (medians, weights, edges, changes), few = units(recent), 0.05 * len(recent)
            if distances:
                usual = np.sort(distances[-1024:])
                centre = usual[len(usual) // 2]
                spread = usual[len(usual) * 9 // 10] - centre + 0.1
        gaps, rare = np.abs(x - medians), changes < few
        boosted = weights * np.where(rare, max(few / max(changes[rare].sum(), 1), 1), 1)
        novel = (weights == 0) & (gaps > 0)
        novelty = 25 * (1 + np.log1p(gaps / np.where(medians, np.abs(medians), 1))[novel])
        squares = np.sort((((recent - x) * boosted) ** 2).sum(axis=1)) + (novelty**2).sum()
        distances.append(np.sqrt(squares[: math.ceil(len(recent) / 16)]).mean())
        u = -2 + max(
            (distances[-1] - centre) / spread,
            (forest_scores[count] - 0.5) / 0.075,
            ((gaps / edges).max() - 1.5) / 0.125,
        )
        odds = (u + math.hypot(u, 1)) / 2
        scores[count] = odds / (1 + odds) if count >= 32 else 0.0
        weights[novel], edges[novel], changes[novel] = 1 / gaps[novel], gaps[novel], 1
    return scores


def walk(forest, x):
    """The forest's score, a tree at a time."""
    lengths = []
    for node in range(50, 100):
        while node < len(forest.splits):
            node = 2 * node + (x[forest.columns[node]] >= forest.splits[node])
        lengths.append(forest.lengths[node - len(forest.splits)])
    return 2 ** -np.mean(lengths)


@pytest.mark.parametrize("kind", ["continuous", "grid", "flood", "one-hot", "drift"])
def test_equals_the_definition(kind):
    flag = np.isin(np.arange(2300), [700, 720, 1900]) * np.arange(2300) + 5
    rows = np.c_[stream(kind, 2300), flag]
    model, scores, forest_scores = HybridDetector(seed=0), [], []
    for x in rows:
        forest_scores.append(walk(model._feed.engine.model.forest, x))
        scores.append(model.score_one(x))
        model.learn_one(x)
    np.testing.assert_allclose(scores, reference_scores(rows, forest_scores), rtol=1e-9)


def test_scores_do_not_depend_on_units():
    rows = stream("continuous", 1500)
    scaled = rows * [1e-9, 1, 1e12] + [0, 500, 0]
    scores = [HybridDetector(seed=0).score_learn_many(each) for each in (rows, scaled)]
    np.testing.assert_allclose(*scores, rtol=1e-9)


@pytest.mark.parametrize("constant", [0.0, 7.0])
def test_sees_a_change_in_a_constant_and_ranks_far_above_near(constant):
    model = HybridDetector(seed=0)
    usual = model.score_learn_many(np.c_[stream("continuous", 2000), np.full(2000, constant)])
    steps = [1e-3, 1, 1e3, 1e9]
    changed = [model.score_one({3: constant + step}) for step in steps]
    beyond = [model.score_one({0: 6 + step, 3: constant}) for step in steps]
    for scores in (changed, beyond):
        assert usual[300:].max() < scores[0] and scores[-1] < 1 and (np.diff(scores) > 0).all()


def test_finds_both_the_clump_that_lof_misses_and_the_local_outliers_that_a_forest_misses():
    random = np.random.default_rng(0)
    labels = random.random(4000) < 0.04
    clump = np.where(labels[:, None], 6, 0) + random.normal(size=(4000, 4))
    angles = random.uniform(0, 2 * np.pi, 4000)
    ring = np.c_[np.cos(angles), np.sin(angles)] + random.normal(0, 0.02, (4000, 2))
    ring[labels] *= random.uniform(0.5, 0.8, (labels.sum(), 1))

    def area(model, rows):
        return roc_auc_score(labels[500:], model.score_learn_many(rows)[500:])

    for rows, other in ((clump, IncrementalLOF()), (ring, WindowedIsolationForest(seed=0))):
        assert area(HybridDetector(seed=0), rows) > max(area(other, rows), 0.9)
