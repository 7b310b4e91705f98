from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score

from streamlof.evaluation.quality import Tally
from streamlof.evaluation.ranking import Ranking
from streamlof.evaluation.timeline import MAX_BINS, Timeline
from tests.evaluation.streams import results

scores = st.sampled_from([0.0, 0.5, 1.0]) | st.floats(-1e150, 1e150)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(scores, st.booleans()), min_size=2), st.integers(1, 4))
def test_areas_equal_scikit_learns_with_ties(pairs, blocks):
    score, label = map(np.array, zip(*pairs, strict=True))
    assume(0 < label.sum() < len(label))
    ranking = Ranking()
    for part in np.array_split(np.arange(len(pairs)), blocks):
        ranking.add(score[part][label[part]], score[part][~label[part]])
    curve = ranking.curve()
    assert curve.roc_auc == pytest.approx(roc_auc_score(label, score), abs=1e-12)
    assert curve.average_precision == pytest.approx(
        average_precision_score(label, score), abs=1e-12
    )


def test_areas_are_undefined_with_one_class():
    ranking = Ranking()
    ranking.add(np.empty(0), np.ones(3))
    assert ranking.curve() is None


def test_alert_figures_worked_out_on_paper():
    truth = np.array([0, 1, 2, 1, 1, 1, 0, 3, -1, 0, 3])
    alert = np.array([1, 0, 0, 0, 1, 1, 0, 1, 1, 1, 0])
    hours = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 12])
    tally = Tally()
    for part in (slice(4), slice(4, None)):
        block = results(np.ones(11)[part], alert=alert[part], time=hours[part] * 3600)
        block.alerts = [SimpleNamespace(row=row, span=None) for row in block.row[block.alert]]
        tally.add(block, truth[part], truth[part][block.alert].tolist())
    quality = tally.quality(None)
    assert (quality.labelled, quality.anomalies) == (10, 7)
    assert (quality.precision, quality.recall) == (3 / 5, 3 / 7)
    assert (quality.labelled_incidents, quality.incidents_caught) == (3, 2)
    assert quality.delay_events == {"median": 1, "max": 2}
    assert quality.delay_seconds == {"median": 1.5 * 3600, "max": 3 * 3600}
    assert quality.false_alerts == 2
    assert (quality.false_alerts_per_1000, quality.false_alerts_per_day) == (200, 4)


@pytest.mark.parametrize("count", [1, MAX_BINS, MAX_BINS + 1, 50_001])
def test_the_timeline_has_each_bins_extremes_however_the_stream_is_cut(count):
    rng = np.random.default_rng(count)
    score, flags = rng.normal(size=count), rng.random(count) < 0.1
    timeline = Timeline()
    for part in np.split(np.arange(count), np.unique(rng.integers(count, size=30))):
        if len(part):
            timeline.add(results(score[part], alert=flags[part]), ~flags[part])
    bins = [slice(start, start + timeline.width) for start in range(0, count, timeline.width)]
    assert len(bins) <= MAX_BINS
    assert timeline["high"].tolist() == [score[each].max() for each in bins]
    assert timeline["low"].tolist() == [score[each].min() for each in bins]
    assert timeline["alerts"].tolist() == [flags[each].sum() for each in bins]
    assert timeline["anomalies"].sum() == (~flags).sum()
