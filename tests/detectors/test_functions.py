"""The LOF family with a Python function for a distance."""

import itertools
import pickle

import numpy as np
import pytest

from streamlof import IncrementalLOF, IncrementalLoOP
from tests.detectors import naive
from tests.detectors.streams import loop


def jaccard(a, b):
    return len(a ^ b) / len(a | b)


def mismatches(a, b):
    return sum(u != v for u, v in itertools.zip_longest(a.lower(), b.lower()))


def sets(count):
    random = np.random.default_rng(0)
    return [set(random.integers(0, 9, size=4).tolist()) for _ in range(count)]


def words(count):
    random = np.random.default_rng(0)
    return ["".join(random.choice(list("abAc"), random.integers(2, 6))) for _ in range(count)]


@pytest.mark.parametrize(
    ("detector", "score"), [(IncrementalLOF, "lof"), (IncrementalLoOP, "loop")]
)
@pytest.mark.parametrize(("distance", "source"), [(jaccard, sets), (mismatches, words)])
def test_equals_the_definition(detector, score, distance, source):
    events = source(305)
    model = detector(n_neighbors=4, window_size=60, metric=distance)
    loop(model, events[:150])
    model = pickle.loads(pickle.dumps(model))
    model.learn_many(events[150:300])
    window = events[240:300]
    model.forget_one(window[7])
    window.remove(window[7])
    expected = getattr(naive.Neighborhoods(window, 4, distance), score)
    assert model.window_scores() == pytest.approx([*map(expected, range(59))], abs=1e-9)
    queries = events[300:]
    assert model.score_many(queries) == pytest.approx([expected([x]) for x in queries], abs=1e-9)


class Failing:
    calls_left = np.inf

    def __call__(self, a, b):
        self.calls_left -= 1
        if self.calls_left < 0:
            raise OSError("no answer")
        return jaccard(a, b)


@pytest.mark.parametrize("calls", [0, 7, 100])
def test_a_function_that_raises_leaves_the_model_as_it_was(calls):
    events, failing = sets(200), Failing()
    model, other = (IncrementalLOF(4, 30, metric=metric) for metric in (failing, jaccard))
    loop(model, events[:100]), loop(other, events[:100])
    for action in (lambda: model.learn_many(events), lambda: model.learn_one({1, 20})):
        failing.calls_left = calls
        with pytest.raises(OSError, match="no answer"):
            action()
        calls %= 10
    failing.calls_left = np.inf
    assert loop(model, events[100:]).tolist() == loop(other, events[100:]).tolist()


@pytest.mark.parametrize("distance", [-1, np.nan, np.inf, "far", None])
def test_a_function_must_return_a_distance(distance):
    model = IncrementalLOF(metric=lambda a, b: distance)
    model.learn_one("a")
    with pytest.raises(ValueError, match="a distance must be"):
        model.learn_one("b")


def test_a_learned_event_is_a_copy():
    events = sets(50)
    model = IncrementalLOF(4, metric=jaccard)
    loop(model, events)
    before = model.score_one({1, 2})
    model.score_one({3})
    for event in events:
        event.add(99)
    assert model.score_one({1, 2}) == before


def test_fields_of_text_are_explained_and_timed():
    model = IncrementalLOF(
        2, window_time=5, time_field="at", metric=lambda a, b: sum(a[n] != b[n] for n in a)
    )
    for at in range(20):
        model.learn_one({"at": at, "verb": "GET", "page": "abc"[at % 3]})
    assert len(model.window_scores()) == 6
    assert model.explain_one({"at": 20, "verb": "PUT", "page": "a"}) == {"verb": 1.0, "page": 0.0}
