"""From raw events to rows."""

import datetime
import decimal
import math

import numpy as np
import pytest

from streamlof.events.records import flatten
from streamlof.events.schema import Schema, guess_kind
from streamlof.features.encoder import Encoder
from streamlof.features.parameters import masked, split
from streamlof.features.rarity import MAX_VALUES, MEMORY, Rarity


def encoded(values, **fields):
    encoder, schema = Encoder(), Schema(None, None, (), fields)
    return encoder, [encoder.encode(flatten({"x": value}), schema) for value in values]


@pytest.mark.parametrize(
    ("name", "value", "kind"),
    [
        ("paid", 3, "number"),
        ("response_time", 0.25, "number"),
        ("size", "12.5", "number"),
        ("cached", True, "number"),
        ("status_code", 404.0, "category"),
        ("city", "New York", "category"),
        ("msg", "started", "message"),
        ("detail", "could not reach the server", "message"),
        ("userID", 7, "identifier"),
        ("span.trace_id", "9f", "identifier"),
        ("created_at", 1.7e9, "time"),
        ("seen", "2024-01-31T12:00:00Z", "time"),
        ("day", datetime.date(2024, 1, 31), "time"),
        ("Label", 1, "label"),
        ("msg", "5 items", "message"),
        ("wait_time", "short", "category"),
        ("cpu_time", "00:01:02", "number"),
        ("time", "08:30:00", "time"),
        ("grid_id", 0.25, "number"),
    ],
)
def test_kinds(name, value, kind):
    assert guess_kind(name, value) == kind


def test_every_spelling_of_a_number_is_that_number():
    values = [2, 2.0, "2", np.float32(2), np.int8(2), decimal.Decimal(2), datetime.timedelta(0, 2)]
    assert encoded(values)[1] == [[2]] * len(values)


def test_missing_is_unknown():
    _, rows = encoded([None, 1, None, "", math.nan, {}])
    assert rows[:2] == [[], [1]]
    assert np.isnan(rows[2:]).all()


def test_a_stray_first_text_does_not_make_a_category():
    encoder, rows = encoded(["n/a", *range(20)])
    assert encoder.kinds == {"x": "number"}
    assert [row[-1] for row in rows[8:]] == list(range(7, 20))


def test_a_first_value_that_only_looks_like_a_number_does_not_make_a_number():
    encoder, _ = encoded(["1234", *["12ab", "77", "ff00"] * 20])
    assert encoder.kinds == {"x": "category"}


def test_an_override_is_never_second_guessed():
    assert encoded(range(50), x="category")[0].kinds == {"x": "category"}
    assert encoded(["slow"] * 300, x="number")[0].kinds == {"x": "number"}


def test_a_code_is_the_same_category_from_a_float_column():
    assert encoded([200] * 50 + [200.0, "200"], x="category")[1][-2:] == [[0], [0]]


def test_rarity_is_the_share_of_events_that_are_as_rare():
    rarity = Rarity()
    for value in ["a"] * 900 + ["b"] * 90 + ["c"] * 9:
        rarity.observe(value)
    assert rarity.observe("c") == pytest.approx(2)
    assert rarity.observe("b") == pytest.approx(math.log10(1001 / 101))
    assert rarity.observe("a") == 0
    assert rarity.commonest == "a"


def test_values_that_never_repeat_are_not_rare_and_take_bounded_memory():
    rarity = Rarity()
    assert max(rarity.observe(f"{i}" * 100) for i in range(2 * MEMORY)) == 0
    assert rarity.never_repeats
    assert len(rarity.counts) <= MAX_VALUES
    assert max(map(len, rarity.counts)) < 120


def test_a_value_that_was_common_long_ago_is_rare_again():
    rarity = Rarity()
    for value in ["old"] * 1000 + ["new"] * 6 * MEMORY:
        rarity.observe(value)
    assert rarity.observe("old") > 5


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("sshd[812]: login by ann@example.org", "sshd[<*>]: login by <*>"),
        ("can't open 'my file' or \"that one\"", "can't open <*> or <*>"),
        ("deleting blk_1 blk_2, blk_3", "deleting <*>"),
        ("read C:\\logs\\app (took 3ms)", "read <*> (took <*>)"),
        ("connection closed", "connection closed"),
    ],
)
def test_plain_parameters_are_masked(message, expected):
    assert masked(split(message)) == expected
