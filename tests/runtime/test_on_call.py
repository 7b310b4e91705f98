"""Incidents, delivery, rotation of outputs, status and metrics, from real processes."""

import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from streamlof import Monitor, storage
from streamlof.command import main
from tests.runtime.processes import (
    append,
    fetch,
    finish,
    metrics_address,
    saved_events,
    scrape,
    send,
    wait_for_alert,
    wait_until,
)
from tests.runtime.receivers import alertmanager
from tests.sources.test_servers import needs

OPTIONS = ["events", "--key", "host", "--time", "ts", "--checkpoint", "state"]
OPTIONS += ["--alerts", "alerts", "--incidents", "incidents"]
SPIKES = (1200, 1801, 2400, 3001)


def make_events(first_time):
    loads = np.random.default_rng(0).normal(size=3600).round(3)
    loads[list(SPIKES)] += [20, 20, 60, 60]
    return [
        {"ts": first_time + row, "host": "ab"[row % 2], "load": load}
        for row, load in enumerate(loads.tolist())
    ]


EVENTS = make_events(int(time.time()) - 3600)
LINES = [json.dumps(event).encode() + b"\n" for event in EVENTS]


def expected(events=EVENTS):
    records = Monitor(key="host", time="ts", seed=0).process_many(events).incidents
    assert [record.state for record in records] == ["firing", "resolved"] * len(SPIKES)
    return b"".join(record.to_json() for record in records)


def status():
    return json.loads(CliRunner().invoke(main, ["status", "state", "--json"]).stdout)


def test_an_outage_of_the_receiver_and_kills_lose_no_record(start, tmp_path, hook):
    events, live = tmp_path / "events", [*OPTIONS, "--follow", "--webhook", hook.url]
    hook.status = 503
    append(events, LINES[:1850])
    process = start(*live, "--checkpoint-every", "0", "--metrics-port", "0")
    address = metrics_address(process)
    wait_until(lambda: saved_events(tmp_path / "state") == 1850)
    found = status()
    assert (found["running"], found["input"]["lag_bytes"]) == (True, 0)
    assert [record["key"] for record in found["open_incidents"]] == ["b"]
    assert len(found["waiting"]["webhook"]) == 3
    wait_until(lambda: scrape(address)["streamlof_delivery_failures_total", "webhook"])
    wait_until(lambda: scrape(address)["streamlof_open_incidents",] == 1)
    process.kill()

    append(events, LINES[1850:2000])
    process = start(*live, "--checkpoint-every", "1000", "--metrics-port", "0")
    address = metrics_address(process)
    wait_until(lambda: scrape(address)["streamlof_events_total",] == 150)
    assert scrape(address)["streamlof_key_alerts_total", "a"] == 0
    append(events, LINES[2000:2800])
    wait_until(lambda: (tmp_path / "incidents").read_bytes().count(b"\n") == 6)
    page = fetch(address)
    process.kill()  # with records written since the checkpoint

    append(events, LINES[2800:])
    hook.status = 200
    process = start(*live)
    wait_until(lambda: len(hook.records) == 8)
    process.send_signal(signal.SIGTERM)
    assert "T0K3N" not in finish(process)[2]
    assert (tmp_path / "incidents").read_bytes() == expected()
    assert hook.records == list(map(json.loads, expected().splitlines()))
    assert b"T0K3N" not in (tmp_path / "state").read_bytes()
    assert (status()["running"], status()["waiting"]) == (False, {"webhook": []})
    subprocess.run([needs("promtool"), "check", "metrics"], input=page, text=True, check=True)


def test_what_is_not_delivered_at_the_end_is_kept_or_is_an_error(start, tmp_path, hook):
    append(tmp_path / "events", LINES)
    hook.status, sending = 503, ["--webhook", hook.url, "--drain"]
    kept, lost = start(*OPTIONS, *sending, "0.1"), start(*OPTIONS[:5], *sending, "0.1")
    code, _, errors = finish(kept)
    assert (code, "wait in the checkpoint for the next run: 8 for the webhook" in errors) == (
        0,
        True,
    )
    code, _, errors = finish(lost)
    assert (code, "no checkpoint keeps them" in errors, "T0K3N" in errors) == (1, True, False)
    hook.status = 200
    assert finish(start(*OPTIONS, *sending, "60"))[0] == 0
    assert hook.records == list(map(json.loads, expected().splitlines()))


def test_records_from_a_pipe_survive_a_kill(start, tmp_path, hook):
    hook.status, options = 503, [*OPTIONS[1:], "--webhook", hook.url, "--checkpoint-every", "1000"]
    process = start(*options)
    send(process, LINES[:1000])
    wait_until(lambda: saved_events(tmp_path / "state"))
    send(process, LINES[1000:1210])
    wait_for_alert(tmp_path / "alerts", SPIKES[0])
    process.kill()
    hook.status = 200
    assert finish(start(*options), b"")[0] == 0
    assert hook.records == [json.loads(expected().splitlines()[0])]


def test_an_old_file_is_recorded_and_only_what_follows_pages(start, tmp_path):
    old = make_events(EVENTS[0]["ts"] - 30 * 86_400)[:3010]
    append(tmp_path / "events", [json.dumps(event).encode() + b"\n" for event in old])
    with alertmanager(tmp_path) as (url, alerts):
        start(*OPTIONS, "--follow", "--alertmanager", url)
        wait_for_alert(tmp_path / "alerts", SPIKES[-1])
        wait_until(lambda: storage.load(tmp_path / "state")["paging"]["history"]["is_read"])
        now = [event | {"load": 500} if event is EVENTS[3400] else event for event in EVENTS[3100:]]
        lines = [json.dumps(event).encode() + b"\n" for event in now]
        append(tmp_path / "events", lines[:310])
        wait_until(alerts)
        (alert,) = alerts()
        assert alert["annotations"]["summary"].startswith("a: load is 500")
        append(tmp_path / "events", lines[310:])
        wait_until(lambda: not alerts())


def test_outputs_are_opened_again_when_they_are_moved_and_on_sighup(start, tmp_path):
    events, alerts, incidents = (tmp_path / name for name in ("events", "alerts", "incidents"))
    append(events, LINES[:1500])
    process = start(*OPTIONS, "--follow", "--checkpoint-every", "1000")
    wait_for_alert(alerts, SPIKES[0])
    alerts.rename("alerts.1")
    append(events, LINES[1500:2200])
    wait_for_alert(alerts, SPIKES[1])
    wait_until(lambda: incidents.read_bytes().count(b"\n") == 4)
    incidents.rename("incidents.1")
    process.send_signal(signal.SIGHUP)
    wait_until(incidents.exists)
    append(events, LINES[2200:2800])
    wait_for_alert(alerts, SPIKES[2])
    process.kill()
    append(events, LINES[2800:])
    assert finish(start(*OPTIONS))[0] == 0
    assert Path("incidents.1").read_bytes() + incidents.read_bytes() == expected()
    lines = (Path("alerts.1").read_bytes() + alerts.read_bytes()).splitlines()
    assert tuple(json.loads(line)["row"] for line in lines) == SPIKES


def test_monitor_goes_on_from_replay_in_the_same_file_or_in_another_format(start, tmp_path):
    append(tmp_path / "events", LINES[:1000])
    rows = [",".join(map(str, row)) for row in [EVENTS[0], *map(dict.values, EVENTS[:1000])]]
    (tmp_path / "history.csv").write_text("\n".join(rows))
    (tmp_path / "later").write_bytes(b"".join(LINES[1000:]))
    for history, state in [("events", "state"), ("history.csv", "other")]:
        warm_up = ["replay", history, *OPTIONS[1:5], "--checkpoint", state]
        assert f"--checkpoint {state}" in CliRunner().invoke(main, warm_up).stdout
    assert "its models would be lost" in CliRunner().invoke(main, warm_up).stderr
    append(tmp_path / "events", LINES[1000:])
    other = ["later", *OPTIONS[1:5], "--checkpoint", "other", "--incidents", "others"]
    for process, written in [(start(*OPTIONS), "incidents"), (start(*other), "others")]:
        errors = finish(process)[2]
        assert "3,600 events, 0 skipped" in errors and "lost" not in errors
        assert (tmp_path / written).read_bytes() == expected()
    shown = CliRunner().invoke(main, ["status", "state"]).stdout
    assert "a: 1,800 learned" in shown and "number: load" in shown and "line 3,600" in shown


def test_verdicts_reach_a_running_and_a_stopped_monitor_and_survive_a_kill(start, tmp_path):
    def say(incident, verdict):
        return CliRunner().invoke(main, ["feedback", "state", incident, verdict])

    repeats = [
        event | {"load": 20} if row in (2000, 2800) else event for row, event in enumerate(EVENTS)
    ]
    lines = [json.dumps(event).encode() + b"\n" for event in repeats]
    append(tmp_path / "events", lines[:1500])
    process = start(*OPTIONS, "--follow", "--checkpoint-every", "0.2")
    wait_until(lambda: (tmp_path / "incidents").exists() and (tmp_path / "incidents").read_bytes())
    incident = json.loads((tmp_path / "incidents").read_bytes().splitlines()[0])["id"]
    assert say(incident, "fine").exit_code == 0
    wait_until(lambda: storage.load(tmp_path / "state")["monitor"].verdicts == {incident: "fine"})
    process.kill()
    process.wait()
    append(tmp_path / "events", lines[1500:2300])
    assert finish(start(*OPTIONS))[0] == 0
    assert "has the id 'nonsense'" in say("nonsense", "real").stderr
    assert (say(incident, "undo").exit_code, status()["verdicts"]) == (0, {})
    append(tmp_path / "events", [*lines[2300:2400], *lines[2401:2900]])
    assert finish(start(*OPTIONS))[0] == 0
    alerts = map(json.loads, (tmp_path / "alerts").read_bytes().splitlines())
    assert [alert["row"] for alert in alerts] == [1200, 1801, 2799]


def test_systemd_accepts_the_unit_in_the_manual(tmp_path):
    page = (Path(__file__).parents[2] / "docs/on-call.md").read_text()
    unit = re.search(r"```ini\n(.*?)```", page, re.DOTALL)[1]
    path = tmp_path / "streamlof.service"
    path.write_text(unit.replace("/opt/streamlof/bin/streamlof", sys.executable))
    result = subprocess.run([needs("systemd-analyze"), "verify", path], capture_output=True)
    assert (result.returncode, b"streamlof" in result.stderr) == (0, False)
