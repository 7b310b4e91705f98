"""What holds for all the detectors."""

import concurrent.futures
import copy
import datetime
import itertools
import pickle

import numpy as np
import pandas
import polars
import pyarrow
import pytest
from river import anomaly, checks, compose, datasets, evaluate, metrics, preprocessing

import streamlof
from streamlof import (
    FeatureBagging,
    FeedbackDetector,
    GreedyEnsemble,
    HybridDetector,
    IncrementalLOF,
    IncrementalLoOP,
    SeriesDetector,
    UnifiedScore,
    WindowedIsolationForest,
)
from tests.detectors.streams import dicts, loop, stream

WINDOWED = {
    "lof": lambda **more: IncrementalLOF(window_size=200, **more),
    "scaled": lambda **more: IncrementalLOF(window_size=200, scale=True, **more),
    "loop": lambda **more: IncrementalLoOP(window_size=200, **more),
    "forest": lambda **more: WindowedIsolationForest(window_size=200, seed=0, **more),
    "bagging": lambda **more: FeatureBagging(4, window_size=200, seed=0, **more),
    "hybrid": lambda **more: HybridDetector(seed=0, **more),
}
WITH_A_WINDOW = WINDOWED | {
    "unified": lambda **more: UnifiedScore(WINDOWED["lof"](**more)),
    "feedback": lambda **more: FeedbackDetector(WINDOWED["lof"](**more)),
    "ensemble": lambda **more: GreedyEnsemble([WINDOWED[n](**more) for n in ("lof", "forest")]),
}
DETECTORS = WITH_A_WINDOW | {"series": SeriesDetector}
NAMES = ("a", "b", "c")
ROWS = stream("continuous", 600)
EVENTS = dicts(ROWS, NAMES)


@pytest.fixture(params=DETECTORS)
def make(request):
    return DETECTORS[request.param]


with_a_window = pytest.mark.parametrize("make", WITH_A_WINDOW.values(), ids=WITH_A_WINDOW)


def sparse_events(count):
    """Keys come, go and return, and some values are unknown."""
    random, events = np.random.default_rng(0), []
    for index in range(count):
        keys = random.integers(0, 5, size=3) + index // 40 % 30
        events.append({f"k{key}": int(key) % 4 or None for key in keys} | {"x": random.normal()})
    return events


class LocalCreditCard:
    def take(self, count):
        random = np.random.default_rng(0)
        for index in range(count):
            row = random.normal(size=6) * (6 if index % 97 == 96 else 1)
            yield (
                {f"v{column}": value for column, value in enumerate(row.tolist())},
                index % 97 == 96,
            )


@pytest.mark.parametrize(
    "kind",
    [
        IncrementalLOF,
        IncrementalLoOP,
        WindowedIsolationForest,
        FeatureBagging,
        HybridDetector,
        SeriesDetector,
        UnifiedScore,
        GreedyEnsemble,
        FeedbackDetector,
    ],
)
def test_passes_all_of_rivers_checks(kind, monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", LocalCreditCard)
    model = kind(**next(kind._unit_test_params()))
    assert not model._unit_test_skips()
    checks.check_estimator(model)


def test_works_in_a_pipeline(make):
    pipeline = compose.Select("a", "b") | preprocessing.StandardScaler() | make()
    pipeline.learn_many(pandas.DataFrame(EVENTS[:300]))
    scores, far = loop(pipeline, EVENTS[300:]), {"a": 20, "b": -9, "c": 0}
    assert pipeline.score_one(far) > np.quantile(scores, 0.98)
    assert "%" in pipeline.debug_one(far)


def test_goes_on_learning_behind_a_quantile_filter(make):
    model, flagged = anomaly.QuantileFilter(make(), q=0.95), []
    assert model.score_one(EVENTS[0]) == 0.0
    for x in dicts(stream("continuous", 2000), NAMES):
        flagged.append(model.classify(model.score_one(x)))
        model.learn_one(x)
    assert np.mean(flagged[1000:]) < 0.25
    assert model.classify(model.score_one({"a": 30, "b": 30, "c": 30}))


def test_works_behind_a_threshold_filter(make):
    threshold = np.quantile(loop(make(), EVENTS)[300:], 0.99)
    model = anomaly.ThresholdFilter(make(), threshold)
    loop(model, EVENTS)
    assert model.classify(model.score_one({"a": 30, "b": 30, "c": 30}))
    assert not model.classify(model.score_one({"a": 0, "b": 0, "c": 0}))


@with_a_window
def test_works_in_progressive_validation(make):
    metric = metrics.RollingPRAUC(window_size=1000)
    assert evaluate.progressive_val_score(LocalCreditCard().take(1000), make(), metric).get() > 0.8


@pytest.mark.parametrize("kind", ["continuous", "grid"])
def test_batches_of_any_size_and_type_equal_the_loop(make, kind):
    rows = stream(kind, 700)
    rows[::37, 1] = np.nan
    expected = loop(make(), dicts(rows, NAMES)).tolist()
    columns = {name: rows[:, index] for index, name in reversed(list(enumerate(NAMES)))}
    for frame in (
        rows,
        pandas.DataFrame(columns),
        polars.DataFrame(columns),
        pyarrow.table(columns),
    ):
        model, cuts = make(), [0, 1, 1, 4, 30, 31, 400, 700]
        parts = [model.score_learn_many(frame[a:b]) for a, b in itertools.pairwise(cuts)]
        assert np.concatenate(parts).tolist() == expected


def test_learn_many_and_score_many_equal_their_loops(make):
    model, other, queries = make(), make(), stream("continuous", 2500, seed=1)
    model.learn_many(ROWS)
    for x in dicts(ROWS):
        other.learn_one(x)
    assert model.score_many(queries).tolist() == [other.score_one(x) for x in dicts(queries)]


def test_scoring_changes_no_later_result(make):
    model, events, scores = make(), sparse_events(900), []
    for index, x in enumerate(events):
        scores.append(model.score_one(x))
        for _ in range(1000 if index == 500 else index % 2):
            model.score_one({"x": 9, f"never learned {index % 50}": 1, f"k{index % 40}": None})
        model.learn_one(x)
    assert scores == loop(make(), events).tolist()


def test_key_order_does_not_matter(make):
    events = sparse_events(500)
    backwards = [dict(reversed(x.items())) for x in events]
    assert loop(make(), events).tolist() == loop(make(), backwards).tolist()


@pytest.mark.parametrize("way", ["pickle", "deepcopy", "file"])
def test_a_copy_continues_identically(make, way, tmp_path):
    model, events = make(), sparse_events(900)
    loop(model, events[:450])
    if way == "file":
        streamlof.save(model, tmp_path / "model")
        twin = streamlof.load(tmp_path / "model")
    else:
        twin = copy.deepcopy(model) if way == "deepcopy" else pickle.loads(pickle.dumps(model))
    assert loop(model, events[450:]).tolist() == loop(twin, events[450:]).tolist()
    assert loop(model.clone(), EVENTS).tolist() == loop(make(), EVENTS).tolist()


@pytest.mark.parametrize("unknown", [None, np.nan, pandas.NA])
def test_an_unknown_value_poisons_nothing(make, unknown):
    events = [{"a": unknown, "b": 0, "c": 0}, *EVENTS, {"a": 50, "b": 50, "c": -50}]
    scores = loop(make(), events)
    assert np.isfinite(scores).all() and scores[-1] == scores.max()


@with_a_window
@pytest.mark.parametrize("count", [120, 121])
def test_an_unknown_value_is_the_median(make, count):
    model = make()
    loop(model, [*EVENTS[:count], {"a": None, "b": 0, "c": 0}])
    median = np.median(ROWS[:count, 0])
    assert model.score_one({"a": None, "b": 2.5}) == model.score_one({"a": median, "b": 2.5})


def test_a_masked_value_is_unknown(make):
    masked = np.ma.masked_greater(ROWS, 2)
    expected = make().score_learn_many(masked.filled(np.nan))
    assert make().score_learn_many(masked).tolist() == expected.tolist()


def test_booleans_and_numpy_scalars_are_numbers(make):
    model = make()
    loop(model, EVENTS)
    expected = model.score_one({"a": 1.0, "b": 2.0, "c": 3.0})
    assert model.score_one({"a": True, "b": np.float32(2), "c": np.int8(3)}) == expected
    assert type(expected) is float


@pytest.mark.parametrize("name", ["a", "new"])
@pytest.mark.parametrize("value", [np.inf, -1e200, 10**400, "slow", "1.5", [1], 1j])
def test_a_bad_value_is_named_and_changes_nothing(make, name, value):
    model, other = make(), make()
    loop(model, EVENTS[:100]), loop(other, EVENTS[:100])
    bad = EVENTS[0] | {name: value}
    batch = pandas.DataFrame([*EVENTS[:500], bad, *EVENTS[500:]], dtype=object)
    for method, argument in [
        (model.learn_one, bad),
        (model.score_one, bad),
        (model.explain_one, bad),
        (model.learn_many, batch),
        (model.score_learn_many, batch),
    ]:
        with pytest.raises((TypeError, ValueError), match=f"feature '{name}'"):
            method(argument)
    assert loop(model, EVENTS[100:200]).tolist() == loop(other, EVENTS[100:200]).tolist()


def test_a_bad_value_in_an_array_is_named_with_its_row(make):
    model, rows = make(), ROWS.copy()
    rows[500, 1] = np.inf
    with pytest.raises(ValueError, match="feature 1 in row 500"):
        model.learn_many(rows)
    assert model.score_one({0: 1}) == 0.0


def test_a_key_counts_from_when_it_is_first_seen(make):
    model = make()
    model.learn_many(stream("continuous", 5000))
    loop(model, dicts(np.c_[ROWS, ROWS[::-1, 0]], (0, 1, 2, "late")) * 4)
    assert model.score_one({0: 2, 1: 2, "late": 30}) > model.score_one({0: 2, 1: 2, "late": 0})


@with_a_window
def test_features_that_have_left_give_their_memory_back(make):
    model, other = make(), make()
    model.learn_one({f"burst {index}": 1 for index in range(500)} | EVENTS[0])
    for detector in (model, other):
        detector.learn_many(pandas.DataFrame(EVENTS * 10))
    assert model._raw_memory_usage < 1.3 * other._raw_memory_usage


def test_the_caller_may_change_what_was_learned(make):
    model, rows, x = make(), ROWS.copy(), {0: 1.0}
    model.learn_many(rows)
    model.learn_one(x)
    before = model.score_many(ROWS).tolist()
    rows[:], x[0] = 1e6, 1e6
    assert model.score_many(ROWS).tolist() == before


@with_a_window
def test_times_in_any_form_agree(make):
    seconds = 1.8e9 + np.random.default_rng(0).permutation(600) / 8 + np.arange(600)
    stamps = [datetime.datetime.fromtimestamp(time, datetime.UTC) for time in seconds]
    expected = make(window_time=100).score_learn_many(ROWS, seconds).tolist()
    timed = [x | {"at": at} for x, at in zip(EVENTS, stamps, strict=True)]
    parameters = {"window_time": datetime.timedelta(seconds=100), "time_field": "at"}
    assert loop(make(**parameters), timed).tolist() == expected
    for frame in (pandas.DataFrame(timed), polars.DataFrame(timed)):
        assert make(**parameters).score_learn_many(frame).tolist() == expected
    assert expected != make().score_learn_many(ROWS).tolist()


@with_a_window
@pytest.mark.parametrize("t", [None, np.nan, np.inf, "noon", pandas.NaT])
def test_a_time_window_needs_a_time(make, t):
    with pytest.raises((TypeError, ValueError), match="time"):
        make(window_time=5).learn_one(EVENTS[0], t=t)


def test_a_planted_feature_is_named_first_in_mixed_units(make):
    random, units = np.random.default_rng(0), 10.0 ** np.arange(-3, 5)
    model, hits = make(), 0
    model.learn_many(random.normal(size=(1000, 8)) * units)
    for trial in range(200):
        row = random.normal(size=8)
        row[trial % 8] = 8 * (-1) ** (trial // 8)
        shares = model.explain_one(dict(enumerate(row * units)))
        assert sum(shares.values()) == pytest.approx(1) and min(shares.values()) >= 0
        hits += next(iter(shares)) == trial % 8
    assert hits >= 190


@pytest.mark.parametrize("name", WINDOWED)
def test_threads_may_share_a_detector(name):
    model = WINDOWED[name]()
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: loop(model, sparse_events(300)), range(4)))
    assert np.isfinite(runs).all()


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        (IncrementalLOF, {"n_neighbors": 0}),
        (IncrementalLOF, {"n_neighbors": 2.5}),
        (IncrementalLOF, {"window_size": 20}),
        (IncrementalLOF, {"window_time": -1}),
        (IncrementalLOF, {"window_time": "1h"}),
        (IncrementalLOF, {"time_field": ["at"]}),
        (IncrementalLOF, {"metric": "taxicab"}),
        (IncrementalLOF, {"duplicates": "drop"}),
        (IncrementalLOF, {"scale": "yes"}),
        (IncrementalLOF, {"scale": True, "metric": min}),
        (IncrementalLOF, {"window_size": 10**6, "metric": min}),
        (IncrementalLoOP, {"extent": 0}),
        (WindowedIsolationForest, {"n_trees": 0}),
        (WindowedIsolationForest, {"sample_size": 1}),
        (WindowedIsolationForest, {"window_size": True}),
        (WindowedIsolationForest, {"seed": "a"}),
        (FeatureBagging, {"n_estimators": 0}),
        (UnifiedScore, {"detector": 3}),
        (UnifiedScore, {"scaling": "linear", "detector": IncrementalLOF()}),
        (GreedyEnsemble, {"detectors": []}),
    ],
)
def test_bad_parameters_are_refused_by_name(kind, parameters):
    with pytest.raises((TypeError, ValueError), match=next(iter(parameters))):
        kind(**parameters)
