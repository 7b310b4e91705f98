import datetime

import numpy as np
import pytest
from sklearn.neighbors import LocalOutlierFactor

from streamlof import IncrementalLOF, IncrementalLoOP
from tests.detectors import naive
from tests.detectors.streams import KINDS, dicts, loop, stream
from tests.detectors.test_state_machine import assert_graph_equals

METRICS = ["euclidean", "manhattan", "chebyshev", "cosine"]


def learned(rows, **parameters):
    model = IncrementalLOF(**parameters)
    model.learn_many(np.asarray(rows, float))
    return model


def test_all_ties_are_neighbours():
    scores = learned([[x] for x in range(1, 8)], n_neighbors=3).window_scores()
    half = [1.0679012, 1.0679012, 1.0133929]
    assert scores == pytest.approx([*half, 0.8730159, *half[::-1]])


def test_a_query_beside_many_copies_is_ordinary():
    values = np.r_[np.random.default_rng(0).normal(size=700), np.zeros(300)]
    assert learned(values[:, None]).score_one({0: 0.001}) < 1.5


def test_a_window_with_one_location():
    model = learned([[3, 4]] * 50)
    assert (model.score_one({0: 3, 1: 4}), model.score_one({0: 3, 1: 5})) == (1.0, 100.0)
    assert model.window_scores().tolist() == [1.0] * 50


def test_scoring_starts_at_k_plus_one_events():
    scores = IncrementalLOF(n_neighbors=5).score_learn_many(stream("continuous", 8))
    assert (scores > 0).tolist() == [False] * 6 + [True] * 2


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("size", "width"), [(300, 8), (6000, 3), (400, 70)])
def test_equals_scikit_learn_without_ties(metric, size, width):
    rows = np.random.default_rng(1).normal(size=(3 * size + 50, width))
    model = learned(rows[:-50], window_size=size, metric=metric)
    peer = LocalOutlierFactor(novelty=True, metric=metric).fit(rows[-50 - size : -50])
    # scikit-learn adds 1e-10 to each mean distance, which shows where cosine distances are tiny.
    rtol = 1e-5 if (metric, width) == ("cosine", 3) else 1e-8
    np.testing.assert_allclose(model.window_scores(), -peer.negative_outlier_factor_, rtol=rtol)
    np.testing.assert_allclose(model.score_many(rows[-50:]), -peer.score_samples(rows[-50:]), rtol)


@pytest.mark.parametrize("duplicates", ["distinct", "count"])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_window_of_several_pages_equals_the_definition(kind, metric, duplicates):
    rows = stream(kind, 1500)
    if (kind, metric) == ("drift", "cosine"):
        rows -= rows[-100]  # the reference's dot product cannot resolve nearly parallel vectors
        rows[:, 1] = np.cos(rows[:, 1]) * 9
    model = learned(rows[:-5], n_neighbors=7, window_size=150, metric=metric, duplicates=duplicates)
    reference = naive.Neighborhoods(rows[-155:-5].tolist(), 7, getattr(naive, metric), duplicates)
    rtol = 1e-6 if metric == "cosine" else 1e-9  # that reference keeps 13 decimals of a distance
    np.testing.assert_allclose(model.window_scores(), [*map(reference.lof, range(150))], rtol)
    expected = [reference.lof([row]) for row in rows[-5:].tolist()]
    np.testing.assert_allclose(model.score_many(rows[-5:]), expected, rtol)


@pytest.mark.parametrize("kind", ["continuous", "grid"])
def test_a_million_events_end_as_exact_as_they_began_in_the_same_memory(kind):
    rows = stream(kind, 1_000_000)
    model = IncrementalLOF(n_neighbors=5, window_size=120)
    model.score_learn_many(rows[:200_000])
    memory = model._raw_memory_usage
    model.score_learn_many(rows[200_000:])
    assert model._raw_memory_usage < 1.1 * memory
    reference = naive.Neighborhoods(rows[-120:].tolist(), 5)
    np.testing.assert_allclose(model.window_scores(), [*map(reference.lof, range(120))], 1e-13)
    assert_graph_equals(model, reference)


@pytest.mark.parametrize("size", [300, 21_000])
@pytest.mark.parametrize("kind", ["continuous", "grid", "flood", "two-hot"])
@pytest.mark.parametrize("detector", [IncrementalLOF, IncrementalLoOP])
def test_a_large_batch_is_rebuilt_to_the_same_graph(detector, kind, size):
    rows = stream(kind, 22_000)
    rebuilt, updated = detector(2, size), detector(2, size)
    rebuilt.learn_many(rows[:21_500])
    updated.score_learn_many(rows[21_500 - size : 21_500])
    scores = [model.score_learn_many(rows[21_500:]) for model in (rebuilt, updated)]
    np.testing.assert_allclose(*scores, rtol=0, atol=1e-12)
    np.testing.assert_allclose(rebuilt.window_scores(), updated.window_scores(), 0, 1e-12)


def test_an_update_touches_no_more_points_in_a_larger_window():
    def touched(size):
        rows = stream("continuous", 2 * size + 100)
        model = learned(rows[:-100], n_neighbors=10, window_size=size)
        lists, counts = model._feed.engine.model.graph.lists, []
        for x in dicts(rows[-100:]):
            model.window_scores()  # leaves no lrd stale
            before = lists.records.copy()
            model.learn_one(x)
            counts.append(np.count_nonzero(lists.records != before))
        return np.mean(counts)

    small, large = touched(1000), touched(16_000)
    assert large < 1.2 * small < 150


def test_equidistant_points_take_no_more_room_than_others():
    spread = np.random.default_rng(0).normal(size=(300, 300))
    assert learned(np.eye(300))._raw_memory_usage < 1.2 * learned(spread)._raw_memory_usage


def test_forgetting_an_event_is_never_having_seen_it():
    rows = stream("continuous", 220)
    model, other = learned(rows[:200]), learned(np.delete(rows[:200], 9, axis=0))
    model.forget_one(dicts(rows)[9])
    assert model.window_scores().tolist() == other.window_scores().tolist()
    assert model.score_many(rows).tolist() == other.score_many(rows).tolist()


def test_forgetting_frees_a_place_and_takes_the_oldest_copy():
    model = learned([[1], [5], [2], [5], [9]], n_neighbors=2, window_size=5)
    model.forget_one({0: 5})
    model.learn_one({0: 20})
    expected = learned([[1], [2], [5], [9], [20]], n_neighbors=2).window_scores()
    assert model.window_scores().tolist() == expected.tolist()


@pytest.mark.parametrize("x", [{0: 7}, {0: 1, "other": 1}, {0: None}])
def test_forgetting_what_is_not_there(x):
    with pytest.raises(KeyError, match="no event"):
        learned([[1], [1]]).forget_one(x)


def test_forgetting_an_event_with_an_unknown_value():
    model = learned([[1, 1], [np.nan, 2], [8, 3], [9, 4]], n_neighbors=1)
    model.forget_one({0: None, 1: 2})
    assert len(model.window_scores()) == 3


def test_a_time_window_is_the_same_whatever_the_order():
    rows, start = stream("continuous", 400), datetime.datetime(2026, 3, 29)
    times = np.array([start + datetime.timedelta(minutes=minute) for minute in range(400)])
    order = np.random.default_rng(0).permutation(400)
    model = IncrementalLOF(window_time=datetime.timedelta(hours=2))
    model.learn_many(rows[order], times[order])
    assert model.window_scores().tolist() == learned(rows[-121:]).window_scores().tolist()


@pytest.mark.parametrize("kind", ["continuous", "grid", "flood"])
@pytest.mark.parametrize("detector", [IncrementalLOF, IncrementalLoOP])
def test_scaled_scores_do_not_depend_on_units(detector, kind):
    rows = stream(kind, 1500)
    scores = [
        detector(window_size=300, scale=True).score_learn_many(rows * units)
        for units in ([1, 1, 1], [2.0**-40, 1, 2.0**30])
    ]
    np.testing.assert_allclose(*scores, rtol=1e-12)


@pytest.mark.parametrize("metric", METRICS)
def test_scaling_keeps_all_points_in_the_same_coordinates(metric):
    rows = stream("continuous", 900)
    rows[300:, 0] *= 1000
    rows[:860, 2] = 5
    model = learned(rows, window_size=100, scale=True, metric=metric)
    scales = model._feed.engine.model.graph.space.scales
    assert 0.6 < scales.weights[0] * 1000 < 1.6
    scaled = (rows[-100:] - scales.centres) * scales.weights
    reference = naive.Neighborhoods(scaled.tolist(), 20, getattr(naive, metric))
    rtol = 1e-6 if metric == "cosine" else 1e-9
    np.testing.assert_allclose(model.window_scores(), [*map(reference.lof, range(100))], rtol)


def test_scaling_sees_a_small_change_in_a_constant_feature():
    model = learned(np.c_[stream("continuous", 500), np.full(500, 7.0)], scale=True)
    assert model.score_one({3: 7.0}) < 1.2 and model.score_one({3: 7.001}) > 5


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("detector", [IncrementalLOF, IncrementalLoOP])
def test_extreme_magnitudes_give_finite_scores(detector, metric, scale):
    random = np.random.default_rng(0)
    rows = random.normal(size=(600, 2)) * 10.0 ** random.choice(
        [-300, -125, -125, -125, 0, 149], (600, 1)
    )
    model = detector(n_neighbors=3, window_size=100, metric=metric, scale=scale)
    assert np.isfinite(loop(model, dicts(rows))).all() and np.isfinite(model.window_scores()).all()


def test_loop_stays_exact_where_it_follows_reverse_neighbours():
    rows = stream("continuous", 7000)
    model, fresh = IncrementalLoOP(3, 3000), IncrementalLoOP(3, 3000)
    model.learn_many(rows)
    fresh.learn_many(rows[-3000:])
    distances = np.linalg.norm(rows[-3000:, None] - rows[-3000:], axis=2)
    nearest = np.argsort(distances, axis=1)[:, 1:4]
    deviations = np.sqrt((np.take_along_axis(distances, nearest, 1) ** 2).mean(axis=1))
    plof = deviations / deviations[nearest].mean(axis=1) - 1
    for exact in (model, fresh):
        assert exact.score_many(rows[-1:] + 100) == 1  # which takes the normaliser
        assert exact._feed.engine.model.normaliser == pytest.approx(
            3 * np.sqrt(np.mean(plof**2)), 1e-12
        )
