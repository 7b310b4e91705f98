"""A Kafka topic's messages as lines. The offsets are kept by the caller, and never committed."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any
from urllib.parse import urlsplit

from streamlof.events.block import InputError
from streamlof.sources.feeds import POLL_SECONDS, Chunk
from streamlof.sources.files import CHUNK_BYTES

SCHEME = "kafka://"
FETCHED, QUEUED = 2000, 20_000  # messages at a time, and for one partition that waits for others
CONNECT_SECONDS = 10.0  # without --follow
REVIEW_SECONDS = 5.0  # between looks for the brokers and for new partitions
STALL_SECONDS = 5.0  # for which a partition that gives nothing holds up the others
SMALL_GAP = 16  # offsets, such as transactions leave
OWN_SETTINGS = {
    "enable.auto.commit": False,
    "enable.partition.eof": True,
    "auto.offset.reset": "earliest",
}


class Partition:
    def __init__(self, name: str, offset: int | None) -> None:
        self.name, self.expected = name, offset
        self.queue: deque[Any] = deque()
        self.is_at_end = self.is_paused = self.is_checked = False
        self.heard_at = time.monotonic()

    def holds_up(self) -> bool:
        return not (
            self.queue or self.is_at_end or time.monotonic() - self.heard_at > STALL_SECONDS
        )


class KafkaFeed:
    """Each partition in its own order, and a backlog merged by the messages' time stamps."""

    def __init__(
        self,
        url: str,
        settings: dict[str, str],
        offsets: dict[str, int],
        follow: bool,
        notify: Callable[[str], None],
    ) -> None:
        try:
            import confluent_kafka
        except ModuleNotFoundError:
            raise InputError("Kafka needs streamlof's extra, as in '.[kafka]'") from None
        parts = urlsplit(url)
        self.topic = parts.path.strip("/")
        if not (parts.netloc and self.topic) or "@" in parts.netloc:
            raise InputError("write kafka://HOST:PORT/TOPIC, and give credentials as settings")
        self.kafka, self.url = confluent_kafka, url
        self.settings = {"group.id": "streamlof", **settings, "bootstrap.servers": parts.netloc}
        self.offsets, self.follow, self.notify = dict(offsets), follow, notify
        self.partitions: dict[int, Partition] = {}
        self.trouble: str | None = None  # why nothing can be read
        self.troubled_at = self.review_at = 0.0

    def __iter__(self) -> Iterator[Chunk]:
        quiet = logging.Logger("kafka", logging.CRITICAL + 1)  # errors come through `error_cb`
        try:
            settings = self.settings | OWN_SETTINGS | {"error_cb": self._on_error}
            with closing(self.kafka.Consumer(settings, logger=quiet)) as consumer:
                yield from self._chunks(consumer)
        except self.kafka.KafkaException as error:
            raise InputError(error.args[0].str()) from None

    def _chunks(self, consumer: Any) -> Iterator[Chunk]:
        new_file = None if self.offsets else self.url
        while True:
            if time.monotonic() >= self.review_at:
                self._review(consumer)
            for message in consumer.consume(FETCHED, POLL_SECONDS):
                self._receive(consumer, message)
            data, partitions = self._merged(), self.partitions.values()
            self._throttle(consumer)
            is_at_end = all(each.is_at_end and not each.queue for each in partitions)
            is_behind = bool(self.trouble) or not (partitions and is_at_end)
            if data:
                offsets, is_merged = dict(self.offsets), len(partitions) > 1
                yield Chunk(data, new_file=new_file, offsets=offsets, is_unrepeatable=is_merged)
                new_file = None
            elif not (self.follow or is_behind):
                return
            elif self.trouble and not self.follow and self._has_lost_patience():
                raise InputError(self.trouble)
            else:
                yield Chunk(is_behind=is_behind)

    def _has_lost_patience(self) -> bool:
        return time.monotonic() - self.troubled_at > CONNECT_SECONDS

    def _review(self, consumer: Any) -> None:
        """Take up any partitions that are new."""
        try:
            topic = consumer.list_topics(self.topic, timeout=1.0).topics[self.topic]
            self._note(topic.error.str() if topic.error else None)
        except self.kafka.KafkaException as error:
            self._note(self.trouble or error.args[0].str())
        self.review_at = time.monotonic() + (1.0 if self.trouble else REVIEW_SECONDS)
        for number in () if self.trouble else sorted(topic.partitions.keys() - self.partitions):
            name = f"{self.topic}/{number}"
            self.partitions[number] = Partition(name, self.offsets.get(name))
            offset = self.offsets.get(name, self.kafka.OFFSET_BEGINNING)
            consumer.incremental_assign([self.kafka.TopicPartition(self.topic, number, offset)])

    def _on_error(self, error: Any) -> None:
        if error.fatal():
            raise self.kafka.KafkaException(error)
        if error.code() != self.kafka.KafkaError._ALL_BROKERS_DOWN:
            self._note(error.str())
            self.review_at = min(self.review_at, time.monotonic() + 1.0)

    def _note(self, trouble: str | None) -> None:
        if trouble and not self.trouble:
            self.troubled_at = time.monotonic()
            self.notify(f"Waiting for {self.url}: {trouble}")
        elif self.trouble and not trouble:
            self.notify(f"Reading {self.url} again.")
        self.trouble = trouble

    def _receive(self, consumer: Any, message: Any) -> None:
        error = message.error()
        if error and error.code() != self.kafka.KafkaError._PARTITION_EOF:
            self._on_error(error)
            return
        partition, offset = self.partitions[message.partition()], message.offset()
        self._check_for_loss(consumer, message.partition(), offset)
        partition.heard_at, partition.is_at_end = time.monotonic(), bool(error)
        partition.expected = offset if error else offset + 1
        if not error:
            partition.queue.append(message)

    def _check_for_loss(self, consumer: Any, number: int, offset: int) -> None:
        partition = self.partitions[number]
        expected, allowed = partition.expected, SMALL_GAP * partition.is_checked
        partition.is_checked = True
        if expected is None or expected <= offset <= expected + allowed:
            return
        if offset < expected:
            self.notify(f"{partition.name} no longer has offset {expected:,}: reading it anew.")
            return
        first = offset  # unless the broker can say that the gap is one of compaction
        with suppress(self.kafka.KafkaException):
            place = self.kafka.TopicPartition(self.topic, number)
            first = min((consumer.get_watermark_offsets(place, timeout=2.0) or [offset])[0], offset)
        if first > expected:
            self.notify(
                f"Lost offsets {expected:,} to {first - 1:,} of {partition.name}: "
                "retention removed them before they were read."
            )

    def _merged(self) -> bytes:
        """Messages for as long as no partition may yet have an earlier one."""
        data, partitions = bytearray(), list(self.partitions.values())
        ready = [each for each in partitions if each.queue]
        if any(each.holds_up() for each in partitions):
            return b""
        while ready and len(data) < CHUNK_BYTES:
            earliest = min(ready, key=lambda each: each.queue[0].timestamp()[1])
            message = earliest.queue.popleft()
            data += _as_line(message.value() or b"")
            self.offsets[earliest.name] = message.offset() + 1
            if not earliest.queue:
                if earliest.holds_up():
                    break
                ready.remove(earliest)
        return bytes(data)

    def _throttle(self, consumer: Any) -> None:
        for number, partition in self.partitions.items():
            is_full = len(partition.queue) > (QUEUED // 2 if partition.is_paused else QUEUED)
            if is_full != partition.is_paused:
                switch = consumer.pause if is_full else consumer.resume
                switch([self.kafka.TopicPartition(self.topic, number)])
                partition.is_paused, partition.heard_at = is_full, time.monotonic()


def _as_line(value: bytes) -> bytes:
    """Pretty-printed JSON is one event. Other messages may hold several lines."""
    value = value.strip(b"\r\n")
    is_pretty = value.startswith((b"{\n", b"{\r"))
    return (b" ".join(value.splitlines()) if is_pretty else value) + b"\n"
