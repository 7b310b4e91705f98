import numpy as np
import pytest

from streamlof.evaluation import read_ranges
from streamlof.evaluation.labels import FieldLabels
from streamlof.evaluation.ranges import RangeLabels
from streamlof.events.table import Table
from streamlof.sources import Block, InputError
from tests.evaluation.streams import results


def truth_of(labels, values, keys=None):
    block = Block("f", Table({"x": np.zeros(len(values)), "y": values}), range(len(values)))
    labels.withhold(block)
    assert list(block.events.columns) == ["x"]
    return labels.truth(results(np.zeros(len(block.events)), keys=keys)).tolist(), block.bad


@pytest.mark.parametrize(
    "values",
    [
        np.array([0, 1, np.nan]),
        [False, True, None],
        ["0.0", "1.0", "NA"],
        ["0,0", "1,0", ""],
        ["FALSE", " True ", "null"],
        ["no", "yes", None],
    ],
)
def test_label_spellings(values):
    assert truth_of(FieldLabels("y"), values) == ([0, 1, -1], [])


def test_with_anomaly_values_everything_else_is_normal():
    labels = FieldLabels("y", ["Attack", "-1"])
    assert truth_of(labels, ["ok", "attack", None, -1.0, 1])[0] == [0, 1, 0, 2, 0]


def test_an_unknown_spelling_is_a_bad_row():
    truth, (bad,) = truth_of(FieldLabels("y"), ["0", "2", "1"])
    assert truth == [0, 1]
    assert bad.line == 1 and "--anomaly-value" in bad.cause


def test_an_incident_is_a_run_within_one_key_and_spans_blocks():
    labels = FieldLabels("y")
    assert truth_of(labels, [1, 0, 1, 1], list("abab"))[0] == [1, 0, 1, 2]
    assert truth_of(labels, [1, 0, 1, 1], list("aaab"))[0] == [1, 0, 3, 2]


def test_a_nested_label_is_withheld_without_changing_the_callers_event():
    event = {"x": 1, "meta": {"bad": True, "zone": "a"}}
    block = Block("f", [event], [1])
    FieldLabels("meta.bad").withhold(block)
    assert block.events == [{"x": 1, "meta": {"zone": "a"}}]
    assert event["meta"] == {"bad": True, "zone": "a"}


def test_ranges_include_their_ends_and_merge_where_they_overlap():
    labels = RangeLabels([(20, 30), (2, 9), (3, 4), (8, 12), (14, 15, "b")])
    time = [1, 2, 12, 13, 30, 5, 31, 14, 14]
    truth = labels.truth(results(time, time=time, keys=list("aaaaaaaab")))
    assert truth.tolist() == [0, 1, 1, 0, 2, 1, 0, 0, 5]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.csv", "Start,End,note\n1970-01-02 00:00,1970-01-03,outage\n"),
        ("r.jsonl", '{"start": 86400, "end": 172800}\n'),
        ("r.json", '[["1970-01-02", "1970-01-03"]]'),
        ("r.json", '{"a/s.csv": [[1, 2]], "b/s.csv": [[86400, 172800]]}'),
    ],
)
def test_range_files(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert read_ranges(tmp_path / name, series="data/b/s.csv") == [(86_400, 172_800, None)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("start,end\n2024-01-02,2024-01-01\n", "line 2.*ends before"),
        ("start,end\n01/02/2024,03/02/2024\n", "which is the day"),
        ("start,end,host\n2024-01-02,2024-01-03,a\n", "may have key"),
    ],
)
def test_bad_range_files(tmp_path, content, cause):
    (tmp_path / "r.csv").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_ranges(tmp_path / "r.csv")
