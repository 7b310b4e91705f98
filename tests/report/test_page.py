from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from streamlof.evaluation import evaluate
from streamlof.evaluation.comparison import Comparison
from streamlof.evaluation.ranking import Ranking
from streamlof.evaluation.timeline import Timeline
from streamlof.monitor import Monitor
from streamlof.report import charts, render
from tests.evaluation.streams import events, results


class Page(HTMLParser):
    def __init__(self, summary, name="events"):
        super().__init__()
        self.elements, self.text = [], ""
        self.source = render(Comparison(name, [name], [summary], [name]))
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, **dict(attributes)})

    def handle_data(self, data):
        self.text += data

    def of_class(self, name):
        return [element for element in self.elements if name in element.get("class", "").split()]


def points(text):
    return np.array([pair.split(",") for pair in text.split()], float)


def test_log_text_stays_text_and_nothing_is_fetched():
    markup = '</title></svg><script src="x"></script><img src=x>'
    stream = [{**event, markup: 1} for event in events(hosts=(markup, "b\udcff"))]
    page = Page(evaluate(stream, Monitor(key="host", seed=0), label="fault"), markup)
    assert f"{markup}, row 900" in page.text
    assert "load is" in page.text
    assert page.source.encode()
    assert not {"script", "img", "link"} & {element["tag"] for element in page.elements}
    assert all(element.get("href", "#").startswith("#") for element in page.elements)


def test_one_unlabelled_event_makes_a_page():
    page = Page(evaluate([{"x": 1}]))
    assert "No event raised an alert" in page.text
    assert not page.of_class("curve")


def test_ten_million_events_keep_every_spike_within_two_megabytes():
    rng, timeline, ranking = np.random.default_rng(0), Timeline(), Ranking()
    for _ in range(100):
        score, flags = rng.random(100_000), rng.random(100_000) < 0.001
        score[54_321] = 4
        timeline.add(results(score, alert=flags, severity=score), flags)
        ranking.add(score[:10_000] + 0.2, score[10_000:20_000])
    summary = evaluate(events(), label="fault")
    page = Page(replace(summary, timeline=timeline, curve=ranking.curve()))
    assert len(page.source.encode()) < 2_000_000
    heights = points(page.of_class("score")[0]["points"])[:, 1]
    assert (
        np.count_nonzero(heights == heights.min()) == 2 * 100
    )  # the two corners of each spike's top


@pytest.mark.parametrize("decimals", [1, 9])
def test_the_drawn_curves_enclose_the_reported_areas(decimals):
    rng, ranking = np.random.default_rng(0), Ranking()
    ranking.add(rng.normal(1, size=5000).round(decimals), rng.normal(size=50_000).round(decimals))
    curve = ranking.curve()
    lines = {charts.roc_line: curve.roc_auc, charts.precision_recall_line: curve.average_precision}
    for line, area in lines.items():
        xs, ys = points(line(curve)).T / charts.CURVE_SIDE
        assert np.trapezoid(1 - ys, xs) == pytest.approx(area, abs=1 / charts.CURVE_SIDE)


def test_the_field_at_fault_is_shown_however_wide_its_event():
    stream = [{f"pad{n}": "x" * 50 for n in range(90)} | event for event in events()[500:1000]]
    page = Page(evaluate(stream, label="fault"))
    assert f"load: {stream[400]['load']}\npad0" in page.text and "and 54 more fields" in page.text
    assert page.of_class("trace") and page.of_class("usual")


def test_missed_and_false_incidents_are_listed():
    stream = [event | {"fault": row in (700, 900)} for row, event in enumerate(events())]
    page = Page(evaluate(stream, Monitor(key="host", time="ts", seed=0), label="fault"))
    for heading in ("that were missed: 1", "False incidents: 1", "All incidents: 2", "time (UTC)"):
        assert heading in page.text
    assert "2023-11-15 09:53:20 UTC, a, row 700, 1 event" in page.text
