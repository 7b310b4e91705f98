"""Alerts and incident records, beside those of one monitor that reads all keys in order of time."""

import pyarrow as pa
import pytest

from streamlof.spark import query
from streamlof.spark.scoring import KeyScorer, thaw
from tests.monitor.logs import arrivals, merged
from tests.monitor.streams import START
from tests.spark.streams import cut, monitor, output, run_static, run_stream, write
from tests.storage.format_1 import streams as format_1
from tests.storage.test_format_1 import FOLDER, LATER

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")
ADDED = {"spans": True, "incidents": True}


def slowed(events, start, end, by):
    return [e | {"ms": e["ms"] + by * (start <= e["time"] - START < end)} for e in events]


def numbered(events):
    return pa.Table.from_pylist([event | {"id": at} for at, event in enumerate(events)])


@pytest.fixture(scope="module")
def log():
    """Two keys become slow just before they stop, so that no row of theirs closes that interval."""
    steady = enumerate(arrivals(0, 4000, 1, seed=5, host="series"))
    series = [event | {"time": START + 5.0 * at} for at, event in steady if at < 1000]
    return numbered(
        merged(
            slowed(series, 3000, 3005, 400),
            arrivals(0, 5000, 1, host="flooded"),
            arrivals(2500, 3000, 0.3, seed=1, host="flooded"),
            slowed(arrivals(0, 2000, 1, seed=2, host="gone"), 1920, 2000, 15),
            slowed(arrivals(0, 1700, 1, seed=3, host="back"), 1620, 1700, 15),
            arrivals(2400, 2900, 1, seed=4, host="back"),
            slowed(arrivals(3300, 5000, 1, seed=6, host="back"), 4400, 4600, 15),
        )
    )


def microseconds(*seconds):
    return tuple(None if each is None else round(each * 1e6) for each in seconds)


def moments(*times):
    return microseconds(*(time and time.timestamp() for time in times))


def causes(causes):
    return [(c.field, str(c.value), str(c.usual), c.share, c.basis) for c in causes]


def is_silence(alert):
    return alert.causes[0].basis == "silence"


def expected_alerts(alerts):
    """The clock tells of a silence without its incident's number."""
    return sorted(
        (
            alert.key,
            microseconds(*alert.span or [alert.time]),
            alert.severity,
            causes(alert.causes),
            None if is_silence(alert) else alert.incident,
            len(alert.examples),
        )
        for alert in alerts
    )


def alerts_in(scored, time):
    return sorted(
        (
            row["host"],
            moments(*row["span"].values()) if row["span"] else microseconds(row[time]),
            row["severity"],
            [tuple(cause.values()) for cause in row["causes"]],
            row["incident"],
            len(row["examples"] or ()),
        )
        for row in scored.filter(scored["alert"]).to_pylist()
    )


def expected_records(records):
    return sorted(
        (
            (record.key, record.incident, record.state, record.id, record.resolution),
            microseconds(record.start, record.last_seen, record.end),
            (record.severity, causes(record.causes), record.summary),
        )
        for record in records
    )


def records_in(scored):
    return sorted(
        (
            (row["host"], row["incident"], record["state"], record["id"], record["resolution"]),
            moments(record["start"], record["last_seen"], record["end"]),
            (record["severity"], [tuple(c.values()) for c in record["causes"]], record["summary"]),
        )
        for row in scored.filter(scored["record"].is_valid()).to_pylist()
        for record in [row["record"]]
    )


def assert_same_rows(scored, results):
    rows = scored.filter(scored["id"].is_valid())
    for name in ("score", "severity", "incident", "warming_up"):
        assert rows[name].to_pylist() == getattr(results, name).tolist()


@pytest.mark.parametrize("seconds", [None, (1650, 1750, 2401, 3100), (2050, 2950, 4500)])
def test_all_is_the_same_but_for_what_follows_a_keys_last_row(spark, log, tmp_path, seconds):
    results = monitor(time="time").process_many(log)
    assert [(alert.key, alert.causes[0].basis, alert.incident) for alert in results.alerts] == [
        ("back", "90th percentile", 1),
        ("back", "silence", 1),
        ("gone", "90th percentile", 1),
        ("gone", "silence", 1),
        ("flooded", "rate", 1),
        ("back", "silence", 2),
        ("series", "value", 1),
        ("back", "90th percentile", 3),
    ]

    if seconds:
        write(tmp_path, *cut(log, *results.time.searchsorted([START + at for at in seconds])))
        run_stream(spark, tmp_path, monitor(time="time"), **ADDED)
        scored = output(spark, tmp_path)
    else:
        write(tmp_path, log)
        scored = run_static(spark, tmp_path, monitor(time="time"), **ADDED)

    assert_same_rows(scored, results)
    alerts = [alert for alert in results.alerts if alert.key != "gone" or is_silence(alert)]
    assert alerts_in(scored, "time") == expected_alerts(alerts)
    assert records_in(scored) == expected_records(r for r in results.incidents if r.key != "gone")


def test_a_gap_of_a_key_that_comes_and_goes_takes_a_number_but_does_not_alert(spark, tmp_path):
    table = numbered(
        merged(
            arrivals(0, 5000, 3, host="host"),
            arrivals(1000, 1500, 1, seed=1, host="visitor"),
            slowed(arrivals(2000, 5000, 1, seed=2, host="visitor"), 4400, 4600, 15),
        )
    )
    (alert,) = monitor(time="time").process_many(table).alerts
    write(tmp_path, table)
    scored = run_static(spark, tmp_path, monitor(time="time"), **ADDED)
    assert alerts_in(scored, "time") == expected_alerts(
        [alert._replace(incident=alert.incident + 1)]
    )


def test_a_checkpoint_in_format_1_goes_on_as_its_monitor_does(spark, tmp_path, monkeypatch):
    (saved,) = pa.ipc.open_file(FOLDER / "spark.arrow").read_all().to_pylist()

    class FirstRelease(KeyScorer):
        def score_micro_batch(self, key, packed, state):
            if key[0] == b"a":
                state.update(tuple(saved.values()))
            return iter(())

    events = [e for e in format_1.requests(3000) if e["ts"] >= LATER[0]["ts"] and e["host"] != "c"]
    start = events[0]["ts"]
    table = numbered(e for e in events if e["host"] == "b" or not 24e3 < e["ts"] - start < 27e3)
    write(tmp_path, table[:1])
    with monkeypatch.context() as patch:
        patch.setattr(query, "KeyScorer", FirstRelease)
        run_stream(spark, tmp_path, monitor(), **ADDED)
    write(tmp_path, *cut(table, 400, 830))
    run_stream(spark, tmp_path, monitor(), **ADDED)

    results = thaw(saved["size"], saved["monitor"]).process_many(table)
    assert [(a.incident, is_silence(a)) for a in results.alerts] == [
        (2, False),
        (3, False),
        (4, True),
    ]
    scored = output(spark, tmp_path)
    assert_same_rows(scored, results)
    assert alerts_in(scored, "ts") == expected_alerts(results.alerts)
    assert records_in(scored) == expected_records(results.incidents)
