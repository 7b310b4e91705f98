"""A state whose checksum is right but whose content is not is refused, or is a working model."""

import copy
from contextlib import suppress

import numpy as np
import pytest

from streamlof import IncrementalLOF, Monitor, StateError
from streamlof.storage import dumps, loads
from streamlof.storage.state import Snapshot
from tests.detectors.streams import stream
from tests.detectors.test_every_detector import DETECTORS
from tests.monitor.streams import requests

MISSING = object()


def places(tree, path=()):
    """The path to every value, taking only the first few items of a long list or dict."""
    tree = tree.state if isinstance(tree, Snapshot) else tree
    if isinstance(tree, dict | list):
        for key in list(tree if isinstance(tree, dict) else range(len(tree[:2])))[:24]:
            yield (*path, key)
            yield from places(tree[key], (*path, key))


def holder(tree, path):
    tree = tree.state if isinstance(tree, Snapshot) else tree
    return holder(tree[path[0]], path[1:]) if len(path) > 1 else tree


def corruptions(value):
    yield from (MISSING, None, "text")
    if isinstance(value, np.ndarray):
        yield from (value[1:], np.concatenate([value, value]), value[..., None], value[::-1])
        if value.dtype.kind in "iuf":
            for extreme in (-7, 60_000, np.nan, np.inf, 1e300):
                with np.errstate(invalid="ignore"):
                    yield np.full(value.shape, extreme).astype(value.dtype)
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float):
        yield from (-1, 0, value + 1, 2**31, 2**70, np.nan, np.inf)
    elif isinstance(value, list | tuple):
        yield from (value[1:], value * 2)


def variants(model):
    state = model.__getstate__()
    for path in places(state):
        for wrong in corruptions(holder(state, path)[path[-1]]):
            parent = holder(state, path)
            right = copy.copy(parent)
            if wrong is MISSING:
                del parent[path[-1]]
            else:
                parent[path[-1]] = wrong
            yield path, wrong, dumps(Snapshot(type(model), state))
            parent.clear()
            parent.update(right) if isinstance(parent, dict) else parent.extend(right)


@pytest.mark.parametrize("name", DETECTORS)
def test_a_detector_is_refused_or_works(name):
    parameters = {} if name == "series" else {"window_time": 150}
    model, rows, refused = DETECTORS[name](**parameters), stream("grid", 400), set()
    model.learn_many(rows[:100], np.arange(100))
    for path, wrong, data in variants(model):
        try:
            loaded = loads(data)
        except StateError:
            refused.add(path)
            continue
        assert wrong is not MISSING, path
        assert len(loaded.score_learn_rows((0, 1, 2), rows[100:], np.arange(100, 400))) == 300
    assert ("learned",) in refused


def test_a_monitor_is_refused_or_does_not_crash():
    monitor, events = Monitor(time="t", seed=0, ignore=["request_id"]), list(requests(260))
    monitor.process_many(events[:200])
    refused = 0
    for _, _, data in variants(monitor):
        try:
            loaded = loads(data)
        except StateError:
            refused += 1
            continue
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            loaded.process_many(events[200:])
    assert refused > 300


def test_a_renamed_field_is_named():
    state = IncrementalLOF().__getstate__()
    state["learned"]["until_refit"] = state["learned"].pop("until_review")
    with pytest.raises(StateError, match=r"IncrementalLOF: .*until_review"):
        loads(dumps(Snapshot(IncrementalLOF, state)))


def test_a_default_lof_saves_little_more_than_its_window():
    model = IncrementalLOF()
    model.learn_many(np.random.default_rng(0).normal(size=(3000, 8)))
    assert len(dumps(model)) < 100_000
