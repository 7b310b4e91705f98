"""Each kind of log is recognised, and split into the right fields."""

import random

import pytest

from streamlof.events.times import parse_time
from streamlof.sources import InputError
from streamlof.sources.formats import access, directives
from streamlof.sources.lines import Lines

COMMON = '192.0.2.1 - ann [31/Jan/2024:14:00:00 +0100] "GET /a b?c=d HTTP/1.1" 304 -'
REQUEST = {
    "client": "192.0.2.1",
    "user": "ann",
    "time": "2024-01-31T14:00:00+01:00",
    "method": "GET",
    "path": "/a b?c=d",
    "protocol": "HTTP/1.1",
    "status": "304",
    "bytes": 0,
}
BROWSER = {"referer": None, "user_agent": r"a \"b\", c"}
COMBINED = COMMON + r' "-" "a \"b\", c"'


@pytest.mark.parametrize(
    ("line", "format", "event"),
    [
        (COMMON, None, REQUEST),
        (COMBINED, None, REQUEST | BROWSER),
        (COMBINED + " 0.25", None, REQUEST | BROWSER | {"extra": 0.25}),
        (COMBINED + ' "-"', None, REQUEST | BROWSER | {"x_forwarded_for": None}),
        (COMMON + " 250", r"%h %l %u %t \"%r\" %>s %b %D", REQUEST | {"microseconds": 250}),
        (
            COMMON + " rt=0.25",
            '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
            "rt=$request_time",
            REQUEST | {"request_time": 0.25},
        ),
        (
            "GET /a?b=1 200",
            "%m %U%q %s",
            {"method": "GET", "path": "/a", "query": "?b=1", "status": "200"},
        ),
    ],
)
def test_access_logs(load, line, format, event):
    events, bad = load(f"{line}\n{line[:9]}\n{line}\n", format=format)
    assert events == [event, event]
    assert [number for number, _ in bad] == [2]


def test_an_unknown_format_is_refused(load):
    with pytest.raises(InputError, match="one of csv"):
        load(COMMON, format="xml")


def test_the_format_can_be_overridden(load):
    assert load("a=1 b=2\n", format="text")[0] == [{"message": "a=1 b=2"}]


def test_logfmt(load):
    line = r'at=info msg="said \"hi\", twice" took=1m30s db=250ms n=3 cached err=' + "\n"
    events, bad = load(line + "panic: oh no\n" + line)
    expected = {"at": "info", "msg": 'said "hi", twice', "took": 90, "db": 0.25, "n": 3}
    assert events == [expected | {"cached": True, "err": None}] * 2
    assert bad == [(2, "not name=value pairs")]


@pytest.mark.parametrize(
    ("start", "fields"),
    [
        ("2024-01-31T13:00:00Z web1 sshd[42]: ", {"host": "web1", "component": "sshd"}),
        (
            "<11>2024-01-31T13:00:00Z web1 app: ",
            {"level": "ERROR", "host": "web1", "component": "app"},
        ),
        (
            "2024-01-31 13:00:00,000 - WARN  [a[id=1]:Vote@7] - ",
            {"level": "WARN", "component": "Vote"},
        ),
        (
            "2024-01-31 13:00:00,000 INFO [main] org.App: ",
            {"level": "INFO", "component": "org.App"},
        ),
        (
            "24/01/31 13:00:00 INFO storage.Manager: ",
            {"level": "INFO", "component": "storage.Manager"},
        ),
        (
            "240131 130000 148 INFO dfs.Node$Reply: ",
            {"level": "INFO", "component": "dfs.Node$Reply"},
        ),
        ("[Wed Jan 31 13:00:00 2024] [error] ", {"level": "ERROR"}),
        ("2024/01/31 13:00:00 [warn] ", {"level": "WARN"}),
        ("31/01/2024 13:00:00 ", {}),
        ("\x1b[32mINFO\x1b[0m [2024-01-31 13:00:00] ", {"level": "INFO"}),
    ],
)
def test_text_logs(load, start, fields):
    messages = [f"closed link {number}, after 3 tries" for number in range(5)]
    events, bad = load("".join(f"{start}{message}\n" for message in messages))
    assert bad == []
    assert [parse_time(event.pop("time")) for event in events] == [1706706000] * 5
    assert events == [fields | {"message": message} for message in messages]


def test_syslog_goes_on_into_the_new_year(load):
    stamps = ["Dec 31 23:59:58", "Jan  1 00:00:01", "Dec 31 23:59:59", "Jan  1 00:00:02"]
    events, _ = load("".join(f"{stamp} web1 cron[7]: ran a job\n" for stamp in stamps))
    times = [parse_time(event["time"]) for event in events]
    assert [time - times[0] for time in times] == [0, 3, 1, 4]


JAVA = """java.lang.IllegalStateException: no reply since 2024-01-31 12:00:00
\tat a.B.run(B.java:3)
Caused by: java.io.IOException: closed at 2024-01-31 12:59:59
\t... 3 more"""
PYTHON = """Traceback (most recent call last):
  File "app.py", line 3, in <module>
    main(1, 2)
KeyError: 'id'"""


@pytest.mark.parametrize("stamp", ["2024-01-31 13:00:00 ", ""])
@pytest.mark.parametrize("trace", [JAVA, PYTHON, JAVA + "\n\tat a.B.run(B.java:3)" * 200])
def test_a_stack_trace_is_part_of_the_event_before_it(load, stamp, trace):
    events, bad = load(f"{stamp}ERROR it broke\n{trace}\n{stamp}INFO and on\n")
    assert [event["message"] for event in events] == [f"it broke\n{trace}", "and on"]
    assert not bad and all(event.get("time", "") == stamp.strip() for event in events)


def test_an_event_beyond_its_limit_goes_on_as_another_with_the_same_time(load):
    events, _ = load("2024-01-31 13:00:00 ERROR it broke\n" + "  and more\n" * 1200)
    assert [event["message"].count("and more") for event in events] == [999, 201]
    assert {event["time"] for event in events} == {"2024-01-31 13:00:00"}


def test_a_log_without_times_is_all_messages(load):
    lines = ["Starting the web server now", "listening on port 80, at last", "bye"]
    assert load("\n".join(lines)) == ([{"message": line} for line in lines], [])


def test_pairs_after_a_time_are_fields(load):
    events, _ = load("2024-01-31T13:00:00Z INFO status=200 took=5ms\n")
    assert events == [
        {"time": "2024-01-31T13:00:00Z", "level": "INFO", "status": 200, "took": 0.005}
    ]


@pytest.mark.parametrize("layout", [*access.USUAL_LAYOUTS, "%h [%t] %{User-Agent}i %>s"])
def test_many_access_lines_are_read_as_each_is_alone(layout):
    """Many are cut at the layout's literals, and a few are matched against its pattern."""
    noise, compiled = random.Random(0), directives.compiled(layout)
    usual = {"status": "200", "bytes": "5", "time": "17/May/2015:10:05:03 +0000"}
    usual |= {"request": "GET /\u00e9?a=1 HTTP/1.1"}
    odd = ["-", "", "a b", 'a\\"b', "a\\", '"', "1, 2", "1 : 2", ":", "[x]", "a\u00a0b", "9" * 1500]

    def line():
        pieces = (
            noise.choice(odd) if noise.random() < 0.04 else usual.get(part.name, "1")
            for part in compiled.parts
        )
        rest = "".join(map(str.__add__, pieces, compiled.literals[1:]))
        return compiled.literals[0] + rest + noise.choice([""] * 30 + [" ", " x"])

    def parsed(texts, start):
        (block,) = access.AccessLog(layout).parse(Lines("log", start, texts), None, False)
        return list(zip(block.lines, block.events, strict=True)), block.bad

    texts = [line() for _ in range(access.MANY_LINES)] + ["", "junk"]
    alone = [parsed([text], number) for number, text in enumerate(texts)]
    events, bad = parsed(texts, 0)
    assert events == [event for own, _ in alone for event in own] and len(events) > 100
    assert bad == [each for _, own in alone for each in own]
