"""`max_memory` against what the interpreter says that it has allocated."""

import copy
import gc
import pickle
import random
import tracemalloc

import numpy as np
import pytest
from river import anomaly

from streamlof import IncrementalLOF, Monitor, save, storage
from tests.monitor.streams import START

MIB = 1 << 20


def events(count, keys, numbers=4, categories=0, run=1):
    noise = random.Random(0)
    for n in range(count):
        yield (
            {"k": n // run % keys, "t": START + n + noise.random()}
            | {f"x{i}": noise.random() for i in range(numbers)}
            | {f"c{i}": f"v{noise.random()}" * 6 for i in range(categories)}
        )


@pytest.fixture
def allocated():
    """Bytes since the test began. Kernels are loaded first."""
    for detector in (None, IncrementalLOF()):
        Monitor(detector, time="t").process_many(list(events(600, 1, 2, 1)))
    tracemalloc.start()
    yield lambda: (gc.collect(), tracemalloc.get_traced_memory()[0])[1]
    tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("detector", "stream"),
    [
        (None, (6000, 100, 2, 20, 300)),
        (None, (3000, 100, 200, 0, 200)),
        (None, (6000, 6000)),
        (None, (20_000, 100)),
        (IncrementalLOF(50), (12_000, 100, 4, 0, 600)),
        (anomaly.HalfSpaceTrees(), (2400, 100, 4, 0, 150)),
    ],
)
def test_the_models_stay_within_the_bound(detector, stream, allocated):
    monitor = Monitor(detector, key="k", time="t", seed=0, max_memory=12 * MIB)
    rest, most = events(*stream), 0
    for _ in range(10):
        monitor.process_many([next(rest) for _ in range(stream[0] // 10)])
        most = max(most, allocated())
    assert 0.3 * 12 * MIB < most < 1.25 * 12 * MIB
    assert monitor.counts.evicted and not monitor.outgrown


def test_a_key_that_is_too_large_by_itself_begins_again():
    monitor = Monitor(key="k", seed=0, max_memory=8 * MIB)
    monitor.process_many(events(600, 1, 0, 150))
    assert monitor.outgrown == monitor.counts.evicted > 0


def test_a_key_in_its_warm_up_takes_little_more_than_its_numbers(allocated):
    monitor = Monitor(key="k", time="t", seed=0)
    monitor.process_many(events(10_000, 100, 8))
    assert allocated() < 100 * 25_000


def test_saving_copies_one_key_at_a_time(allocated, tmp_path):
    monitor = Monitor(key="k", time="t", seed=0)
    monitor.process_many(events(8000, 40, run=200))
    held = allocated()
    tracemalloc.reset_peak()
    save(monitor, tmp_path / "state")
    assert tracemalloc.get_traced_memory()[1] < 1.2 * held


@pytest.mark.parametrize("max_memory", [4 << 30, 1_200_000])
def test_early_scores_are_the_same_whenever_they_are_read(max_memory):
    stream = list(events(1500, 10, 3, 1))
    for event in stream[300:]:
        event["late"] = 1.5
    prompt, idle = (Monitor(key="k", time="t", seed=0, max_memory=max_memory) for _ in range(2))
    expected = [prompt.process(event).score for event in stream]
    parts = [idle.process_many(stream[:500])]
    idle.threshold = 5
    idle = storage.loads(storage.dumps(idle))
    parts += [idle.process_many(stream[500:900]), idle.process_many(stream[900:])]
    scores = [pickle.loads(pickle.dumps(parts[1])).score, copy.copy(parts[2]).score]
    assert np.concatenate([parts[0].score, *scores]).tolist() == expected
    assert idle.counts == prompt.counts and any(expected[:500])
