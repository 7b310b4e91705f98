"""The surprise of a size, and the benchmark's scorer, against values worked out from formulas."""

import math

import numpy as np
import pytest

from replay import nab
from streamlof.monitor.kernels import tail as tails


def naive_surprise(past, size):
    """From the largest of each finished block of 16 but the last."""
    blocks = len(past) // 16
    *higher, floor = sorted(past[: 16 * (blocks - 1)].reshape(-1, 16).max(axis=1))[:-6:-1]
    spacing = 0.2 + sum(math.log(peak / floor) for peak in higher)
    power = 4 + min(1 / spacing, 1)
    chance = 5 / (16 * blocks) * (1 + math.log(max(size, floor) / floor) / spacing) ** -power
    return -math.log10(chance) if size > floor else 0.0


def surprises(sizes):
    tail = np.zeros(1, tails.TAIL).view(np.recarray)[0]
    for size in sizes:
        yield tails.surprise(tail, size)
        tails.record(tail, size)


def test_surprise_follows_its_formula_in_any_unit():
    sizes = np.random.default_rng(0).pareto(2, 1500)
    expected = [naive_surprise(sizes[:at], sizes[at]) for at in range(96, 1500)]
    assert np.count_nonzero(expected) > 5
    assert list(surprises(sizes * 1e-20))[96:] == pytest.approx(expected)


def test_peaks_are_forgotten(monkeypatch):
    monkeypatch.setattr(tails, "GENERATION", 8)
    sizes = np.random.default_rng(0).uniform(1, 2, 400)
    sizes[:100] *= 1000
    sizes[[200, 399]] = 50
    found = list(surprises(sizes))
    assert found[200] == 0 and found[399] > 5


def test_nab_pays_for_the_earliest_alert_and_charges_for_misses_and_false_alerts():
    severity = np.zeros(1000)
    severity[[10, 200, 300, 350, 449]] = [9, 1, 3, 4, 2]
    series = nab.label(severity, [(300, 399), (800, 899)])
    halfway = math.tanh(1.25) / math.tanh(2.5)
    soon_after = -0.11 * math.tanh(2.5 * 50 / 99)
    expected = [-2, halfway - 1, 0, soon_after, soon_after - 0.11]
    assert nab.raw_scores(series, np.array([5.0, 4, 3, 2, 1])) == pytest.approx(expected)
    assert nab.best_threshold([series]) == 3
    assert nab.profile([series], np.array([5.0, 3.0])) == pytest.approx([0, 50])
