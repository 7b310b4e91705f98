import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from streamlof.detectors import IncrementalLOF
from streamlof.evaluation import best_of, compare, evaluate
from streamlof.monitor import Monitor
from streamlof.sources import InputError
from tests.evaluation.streams import events
from tests.monitor.logs import arrivals, merged
from tests.monitor.streams import START as MIDNIGHT


def monitor(detector=None, **settings):
    return Monitor(detector, key="host", time="ts", seed=0, **settings)


def test_the_figures_are_those_of_a_live_loop_that_never_sees_the_label():
    live = monitor(ignore=["fault"])
    verdicts = [live.process(event) for event in events()]
    summary = evaluate(events(), monitor(), label="fault")
    labels = [event["fault"] for event in events()]
    area = roc_auc_score(labels, [verdict.score for verdict in verdicts])
    assert summary.quality.roc_auc == pytest.approx(area, abs=1e-12)
    assert summary.alerts == sum(verdict.alert is not None for verdict in verdicts)
    assert summary.quality.incidents_caught == summary.quality.labelled_incidents == 2
    assert "fault" not in summary.fields
    assert summary.latency_us["samples"] == 150
    for incident in summary.top_incidents:
        identity = incident.alert.key, incident.alert.incident
        rows = [each.row for each in verdicts if (each.key, each.incident) == identity]
        assert (incident.first_row, incident.last_row) == (rows[0], rows[-1])
        assert incident.events == len(rows)
    assert {incident.first_row for incident in summary.top_incidents[:2]} == {900, 1300}


def test_every_kind_of_source_and_label_gives_the_same_figures(tmp_path):
    expected = evaluate(events(), monitor(), label="fault").quality
    pd.DataFrame(events()).to_csv(tmp_path / "e.csv", index=False)
    for source in (
        iter(events()),
        pd.DataFrame(events()),
        pl.DataFrame(events()),
        tmp_path / "e.csv",
    ):
        assert evaluate(source, monitor(), label="fault").quality == expected
    times = [event["ts"] for event in events()]
    ranges = [(times[900], times[904], "a"), (times[1300], times[1300])]
    assert evaluate(events(), monitor(ignore=["fault"]), ranges=ranges).quality == expected


def test_monitors_that_are_compared_do_not_affect_each_other():
    detectors = [IncrementalLOF(n_neighbors=1, window_size=3), None]
    together = compare(events(), [monitor(each) for each in detectors], label="fault")
    apart = [evaluate(events(), monitor(each), label="fault") for each in detectors]
    assert [each.quality for each in together] == [each.quality for each in apart]
    areas = [each.quality.average_precision for each in together]
    assert areas[best_of(together)] > areas[1 - best_of(together)]
    assert best_of(together[::-1]) == 1 - best_of(together)


def test_labels_stay_with_their_events_around_bad_rows():
    stream = events()
    stream[3:3] = [{**stream[0], "ts": "soon", "fault": 1}, {**stream[0], "fault": "perhaps"}]
    summary = evaluate(stream, monitor(), label="fault")
    assert [bad.line for bad in summary.bad_rows] == [4, 5]
    assert summary.quality == evaluate(events(), monitor(), label="fault").quality


@pytest.mark.parametrize(
    ("source", "labels", "cause"),
    [
        ([], {}, "no events"),
        ([{"x": 1}], {"label": "y"}, "no event has a value"),
        ([{"x": 1}], {"ranges": []}, "need the events' times"),
        ([{"x": 1}], {"anomaly_values": "bad"}, "needs the label field"),
        (["text"], {}, "1 of 1 rows are bad"),
    ],
)
def test_refusals(source, labels, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(source, **labels)


def test_alerts_of_intervals_and_of_silence_are_judged_by_their_own_key_and_span():
    flood = arrivals(2500, 3000, 0.3, seed=1, host="a", bad=True)
    events = merged(arrivals(0, 4000, 1, host="a"), flood, arrivals(0, 2000, 2, seed=2, host="b"))
    ranges = [(MIDNIGHT + 2500, MIDNIGHT + 3000, "a"), (MIDNIGHT + 2000, MIDNIGHT + 4000, "b")]
    monitor = Monitor(key="host", time="time", ignore=["bad"], seed=0)
    summary = evaluate(events, monitor.clone(), ranges=ranges)
    quality = summary.quality
    assert (quality.labelled_incidents, quality.incidents_caught, quality.false_alerts) == (2, 2, 0)
    assert [(i.alert.key, i.labelled_anomaly) for i in summary.top_incidents] == [
        ("b", 1),
        ("a", 1),
    ]
    assert summary.interval_seconds == [30]
    quality = evaluate([{"bad": False} | event for event in events], monitor, label="bad").quality
    assert (quality.incidents_caught, quality.false_alerts) == (1, 1)
