"""Query a topic's identity and watermarks, and compare its messages with stored digests."""

import base64
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from stream_fs.estimators.source_offsets import PartitionOffset, TopicOffsets
from stream_fs.io.kafka.client import ClientFactory, OutageError
from stream_fs.io.kafka.records import compute_digest
from stream_fs.io.messages import POLL_TIMEOUT_SECONDS

REQUEST_TIMEOUT_SECONDS = 10.0


class Watermarks(NamedTuple):
    """A partition's first offset, and the offset after its last committed transaction."""

    low: int
    high: int


class TopicStatus(NamedTuple):
    """A topic as the brokers describe it.

    Attributes
    ----------
    key
        Its key in `SourceOffsets.topics`.
    watermarks, errors
        Each partition has watermarks, or else the reason why it cannot be read now.
    matches
        Whether a partition has the message that was consumed at the same offset. A partition is
        left out if it has no message at those offsets, as after retention or compaction.
    """

    key: str
    topic_id: str | None
    watermarks: dict[int, Watermarks]
    errors: dict[int, str]
    matches: dict[int, bool]


class TopicInspector:
    """Makes blocking requests, on connections that no fetch of the reader delays."""

    def __init__(self, factory: ClientFactory) -> None:
        self._factory, self._topic, self._lock = factory, factory.topic, threading.Lock()
        self._consumer = factory.create_client(Consumer)
        self._admin = factory.create_client(AdminClient)

    def close(self) -> None:
        with self._lock:  # an abandoned request may still be using the clients
            self._consumer.close()
            del self._admin

    def fetch_topic_id(self) -> str | None:
        with self._translate_errors():
            return self._describe_topic()

    def fetch_status(
        self, topics: dict[str, TopicOffsets], compared_partitions: Collection[int] | None = None
    ) -> TopicStatus:
        """Return the status, with `matches` for `compared_partitions`, or else for all."""
        with self._translate_errors():
            metadata = self._consumer.list_topics(self._topic, REQUEST_TIMEOUT_SECONDS)
            if (topic := metadata.topics[self._topic]).error is not None:
                raise KafkaException(topic.error)
            # librdkafka sends the request for the id to the controller.
            has_controller = metadata.controller_id in metadata.brokers
            topic_id = self._describe_topic() if has_controller else None
            key = f"{self._topic} of Kafka cluster {metadata.cluster_id or self._factory.brokers}"
            errors = {p.id: "it has no leader" for p in topic.partitions.values() if p.leader < 0}
            watermarks = self._fetch_watermarks(topic.partitions.keys() - errors.keys(), errors)
            stored = topics.get(key, TopicOffsets()).partitions
            indices = stored.keys() if compared_partitions is None else compared_partitions
            matches = self._compare_messages(
                {index: stored[index] for index in watermarks.keys() & indices}, watermarks
            )
            return TopicStatus(key, topic_id, watermarks, errors, matches)

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        with self._lock:
            try:
                try:
                    yield
                finally:  # runs the error callbacks, and empties the log queues
                    self._consumer.poll(0)
                    self._admin.poll(0)
            except KafkaException as exception:
                error, factory = exception.args[0], self._factory
                # Negative codes are the client's own, such as a timeout.
                raise OutageError(
                    f"cannot reach Kafka at {factory.brokers}: {factory.last_error}"
                    if error.code() < KafkaError.UNKNOWN
                    else f"cannot read the topic {self._topic}: {factory.describe_error(error)}"
                ) from None

    def _describe_topic(self) -> str | None:
        """Return the topic id as Kafka's tools print it. A broker without ids reports zero."""
        [future] = self._admin.describe_topics(
            TopicCollection([self._topic]), request_timeout=REQUEST_TIMEOUT_SECONDS
        ).values()
        uuid = future.result().topic_id
        halves = uuid.get_most_significant_bits(), uuid.get_least_significant_bits()
        data = b"".join(half.to_bytes(8, signed=True) for half in halves)
        return base64.urlsafe_b64encode(data).decode().rstrip("=") if any(data) else None

    def _fetch_watermarks(self, indices: set[int], errors: dict[int, str]) -> dict[int, Watermarks]:
        """Return the watermarks, and add the partitions whose request fails to `errors`."""
        if not indices:
            return {}
        partitions = [TopicPartition(self._topic, index) for index in sorted(indices)]
        requests: list[dict[Any, Any]] = [
            self._admin.list_offsets(
                dict.fromkeys(partitions, spec),
                isolation_level=IsolationLevel.READ_COMMITTED,
                request_timeout=REQUEST_TIMEOUT_SECONDS,
            )
            for spec in (OffsetSpec.earliest(), OffsetSpec.latest())
        ]
        watermarks = {}
        for partition in partitions:
            try:
                offsets = [futures[partition].result().offset for futures in requests]
                watermarks[partition.partition] = Watermarks(*offsets)
            except KafkaException as exception:
                errors[partition.partition] = self._factory.describe_error(exception.args[0])
        return watermarks

    def _compare_messages(
        self, stored: dict[int, PartitionOffset], watermarks: dict[int, Watermarks]
    ) -> dict[int, bool]:
        """Fetch each partition's first message from its oldest digest on, and compare the two.

        The digests are of consecutive messages, so a message among them that has none is new.
        """
        pending = {
            index: start
            for index, offset in stored.items()
            if offset.digests
            if (start := max(offset.digests[0][0], watermarks[index].low))
            < min(offset.next_offset, watermarks[index].high)
        }
        if not pending:
            return {}
        matches, deadline = {}, time.monotonic() + REQUEST_TIMEOUT_SECONDS
        self._consumer.assign([TopicPartition(self._topic, *item) for item in pending.items()])
        try:
            detail = "no response"
            while pending and time.monotonic() < deadline:
                if (event := self._consumer.poll(POLL_TIMEOUT_SECONDS)) is None:
                    continue
                index, error = event.partition(), event.error()
                if error is not None and error.code() != KafkaError._PARTITION_EOF:
                    detail = self._factory.describe_error(error)
                elif index in pending:
                    del pending[index]
                    if error is None and event.offset() < stored[index].next_offset:
                        digest = event.offset(), compute_digest(event)
                        matches[index] = digest in stored[index].digests
        finally:
            self._consumer.unassign()
        if pending:
            raise OutageError(f"cannot read partition {min(pending)} of {self._topic}: {detail}")
        return matches
