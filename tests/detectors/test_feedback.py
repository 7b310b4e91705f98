"""`FeedbackDetector`: its formula, and what labels of any quality do to the ranking."""

import pickle

import numpy as np
import pandas
import pytest
from river import anomaly, compose

from streamlof import FeedbackDetector, HybridDetector, IncrementalLOF, storage
from tests.detectors import naive_feedback
from tests.detectors.streams import dicts, loop

NAMES = ("a", "b", "c", "d")
KNOWN, HARMLESS, NEW = np.array([[3, 3, 0, 0], [0, -7, 0, 0], [0, 0, 0, 9]], float)


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 4))


def near(kind, count, seed=1):
    return kind + noise(count, seed) / 3


def taught(detector=None, count=12, wrong=()):
    model = FeedbackDetector(detector, seed=0)
    model.learn_many(noise(600))
    for at, (known, harmless) in enumerate(
        zip(near(KNOWN, count), near(HARMLESS, count), strict=True)
    ):
        model.label_one(known, at not in wrong)
        model.label_one(harmless, at in wrong)
    return model


def means(model):
    return [model.score_many(near(kind, 20, seed=2)).mean() for kind in (KNOWN, HARMLESS, NEW)]


def test_scores_are_those_of_the_plain_formula():
    rows, extra, queries = noise(400), 3 * noise(6, seed=1), 3 * noise(20, seed=2)
    model, bare, labels = FeedbackDetector(seed=0), HybridDetector(seed=0), [1, 0, 0, 1, 1, 0]
    scores = bare.score_learn_many(rows)
    assert model.score_learn_many(rows).tolist() == scores.tolist()
    for row, label in zip(extra, labels, strict=True):
        model.label_one(row, label)
    labelled, asked = (
        list(zip(each, bare.score_many(each), strict=True)) for each in (extra, queries)
    )
    recent = list(zip(rows, scores, strict=True))[-96:]
    expected = naive_feedback.corrected(labelled, labels, recent, asked)
    found = list(map(naive_feedback.evidence, model.score_many(queries)))
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "make", [lambda: None, IncrementalLOF, lambda: compose.Discard("x") | IncrementalLOF()]
)
@pytest.mark.parametrize("wrong", [(), (3,)])
def test_labels_reverse_a_ranking_and_a_new_kind_still_stands_out(make, wrong):
    known, harmless, _ = means(taught(make(), count=0))
    assert known < harmless
    model = taught(make(), wrong=wrong)
    known, harmless, new = means(model)
    assert min(known, new) > max(harmless, np.quantile(model.score_many(noise(300, seed=3)), 0.99))


@pytest.mark.parametrize("label", [True, False])
def test_labels_of_one_class_move_their_like_and_keep_the_rest_in_order(label):
    model = taught(count=0)
    before = means(model)[0]
    for row in near(KNOWN, 40):
        model.label_one(row, label)
    known, _, new = means(model)
    assert (known > before) == label
    assert new > np.quantile(model.score_many(noise(300, seed=3)), 0.99)


def test_a_new_kind_stands_out_though_the_labels_have_belied_the_detector():
    model, rows = FeedbackDetector(seed=0), np.random.default_rng(0).normal(size=(6000, 8))
    for feature, size in enumerate((6, -10, 12)):
        rows[25 * feature :: 100, feature] += size
    for block in np.split(rows, 60):
        model.learn_many(block)
        for at in (0, 25, 50):
            model.label_one(block[at], at == 0)
    new, harmless = rows[1:20] + 8 * np.eye(8)[6], rows[1:20] + 12 * np.eye(8)[2]
    assert np.median(model.score_many(new)) > 0.9 > 0.2 > np.median(model.score_many(harmless))


def test_a_repeat_changes_nothing_and_a_contradiction_replaces():
    models = [taught(count=2) for _ in range(2)]
    for model, labels in zip(models, ([True, True, False, False], [False]), strict=True):
        for label in labels:
            model.label_one(dict(enumerate(NEW)), label)
    assert means(models[0]) == means(models[1])
    assert models[0].n_labels == 5


def test_the_store_is_bounded_keeps_the_rarer_class_and_outlives_the_window():
    model = taught(HybridDetector(seed=0, window_size=200), count=4)
    for row in noise(200, seed=4):
        model.label_one(row, False)
    model.learn_many(noise(1000, seed=5))
    known, harmless, _ = means(model)
    assert (model.n_labels, known > harmless) == (192, True)


@pytest.mark.parametrize(
    "copied", [lambda m: storage.loads(storage.dumps(m)), lambda m: pickle.loads(pickle.dumps(m))]
)
def test_dicts_frames_and_copies_agree_to_the_bit(copied):
    rows = noise(900)
    rows[::41, 2] = np.nan
    by_dicts, by_frames = FeedbackDetector(seed=0), FeedbackDetector(seed=0)
    for start in range(0, len(rows), 150):
        events = dicts(rows[start : start + 150], NAMES)
        frame = pandas.DataFrame(events)[list(reversed(NAMES))]
        scores = loop(by_dicts, events)
        assert by_frames.score_learn_many(frame).tolist() == scores.tolist()
        by_dicts.label_one(events[scores.argmax()], start % 300 == 0)
        by_frames.label_one(frame.iloc[scores.argmax()], start % 300 == 0)
        by_frames = copied(by_frames)


def test_a_time_is_no_feature_and_a_label_may_come_before_any_event():
    model = FeedbackDetector(HybridDetector(seed=0, window_time=500, time_field="at"))
    model.label_one({"a": 4.0, "at": 0}, True)
    for second, (value, *_) in enumerate(noise(400).tolist()):
        model.learn_one({"a": value, "at": second})
    model.label_one({"a": 4.0, "at": 7}, False)
    assert model.n_labels == 1
    assert model.score_one({"a": 1.0, "at": 0}) == model.score_one({"a": 1.0, "at": 399})


def test_one_of_rivers_detectors_learns_from_labels():
    model = FeedbackDetector(anomaly.HalfSpaceTrees(n_trees=3, window_size=50, seed=0))
    loop(model, dicts(0.5 + noise(200) / 20, NAMES))
    high, low = (dict.fromkeys(NAMES, value) for value in (0.9, 0.1))
    model.label_one(high, False)
    model.label_one(low, True)
    assert model.score_one(low) > model.score_one(high)


@pytest.mark.parametrize(
    ("x", "label"), [({0: 1}, "yes"), ({0: 1}, -1), ({0: "a"}, True), ({0: np.inf}, True)]
)
def test_a_bad_label_changes_nothing(x, label):
    model = taught(count=1)
    before = storage.dumps(model)
    with pytest.raises((TypeError, ValueError)):
        model.label_one(x, label)
    assert storage.dumps(model) == before
