"""Poll the partitions of a topic in batches of bounded size."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from confluent_kafka import Consumer, KafkaError, TopicPartition

from stream_fs.containers.sizes import MAX_BATCH_BYTES
from stream_fs.estimators.source_offsets import PartitionOffset, TopicOffsets
from stream_fs.io.kafka.client import ClientFactory
from stream_fs.io.kafka.records import compute_digest, decode_value
from stream_fs.io.messages import POLL_TIMEOUT_SECONDS, Message

# Several, because compaction can remove a message, and a marker can have its offset.
_DIGEST_COUNT = 8
# After these errors, librdkafka stops a partition, or may skip a record batch that it cannot read.
_GAP_CODES = (
    KafkaError._AUTO_OFFSET_RESET,
    KafkaError._BAD_COMPRESSION,
    KafkaError._BAD_MSG,
    KafkaError._LOG_TRUNCATION,
    KafkaError._NOT_IMPLEMENTED,
)


class PartitionReader:
    """Reads partitions from `offsets`, each up to its offset in `end_offsets` if it has one.

    Attributes
    ----------
    offsets
        The offsets after the last poll.
    stopped_partitions
        The partitions that only a new reader can continue without a gap.
    is_saturated
        Whether the last poll ended at a size limit, so that more messages may be waiting.
    """

    def __init__(
        self, factory: ClientFactory, offsets: TopicOffsets, end_offsets: dict[int, int]
    ) -> None:
        self._factory, self.offsets, self._end_offsets = factory, offsets, end_offsets
        self._consumer = factory.create_client(Consumer)
        self.stopped_partitions: set[int] = set()
        self.is_saturated = False
        self._assigned: set[int] = set()

    def close(self) -> None:
        self._consumer.close()

    def assign_partitions(self, indices: Iterable[int]) -> None:
        self._assigned = set(filter(self.is_unfinished, indices))
        self._consumer.assign(
            [
                TopicPartition(
                    self._factory.topic, index, self.offsets.partitions[index].next_offset
                )
                for index in self._assigned
            ]
        )

    def has_unfinished_partitions(self) -> bool:
        return bool(self._assigned)

    def is_unfinished(self, index: int) -> bool:
        end_offset = self._end_offsets.get(index)
        return end_offset is None or self.offsets.partitions[index].next_offset < end_offset

    def poll_messages(self, max_count: int) -> list[Message]:
        """Return the messages that arrive within `POLL_TIMEOUT_SECONDS`, and advance `offsets`."""
        generation = {"generation": self.offsets.generation} if self.offsets.generation else {}
        latest_records: dict[int, deque[Any]] = defaultdict(lambda: deque(maxlen=_DIGEST_COUNT))
        messages, next_offsets, byte_count = [], {}, 0
        self.is_saturated = False
        for event in self._poll_events():
            index, offset, is_record = event.partition(), event.offset(), event.error() is None
            # After a transaction marker, the offset of EOF is beyond the last message.
            next_offset = offset + is_record
            next_offsets[index] = min(next_offset, self._end_offsets.get(index, next_offset))
            if is_record and offset < next_offsets[index]:
                origin = {"partition": index, "offset": offset, **generation}
                messages.append(decode_value(origin, event.value()))
                latest_records[index].append(event)
                byte_count += len(event)
                if len(messages) >= max_count or byte_count >= MAX_BATCH_BYTES:
                    self.is_saturated = True
                    break
        for index, next_offset in next_offsets.items():
            self._advance_partition(index, next_offset, latest_records[index])
        return messages

    def _poll_events(self) -> Iterator[Any]:
        """Yield records and EOF events singly, because `consume` has no limit in bytes."""
        deadline = time.monotonic() + POLL_TIMEOUT_SECONDS
        while (timeout := deadline - time.monotonic()) > 0:
            if (event := self._consumer.poll(timeout)) is None:
                return
            index, error = event.partition(), event.error()
            if error is not None and error.code() != KafkaError._PARTITION_EOF:
                self._factory.fetch_errors[index] = self._factory.describe_error(error)
                if error.code() in _GAP_CODES:
                    self.stopped_partitions.add(index)
            elif index in self._assigned and index not in self.stopped_partitions:
                yield event

    def _advance_partition(self, index: int, next_offset: int, records: Iterable[Any]) -> None:
        added = [(record.offset(), compute_digest(record)) for record in records]
        digests = (*self.offsets.partitions[index].digests, *added)[-_DIGEST_COUNT:]
        partitions = self.offsets.partitions | {index: PartitionOffset(next_offset, digests)}
        self.offsets = replace(self.offsets, partitions=partitions)
        if not self.is_unfinished(index):
            self._assigned.remove(index)
            self._consumer.pause([TopicPartition(self._factory.topic, index)])
