"""The compiled context against a slow, obvious one."""

import math
import statistics
from collections import defaultdict

import numpy as np
import pytest

from streamlof.features.context import Context


def naive_context(values, times):
    """Each value, less its recent level, and less the median of its half hour on five days."""
    recent, half_hours = None, defaultdict(list)
    for value, time in zip(values, times, strict=True):
        if math.isnan(value):
            yield [math.nan] * 3
            continue
        recent = value if recent is None else recent
        now = time // 1800
        days = [
            statistics.fmean(v) for at, v in half_hours.items() if at < now and at % 48 == now % 48
        ]
        usual = statistics.median(days[-5:]) if len(days) >= 2 else math.nan
        yield [value, value - recent, value - usual]
        recent += (value - recent) / 4
        half_hours[now].append(value)


def expanded(values, times=None, guessed=True, late=False):
    context = Context(timed=times is not None)
    context.add([("x", "number")], [guessed], late)
    column = np.array(values, float)[:, None]
    readings, inputs = context.expand(column, np.zeros(len(column)) if times is None else times)
    return readings[:, 0], inputs


def test_context_equals_the_reference():
    random = np.random.default_rng(0)
    times = np.cumsum(random.exponential(600, 1500)) - 200_000
    values = 1e9 + random.normal(size=1500)
    values[::13] = np.nan
    expected = np.array(list(naive_context(values, times)))
    assert np.isfinite(expected[-100:, 2]).sum() > 80
    np.testing.assert_allclose(expanded(values, times)[0], expected, rtol=0, atol=1e-5)


def test_times_slightly_out_of_order_do_not_count_as_days():
    times = 1800.0 + np.tile([-1, 1], 50)
    assert np.isnan(expanded(np.arange(100) % 7, times)[0][:, 2]).all()


def test_a_running_number_is_left_out_until_it_fails_to_rise():
    _, inputs = expanded([*range(100), 5, 6])
    assert np.isnan(inputs[16:100]).all()
    assert inputs[100:, 0].tolist() == [5, 6]
    assert np.isfinite(expanded(range(100), guessed=False)[1]).all()
    assert np.isfinite(expanded(np.arange(100) + 0.5)[1]).all()


def test_a_late_field_starts_from_zero_for_the_detector_alone():
    readings, inputs = expanded([1000.5, 1002.5], late=True)
    assert readings[:, 0] == pytest.approx([1000.5, 1002.5])
    assert inputs[:, 0] == pytest.approx([0, 2])
