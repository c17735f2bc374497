"""Decode a Kafka record, and compute the digest by which it is recognised later."""

import hashlib
import re
from typing import Any

from stream_fs.io import records
from stream_fs.io.messages import Message, parse_json_message

# Schema Registry's wire format starts with a zero byte and a four-byte schema id.
_FRAME_REGEX = re.compile(rb"\0(.{4})", re.DOTALL)
_OBJECT_START_REGEX = re.compile(rb'\s*\{\s*["}]')
_EXCERPT_BYTES = 1_000


def decode_value(origin: records.JsonObject, value: bytes | None) -> Message:
    """Return the message for a record's value: a JSON object, with or without framing."""
    if not value:
        return Message(origin, "", None)
    if len(value) >= records.MAX_LINE_LENGTH:
        reason = f"a message must be under {records.MAX_LINE_LENGTH:,} bytes; got {len(value):,}"
        return Message(origin, _decode_text(value[:_EXCERPT_BYTES]), reason)
    if frame := _FRAME_REGEX.match(value):
        if not _OBJECT_START_REGEX.match(value, frame.end()):
            reason = (
                f"it has Schema Registry framing (schema id {int.from_bytes(frame[1])}) but no "
                "JSON object; Avro and Protobuf are not supported"
            )
            return Message(origin, _decode_text(value), reason)
        value = value[frame.end() :]
    return parse_json_message(origin, _decode_text(value))


def _decode_text(value: bytes) -> str:
    return value.decode("utf-8", "surrogateescape").removeprefix("\ufeff")


def compute_digest(record: Any) -> int:
    """Hash the fields that compaction preserves. 32 bits are too few to determine a text."""
    header = repr((record.offset(), record.timestamp()[1], record.key())).encode()
    return int.from_bytes(hashlib.sha256(header + (record.value() or b"")).digest()[:4])
