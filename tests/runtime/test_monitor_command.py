"""`streamlof monitor` as real processes, with real signals, pipes and files."""

import errno
import json
import os
import resource
import signal
import time

import numpy as np
import pytest
from click.testing import CliRunner

from streamlof import HybridDetector, storage
from streamlof.command import main
from streamlof.monitor import Monitor
from tests.runtime.processes import (
    PATIENCE_SECONDS,
    append,
    finish,
    metrics_address,
    saved_events,
    scrape,
    send,
    wait_for_alert,
    wait_until,
)

FIELDS = ["--key", "host", "--time", "ts"]
RESUMABLE = ["events", *FIELDS, "--checkpoint", "state", "--alerts", "alerts"]
COUNT = 6000
SPIKES = (2500, 3301, 4102, 4903, 5704)


def make_events():
    random = np.random.default_rng(0)
    return [
        {
            "ts": 1_700_000_000 + row,
            "host": "ab"[row % 2],
            "load": round(random.normal(), 4)
            + (20 * 3 ** SPIKES.index(row) if row in SPIKES else 0),
            "queue": round(random.normal(), 4),
        }
        for row in range(COUNT)
    ]


EVENTS = make_events()
LINES = [json.dumps(event).encode() + b"\n" for event in EVENTS]


@pytest.fixture(scope="module")
def expected():
    """The alerts of an uninterrupted run, from the library."""
    alerts = Monitor(HybridDetector(), key="host", time="ts", seed=0).process_many(EVENTS).alerts
    assert {alert.row for alert in alerts} >= set(SPIKES)
    return b"".join(alert.to_json() for alert in alerts)


def test_csv_on_stdin_alerts_as_replay_does_and_reports_bad_lines(start, tmp_path):
    rows = [",".join(map(str, row)) for row in [EVENTS[0], *map(dict.values, EVENTS)]]
    rows[500:500] = ["1700000500,a,slow,1"]
    rows[999:999] = [",a,1,1"]
    (tmp_path / "events").write_text("\n".join(rows))
    status, output, errors = finish(start(*FIELDS), (tmp_path / "events").read_bytes())
    assert status == 0
    assert "stdin, line 501: 'load': 'slow' is not a number" in errors
    assert "stdin, line 1000: " in errors
    assert "6,001 events, 1 skipped, 1 unusable values" in errors
    assert CliRunner().invoke(main, ["replay", "events", *FIELDS, "--scores", "out"]).exit_code == 0
    scores = np.genfromtxt("out", delimiter=",", names=True, dtype=None, encoding="utf-8")
    alerted = [(row["row"], row["severity"]) for row in scores if row["alert"]]
    assert (
        alerted == [(a["row"], a["severity"]) for a in map(json.loads, output.splitlines())] != []
    )


def test_a_slow_stream_is_scored_from_its_first_few_lines(start, tmp_path):
    process = start(*FIELDS, "--checkpoint", "state")
    send(process, LINES[:5])
    wait_until(lambda: saved_events(tmp_path / "state") == 5)


def test_an_alert_needs_no_later_line_and_shows_in_the_metrics(start, expected):
    process = start(*FIELDS, "--metrics-port", "0")
    address = metrics_address(process)
    assert address.startswith("http://127.0.0.1:")
    first = json.loads(expected.splitlines()[0])
    send(process, [b"noise\n", *LINES[: first["row"] + 1]])
    assert json.loads(process.stdout.readline()) == first

    wait_until(lambda: scrape(address)["streamlof_events_total",] == first["row"] + 1)
    figures = scrape(address)
    assert figures["streamlof_skipped_total",] == figures["streamlof_alerts_total",] == 1
    assert figures["streamlof_key_alerts_total", first["key"]] == 1

    process.stdout.close()
    assert process.wait(PATIENCE_SECONDS) == 0
    assert b"Traceback" not in process.stderr.read()


def test_kills_signals_and_rotation_leave_the_alerts_of_an_uninterrupted_run(
    start, tmp_path, expected
):
    events, alerts, state = tmp_path / "events", tmp_path / "alerts", tmp_path / "state"
    append(events, LINES[:1000])
    process = start(*RESUMABLE, "--follow", "--checkpoint-every", "1000")
    wait_until(lambda: saved_events(state) == 1000)
    append(events, [*LINES[1000:3400], LINES[3400][:20]])
    wait_for_alert(alerts, SPIKES[1])
    process.kill()  # with alerts written since the checkpoint
    append(alerts, [b'{"row":41'])  # as if in the middle of a write

    append(events, [LINES[3400][20:], *LINES[3401:4000]])
    events.rename("events.1")
    process = start(*RESUMABLE, "--follow", "--checkpoint-every", "0")
    for row in range(4000, 4200, 10):
        append(events, LINES[row : row + 10])
        time.sleep(0.002)
    wait_for_alert(alerts, SPIKES[2])
    process.kill()  # with checkpoints being written all the time

    append(events, LINES[4200 : SPIKES[3] + 1])
    process = start(*RESUMABLE, "--follow", "--checkpoint-every", "1000")
    wait_for_alert(alerts, SPIKES[3])
    status, _, errors = finish(start(*RESUMABLE))
    assert (status, "in use" in errors) == (1, True)
    process.send_signal(signal.SIGTERM)
    assert finish(process)[0] == 0
    assert saved_events(state) == SPIKES[3] + 1

    append(events, LINES[SPIKES[3] + 1 :])
    assert finish(start(*RESUMABLE))[0] == 0
    assert alerts.read_bytes() == expected
    assert not list(tmp_path.glob(".*partial"))


def test_stdin_resumes_from_an_interrupt(start, tmp_path, expected):
    process = start("-", *RESUMABLE[1:])
    send(process, [*LINES[: SPIKES[1] + 1]])
    wait_for_alert(tmp_path / "alerts", SPIKES[1])
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE_SECONDS) == 0
    assert finish(start(*RESUMABLE[1:]), b"".join(LINES[SPIKES[1] + 1 :]))[0] == 0
    assert (tmp_path / "alerts").read_bytes() == expected


def test_a_full_disk_leaves_the_last_checkpoint_good(start, tmp_path, expected):
    events, state = tmp_path / "events", tmp_path / "state"
    append(events, [*LINES[:3000], LINES[3000][:-5]])
    assert finish(start(*RESUMABLE))[0] == 0
    good = state.read_bytes()
    append(events, [LINES[3000][-5:], *LINES[3001:]])

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(good) // 2,) * 2)

    status, _, errors = finish(start(*RESUMABLE, preexec_fn=limit_files))
    assert (status, state.read_bytes()) == (1, good)
    assert errors.endswith(f"state: {os.strerror(errno.EFBIG)}\n")
    assert finish(start(*RESUMABLE))[0] == 0
    assert (tmp_path / "alerts").read_bytes() == expected


def test_refusals_overwrite_nothing(start, tmp_path):
    append(tmp_path / "events", LINES[:100])
    status, _, errors = finish(start(*RESUMABLE, "--key", "hots"))
    assert (status, "did you mean 'host'" in errors) == (1, True)
    assert finish(start(*RESUMABLE))[0] == 0
    (tmp_path / "damaged").write_bytes((tmp_path / "state").read_bytes()[:-1])
    storage.save({"a": 1}, "other")
    files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for arguments, cause in [
        (["--seed", "1"], "--seed was 0 and is now 1"),
        (["--checkpoint", "damaged"], "damaged is damaged"),
        (["--checkpoint", "other"], "not a checkpoint"),
        (["--alerts", "events"], "would overwrite an input"),
    ]:
        status, _, errors = finish(start(*RESUMABLE, *arguments))
        assert (status, errors.count("\n"), cause in errors) == (1, 1, True)
    assert {path: path.read_bytes() for path in files} == files


def test_a_detector_that_cannot_be_saved_is_refused_at_once(start):
    process = start("--detector", "HalfSpaceTrees", "--checkpoint", "state")
    send(process, LINES[:50])
    assert process.wait(PATIENCE_SECONDS) == 1
    assert b"cannot save" in process.stderr.read()


def test_no_learn_scores_another_file_against_the_checkpoint(start, tmp_path):
    shifted = [event | {"queue": event["queue"] + 30} for event in EVENTS[2000:]]
    (tmp_path / "events").write_bytes(b"".join(LINES[:2000]))
    (tmp_path / "later").write_text("".join(json.dumps(event) + "\n" for event in shifted))
    status, _, errors = finish(start(*RESUMABLE, "--no-learn"))
    assert status == 1 and "known good period" in errors
    assert finish(start(*RESUMABLE))[0] == 0
    assert finish(start("later", *RESUMABLE[1:], "--no-learn"))[0] == 0
    monitor = storage.load(tmp_path / "state")["monitor"]
    assert monitor.counts.events == COUNT
    assert monitor.process(shifted[-1], learn=False).severity > monitor.threshold


def test_a_checkpoint_resumes_at_the_threshold_given(start, tmp_path):
    (tmp_path / "events").write_bytes(b"".join(LINES[:100]))
    for options, threshold in [(["--threshold", "9"], 9), ([], 4), (["--threshold", "3"], 3)]:
        assert finish(start(*RESUMABLE, *options))[0] == 0
        assert storage.load(tmp_path / "state")["monitor"].threshold == threshold
    status, _, errors = finish(start(*RESUMABLE, "--threshold", "13"))
    assert status == 1 and "at most 12" in errors and "Traceback" not in errors


def silences(path):
    return path.read_bytes().count(b'"silence"') if path.exists() else 0


def test_silence_alerts_once_through_kills_and_a_backlog_is_none(start, tmp_path):
    events, alerts = tmp_path / "events", tmp_path / "alerts"
    lines = [b'{"ts": %.2f, "x": %d}\n' % (1.7e9 + row / 20, row * row % 7) for row in range(900)]
    options = ["events", "--time", "ts", "--interval", "0.5s", "--follow", *RESUMABLE[-4:]]
    options += ["--checkpoint-every", "1000"]
    append(events, lines[:300])
    process = start(*options)
    wait_until(lambda: silences(alerts) == 1)
    process.kill()
    first = alerts.read_bytes()
    assert json.loads(first)["row"] == 299

    alerts.write_bytes(first[:20])  # as if it had been killed while writing that
    append(events, lines[300:])
    process = start(*options)
    wait_until(lambda: silences(alerts) == 2)
    process.send_signal(signal.SIGTERM)
    assert "intervals of 0.5 s" in finish(process)[2]
    assert alerts.read_bytes().startswith(first)
    assert [json.loads(line)["row"] for line in alerts.read_bytes().splitlines()] == [299, 899]


def test_a_pause_ends_an_event_of_several_lines(start, tmp_path):
    lines = [b"2024-01-31 13:%02d:%02d INFO served request\n" % divmod(n, 60) for n in range(600)]
    trace = [b"2024-01-31 13:10:00 ERROR it broke\n", b"\tat a.B.run(B.java:3)\n"]
    append(tmp_path / "events", lines + trace)
    start("events", "--follow", "--alerts", "alerts")
    wait_for_alert(tmp_path / "alerts", 600)
    event = json.loads((tmp_path / "alerts").read_bytes())["event"]
    assert event["message"] == "it broke\n\tat a.B.run(B.java:3)"


def test_first_lines_that_lack_the_key_are_bad_and_the_run_goes_on(start):
    process = start(*FIELDS)
    send(process, [b'{"ts": 1700000000, "cost": 1}\n'] * 40)
    assert b"no field 'host'" in process.stderr.readline()
    status, output, errors = finish(process, b"".join(LINES[:3000]))
    assert (status, output.count(b"\n"), "3,000 events, 40 skipped" in errors) == (0, 1, True)
