"""`streamlof monitor` on a topic of librdkafka's built-in cluster, on 127.0.0.1."""

import ctypes
import json
import signal

import pytest
from confluent_kafka import Producer, cimpl

from streamlof import storage
from streamlof.sources.kafka import KafkaFeed
from tests.runtime.processes import finish, saved_events, wait_until
from tests.runtime.test_monitor_command import EVENTS, FIELDS, SPIKES

SAVING = [*FIELDS, "--checkpoint", "state", "--alerts", "alerts"]


class Cluster:
    def __init__(self):
        self.producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self.producer.list_topics("events", timeout=30).brokers.values()
        self.url = f"kafka://{broker.host}:{broker.port}/events"

    def send(self, events, indent=None):
        for event in events:
            value, stamp = json.dumps(event, indent=indent), 1000 * event["ts"]
            self.producer.produce(
                "events", value, partition="ab".index(event["host"]), timestamp=stamp
            )
        assert self.producer.flush(30) == 0

    def set_reachable(self, is_up):
        """The package does not wrap these calls, so they go to the library that it loaded."""
        library = ctypes.CDLL(cimpl.__file__)
        library.rd_kafka_handle_mock_cluster.restype = ctypes.c_void_p
        handle = ctypes.c_void_p.from_address(id(self.producer) + object.__basicsize__)
        switch = (
            library.rd_kafka_mock_broker_set_up if is_up else library.rd_kafka_mock_broker_set_down
        )
        assert switch(ctypes.c_void_p(library.rd_kafka_handle_mock_cluster(handle)), 1) == 0


@pytest.fixture
def cluster():
    return Cluster()


def alerted(path):
    lines = path.read_bytes().splitlines() if path.exists() else []
    return sorted(
        json.loads(line)["event"]["ts"] - EVENTS[0]["ts"] for line in lines if line[-1:] == b"}"
    )


def test_a_backlog_is_merged_by_time_and_ends_without_follow(cluster, start):
    cluster.send(EVENTS, indent=1)
    status, output, errors = finish(start(cluster.url, *FIELDS, "--kafka-option", "client.id=test"))
    assert status == 0 and "6,000 events, 0 skipped" in errors
    assert [json.loads(line)["row"] for line in output.splitlines()] == list(SPIKES)


def test_after_kills_no_event_is_lost_or_scored_twice(cluster, start, tmp_path):
    sent = 0
    for spikes, end in enumerate((3000, 3500, 4500), 1):
        process = start(
            cluster.url, *SAVING, "--follow", "--checkpoint-every", str(spikes % 2 * 99)
        )
        cluster.send(EVENTS[sent:end])
        wait_until(lambda count=spikes: len(alerted(tmp_path / "alerts")) == count)
        process.kill()
        process.wait()
        sent = end
    cluster.send(EVENTS[sent:])
    assert finish(start(cluster.url, *SAVING))[0] == 0
    assert storage.load(tmp_path / "state")["monitor"].counts.events == len(EVENTS)
    assert alerted(tmp_path / "alerts") == list(SPIKES)


def test_a_broker_that_goes_away_is_waited_for_and_is_no_silence(cluster, start, tmp_path):
    cluster.send(EVENTS[:1000])
    process = start(cluster.url, *SAVING, "--follow", "--checkpoint-every", "0", "--interval", "1s")
    wait_until(lambda: saved_events(tmp_path / "state") == 1000)
    cluster.set_reachable(False)
    assert any(b"Waiting for kafka://" in line for line in process.stderr)
    cluster.set_reachable(True)
    cluster.send(EVENTS[1000:2000])
    wait_until(lambda: saved_events(tmp_path / "state") == 2000)
    process.send_signal(signal.SIGTERM)
    assert finish(process)[0] == 0 and alerted(tmp_path / "alerts") == []


def test_offsets_that_retention_removed_are_reported(cluster):
    """The built-in cluster keeps 5 MB of a partition."""
    for _ in range(12):
        cluster.send([EVENTS[0] | {"pad": "x" * 100_000}] * 6)
    notes = []
    chunks = list(KafkaFeed(cluster.url, {}, {"events/0": 1}, False, notes.append))
    count = sum(chunk.data.count(b"\n") for chunk in chunks)
    assert 0 < count < 71 and len(notes) == 1
    assert notes[0].startswith(f"Lost offsets 1 to {71 - count} of events/0")


def test_a_wrong_setting_is_refused_in_one_line(cluster, start):
    status, _, errors = finish(start(cluster.url, "--kafka-option", "sasl.pasword=hunter2"))
    assert status == 1 and "sasl.pasword" in errors and "hunter2" not in errors
