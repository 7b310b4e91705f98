"""Single lines of a log that are news, and those that are not."""

import random

import pytest
from river import base

from replay import templates
from streamlof import Monitor
from tests.monitor.logs import arrivals, web
from tests.monitor.streams import DAY, rows

timed = pytest.mark.parametrize("time", ["time", None])


def messages(texts, time):
    events = zip(arrivals(0, DAY, 1), texts, strict=False)
    log = [{"time": event["time"], "message": text} for event, text in events]
    return Monitor(time=time, seed=0).process_many(log)


@timed
@pytest.mark.parametrize(
    "wording", ["request took {} ms", "GET /a 200 {} ms", "done took={}ms", "请求耗时{}毫秒"]
)
def test_a_number_in_a_message_is_watched(wording, time):
    rng = random.Random(0)
    texts = [wording.format(round(rng.lognormvariate(3.91, 0.3))) for _ in range(1000)]
    texts[800] = wording.format(812)
    (alert,) = messages(texts, time).alerts
    assert (alert.row, alert.causes[0].value) == (800, 812)
    assert alert.causes[0].usual == pytest.approx(50, abs=4)


@timed
@pytest.mark.parametrize(
    ("wordings", "new"), [(templates.SHOP, "disk is failing"), (templates.CHINESE, "磁盘即将损坏")]
)
def test_new_names_are_no_news_and_a_new_kind_of_message_is(wordings, new, time):
    texts = [text for text, _ in templates.generated(wordings, 3000)]
    texts[2500] = new
    assert rows(messages(texts, time)) == [2500]


def test_a_new_exception_alerts_and_so_does_a_new_message_after_it():
    texts = [f"served request {number}" for number in range(1000)]
    texts[600] += "\njava.io.IOException: closed\n\tat a.B.run(B.java:3)"
    texts[700] = "disk is failing"
    assert rows(messages(texts, "time")) == [600, 700]


def test_an_address_in_many_kinds_of_message_is_named():
    rng = random.Random(0)
    texts = [text for text, _ in templates.generated(templates.SSH, 3000)]
    for at in range(2000, 2600, 2):
        texts[at] = rng.choice(templates.SSH[2:5]).format(user="x", address="203.0.113.9", number=1)
    (alert,) = messages(texts, "time").alerts
    assert str(alert.causes[0]).startswith("203.0.113.9 sent ")


def test_a_large_download_and_a_rare_status_are_no_news():
    events = web(40)
    events[2000]["bytes"], events[3000]["status"], events[4000]["method"] = 9e8, "101", "PUT"
    assert Monitor(time="time", seed=0).process_many(events).alerts == []


def test_an_extreme_that_keeps_coming_stops_alerting_and_a_greater_one_does_not():
    events = list(arrivals(0, 12_000, 1))
    for event in events[1000::1000]:
        event["ms"] = 120
    events[-5]["ms"] = 900
    alerts = Monitor(time="time", seed=0).process_many(events).alerts
    assert [alert.row for alert in alerts] == [1000, 2000, 3000, len(events) - 5]


class Marked(base.AnomalyDetector):
    def learn_one(self, x):
        pass

    def score_one(self, x):
        return 1000.0 if x["ms"] == 50 else x["ms"] % 1


def test_a_chosen_detector_alerts_in_a_log():
    events = list(arrivals(0, 2000, 1, status="200"))
    events[1500]["ms"] = 50
    assert rows(Monitor(Marked(), time="time").process_many(events)) == [1500]
