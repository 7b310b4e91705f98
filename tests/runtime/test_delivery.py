"""Records reach a receiver in order, whatever it answers, and only those that should."""

import datetime
import time
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from streamlof.monitor import Cause, IncidentRecord
from streamlof.runtime.delivery import alertmanager as api
from streamlof.runtime.delivery import courier, pager, webhook
from streamlof.runtime.delivery.address import Address
from streamlof.runtime.delivery.pager import Pager, new_history
from streamlof.runtime.delivery.quiet import QuietPeriod
from streamlof.runtime.delivery.webhook import Webhook, as_plain_text
from tests.runtime.processes import wait_until
from tests.runtime.receivers import alertmanager
from tests.sources.test_servers import free_port

NOW, MONTH = time.time(), 30 * 86_400


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(courier, "FIRST_RETRY", 0.01)
    monkeypatch.setattr(pager, "REVIEW_SECONDS", 0.0)
    monkeypatch.setattr(webhook, "GATHERING", 0.0)
    monkeypatch.setattr(api, "REPEAT_SECONDS", 0.05)


def firing(key, group=None, at=NOW):
    causes = [Cause("ms", 95, 50.0, 1.0)]
    return IncidentRecord(f"id-{key}", key, 1, group or f"id-{key}", at, at, None, 6.0, causes)


def resolved(record):
    return record._replace(resolution="recovered")


class Desk:
    """A pager beside what it reads of a monitor."""

    def __init__(self, receiver, history=None, quiet=()):
        self.pager = Pager({"history": history, "outboxes": {}}, [receiver], quiet)
        (self.courier,) = self.pager.couriers
        self.monitor = SimpleNamespace(open_incidents=[], last_time=None)

    def see(self, *records, is_told=True):
        for record in records:
            others = [each for each in self.monitor.open_incidents if each.id != record.id]
            self.monitor.open_incidents = others + [record] * (not record.resolution)
            self.monitor.last_time = record.last_seen
        self.pager.take(records if is_told else (), self.monitor)

    def run(self, until=None):
        def is_done():
            self.pager.poll(self.monitor)
            return until() if until else not self.pager.waiting

        wait_until(is_done)


def told(hook):
    return [(record["key"], record["state"]) for record in hook.records]


@pytest.mark.parametrize("status", [500, 429, 404, 302])
def test_records_wait_in_order_while_the_receiver_fails(hook, status, capsys):
    desk, hook.status = Desk(Webhook(hook.url)), status
    desk.see(firing("a"), firing("b"), resolved(firing("a")))
    desk.run(lambda: desk.courier.counts["failed"] >= 3)
    hook.status = 200
    desk.run()
    assert told(hook) == [("a", "firing"), ("b", "firing"), ("a", "resolved")]
    assert hook.messages[0]["text"] == hook.messages[0]["summary"] == "a: ms is 95, usually 50."
    errors = capsys.readouterr().err
    assert errors.count(f"status {status}") == 1 and "T0K3N" not in errors


def test_a_refused_message_does_not_hold_up_the_next(hook):
    desk, hook.status = Desk(Webhook(hook.url)), 400
    desk.see(firing("a"))
    desk.run()
    hook.status = 200
    desk.see(firing("b"))
    desk.run()
    assert (told(hook), desk.courier.counts["dropped"]) == ([("b", "firing")], 1)


def test_a_receiver_that_hangs_times_out_and_a_full_queue_drops_the_oldest(hook, monkeypatch):
    monkeypatch.setattr("streamlof.runtime.delivery.address.TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(courier, "MAX_WAITING", 2)
    desk = Desk(Webhook(hook.url))
    hook.answering.clear()
    desk.see(*map(firing, "abc"))
    desk.run(lambda: desk.courier.counts["failed"])
    assert [record.key for record in desk.courier.outbox["waiting"]] == ["b", "c"]
    assert desk.courier.counts["dropped"] == 1


def test_credentials_in_a_url_are_sent_and_never_shown(hook):
    address = Address(hook.url.replace("//", "//ann:p%40ss@") + " é?key=1")
    assert address.post(b"{}") is None
    assert hook.requests == [("/hooks/T0K3N%20%C3%A9?key=1", "Basic YW5uOnBAc3M=")]
    assert hook.url == f"{address}/hooks/T0K3N"
    for url in ["file:///T0K3N", "T0K3N", "http://host:T0K3N/", "http://[T0K3N/"]:
        with pytest.raises(ValueError, match=r"^write it as http://HOST[^0]*$"):
            Address(url)


def test_a_flood_is_one_message_and_so_is_its_end(hook):
    desk, flood = Desk(Webhook(hook.url)), [firing(f"web-{n}", "g") for n in range(40)]
    desk.see(*flood, *map(resolved, flood))
    desk.run()
    assert [(m["state"], m["count"]) for m in hook.messages] == [("firing", 40), ("resolved", 40)]
    assert hook.messages[0]["text"].startswith(
        "40 incidents started together, on web-0, web-1, web-2 and 37 more;"
    )
    assert len(hook.records) == 80


def test_the_rest_of_a_slow_flood_is_gathered_until_another_outage_comes(hook):
    desk = Desk(Webhook(hook.url))
    for number in range(40):
        desk.see(firing(number, "g"))
        desk.run(lambda number=number: desk.courier.counts["delivered"] == min(number + 1, 3))
    desk.see(firing("other"))
    desk.run()
    assert [message.get("count") for message in hook.messages] == [None, None, None, 37, None]


def test_a_flood_never_puts_an_end_before_its_start(hook):
    desk, flood = Desk(Webhook(hook.url)), [firing(number, "g") for number in range(6)]
    desk.see(*flood)
    desk.run()
    desk.see(*map(resolved, flood), firing("late", "g"), resolved(firing("late", "g")))
    desk.pager.drain(time.monotonic() + 60)
    assert told(hook)[-2:] == [("late", "firing"), ("late", "resolved")]


@pytest.mark.parametrize(
    "markup",
    [
        "<!channel>",
        "<@U1>",
        "@everyone",
        "*a*",
        "_a_",
        "`a`",
        "~a~",
        "[a](b)",
        "http://a",
        ":fire:",
    ],
)
def test_text_from_a_log_is_no_markup(markup):
    assert markup not in as_plain_text(f"path is {markup}, usually max_ms")
    assert as_plain_text(markup + " max_ms at 12:30:05").endswith(" max_ms at 12:30:05")


@pytest.mark.parametrize("goes_on_at", [NOW, NOW - MONTH + 100], ids=["now", "then"])
def test_history_does_not_page_and_later_lines_do(hook, goes_on_at):
    desk = Desk(Webhook(hook.url), new_history())
    over, left = firing("over", at=NOW - MONTH), firing("left", at=NOW - MONTH)
    desk.see(over, resolved(over), left)
    assert desk.pager.note_end()
    desk.run()
    desk.pager.note_more(desk.monitor)
    desk.see(firing("new", at=goes_on_at))
    desk.run()
    desk.see(resolved(left))
    desk.run()
    assert told(hook) == [("new", "firing")]


def test_an_old_incident_that_still_goes_on_pages(hook):
    desk, old = Desk(Webhook(hook.url), new_history()), firing("a", at=NOW - 7200)
    desk.see(old)
    assert not desk.pager.waiting
    desk.see(old._replace(last_seen=NOW), is_told=False)
    desk.run()
    assert told(hook) == [("a", "firing")]


def test_a_quiet_period_holds_back_its_keys_until_it_ends(hook):
    period = QuietPeriod({"start": NOW - 10, "end": NOW + 10, "keys": "db-*"}, None)
    desk = Desk(Webhook(hook.url), quiet=[period])
    desk.see(firing("db-1"), firing("db-2"), firing("web"), resolved(firing("db-1")))
    desk.run()
    desk.see(firing("db-2")._replace(last_seen=NOW + 11), is_told=False)
    desk.run()
    assert told(hook) == [("web", "firing"), ("db-2", "firing")]


def test_a_weekly_quiet_period_follows_the_local_clock():
    zone = ZoneInfo("Europe/Paris")
    period = QuietPeriod({"start": datetime.time(2), "end": "3:30", "days": "Sun"}, zone)
    days = [(1, 7, 2), (7, 7, 2), (7, 7, 4), (7, 8, 2)]
    moments = [datetime.datetime(2024, *day, tzinfo=zone).timestamp() for day in days]
    assert [period.covers(None, moment) for moment in moments] == [True, True, False, False]


def test_alertmanager_is_told_again_after_its_restart_and_ends_what_is_resolved(tmp_path):
    port, odd = free_port(), firing('a "b"\n\udc80', "g", NOW + 1e12)._replace(id="odd")
    with alertmanager(tmp_path, port) as (url, alerts):
        desk = Desk(api.Alertmanager(url + "/", "app.log"))
        desk.see(firing("web", at=NOW - MONTH), odd)
        desk.run()
        by_id = {alert["labels"]["incident"]: alert for alert in alerts()}
        assert by_id["id-web"]["annotations"]["summary"] == "web: ms is 95, usually 50."
        assert len(by_id) == 2
    with alertmanager(tmp_path, port) as (_, alerts):
        desk.run(lambda: len(alerts()) == 2)
        desk.see(resolved(odd))
        desk.run(lambda: [alert["labels"]["key"] for alert in alerts()] == ["web"])
