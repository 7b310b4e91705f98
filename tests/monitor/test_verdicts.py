"""After "fine" the like no longer alerts, and after "real" it never becomes a habit."""

import numpy as np
import pytest

from replay.incidents import Traffic
from streamlof import Monitor, storage
from tests.monitor import logs
from tests.monitor.streams import noise, rows, table


def after(verdict, monitor, events, cut):
    """The results after the cut, if the one incident before it is given this verdict."""
    (incident,) = {record.id for record in monitor.process_many(events[:cut]).incidents}
    monitor.feedback(incident, "fine" if verdict is None else "real")
    monitor.feedback(incident, verdict)
    assert monitor.verdicts == ({incident: verdict} if verdict else {})
    return storage.loads(storage.dumps(monitor)).process_many(events[cut:])


def spiky(*later):
    values = noise(6000, 2)
    values[1500, 0] += 12
    for row, field, size in later:
        values[row, field] += size
    return values


@pytest.mark.parametrize("step", [None, 60])
@pytest.mark.parametrize("verdict", ["fine", None])
def test_fine_mutes_the_like_and_not_what_is_larger_or_different(step, verdict):
    events = table(spiky((2500, 0, 12), (3300, 0, -12), (4100, 1, 12), (4900, 0, 40)), step)
    results = after(verdict, Monitor(time="t" if step else None, seed=0), events, 2000)
    assert rows(results) == [2500] * (verdict is None) + [3300, 4100, 4900]
    assert results.severity[500] > 4
    assert len(results.incidents) == 2 * len(results.alerts)


def test_a_muted_incident_alerts_once_it_grows_or_lasts():
    values = spiky()
    values[3000:3200, 0] += 12
    (alert,) = after("fine", Monitor(seed=0), table(values), 2000).alerts
    assert 3000 < alert.row < 3040


def test_a_verdict_is_for_its_key_alone():
    values = spiky((2500, 0, 12), (2501, 0, 12))
    events = [event | {"host": "ab"[row % 2]} for row, event in enumerate(table(values))]
    (alert,) = after("fine", Monitor(key="host", seed=0), events, 2000).alerts
    assert alert.key == "b"


def test_real_keeps_a_recurring_spike_from_becoming_a_habit():
    events = table(spiky(*((row, 0, 12) for row in range(2100, 6000, 100))), 60)
    assert rows(after("real", Monitor(time="t", seed=0), events, 2000)) == list(
        range(2100, 6000, 100)
    )
    assert len(after(None, Monitor(time="t", seed=0), events, 2000).alerts) < 39 / 2


@pytest.mark.parametrize(
    ("verdict", "least", "most"), [("fine", 0, 0), ("real", 9, 9), (None, 1, 6)]
)
def test_verdicts_hold_for_a_logs_intervals(verdict, least, most):
    bursts = [(start, start + 4, Traffic(errors=0.4)) for start in range(40, 340, 30)]
    events = logs.web(340, bursts, rate=0.8)
    cut = next(at for at, event in enumerate(events) if logs.minute(event["time"]) > 60)
    alerts = after(verdict, Monitor(time="time", seed=0), events, cut).alerts
    assert least <= len({alert.incident for alert in alerts}) <= most


def test_a_message_that_was_real_alerts_when_it_comes_again():
    events = [{"t": 10 * row, "message": f"served page {row % 7} to you"} for row in range(5000)]
    for row in range(1000, 5000, 100):
        events[row]["message"] = f"disk {row} is full on this host"
    assert rows(after("real", Monitor(time="t", seed=0), events, 1050)) == list(
        range(1100, 5000, 100)
    )
    assert len(after(None, Monitor(time="t", seed=0), events, 1050).alerts) < 20


@pytest.mark.parametrize(("verdict", "alerts"), [("fine", 1), ("real", 12)])
def test_verdicts_set_the_patience_with_silence(verdict, alerts):
    is_there = np.ones(6000, bool)
    for start in range(600, 5200, 400):
        is_there[start : start + 40] = False
    is_there[5500:5900] = False
    events = table(noise(6000), 10).take(np.flatnonzero(is_there))
    results = after(verdict, Monitor(time="t", seed=0), events, 800)
    assert [alert.causes[0].basis for alert in results.alerts] == ["silence"] * alerts


def test_a_wrong_id_or_verdict_is_refused():
    with pytest.raises(KeyError, match="has the id 'abc'"):
        Monitor().feedback("abc", "fine")
    with pytest.raises(ValueError, match='"real", "fine" or None'):
        Monitor().feedback("abc", True)
