"""Sends messages to a topic, and checks that each was delivered."""

from collections.abc import Callable
from functools import partial
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from catalog_pipeline.sources.topics.cluster import Cluster
from catalog_pipeline.sources.topics.messages import Message

_WAIT_SECONDS = 0.1
_BATCH_TOO_LARGE = (
    "the topic refuses batches of this size: in the options, set message.max.bytes to its max.message.bytes"
)


class Writer:
    def __init__(self, cluster: Cluster, topic: str) -> None:
        cluster.partitions(topic)  # or the broker might create it
        self._cluster, self._topic = cluster, topic
        self._producer = cluster.producer()
        self._error: KafkaError | None = None
        self._oversized = 0  # messages that the broker, not the producer, found too large

    def send(self, message: Message, too_large: Callable[[], None]) -> None:
        """Send a message to the partition of its key. One that is too large is not tried again."""
        parts: dict[str, Any] = {"headers": list(message.headers), "timestamp": message.timestamp}
        report = partial(self._report, too_large)
        while True:
            try:
                self._producer.produce(self._topic, message.value, message.key, on_delivery=report, **parts)
                break
            except BufferError:
                self._producer.poll(_WAIT_SECONDS)
            except KafkaException as error:
                report(error.args[0], None)
                break
        self._check()

    def flush(self) -> None:
        """Wait until the brokers have confirmed every message."""
        with self._cluster.calling("writing failed"):
            waiting = len(self._producer)
            # A little longer than a message lives, so that its own error is the one that is told.
            while left := self._producer.flush(self._cluster.timeout + 2):
                self._check()
                if left >= waiting:
                    raise self._cluster.failure(f"{left:,} message(s) were not confirmed")
                waiting = left
        self._check()

    def abandon(self) -> None:
        self._producer.purge()

    def _report(self, too_large: Callable[[], None], error: KafkaError | None, sent: object) -> None:
        if error is not None and error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
            self._oversized += sent is not None
            too_large()
        elif self._error is None:
            self._error = error

    def _check(self) -> None:
        # A broker refuses a whole batch, with its small messages, and librdkafka does not split it.
        if self._oversized > 1:
            raise self._cluster.failure(_BATCH_TOO_LARGE)
        if self._error is not None:
            raise self._cluster.failure("a message was not delivered", self._error)
