"""Lines as containers and system loggers pass them on."""

import json

import pytest

from streamlof.events.times import parse_time
from tests.sources.test_logs import COMMON, JAVA

TIME, MOMENT = "2024-01-31T13:00:00.000000000Z", 1706706000
WRAPS = {
    "docker": lambda text: json.dumps({"log": text + "\n", "stream": "stdout", "time": TIME}),
    "cri": lambda text: f"{TIME} stdout F {text}",
    "compose": lambda text: f"web-1  | {TIME} {text}",
    "journald": lambda text: json.dumps(
        {"__CURSOR": "s=1", "__REALTIME_TIMESTAMP": f"{MOMENT}000000", "MESSAGE": text}
    ),
    "syslog": lambda text: f"<34>1 2024-01-31T14:00:00+01:00 web app 7 - - \ufeff{text}",
}
every_wrapper = pytest.mark.parametrize("wrap", WRAPS.values(), ids=WRAPS)


@every_wrapper
@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ('{"http": {"ms": 5}, "time": "yesterday"}', {"http": {"ms": 5}}),
        ('level=info took="1.5s"', {"level": "info", "took": 1.5}),
        (COMMON, {"status": "304", "client": "192.0.2.1"}),
        ("2024-01-31 22:00:00 WARN db: no reply", {"level": "WARN", "message": "no reply"}),
    ],
)
def test_what_is_inside_is_read_as_any_line_with_the_wrappers_time(load, wrap, text, fields):
    events, bad = load("\n".join(map(wrap, ["Starting up...", text, text, text])))
    assert not bad and events[0]["message"] == "Starting up..."
    assert [event.items() >= fields.items() for event in events] == [False, True, True, True]
    times = (
        event.get("time") if "__REALTIME_TIMESTAMP" not in event else event["__REALTIME_TIMESTAMP"]
        for event in events
    )
    assert set(map(parse_time, times)) == {MOMENT}


@every_wrapper
def test_a_wrapped_stack_trace_is_one_event(load, wrap):
    lines = ["it broke again", *JAVA.split("\n"), "and on we go"] * 2
    events, _ = load("\n".join(map(wrap, lines)))
    assert [event["message"] for event in events] == [f"it broke again\n{JAVA}", "and on we go"] * 2


def test_a_line_that_docker_split_is_joined_within_its_stream(load):
    text = json.dumps({"ms": 5, "dump": "x" * 20_000}) + "\n"
    pieces = [(text[:16_384], "stdout"), ('{"ms": 7}\n', "stderr"), (text[16_384:], "stdout")]
    lines = (json.dumps({"log": log, "stream": stream, "time": TIME}) for log, stream in pieces)
    assert [event["ms"] for event in load("\n".join(lines))[0]] == [7, 5]


def test_structured_data_and_the_header_of_syslog_are_fields(load):
    (event,), _ = load(
        r'<11>1 2024-01-31T13:00:00Z web su 7 ID4 [ex@32 n="3" s="a\]"][o ip="b"] hi'
    )
    assert event == {
        "level": "ERROR",
        "time": "2024-01-31T13:00:00Z",
        "host": "web",
        "component": "su",
        "message_id": "ID4",
        "ex.n": 3,
        "ex.s": "a]",
        "o.ip": "b",
        "message": "hi",
    }


def test_a_table_between_bars_is_no_wrapper(load):
    events, _ = load("host  | note | ms\n" + "web-1 | all is well | 5\n" * 5)
    assert events[0] == {"host": "web-1", "note": "all is well", "ms": 5}
