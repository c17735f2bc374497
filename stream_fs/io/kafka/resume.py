"""Decide where to continue in a topic that may have been recreated, truncated or trimmed."""

from stream_fs.errors import SourceError
from stream_fs.estimators.source_offsets import PartitionOffset, TopicOffsets
from stream_fs.io.formatting import format_count
from stream_fs.io.kafka.inspector import TopicStatus
from stream_fs.io.reviews import MessageCallback


def resolve_offsets(
    topic: str,
    stored: TopicOffsets,
    status: TopicStatus,
    skip_expired: bool,
    on_message: MessageCallback,
) -> TopicOffsets:
    """Return the offsets to read from. Raise `SourceError` for a loss, unless `skip_expired`."""
    if evidence := _detect_recreation(stored, status):
        on_message(
            f"The topic {topic} was deleted and recreated: {evidence}. Reading the new topic from "
            "its beginning. Unread messages of the old topic are lost."
        )
        stored, status = TopicOffsets(generation=stored.generation + 1), status._replace(matches={})
    partitions = dict(stored.partitions)
    for index, (low, high) in status.watermarks.items():
        offset = partitions.setdefault(index, PartitionOffset(low)).next_offset
        if offset < low:
            problem = f"the offsets of partition {index} of {topic} have expired"
            loss = f"up to {format_count(low - offset, 'unread message')} had been deleted"
            target = "its oldest message"
        elif offset > high or status.matches.get(index) is False:
            problem = f"partition {index} of {topic} was truncated"
            loss = "the broker has lost consumed messages, and any that replaced them are unread"
            target = f"offset {min(offset, high):,}"
        else:
            continue
        detail = (
            f"{loss}; the model stopped at offset {offset:,}, and the partition has offsets "
            f"{low:,} to {high:,}"
        )
        if not skip_expired:
            raise SourceError(f"{problem}: {detail}. Pass --skip-expired to continue from {target}")
        on_message(f"Partition {index} continues from {target}: {detail}.")
        partitions[index] = PartitionOffset(min(max(offset, low), high))
    return TopicOffsets(partitions, status.topic_id or stored.topic_id, stored.generation)


def _detect_recreation(stored: TopicOffsets, status: TopicStatus) -> str | None:
    """Return the evidence that `stored` describes an earlier topic of the same name, if any."""
    if stored.topic_id and status.topic_id:
        if stored.topic_id == status.topic_id:
            return None
        return f"its id changed from {stored.topic_id} to {status.topic_id}"
    if any(status.matches.values()):
        return None
    for index, offset in stored.partitions.items():
        if index in status.matches:
            return f"partition {index} has other messages at the consumed offsets"
        if index in status.errors:
            continue
        if index not in status.watermarks:
            return f"it has no partition {index}"
        if offset.next_offset > status.watermarks[index].high:
            return f"partition {index} ends before offset {offset.next_offset:,}"
    return None
