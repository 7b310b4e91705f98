"""A log taken column by column gives what it gives line by line, and leaves the same state."""

import random

import pytest

from streamlof import Monitor
from streamlof.events.table import transposed
from streamlof.monitor import Results
from streamlof.monitor.intake import Intake
from tests.monitor.streams import START


def web_log(count, rate, hosts, seed=0):
    """With times that step back, gaps, missing values, a flood of errors and some news."""
    noise, time = random.Random(seed), START
    for n in range(count):
        time += noise.expovariate(rate) + 400 * (n == count // 2)
        is_failing = 0.7 * count < n < 0.8 * count and noise.random() < 0.5
        yield {
            "t": round(time - noise.random() * 40 * (n % 5 == 0), 2),
            "host": f"web-{noise.randrange(hosts)}",
            "status": 503 if is_failing else noise.choice([200] * 30 + [304, 404]),
            "client": f"10.0.{noise.randrange(9)}.{int(noise.paretovariate(0.3)) % 250}",
            "agent": noise.choice([None, "-", " curl ", "Mozilla " * 30, "x?token=abc123"]),
            "cached": noise.choice(["hit", "miss"]) if n != count - 99 else "stale",
            "ms": None
            if n % 11 == 0
            else noise.lognormvariate(3, 0.4) * (1 + 1e4 * (n % 4999 == 0)),
            "trace_id": f"{n:x}",
        }


def ragged(events):
    """Without the missing values, and with some fields nested, as in a JSON log."""
    present = ({name: value for name, value in e.items() if value is not None} for e in events)
    return [{"http": {"status": e.pop("status"), "token": "t1"}, **e} for e in present]


def outcome(results):
    arrays = [getattr(results, name).tolist() for name in ("score", "severity", "incident")]
    return arrays, [each.to_json() for each in (*results.alerts, *results.incidents)]


SLOW = [pytest.param(*each, marks=pytest.mark.slow) for each in [(0.05, 1), (60, 1), (2, 4)]]


@pytest.mark.parametrize(("rate", "hosts"), [(3, 1), *SLOW])
@pytest.mark.parametrize("ignore", [[], ["client", "agent"]])
@pytest.mark.parametrize("form", [list, transposed, ragged])
def test_columns_equal_lines(rate, hosts, ignore, form, monkeypatch):
    events, taken = list(web_log(25_000, rate, hosts)), []
    pieces = [(events[at : at + 3100], at != 18_600) for at in range(0, len(events), 3100)]
    one, many = (Monitor(key="host", time="t", seed=0, ignore=ignore) for _ in range(2))
    take = Intake.take
    monkeypatch.setattr(Intake, "take", lambda *given: taken.append(1) or take(*given))
    by_columns = [many.process_many(form(piece), learn=learn) for piece, learn in pieces]
    assert len(taken) < 0.2 * len(events)
    monkeypatch.setattr(Intake, "_by_columns", lambda *_: None)
    by_lines = [one.process_many(form(piece), learn=learn) for piece, learn in pieces]
    expected = outcome(Results.join(by_lines))
    assert outcome(Results.join(by_columns)) == expected and expected[1]
    for key in one.keys:
        ours, theirs = (each._keys.models[key] for each in (many, one))
        assert ours.encoder.__getstate__() == theirs.encoder.__getstate__()
        assert ours.log.news.__getstate__() == theirs.log.news.__getstate__()
        assert [span.__getstate__() for span in ours.log.intervals.spans_held()] == [
            span.__getstate__() for span in theirs.log.intervals.spans_held()
        ]


def test_true_is_not_the_category_1():
    events = [{"flag": ["a", "b", 1, True][n % 97 % 4]} for n in range(1000)]
    one, many = (Monitor(seed=0, fields={"flag": "category"}) for _ in range(2))
    assert many.process_many(events).score.tolist() == [one.process(e).score for e in events]
    assert many._keys.models[None].encoder.rarities["flag"][1].counts.keys() == {*"ab1", "True"}
