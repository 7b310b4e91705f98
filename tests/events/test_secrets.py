"""Secrets are masked as events come in, so that nothing written or saved holds them."""

import copy
import json
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamlof import Monitor, storage
from streamlof.events.secrets import Secrets
from streamlof.sources.feeds import Chunk, at_line_end
from streamlof.sources.options import Options
from streamlof.sources.position import Trail
from streamlof.sources.stream import Stream

SECRET = "hunter2SECRET"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("GET /a?x=1&API_KEY=§#top", "GET /a?x=1&API_KEY=***#top"),
        ("/x?key=§&code=404&X-Amz-Signature=§", "/x?key=***&code=404&X-Amz-Signature=***"),
        (
            "/in?user[password]=§&to=%2F%3Ftoken%3D§%26b",
            "/in?user[password]=***&to=%2F%3Ftoken%3D***%26b",
        ),
        ("postgres://ann:§@§@db:5432/x", "postgres://ann:***@db:5432/x"),
        ("https://§@git.example/x redis://:§@h", "https://***@git.example/x redis://:***@h"),
        ("Authorization: Basic § and more", "Authorization: ***"),
        ("Cookie: a=§; b=§\nHost: x", "Cookie: ***\nHost: x"),
        ('{"password": 1234, "token": null, "n": 1}', '{"password": "***", "token": null, "n": 1}'),
        ('{"secret": "§\\"§", "creds": ["§"]}', '{"secret": "***", "creds": ["***"]}'),
        ('{"log": "{\\"pwd\\":\\"§\\"}"}', '{"log": "{\\"pwd\\":\\"***\\"}"}'),
        ("PassWord=§&§,§ user=bob", "PassWord=*** user=bob"),
        ("Server=x;Pwd=§;Db=y", "Server=x;Pwd=***;Db=y"),
        ("{'password' => '§ §'} (token: §)", "{'password' => '***'} (token: ***)"),
        ("mysql --password words, with api key §", "mysql --password ***, with api key ***"),
        ("<password>§</password>", "<password>***</password>"),
        ("got Bearer § and eyJhbGciOiJ.§.§", "got Bearer *** and ***"),
        ("-----BEGIN RSA KEY-----\n§\n-----END", "-----BEGIN RSA KEY-----***-----END"),
    ],
)
def test_credentials_in_text_are_masked(text, shown):
    assert Secrets().text(text.replace("§", SECRET)) == shown == Secrets().text(shown)


@pytest.mark.parametrize(
    "text",
    [
        "Failed password for root from 198.51.100.7 port 22 ssh2",
        "pam_unix(sshd:auth): authentication failure; logname= uid=0",
        "password= user=bob",
        "token expired after 300 s; bearer token missing; Basic authentication",
        "used 512 tokens, tokens=512 max_tokens: 10",
        "error code=500 key=colour, sent to bob@example.com",
        "ann : PWD=/home/ann ; COMMAND=cat /etc/passwd: denied",
        "POST /oauth/token HTTP/1.1",
    ],
)
def test_other_text_is_left_alone(text):
    assert Secrets().text(text) == text


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"=:\"'\\ &?[]{}@/<>,;\n", "token", "cookie", "://", "a1"])))
def test_a_named_password_never_survives_the_text_around_it(pieces):
    assert SECRET not in Secrets().text(f"{''.join(pieces)}\npassword={SECRET}")


NAMES = """pAsSwOrD APIKEY X-Api-Key accessToken Set-Cookie Proxy-Authorisation password2
aws_secret_access_key headers.Authorization.0"""
COUNTS = (
    "tokens prompt_tokens time_to_first_token failed_password cookies.sid db_pass password_hash"
)
OTHERS = "tokenizer secretary author bypass key session_id auth.user token_type api_key_id"


@pytest.mark.parametrize(
    ("names", "hidden"), [(NAMES, [True, True]), (COUNTS, [True, False]), (OTHERS, [False, False])]
)
def test_a_name_tells_whether_text_and_numbers_are_secrets(names, hidden):
    for name in names.split():
        assert [Secrets().value(name, value) == "***" for value in ("abc", 1234)] == hidden, name


def test_redact_and_reveal_reach_nested_fields_and_parameters():
    event = {"user": {"Email": "a@b", "id": 7}, "url": "/?email=a@b&token=t", "raw": "token=t"}
    masked = Secrets(redact=["email", "user"], reveal=["user.id", "raw", "token"]).masked(event)
    assert masked == event | {"user": {"Email": "***", "id": 7}, "url": "/?email=***&token=t"}


def requests(count):
    noise = random.Random(0)
    for row in range(count):
        yield {
            "ts": 1_700_000_000 + row,
            "api_key": f"{SECRET}-{row % 2}",
            "headers": {"Authorization": [f"Bearer {SECRET}{row % 5}"]},
            "url": f"/pages/{noise.randrange(30)}?token={SECRET}",
            "message": f"login of ann with password={SECRET} took {noise.randrange(40, 60)} ms",
            "otp": 987_654_321,
            "tokens": 90_000 if row == count - 1 else noise.gauss(500, 10),
        }


@pytest.mark.parametrize("form", [list, pd.DataFrame])
def test_a_monitor_neither_shows_nor_keeps_them_and_tells_masked_keys_apart(form):
    events, monitor = list(requests(3000)), Monitor(key="api_key", time="ts", seed=0)
    before = copy.deepcopy(events)
    results = monitor.process_many(form(events))
    (alert,) = results.alerts
    assert (alert.causes[0].field, alert.event["api_key"]) == ("tokens", alert.key)
    assert alert.event["headers"] == {"Authorization": ["***"]}
    everything = alert.to_json() + results.incidents[0].to_json() + storage.dumps(monitor)
    assert SECRET.encode() not in everything and b"987654321" not in everything
    assert (monitor.counts.keys, monitor.describe()["otp"]["kind"]) == (2, "secret")
    assert events == before


def test_a_table_of_numbers_is_masked_as_its_rows_are():
    frame = pd.DataFrame(requests(3000))[["ts", "api_key", "otp", "tokens"]]
    monitors = [Monitor(key="api_key", time="ts", seed=0, interval=30) for _ in range(2)]
    by_columns = [alert.to_json() for alert in monitors[0].process_many(frame).alerts]
    by_rows = [monitors[1].process(event).alert for event in frame.to_dict("records")]
    assert [json.loads(line)["event"] for line in by_columns] == [a.event for a in by_rows if a]
    assert by_columns and SECRET.encode() not in storage.dumps(monitors[0])


LOGS = {
    "csv": "n,password,note\n" + f'1,{SECRET},"two\nlines"\n' * 40,
    "csv with CR": "n,password,m\r" + f"1,{SECRET},2\r" * 40,
    "jsonl": f'{{"n": 1, "password": "{SECRET}"}}\n' * 40,
    "document": "[\n" + f'{{\n "password": "{SECRET}",\n "n": 1\n}},\n' * 40 + "]",
    "text": f"2024-01-31 13:00:00 INFO auth: ann has pwd={SECRET} now\n  and token={SECRET}\n" * 40,
    "cri": f"2024-01-31T13:00:00Z stdout F 2024-01-31 13:00:00 got pwd={SECRET} now\n" * 40,
}


@pytest.mark.parametrize("name", LOGS)
def test_a_stream_saved_at_any_byte_holds_none_and_reads_on_alike(name):
    data, secrets = LOGS[name].encode(), Secrets()

    def feed(stream, trail, end):
        blocks = []
        for part in at_line_end(data[trail.position.offset : end]):
            first = None if trail.position.offset else "log"
            blocks += stream.take(Chunk(part, trail.advance(part, 0), first))
        blocks += stream.finish() if end is None else []
        return [secrets.masked(event) for block in blocks for event in block.events]

    whole = feed(Stream(Options()), Trail(), None)
    for cut in range(len(data) - 150, len(data)):
        stream = Stream(Options())
        events = feed(stream, Trail(), cut)
        saved = storage.dumps(stream.masked(secrets))
        assert b"hunt" not in saved and b"hunt".hex().encode() not in saved
        stream = storage.loads(saved)
        assert events + feed(stream, Trail(stream.position), None) == whole


def test_a_new_state_file_is_private(tmp_path):
    storage.save(Monitor(), tmp_path / "state")
    assert (tmp_path / "state").stat().st_mode & 0o777 == 0o600
