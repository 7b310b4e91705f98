"""Ordinary Python habits neither crash a detector nor make it silently wrong."""

import copy
import datetime
import itertools
import pickle
import threading

import joblib
import numpy as np
import pandas
import pytest
from river import anomaly, checks

from streamlof import (
    GreedyEnsemble,
    IncrementalLOF,
    IncrementalLoOP,
    Monitor,
    UnifiedScore,
    WindowedIsolationForest,
    storage,
)
from tests.detectors.interrupts import interrupted
from tests.detectors.streams import KINDS, dicts, loop, stream
from tests.detectors.test_every_detector import (
    DETECTORS,
    EVENTS,
    NAMES,
    ROWS,
    WINDOWED,
    sparse_events,
    with_a_window,
)


@pytest.fixture(params=DETECTORS)
def make(request):
    return DETECTORS[request.param]


@pytest.mark.parametrize("name", WINDOWED)
def test_an_interrupted_batch_leaves_the_model_that_learned_its_start(name):
    first, batch, later = stream("grid", 20)[:, :2], ROWS[:120], ROWS[120:200]

    def started():
        model = WINDOWED[name]()
        model.learn_many(first)
        return model

    expected = []
    for count in range(len(batch) + 1):
        model = started()
        model.learn_many(batch[:count])
        expected.append(model.score_learn_many(later).tolist())
    reached = set()
    for lines in itertools.count(0, 131 if name == "bagging" else 7):
        model = started()
        if not interrupted(lambda model=model: model.learn_many(batch), lines):
            break
        saved = storage.loads(storage.dumps(model))
        reached.add(expected.index(model.score_learn_many(later).tolist()))
        assert saved.score_learn_many(later).tolist() in expected
    assert len(reached) > 3


def test_an_interrupted_rebuild_from_a_large_batch_is_all_or_nothing():
    rows, outcomes = stream("continuous", 20_100), set()
    for lines in itertools.count(0, 149):
        model = IncrementalLOF(3, 5000)
        model.learn_many(rows[:100])
        stopped = interrupted(lambda model=model: model.learn_many(rows[100:]), lines)
        outcomes.add(model.window_scores().tobytes())
        if not stopped:
            break
    assert len(outcomes) == 2


@pytest.mark.parametrize("duplicates", ["distinct", "count"])
@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "cosine"])
@pytest.mark.parametrize("detector", [IncrementalLOF, IncrementalLoOP])
@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_continues_to_the_last_bit_whatever_ties(kind, detector, metric, duplicates):
    rows = stream(kind, 1500)
    model = detector(6, 150, metric=metric, duplicates=duplicates)
    model.learn_many(rows[:1000])
    other = copy.copy(model)
    assert model.window_scores().tolist() == other.window_scores().tolist()
    assert (model.score_learn_many(rows[1000:]) == other.score_learn_many(rows[1000:])).all()


def test_a_model_mapped_read_only_learns_as_the_original(make, tmp_path):
    model = make()
    model.learn_many(ROWS[:300])
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    assert (mapped.score_learn_many(ROWS[300:]) == model.score_learn_many(ROWS[300:])).all()


def test_models_sent_to_other_processes_learn_as_the_originals():
    models = [DETECTORS[name]() for name in ("lof", "hybrid")]
    for model in models:
        model.learn_many(ROWS[:300])
    jobs = (joblib.delayed(model.score_learn_many)(ROWS[300:]) for model in models)
    for model, scores in zip(models, joblib.Parallel(2, max_nbytes=100)(jobs), strict=True):
        assert (scores == model.score_learn_many(ROWS[300:])).all()


def test_a_copy_taken_while_another_thread_learns_is_one_that_the_model_passed_through(make):
    model, other, batches = make(), make(), np.split(stream("continuous", 6000), 40)
    states = {storage.dumps(other)}
    for batch in batches:
        other.learn_many(batch)
        states.add(storage.dumps(other))
    learner = threading.Thread(target=lambda: list(map(model.learn_many, batches)))
    learner.start()
    while learner.is_alive():
        assert storage.dumps(model) in states
        assert storage.dumps(pickle.loads(pickle.dumps(model))) in states
    assert storage.dumps(model) == storage.dumps(other)


@pytest.mark.parametrize("wrap", [UnifiedScore, lambda inner: anomaly.QuantileFilter(inner, 0.9)])
def test_a_nested_ensemble_clones_untrained_and_takes_a_seed(wrap):
    model = wrap(GreedyEnsemble([IncrementalLOF(), WindowedIsolationForest()]))
    loop(model, EVENTS)
    assert model.clone().score_one({"a": 50}) == 0.0
    seeded = [model.clone(checks.utils.seed_params(model._get_params(), 1)) for _ in range(2)]
    assert loop(seeded[0], EVENTS).tolist() == loop(seeded[1], EVENTS).tolist()
    scores = [Monitor(model, seed=1).process_many(EVENTS).score.tolist() for _ in range(2)]
    assert scores[0] == scores[1]


def test_an_array_is_not_silently_taken_for_new_features(make):
    named, unnamed, frame = make(), make(), pandas.DataFrame(ROWS, columns=NAMES)
    named.learn_many(frame), unnamed.learn_many(ROWS)
    expected = named.score_many(frame).tolist()
    for action in (lambda: named.score_many(ROWS), lambda: named.learn_one(ROWS[0])):
        with pytest.raises(ValueError, match="lacks the model's feature 'a'"):
            action()
    with pytest.raises(ValueError, match="learned from an array"):
        unnamed.score_many(frame)
    assert named.score_many(frame).tolist() == unnamed.score_many(ROWS).tolist() == expected


@pytest.mark.parametrize("unit", ["m", "s", "ms", "ns"])
def test_a_numpy_duration_counts_in_seconds(unit):
    minutes = np.arange(600).astype("m8[m]").astype(f"m8[{unit}]")
    one, many = (IncrementalLOF(window_time=minutes[90]) for _ in range(2))
    many.learn_many(ROWS, minutes)
    for x, t in zip(EVENTS, minutes, strict=True):
        one.learn_one(x, t=t)
    assert len(one.window_scores()) == len(many.window_scores()) == 91


def test_a_parameter_cannot_be_set_but_can_be_cloned():
    model, other = IncrementalLOF(), IncrementalLOF(n_neighbors=5)
    model.learn_many(ROWS), other.learn_many(ROWS)
    for detector, name in [(model, "n_neighbors"), (UnifiedScore(model), "detector")]:
        with pytest.raises(AttributeError, match=f"{name} cannot be changed"):
            setattr(detector, name, 5)
    model.note = "kept"
    changed = model.clone({"n_neighbors": 5}, include_attributes=True)
    assert (changed.note, changed.window_scores().tolist()) == ("kept", [*other.window_scores()])


def test_a_label_is_not_taken_for_a_time(make):
    with pytest.raises(TypeError):
        make().learn_one(EVENTS[0], 1)


def test_one_tree_gives_scores_that_vary():
    scores = WindowedIsolationForest(n_trees=1, seed=0).score_learn_many(ROWS)
    assert len(set(scores[100:])) > 10


@with_a_window
def test_one_time_a_day_ahead_costs_no_later_score(make):
    times = np.arange(600.0)
    wild = np.where(times == 300, 86_700, times)
    expected = make(window_time=100).score_learn_many(ROWS, np.where(times == 300, 299, times))
    scores = make(window_time=100).score_learn_many(ROWS, wild)
    np.testing.assert_allclose(scores, expected, atol=0.05)  # a forest renews a tree an event later
    model = make(window_time=datetime.timedelta(seconds=100), time_field="at")
    events = [x | {"at": at} for x, at in zip(dicts(ROWS), wild.tolist(), strict=True)]
    loop(model, events[:301])
    assert loop(copy.deepcopy(model), events[301:]).tolist() == scores[301:].tolist()


def test_a_sparse_model_that_is_copied_at_every_step_is_unchanged(make):
    model, events, scores = make(), sparse_events(260), []
    for x in events:
        scores.append(model.score_one(x))
        model = copy.deepcopy(model)
        model.learn_one(x)
    assert scores == loop(make(), events).tolist()
