"""Series, indexes, frames of results, plots, and the errors for the usual slips."""

import matplotlib
import numpy as np
import pandas as pd
import polars
import pytest

from streamlof import HybridDetector, IncrementalLOF, Monitor
from streamlof.evaluation import evaluate
from tests.monitor.streams import noise

VALUES = noise(1500)[:, 0] + 20 * (np.arange(1500) == 1200)


def series(zone=None):
    index = pd.date_range("2024-03-30", periods=1500, freq="5min", tz=zone)
    return pd.Series(VALUES, index, name="load")


@pytest.mark.parametrize("form", [np.asarray, list, pd.Series, polars.Series])
def test_one_dimension_is_one_feature(form):
    column = VALUES[:, None]
    expected = HybridDetector(seed=0).score_learn_many(column)
    assert HybridDetector(seed=0).score_learn_many(form(VALUES)).tolist() == expected.tolist()
    results = Monitor(seed=0).process_many(form(VALUES))
    assert results.severity.tolist() == Monitor(seed=0).process_many(column).severity.tolist()
    assert results.to_frame().index.tolist() == list(range(1500))


@pytest.mark.parametrize("zone", [None, "Europe/Paris"])
@pytest.mark.parametrize("time", [None, "when"])
def test_an_index_gives_the_times_and_comes_back(zone, time):
    data, monitor = series(zone), Monitor(time=time, seed=0)
    results = monitor.process_many(data)
    by_column = Monitor(time="index", seed=0).process_many(data.reset_index())
    assert results.severity.tolist() == by_column.severity.tolist()
    frame, alerts, incidents = (
        results.to_frame(),
        results.alerts_to_frame(),
        results.incidents_to_frame(),
    )
    assert frame.index.equals(data.index) and (frame["time"] == data.index).all()
    assert alerts.index.tolist() == incidents["start"].tolist() == [data.index[1200]]
    assert (alerts["summary"].item()[:8], incidents["state"].item()) == ("load is ", "resolved")
    assert list(data.to_frame().columns) == ["load"]


def test_a_monitor_that_took_an_index_still_takes_dicts_and_a_detector_takes_one_too():
    monitor, lof = Monitor(seed=0), IncrementalLOF(window_time=3600)
    monitor.process_many(series())
    assert monitor.process({"load": 50}).alert.time == series().index[-1].timestamp()
    lof.learn_many(series())
    assert len(lof.window_scores()) == 13
    assert evaluate(series()).top_incidents[0].alert.time == series().index[1200].timestamp()


def test_the_index_of_a_shuffled_frame_is_no_clock():
    monitor = Monitor(seed=0)
    assert len(monitor.process_many(series().sample(frac=1, random_state=0)).alerts) <= 1
    assert monitor.time is None


def test_a_key_and_a_time_may_be_levels_and_rejected_rows_are_left_out():
    frame = series().rename_axis("ts").reset_index().assign(host=["a", "b", None] * 500)
    results = Monitor(key="host", time="ts", seed=0).process_many(frame.set_index(["host", "ts"]))
    assert results.to_frame().index.get_level_values("host").tolist() == ["a", "b"] * 500
    assert repr(results).endswith("500 rejected (the first: the key field 'host' is missing)>")


def test_reprs_are_short():
    monitor = Monitor(seed=0)
    results = monitor.process_many(VALUES)
    assert repr(results) == "<Results: 1,500 events, 1 alert in 1 incident, 128 during warm-up>"
    assert (
        repr(monitor)
        == "<Monitor(threshold=4): 1,500 events, 1 alert, 0 firing, 1 key (0 warming up)>"
    )
    assert repr(evaluate(VALUES)) == "<Summary: 1,500 events, 1 alert in 1 incident>"
    assert Monitor().process_many([]).incidents_to_frame().empty


@pytest.mark.parametrize(
    "data", [series("Asia/Tokyo"), VALUES, [{"$a": {"b$": x}} for x in VALUES]]
)
def test_a_plot_shows_the_field_and_its_incident(data):
    matplotlib.use("agg")
    figure = Monitor(seed=0).process_many(data).plot()
    figure.canvas.draw()
    line, alerts = figure.axes[0].lines
    assert (line.get_ydata().tolist(), alerts.get_ydata().tolist()) == (
        VALUES.tolist(),
        [VALUES[1200]],
    )
    assert len(figure.axes[0].patches) == 1
    matplotlib.pyplot.close(figure)


@pytest.mark.parametrize(
    ("slip", "fix"),
    [
        (lambda frame: Monitor().process(frame), "call process_many"),
        (lambda frame: Monitor().process(frame.iloc[0]), r"row.to_dict\(\)"),
        (lambda frame: Monitor().process_many({"load": 1}), "for one event, call process"),
        (lambda frame: Monitor().process_many("events.csv"), "pass its path to"),
        (lambda frame: Monitor(key="Load").process_many(frame), "the nearest is 'load'"),
        (lambda frame: Monitor("host"), "as key= or time="),
        (lambda frame: Monitor(HybridDetector), r"write HybridDetector\(\)"),
        (lambda frame: Monitor().fit(frame), r"process_many\(events\)"),
        (lambda frame: HybridDetector().score_one(frame), "pass it to learn_many or score_many"),
        (lambda frame: HybridDetector().learn_one(1.5), 'write {"value": x}'),
        (lambda frame: HybridDetector().learn_many(frame.assign(a="b")), "use streamlof.Monitor"),
    ],
)
def test_an_error_names_the_fix(slip, fix):
    with pytest.raises((AttributeError, TypeError, ValueError), match=fix):
        slip(series().to_frame())
