"""A Kafka topic as a live source. Offsets are stored with the model, not in a consumer group."""

import re
import time
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from stream_fs.errors import SettingError, SourceError
from stream_fs.estimators.source_offsets import SourceOffsets, TopicOffsets
from stream_fs.io.formatting import format_count
from stream_fs.io.kafka.client import (
    ClientFactory,
    OutageError,
    StopRequestedError,
    call_until_stopped,
    close_in_background,
)
from stream_fs.io.kafka.config import KafkaConfig
from stream_fs.io.kafka.inspector import TopicInspector, TopicStatus
from stream_fs.io.kafka.reader import PartitionReader
from stream_fs.io.kafka.resume import resolve_offsets
from stream_fs.io.messages import Message, parse_batches
from stream_fs.io.source import ReadContext, SourceBatch

# The maximum time for which the topic or a partition may be unreadable after the start.
OUTAGE_TIMEOUT_SECONDS = 300.0
# The interval between status requests, which detect new partitions and outages.
METADATA_INTERVAL_SECONDS = 10.0
# The time after which a partition whose messages do not arrive counts as unreadable.
STALL_TIMEOUT_SECONDS = 10.0
RETRY_INTERVAL_SECONDS = 1.0

type _Polls = Iterator[tuple[list[Message], SourceOffsets]]


class KafkaSource:
    """Reads every partition of a topic, from its stored offset or else from its beginning.

    Parameters
    ----------
    until_end
        Whether to stop at the end offsets that the partitions have at the start.
    skip_expired
        Whether to continue when the broker no longer has the message at a stored offset.
    """

    can_replay = True

    def __init__(self, url: str, config: KafkaConfig, until_end: bool, skip_expired: bool) -> None:
        match = re.fullmatch(r"kafka://([\w.,:\[\]-]+)/([A-Za-z0-9._-]{1,249})", url)
        if match is None:  # the message omits `url`, which may contain a password
            raise SettingError(
                "a Kafka URL must be kafka://host:port/topic; credentials go in --kafka-config FILE"
            )
        self._factory = ClientFactory(match[1], match[2], config)
        self._until_end, self._skip_expired = until_end, skip_expired

    def read_batches(self, offsets: SourceOffsets, context: ReadContext) -> Generator[SourceBatch]:
        run = _TopicRun(self._factory, offsets, context, self._until_end, self._skip_expired)
        return parse_batches(run.read_messages(), context)


class _TopicRun:
    """One run over a topic. After each change or outage, it starts again from its offsets."""

    def __init__(
        self,
        factory: ClientFactory,
        offsets: SourceOffsets,
        context: ReadContext,
        until_end: bool,
        skip_expired: bool,
    ) -> None:
        self._factory, self._offsets, self._context = factory, offsets, context
        self._until_end, self._skip_expired = until_end, skip_expired
        self._topic, self._is_finished = factory.topic, False
        # By the topic's key and generation, then by partition.
        self._end_offsets: dict[tuple[str, int], dict[int, int]] = {}
        # Since when a partition has had unread messages, by its index and its offset.
        self._lag_start_times: dict[tuple[int, int], float] = {}
        self._outage_start_time: float | None = None
        self._announcement: str | None = None

    def read_messages(self) -> _Polls:
        """Yield possibly empty lists of messages, each with the offsets after it."""
        self._inspector = TopicInspector(self._factory)
        with close_in_background(self._inspector), suppress(StopRequestedError):
            while True:
                try:
                    yield from self._read_until_change()
                except OutageError as error:
                    if self._announcement is None:
                        raise
                    self._record_outage(str(error))
                    yield [], self._offsets  # lets the job save a checkpoint that is due
                if self._is_finished:
                    return
                call_until_stopped(
                    partial(time.sleep, RETRY_INTERVAL_SECONDS), self._context.is_stop_requested
                )

    def _read_until_change(self) -> _Polls:
        status = self._fetch_status()
        stored = self._offsets.topics.get(status.key, TopicOffsets())
        offsets = resolve_offsets(
            self._topic, stored, status, self._skip_expired, self._context.on_message
        )
        self._store_offsets(status.key, offsets)
        self._announce_partitions(status)
        end_offsets = self._end_offsets.setdefault((status.key, offsets.generation), {})
        if self._until_end:
            for index, watermarks in status.watermarks.items():
                end_offsets.setdefault(index, watermarks.high)
        reader = PartitionReader(self._factory, offsets, end_offsets)
        with close_in_background(reader):
            reader.assign_partitions(status.watermarks)
            self._check_availability(status, reader)
            while not (self._is_finished or reader.stopped_partitions):
                messages = reader.poll_messages(self._context.batch_size)
                if self._context.is_stop_requested() or self._has_topic_changed(status, reader):
                    return  # discards `messages`, which the stored offsets do not cover
                self._store_offsets(status.key, reader.offsets)
                yield messages, self._offsets
                self._is_finished = not (reader.has_unfinished_partitions() or status.errors)

    def _has_topic_changed(self, initial: TopicStatus, reader: PartitionReader) -> bool:
        """librdkafka follows a recreated topic silently, so each poll is verified afterwards."""
        stored = self._offsets.topics[initial.key].partitions
        advanced = {
            index for index, offset in stored.items() if offset != reader.offsets.partitions[index]
        }
        if is_due := time.monotonic() - self._status_time >= METADATA_INTERVAL_SECONDS:
            status = self._fetch_status(set() if initial.topic_id else None)
        elif not advanced:
            return False
        elif initial.topic_id:
            return initial.topic_id != call_until_stopped(
                self._inspector.fetch_topic_id, self._context.is_stop_requested
            )
        else:
            status = self._fetch_status({i for i in advanced if stored[i].digests} or None)
        has_changed = (
            (status.key, status.topic_id) != (initial.key, initial.topic_id)
            or status.watermarks.keys() != initial.watermarks.keys()
            or status.errors.keys() != initial.errors.keys()
            or not all(status.matches.values())
            or any(stored[i].next_offset > high for i, (_, high) in status.watermarks.items())
        )
        if is_due and not has_changed:
            self._check_availability(status, reader)
        return has_changed

    def _fetch_status(self, compared_partitions: set[int] | None = None) -> TopicStatus:
        return call_until_stopped(
            partial(self._inspector.fetch_status, self._offsets.topics, compared_partitions),
            self._context.is_stop_requested,
        )

    def _store_offsets(self, key: str, offsets: TopicOffsets) -> None:
        self._offsets = replace(self._offsets, topics=self._offsets.topics | {key: offsets})

    def _announce_partitions(self, status: TopicStatus) -> None:
        partitions = format_count(len(status.watermarks) + len(status.errors), "partition")
        if (announcement := f"Reading {partitions} of {status.key}.") != self._announcement:
            self._announcement = announcement
            self._context.on_message(announcement)

    def _check_availability(self, status: TopicStatus, reader: PartitionReader) -> None:
        """Treat a partition as an outage if it has an error, or messages that do not arrive."""
        now = self._status_time = time.monotonic()
        self._lag_start_times = {
            (index, offset): self._lag_start_times.get((index, offset), now)
            for index, (_, high) in status.watermarks.items()
            if (offset := reader.offsets.partitions[index].next_offset) < high
            if reader.is_unfinished(index) and not reader.is_saturated
        }
        errors = status.errors | {
            index: self._factory.fetch_errors.get(index, "its messages do not arrive")
            for (index, _), start_time in self._lag_start_times.items()
            if now - start_time >= STALL_TIMEOUT_SECONDS
        }
        if errors:
            index, reason = min(errors.items())
            self._record_outage(f"cannot read partition {index} of {self._topic}: {reason}")
        elif self._outage_start_time is not None:
            self._outage_start_time = None
            self._context.on_message(f"The topic {self._topic} is readable again.")

    def _record_outage(self, reason: str) -> None:
        """Report the start of an outage. Raise `SourceError` after `OUTAGE_TIMEOUT_SECONDS`."""
        if self._outage_start_time is None:
            self._outage_start_time = time.monotonic()
            self._context.on_message(f"Waiting up to {OUTAGE_TIMEOUT_SECONDS:.0f} s: {reason}")
        elif time.monotonic() - self._outage_start_time > OUTAGE_TIMEOUT_SECONDS:
            raise SourceError(reason)
