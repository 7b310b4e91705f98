"""Learning, scoring, forgetting, interrupts and copies in any order, against the definitions."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from streamlof import IncrementalLOF, IncrementalLoOP, storage
from tests.detectors import naive
from tests.detectors.interrupts import interrupted
from tests.detectors.streams import KINDS, stream

COPIES = [
    copy.deepcopy,
    lambda model: pickle.loads(pickle.dumps(model)),
    lambda model: storage.loads(storage.dumps(model)),
]


def same_window(*models):
    first, second = (model._feed.engine.window.events().tolist() for model in models)
    return first == second


def close(value):
    return pytest.approx(value, rel=1e-9, abs=0)


def assert_graph_equals(model, reference):
    engine = model._feed.engine
    graph = engine.model.graph
    locations = graph.locations[engine.window.rows()].tolist()
    for p, location in enumerate(locations):
        node = graph.lists.records[location]
        assert node["k_distance"] == close(reference.k_distances[p])
        expected = {locations[o]: d for o, d in reference.hoods[p].items() if d > 0}
        listed = zip(graph.lists.neighbors[location], graph.lists.distances[location], strict=True)
        stored = {o: d for o, d in list(listed)[: node["listed"]] if d <= node["k_distance"]}
        assert stored == close({o: d for o, d in expected.items() if d < node["search_radius"]})
        tied = node["tie_events"] if node["k_distance"] == node["search_radius"] else 0
        events = node["events"] - 1 + sum(graph.lists.records["events"][o] for o in stored) + tied
        assert events == len(reference.hoods[p])
        if node["lrd"]:  # otherwise it is marked stale
            assert node["lrd"] == close(reference.lrds[p])


class Machine(RuleBasedStateMachine):
    def __init__(self, kind, offset, unit):
        super().__init__()
        self.source = iter((stream(kind, 3000) * unit + offset).tolist())
        self.window, self.newest = [], 0.0

    @initialize(
        k=st.integers(1, 6),
        size=st.integers(7, 45),
        span=st.sampled_from([None, 30]),
        metric=st.sampled_from(["euclidean", "manhattan", "chebyshev"]),
        duplicates=st.sampled_from(["distinct", "count"]),
        skip=st.integers(0, 500),
    )
    def create(self, k, size, span, metric, duplicates, skip):
        self.size, self.span = size, span
        self.rules = k, getattr(naive, metric), duplicates
        self.lof, self.loop = (
            kind(k, size, window_time=span, metric=metric, duplicates=duplicates)
            for kind in (IncrementalLOF, IncrementalLoOP)
        )
        for _ in range(skip):
            next(self.source)

    def reference(self):
        return naive.Neighborhoods([x for _, x in self.window], *self.rules)

    def learn(self, x, delay):
        time = self.newest + delay
        for model in (self.lof, self.loop):
            model.learn_one(dict(enumerate(x)), t=time)
        self.remember(x, time)

    def remember(self, x, time):
        self.newest = max(self.newest, time) if self.started() else time
        self.window.append((time, x))
        if self.span:
            kept = [event for event in self.window if self.newest - event[0] <= self.span]
            self.window = sorted(kept, key=lambda event: event[0])
        del self.window[: -self.size]

    def started(self):
        started, self.has_started = getattr(self, "has_started", False), True
        return started

    @rule(count=st.sampled_from([1, 1, 5, 20]))
    def insert(self, count):
        for _ in range(count):
            self.learn(next(self.source), 0.5)

    @rule(delay=st.sampled_from([-40, -10, -1, 12, 29, 100]))
    def insert_late_or_after_a_pause(self, delay):
        self.learn(next(self.source), delay)

    @precondition(lambda self: self.window)
    @rule(pick=st.integers(0, 99))
    def insert_a_copy(self, pick):
        self.learn(self.window[pick % len(self.window)][1], 0)

    @precondition(lambda self: self.window)
    @rule(pick=st.integers(0, 99))
    def delete(self, pick):
        x = self.window[pick % len(self.window)][1]
        for model in (self.lof, self.loop):
            model.forget_one(dict(enumerate(x)))
        del self.window[[event for _, event in self.window].index(x)]

    @rule(pick=st.integers(0, 99))
    def query(self, pick):
        x = self.window[pick][1] if pick < len(self.window) else next(self.source)
        reference = self.reference()
        assert self.lof.score_one(dict(enumerate(x))) == close(reference.lof([x]))
        assert self.loop.score_one(dict(enumerate(x))) == pytest.approx(
            reference.loop([x]), abs=1e-9
        )

    @rule(way=st.sampled_from(COPIES))
    def go_on_with_a_copy(self, way):
        scores = self.lof.window_scores().tolist(), self.loop.window_scores().tolist()
        self.lof, self.loop = way(self.lof), way(self.loop)
        assert (self.lof.window_scores().tolist(), self.loop.window_scores().tolist()) == scores

    @rule(lines=st.integers(0, 900))
    def interrupt_a_batch(self, lines):
        """It has learned the batch up to some event, and the rest is then learned one by one."""
        rows = [next(self.source) for _ in range(25)]
        times = self.newest + 0.5 * np.arange(1, 26)
        for model in (self.lof, self.loop):
            whole = copy.deepcopy(model)
            whole.learn_many(rows, times)
            interrupted(partial(model.learn_many, rows, times), lines)
            for learned in range(26):
                trial = copy.deepcopy(model)
                trial.learn_many(np.array(rows)[learned:], times[learned:])
                if same_window(trial, whole):
                    break
            model.learn_many(np.array(rows)[learned:], times[learned:])
        for x in rows:
            self.remember(x, self.newest + 0.5)

    @invariant()
    def equals_the_batch_result(self):
        reference, points = self.reference(), range(len(self.window))
        if self.lof._feed.engine.window.jumped:  # the expired events are hidden, but not yet gone
            assert self.lof.window_scores().tolist() == [0.0] * len(self.window)
            return
        assert_graph_equals(self.lof, reference)  # no lrd is wrongly taken to be current
        assert self.lof.window_scores() == close([reference.lof(p) for p in points])
        assert_graph_equals(self.lof, reference)  # and now all are
        expected = [reference.loop(p) for p in points]
        np.testing.assert_allclose(self.loop.window_scores(), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1e9, 1), (0, 1e-12)])
@pytest.mark.parametrize("kind", KINDS)
def test_every_step_equals_the_batch_result(kind, offset, unit):
    run_state_machine_as_test(
        lambda: Machine(kind, offset, unit),
        settings=settings(
            max_examples=8, stateful_step_count=30, deadline=None, derandomize=True, database=None
        ),
    )
