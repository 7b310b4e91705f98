"""`--config`, through the options that `monitor` and `replay` get from it."""

import json

import pytest
from click.testing import CliRunner

from streamlof.command import main
from streamlof.command.monitor import monitor

CONFIG = """
file = "events"
follow = true
max-keys = 7
ignore = "n"
checkpoint = "state"
threshold = 5
field.http.ms = "number"

[key-threshold]
"db-*" = 6.5

[[quiet]]
start = 2024-01-31T02:00:00
end = 2024-01-31T04:00:00+01:00
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").write_text(CONFIG, "utf-8-sig")
    (tmp_path / "events").write_text('{"n": 1, "http": {"ms": 5}}\n' * 40)


def test_the_command_line_overrides_the_file():
    arguments = ["--threshold", "3", "--config", "config", "--no-follow"]
    values = monitor.make_context("monitor", arguments).params
    assert [values[name] for name in ("file", "follow", "max_keys", "threshold")] == [
        "events",
        False,
        7,
        3,
    ]
    assert [values[name] for name in ("ignore", "field", "key_threshold")] == [
        ("n",),
        ("http.ms=number",),
        ("db-*=6.5",),
    ]


def test_replay_takes_a_monitors_file_and_leaves_its_checkpoint_alone(tmp_path):
    result = CliRunner().invoke(main, ["replay", "events", "--config", "config", "--json"])
    summary = json.loads(result.stdout)
    assert (summary["threshold"], summary["fields"]["n"]) == (5, "ignored")
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max_keys = 3", "no setting 'max_keys'; the nearest is 'max-keys'"),
        ("Treshold = 3", "the nearest is 'threshold'"),
        ("max-keys = 1.5", "max-keys: '1.5' is not a valid integer"),
        ("key = ['a', 'b']", "key takes one value"),
        ("[webhook]\nurl = 'T0K3N'", "webhook takes no table"),
        ("webhook = http://host/T0K3N", "line 1"),
        ("[[quiet]]\nstart = 02:00:00", "quiet period 1: it needs a start and an end"),
        ("[[quiet]]\nstart = 02:00:00\nend = 03:00:00\nkey = 'a'", "the nearest is 'keys'"),
        ("[[quiet]]\nstart = 2024-02-01\nend = 2024-01-01", "must end after it starts"),
        ("[[quiet]]\nstart = 02:00:00\nend = 2024-01-01", "both with a date"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    (tmp_path / "config").write_text(text)
    result = CliRunner().invoke(main, ["monitor", "events", "--config", "config"])
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr and "T0K3N" not in result.stderr
