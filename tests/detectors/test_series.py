"""`SeriesDetector` against its plain definition, and on what only a series has."""

import itertools

import numpy as np
import pandas
import pytest

from streamlof import SeriesDetector, storage
from tests.detectors import naive_series
from tests.detectors.interrupts import interrupted
from tests.detectors.streams import dicts, loop

DAY = 86_400


def waves(count, width, amplitude=5.0, seed=0):
    """Related noisy waves in mixed units, with spikes and a level shift."""
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, width)) + amplitude * np.sin(np.arange(count) / 15.3)[:, None]
    rows[700::450, 0] += 12
    rows[count - 500 : count - 100, -1] += 9
    return (rows + 100) * 10.0 ** np.arange(width)


@pytest.mark.parametrize(
    ("width", "amplitude", "step"),
    [(1, 5, None), (1, 0, 60), (1, 5, 900), (3, 5, 60), (3, 0, None), (4, 2, 300)],
)
def test_scores_equal_the_plain_definition(width, amplitude, step):
    rows = waves(2600, width, amplitude)
    scores = SeriesDetector().score_learn_many(rows, step and np.arange(2600.0) * step)
    # The shapes are held in float32.
    np.testing.assert_allclose(scores, naive_series.series_scores(rows, step), 1e-4, 1e-6)
    assert scores[700] > 0.5 > np.quantile(scores[:700], 0.99)


@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e9), (-1, 0)])
def test_units_do_not_matter(scale, offset):
    rows = waves(1500, 2)
    expected = SeriesDetector().score_learn_many(rows)
    scores = SeriesDetector().score_learn_many(rows * scale + offset)
    np.testing.assert_allclose(scores, expected, atol=0.1 if scale < 0 else 1e-4)


@pytest.mark.parametrize("at", [0, 5, 1000])
@pytest.mark.parametrize("wild", [1e9, -1e150])
def test_one_wild_value_does_not_blind_it(wild, at):
    rows = waves(4000, 1)[:3400]
    rows[at] = wild
    scores = SeriesDetector().score_learn_many(rows)
    assert scores[2950] > 0.5 > scores[2600:2950].max()


@pytest.mark.parametrize("jump", [-1000 * DAY, 1000 * DAY])
def test_one_wild_time_leaves_the_daily_rhythm_known(jump):
    times = np.arange(0, 9 * DAY, 300.0)
    rows = 20.0 * (times % DAY > 9 * 3600) * (times < 8 * DAY) + waves(len(times), 1, 0)[:, 0] % 1
    times[1500] += jump
    scores = SeriesDetector().score_learn_many(rows[:, None], times)
    assert scores[8 * 288 + 108 :][:12].max() > 0.5 > scores[6 * 288 : 8 * 288 + 108].max()


def test_it_remembers_a_shape_for_two_weeks_of_minutes_in_bounded_memory():
    rows = 5 * np.sin(np.arange(70_000) / 15.3) + np.random.default_rng(0).normal(size=70_000) / 5
    for start in (3000, 23_000, 68_000):
        rows[start : start + 100] = 5 * np.sin(np.arange(100) / 5)
    model, sizes, scores = SeriesDetector(), [], []
    for half in np.split(rows[:, None], 2):
        scores += model.score_learn_many(half).tolist()
        sizes.append(len(storage.dumps(model)))
    first, again, forgotten = (
        np.median(scores[at + 40 : at + 100]) for at in (3000, 23_000, 68_000)
    )
    assert min(first, forgotten) > 0.9 > again
    assert sizes[1] < 1.01 * sizes[0] < 700_000


def test_an_absent_field_is_unknown():
    events = dicts(waves(800, 2), "ab")
    with_none = [x | {"b": None} if row % 5 == 0 else x for row, x in enumerate(events)]
    without = [{name: v for name, v in x.items() if v is not None} for x in with_none]
    expected = loop(SeriesDetector(), with_none).tolist()
    assert loop(SeriesDetector(), without).tolist() == expected
    assert SeriesDetector().score_learn_many(without).tolist() == expected


def test_times_in_any_form_agree():
    rows, seconds = waves(900, 2), 1.8e9 + 900.0 * np.arange(900)
    expected = SeriesDetector().score_learn_many(rows, seconds).tolist()
    frame = pandas.DataFrame(rows).assign(at=pandas.to_datetime(seconds, unit="s"))
    assert SeriesDetector(time_field="at").score_learn_many(frame).tolist() == expected
    assert loop(SeriesDetector(time_field="at"), frame.to_dict("records")).tolist() == expected
    assert expected != SeriesDetector().score_learn_many(rows).tolist()


def test_an_interrupt_leaves_a_model_that_saves_and_learns():
    rows = waves(1200, 2)
    for lines in itertools.count(0, 97):
        model = SeriesDetector()
        model.learn_many(rows[:100, :1])
        stopped = interrupted(lambda model=model: model.learn_many(rows[100:300]), lines)
        twin = storage.loads(storage.dumps(model))
        assert (twin.score_learn_many(rows[300:]) == model.score_learn_many(rows[300:])).all()
        if not stopped:
            break
    assert lines > 1000


def hostile(random, count):
    """Stretches of noise, constants, totals and gaps, each at a scale of its own."""
    parts = []
    while sum(map(len, parts)) < count:
        size = random.choice([1, 3, 20, 300])
        kinds = random.normal(size=size), np.ones(size), np.arange(size), np.full(size, np.nan)
        scale = random.choice([0, 1e-320, 1e-160, 1e-30, 1, 1, -1, 1e30, 1e100, -1e147])
        parts.append(kinds[random.integers(4)] * scale)
    return np.concatenate(parts)[:count]


@pytest.mark.parametrize("seed", range(40))
def test_any_values_and_times_give_scores_and_a_state_that_loads(seed):
    random = np.random.default_rng(seed)
    rows = np.transpose([hostile(random, 2000) for _ in range(1 + seed % 3)])
    times = np.nan_to_num(hostile(random, 2000)) if seed % 2 else 900.0 * np.arange(2000)
    model = SeriesDetector()
    for part in np.split(np.arange(2000), 8):
        twin = storage.loads(storage.dumps(model))
        scores = model.score_learn_many(rows[part], times[part])
        assert ((scores >= 0) & (scores < 1)).all()
        assert np.array_equal(twin.score_learn_many(rows[part], times[part]), scores)
