"""What a replay says of incidents is true, and it gathers the fields that show it."""

import numpy as np
import pytest
from click.testing import CliRunner

from replay.incidents import Traffic
from streamlof import Monitor
from streamlof.command import main
from streamlof.evaluation import evaluate, wording
from streamlof.evaluation.outcomes import Outcome
from streamlof.monitor import Cause
from tests.evaluation.streams import events
from tests.monitor import logs
from tests.monitor.streams import START, noise, table


def heavy_tails():
    values = np.random.default_rng(0).standard_t(3, size=(4000, 2))
    values[3000:3100, 0] += 8
    return [event | {"host": row % 2} for row, event in enumerate(table(values, 30))]


def web():
    changes = [
        (40, 50, Traffic(latency=1.7)),
        (70, 75, Traffic(rate=0)),
        (90, 95, Traffic(errors=0.3)),
    ]
    return [
        event | {"t": event["time"], "time": None, "host": 0} for event in logs.web(110, changes)
    ]


@pytest.mark.parametrize("stream", [heavy_tails, web])
def test_other_thresholds_give_exactly_what_a_run_with_them_does(stream):
    data, ranges = stream(), [(START + 45_500, START + 46_300), (START + 90_000, START + 93_000)]
    tried = evaluate(data, Monitor(key="host", time="t", seed=0), ranges=ranges).thresholds
    assert len({outcome.alerts for outcome in tried.values()}) >= 3
    for threshold in (3, 4, 5, 8):
        monitor = Monitor(key="host", time="t", seed=0, threshold=threshold)
        run = evaluate(data, monitor, ranges=ranges, details=False)
        counts = run.alerts, run.incidents, run.quality.false_alerts, run.quality.incidents_caught
        assert tried[threshold] == Outcome(*counts)


def test_a_trace_holds_its_keys_field_before_during_and_after(monkeypatch):
    monkeypatch.setattr("streamlof.events.table.LIST_CHUNK", 130)
    summary = evaluate(events(), Monitor(key="host", time="ts", seed=0), label="fault")
    incident = next(each for each in summary.top_incidents if each.first_row == 900)
    times, loads = incident.traces[0].points()
    own = events()[500 : incident.last_row + 201 : 2]
    assert (times.tolist(), loads.tolist()) == ([e["ts"] for e in own], [e["load"] for e in own])


def test_traces_of_intervals_show_the_median_the_rate_and_the_share():
    found = {}
    summary = evaluate(web(), Monitor(time="t", seed=0))
    assert summary.timeline["severity"][summary.timeline["alerts"] > 0].min() >= 4
    for incident in summary.top_incidents:
        times, values = incident.traces[0].points()
        found[incident.alert.causes[0].field] = dict(zip(logs.minute(times), values, strict=True))
    assert found["rate"][72.75] == 0 < found["rate"][66.75]
    assert found["status"][92.25] > 15 > found["status"][85.25]
    assert found["latency"][45.25] > 1.3 * found["latency"][35.25]


def test_an_incident_that_alerts_before_its_label_is_false_and_shows_its_start():
    values = noise(2000)
    values[1500:1560] += np.where(np.arange(60) < 40, 10, 90)[:, None]
    data = [e | {"label": 1510 <= row < 1520} for row, e in enumerate(table(values, 60))]
    summary = evaluate(data, Monitor(time="t", seed=0, timezone="Asia/Tokyo"), label="label")
    (incident,), (miss,) = summary.top_incidents, summary.missed
    assert (summary.quality.incidents_caught, summary.false_incidents) == (0, 1)
    assert (miss.first_row, miss.events, incident.labelled_anomaly) == (1510, 10, False)
    place = wording.place(incident, summary)
    assert place.startswith("2023-11-16 10:00:00 to ") and place.endswith(", false")
    assert "most severe alert at 2023-11-16 10:40:00 JST" in place


def test_a_mistyped_key_and_an_unused_time_are_pointed_out():
    ranges = [(0, 2e9, "web-1"), (0, 2e9, "wbe-2")]
    summary = evaluate(events(("web-1", "web-2")), Monitor(key="host", time="ts"), ranges=ranges)
    (warning,) = wording.remarks(summary)
    assert "no event has the key 'wbe-2'" in warning and "did you mean 'web-2'" in warning
    summary = evaluate(events(), label="fault")
    assert "'ts' looks like a time" in wording.remarks(summary)[0]
    assert wording.place(summary.all_incidents[0], summary).startswith("2023-11-15 13:13:20 UTC")


@pytest.mark.parametrize(
    ("cause", "text"),
    [
        (Cause("p", 101.31, 101.304, 1.0), "p is 101.31, usually 101.3"),
        (Cause("n", 20001, 20000.7, 1.0), "n is 20001, usually 20,000.7"),
        (
            Cause("s", "2xx", 0.9996, 1.0, "share", 0.996),
            "s 2xx is 99.6% of events, usually 99.96%",
        ),
    ],
)
def test_rounding_never_hides_a_difference(cause, text):
    assert str(cause) == text


def test_a_common_value_is_not_called_rare():
    rng = np.random.default_rng(0)
    kinds = [*rng.choice(["a", "b"], 3000, p=[0.9, 0.1]), *["b"] * 60, *["a"] * 600, "c"]
    alerts = Monitor(seed=0).process_many([{"kind": str(kind)} for kind in kinds]).alerts
    assert [alert.summary for alert in alerts] == [
        "kind is 'b', in an unusual mix of values (most often 'a').",
        "kind is 'c', which is rare (most often 'a').",
    ]


def test_a_simulated_operator_silences_repeats_of_a_false_alert(tmp_path):
    values = noise(6000)[:, 0]
    values[[1000, 2000, 3000, 4000, 5000]] += [12, 12, -12, 12, -12]
    rows = (f"{value},{int(value < -8)}" for value in values)
    (tmp_path / "in.csv").write_text("\n".join(["load,label", *rows]))
    command = ["replay", str(tmp_path / "in.csv"), "--feedback"]
    shown = CliRunner().invoke(main, [*command, "--label", "label"]).stdout
    assert "2 caught (without: 2), 1 false alert (without: 3)" in shown
    assert "give a label field" in CliRunner().invoke(main, command).stderr
