"""Numbers as people write them, and fields that change between numbers and text."""

import random

import pytest

from streamlof import Monitor
from streamlof.events.values import as_number


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("R$ 54,71", 54.71),
        ("-€5", -5),
        ("€-5", -5),
        ("1 154,71 €", 1154.71),
        ("USD 1,200.50", 1200.5),
        ("12,5 zł", 12.5),
        ("(12.5 kr)", -12.5),
        ("12 %", 12),
        ("54.5ms", 0.0545),
        ("250µs", 0.00025),
        ("2 min", 120),
        ("1:02.5", 62.5),
        ("1.5K", 1500),
        ("1h2m3s", 3723),
        ("00:01:30.5", 90.5),
        ("2 days 00:00:01", 172_801),
        ("1.5 MiB", 1.5 * 2**20),
        ("1.2 kW", 1200),
        ("-3.5°C", -3.5),
        ("12 m", 12),
        ("7 req/s", 7),
        *(
            (text, None)
            for text in ["web1", "12ab", "v2", "5xx", "200 OK", "12:30", "10.0.0.1", "1st"]
        ),
        *((text, None) for text in ["2024-01-31", "12 Main Street", "3 Jan", "ms", "$"]),
    ],
)
def test_numbers(text, number):
    assert as_number(text) == number


def stream(**fields):
    rng = random.Random(0)
    return [{"ms": rng.gauss(50, 5), **fields} for _ in range(1000)]


def test_an_unusable_value_never_costs_the_rest_of_its_event():
    events, monitor = stream(err=0, load=0.5), Monitor(seed=0)
    events[600] = {"ms": 9000, "err": "refused", "load": float("inf")}
    results = monitor.process_many(events)
    assert [(alert.row, alert.causes[0].field) for alert in results.alerts] == [(600, "ms")]
    assert (results.unusable, monitor.unusable) == ([(600, "'load': inf is out of range")], 1)


@pytest.mark.parametrize("field", ["status", "result", "exit_code"])
def test_a_code_that_turns_to_text_is_news_once(field):
    events = stream(**{field: 200})
    events[600][field] = events[900][field] = "timeout"
    results = Monitor(seed=0).process_many(events)
    assert not results.unusable and not results.rejected
    assert (results.alerts[0].row, results.alerts[0].causes[0].value) == (600, "timeout")


def test_a_field_goes_from_numbers_to_text_and_back_without_growing():
    events, monitor, kinds = stream() * 3, Monitor(seed=0), []
    for start in range(0, 3000, 500):
        part = events[start : start + 500]
        monitor.process_many([{"ms": "offline"}] * 500 if start % 1000 else part)
        kinds.append(monitor.describe()["ms"]["kind"])
    assert kinds == ["number", "category"] * 3
    assert len(monitor._keys.models[None].encoder.columns) == 2


def test_a_name_that_ends_in_time_holds_a_time_only_if_its_values_could_be_one():
    rng, monitor = random.Random(0), Monitor()
    monitor.process_many(
        {"cpu_time": rng.gauss(1.5e9, 1e8), "start_time": 1.7e9 + n + rng.gauss(0, 9)}
        for n in range(200)
    )
    assert [made["kind"] for made in monitor.describe().values()] == ["number", "time"]
