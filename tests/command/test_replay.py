import json
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.metrics import average_precision_score, roc_auc_score

from streamlof.command import detectors, main
from streamlof.monitor import Monitor
from tests.evaluation.streams import events

KEYED = "--key host --time ts --label fault"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(events()).to_csv("e.csv", index=False)
    return tmp_path


def run(line):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)


def replayed(options):
    summary = json.loads(run(f"replay {options} --json --scores s.csv").stdout)
    return summary, pl.read_csv("s.csv", infer_schema_length=None).to_pandas()


def test_the_scores_file_is_the_monitors_and_the_summary_is_the_scores_files():
    summary, scores = replayed(f"e.csv {KEYED}")
    expected = Monitor(key="host", time="ts", seed=0, ignore=["fault"]).process_many(events())
    for column in ("row", "score", "severity", "alert", "incident"):
        assert scores[column].tolist() == getattr(expected, column).tolist()
    assert scores.loc[1, ["line", "time", "key"]].tolist() == [3, "2023-11-14T22:14:20Z", "b"]
    assert (summary["events"], summary["skipped"]) == (1500, 0)
    assert summary["roc_auc"] == pytest.approx(roc_auc_score(scores.label, scores.score))
    area = average_precision_score(scores.label, scores.score)
    assert summary["average_precision"] == pytest.approx(area)


def test_the_printed_command_raises_the_best_detectors_alerts(folder):
    (folder / "e.csv").rename("it's $here.csv")
    both = "--detector lof:n_neighbors=3 --detector iforest --n-trees 30 --seed 4"
    summary, scores = replayed(f'"it\'s $here.csv" {KEYED} {both}')
    areas = {
        suffix: average_precision_score(scores.label, scores["score" + suffix])
        for suffix in ("", "_2")
    }
    best = max(areas, key=areas.get)
    assert summary["best"] == {"": "lof:n_neighbors=3", "_2": "iforest(n_trees=30)"}[best]
    program = f'streamlof() {{ {shlex.quote(sys.executable)} -m streamlof "$@"; }}; '
    live = subprocess.check_output(["sh", "-c", program + summary["monitor_command"]])
    alerts = [(alert["row"], alert["score"]) for alert in map(json.loads, live.splitlines())]
    assert alerts
    assert alerts == list(scores["score" + best][scores["alert" + best] == 1].items())


@pytest.mark.parametrize("name", detectors.NAMES)
def test_every_named_detector_runs(name):
    pd.DataFrame(events()[840:920]).to_csv("e.csv", index=False)
    summary, _ = replayed(f"e.csv --ignore host --ignore ts --label fault --detector {name}")
    assert summary["events"] == 80


def test_detectors_nest():
    built = detectors.build("ensemble([lof(metric=manhattan, scale=true), unified(iforest)])")
    lof, unified = built.detectors
    assert (lof.metric, lof.scale) == ("manhattan", True)
    assert type(unified.detector).__name__ == "WindowedIsolationForest"


def test_a_bad_row_is_skipped_counted_and_reported(folder):
    _, clean = replayed(f"e.csv {KEYED}")
    lines = (folder / "e.csv").read_text().splitlines()
    lines.insert(700, "1700000000,,1,1,0")
    (folder / "e.csv").write_text("\n".join(lines))
    summary, scores = replayed(f"e.csv {KEYED}")
    assert summary["skipped"] == 1
    assert scores.score.tolist() == clean.score.tolist()
    assert "line 701: the key field 'host' is missing" in run(f"replay e.csv {KEYED}").stderr


def test_log_text_stays_text_on_the_terminal_and_in_a_spreadsheet(folder):
    stream = events(hosts=("=1+1;@A1[/red]\x1b[2J", "b"))
    (folder / "e.jsonl").write_text("\n".join(map(json.dumps, stream)))
    shown = run(f"replay e.jsonl {KEYED} --scores s.csv").stdout
    assert r"=1+1;@A1[/red]\x1b[2J, row 900" in shown
    assert pd.read_csv("s.csv").key[0] == r"'=1+1;'@A1[/red]\x1b[2J"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("missing.csv", "missing.csv"),
        ("e.csv --label falt", "did you mean 'fault'"),
        ("e.csv --label host", "--anomaly-value"),
        ("e.csv --time host", "host"),
        ("e.csv --report ./e.csv", "would overwrite an input"),
        ("e.csv --report link", "would overwrite an input"),
        ("e.csv --report s.csv", "would overwrite the file of --scores"),
        ("e.csv --report nowhere/r.html", "nowhere/r.html: No such file"),
        ("e.csv --detector forest", "no detector is called forest"),
        ("e.csv --detector lof:k=3", "no parameter k"),
        ("e.csv --detector lof:n_neighbors=0", "n_neighbors"),
        ("e.csv --detector 'lof:metric=print(1)'", "no detector is called print"),
        ("e.csv --detector lof --n-trees 3", "--n-trees does not apply"),
        ("e.csv --detector HalfSpaceTrees:n_trees=many", "n_trees=many fails"),
        ("e.csv --detector 'unified(lof(window_time=60))'", "time"),
        ("e.csv --label host --key host", "cannot be the key"),
        ("e.csv --field load=colour", "colour"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(folder, options, cause):
    (folder / "s.csv").write_text("older scores")
    (folder / "link").hardlink_to("e.csv")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = run(f"replay {options} --scores s.csv")
    assert (result.exit_code, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_the_demo_catches_its_planted_incidents(folder):
    shown = run("demo").stdout
    assert "49,097 scored" in shown
    assert "4 of 4 incidents" in shown and "4 in 4 incidents" in shown
    assert "the rate is" in shown
    assert [path.name for path in folder.iterdir()] == ["e.csv"]


def test_no_learn_scores_later_files_against_the_first():
    values = pd.DataFrame({"x": np.random.default_rng(0).normal(size=4000)})
    values[:1000].to_csv("good.csv", index=False)
    (values[1000:] + 20).to_csv("later.csv", index=False)
    assert (replayed("good.csv later.csv --no-learn")[1].severity[1000:] >= 4).all()
    assert (replayed("good.csv later.csv")[1].severity[3000:] < 4).all()
    assert "known good period" in run("replay good.csv --no-learn").stderr
