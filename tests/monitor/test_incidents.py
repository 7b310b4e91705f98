"""Incident records: when they fire, how they are resolved, and which start together."""

import itertools
import json

import numpy as np
import pytest

from replay.incidents import Traffic
from streamlof import Monitor, storage
from streamlof.monitor import Cause
from streamlof.monitor.findings import Finding, Source
from streamlof.monitor.incidents import Incidents
from tests.monitor import logs
from tests.monitor.streams import DAY, START, monitored, noise, table


def story(records):
    return [(record.incident, record.resolution or "firing") for record in records]


@pytest.mark.parametrize("step", [None, 60])
@pytest.mark.parametrize(
    ("rows", "resolution"), [(1, "recovered"), (100, "recovered"), (1000, "accepted")]
)
def test_a_shift_is_resolved_when_it_ends_or_becomes_usual(step, rows, resolution):
    values = noise(4000, 2)
    values[2000 : 2000 + rows, 0] += 15
    results = monitored(values, step)
    fired, ended = results.incidents
    assert story(results.incidents) == [(1, "firing"), (1, resolution)]
    assert (fired.id, fired.end, fired.summary) == (ended.id, None, results.alerts[0].summary)
    assert ended.severity == results.severity[2000:2400].max()
    assert (ended.start, ended.row) == ((START + 2000 * step, None) if step else (None, 2000))


def test_a_sensor_that_stays_frozen_has_not_recovered():
    values = noise(3000, 2)
    values[2000:, 0] = values[1999, 0]
    assert story(monitored(values, 60).incidents) == [(1, "firing"), (1, "accepted")]


@pytest.mark.parametrize(("until", "resolution"), [(70, "recovered"), (130, "accepted")])
def test_errors_in_a_log_are_one_incident_and_their_end_is_none(until, resolution):
    events = logs.web(150, [(60, until, Traffic(errors=1.0))])
    records = Monitor(time="time", seed=0).process_many(events).incidents
    assert story(records) == [(1, "firing"), (1, resolution)]
    record = json.loads(records[0].to_json())
    assert record["summary"].startswith("status 5xx is 100% of requests, usually ")
    assert (record["start"], record["end"]) == ("2023-11-15T13:00:00+00:00", None)
    assert logs.minute(records[1].end) == pytest.approx(min(until, 90), abs=3)


def test_a_side_effect_that_outlasts_the_errors_is_no_new_incident():
    errors = Cause("status", "5xx", 0.0, 0.6, "share", 0.9)
    sizes = Cause("bytes", 157.0, 1124.0, 0.4, "median")
    seen, incidents = [[errors], *[[errors, sizes]] * 11, [sizes._replace(share=1.0)]], Incidents()
    findings = [
        Finding(Source.INTERVAL, end, 2.0, 5.0, causes, (end - 30, end), length=30.0)
        for end, causes in zip(itertools.count(30, 30), seen)
    ]
    assert list(map(incidents.admit, findings)) == [True] + [False] * 12


def test_a_silence_is_resolved_after_the_key_is_back_or_after_a_day():
    monitor, events = Monitor(time="t", seed=0), list(table(noise(2000), 10))
    monitor.process_many(events[:1000])
    assert story(monitor.advance(events[1100]["t"]).incidents) == [(1, "firing")]
    assert monitor.open_incidents[0].last_seen == events[1100]["t"]
    (record,) = monitor.process_many(events[1100:]).incidents
    assert (record.start, record.end) == (events[999]["t"], events[1100]["t"])
    assert record.summary.startswith("The stream is back to usual after 16.8 min; the sign was")
    assert story(monitor.advance(events[-1]["t"] + 100).incidents) == [(2, "firing")]
    assert story(monitor.advance(events[-1]["t"] + 2 * DAY).incidents) == [(2, "expired")]


def test_a_key_that_falls_silent_again_at_once_stays_firing():
    monitor, events = Monitor(time="t", seed=0), list(table(noise(2000), 10))
    assert story(monitor.process_many(events[:1000] + events[1100:1105]).incidents) == [
        (1, "firing")
    ]
    for event in events[1105::10]:
        assert not monitor.advance(event["t"]).incidents


def fleet():
    """Hosts that go slow within a minute, one that does so later, and one that pauses."""
    values = noise(700, 12)
    for host in range(10):
        values[400 + host % 5 : 420, host] += 20
    values[500, 10] += 20
    return [
        {"t": START + 10 * row, "host": host, "ms": float(values[row, host])}
        for row, host in itertools.product(range(700), range(12))
        if not (host == 11 and 550 < row < 600)
    ]


def test_incidents_that_start_together_share_a_group():
    records = Monitor(key="host", time="t", seed=0).process_many(fleet()).incidents
    groups = {record.key: record.group for record in records}
    assert [len({groups[host] for host in range(n)}) for n in (10, 11, 12)] == [1, 2, 3]
    assert len({record.id for record in records}) == 12 == sum(bool(r.end) for r in records)


def one_key():
    values = noise(3000)
    values[[900, 1480, 2500]] += [[15], [30], [60]]
    return [event for row, event in enumerate(table(values, 10)) if not 1500 < row < 1600]


def one_log():
    events = logs.web(75, [(40, 45, Traffic(errors=0.5))])
    return [event | {"t": event["time"], "time": None} for event in events]


@pytest.mark.parametrize("stream", [fleet, one_key, one_log])
def test_records_do_not_depend_on_batches_or_on_saving(stream):
    events = stream()
    monitor = Monitor(key="host" if stream is fleet else None, time="t", seed=0)
    whole, looping = monitor.clone().process_many(events).incidents, monitor.clone()
    assert [record for event in events for record in looping.process(event).incidents] == whole
    pieces, cuts = [], np.linspace(0, len(events), 14).astype(int)
    for first, last in itertools.pairwise(cuts):
        pieces += monitor.process_many(events[first:last]).incidents
        monitor = storage.loads(storage.dumps(monitor))
    assert pieces == whole
    assert len(whole) >= 2 and not monitor.open_incidents
