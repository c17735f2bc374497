"""A single Kafka broker on loopback, for the faults that librdkafka's mock cannot stage.

It serves one topic, whose attributes a test may change at any time.
"""

import gzip
import io
import itertools
import json
import socket
import socketserver
import struct
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, field

from confluent_kafka import KafkaError

_FETCH, _LIST_OFFSETS, _METADATA, _FIND_COORDINATOR, _API_VERSIONS = 1, 2, 3, 10, 18
_GZIP, _TRANSACTIONAL, _CONTROL = 0x01, 0x10, 0x20
_NODE_ID, _HOST, _EARLIEST = 0, b"127.0.0.1", -2


def _pack(layout, *values):
    return struct.pack(f">{layout}", *values)


def _unpack(layout, stream):
    return struct.unpack(f">{layout}", stream.read(struct.calcsize(f">{layout}")))


def _pack_varint(number):
    remainder, data = 2 * number if number >= 0 else -2 * number - 1, bytearray()
    while remainder >> 7:
        remainder, low_bits = divmod(remainder, 128)
        data.append(128 + low_bits)
    return bytes([*data, remainder])


def _pack_list(items):
    return _pack("i", len(items)) + b"".join(items)


def _pack_compact(items):
    """Encode a short string, or a short list of encoded items, for a flexible version."""
    return bytes([len(items) + 1]) + (items if isinstance(items, bytes) else b"".join(items))


def _encode_value(value):
    if isinstance(value, tuple):
        value = {"text": value[0], "rating": value[1]}
    return json.dumps(value).encode() if isinstance(value, dict) else value


def _pack_batch(offset, key, value, attributes, producer_id):
    """Return a record batch of format 2 with one record. librdkafka does not check the CRC."""
    body = bytes(3)  # the record's attributes, and its timestamp and offset deltas
    for data in (key, value):
        body += _pack_varint(-1 if data is None else len(data)) + (data or b"")
    body += _pack_varint(0)
    record = _pack_varint(len(body)) + body
    payload = gzip.compress(record) if attributes & _GZIP else record
    header = _pack("ibIhiqqqhii", -1, 2, 0, attributes, 0, 1, 1, producer_id, 0, 0, 1)
    return _pack("qi", offset, len(header) + len(payload)) + header + payload


@dataclass
class Partition:
    """A log with one message in each batch. Deleting from `batches` is compaction."""

    batches: dict[int, bytes] = field(default_factory=dict)
    low: int = 0
    high: int = 0
    has_leader: bool = True
    # An iterator of the error codes for the next fetches.
    fetch_errors: object = field(default_factory=lambda: iter(()))
    # The first offset of each open transaction, by producer id.
    open_transactions: dict[int, int] = field(default_factory=dict)
    aborted_transactions: list[tuple[int, int, int]] = field(default_factory=list)

    @property
    def last_stable_offset(self):
        return min(self.open_transactions.values(), default=self.high)

    def append_values(self, values, producer_id=-1, is_compressed=False):
        """Append bytes, None, dicts or (text, rating) pairs; with an id, in a transaction."""
        if producer_id >= 0:
            self.open_transactions.setdefault(producer_id, self.high)
        attributes = _TRANSACTIONAL * (producer_id >= 0) | _GZIP * is_compressed
        for value in values:
            self._append_batch(None, _encode_value(value), attributes, producer_id)

    def end_transaction(self, producer_id, is_committed):
        if not is_committed:
            first_offset = self.open_transactions[producer_id]
            self.aborted_transactions.append((producer_id, first_offset, self.high))
        key = _pack("hh", 0, is_committed)
        self._append_batch(key, bytes(6), _TRANSACTIONAL | _CONTROL, producer_id)
        del self.open_transactions[producer_id]

    def _append_batch(self, *fields):
        self.batches[self.high] = _pack_batch(self.high, *fields)
        self.high += 1

    def answer_fetch(self, offset, max_bytes):
        """Return the encoded response without the partition's index, and whether it has data."""
        error = next(self.fetch_errors, 0)
        if not self.has_leader:
            error = KafkaError.NOT_LEADER_FOR_PARTITION
        elif not self.low <= offset <= self.high:
            error = KafkaError.OFFSET_OUT_OF_RANGE
        data, end_offset = bytearray(), self.last_stable_offset
        for index in range(offset, offset if error else end_offset):
            data += self.batches.get(index, b"")
            if len(data) >= max_bytes:
                break
        aborted = [_pack("qq", *row[:2]) for row in self.aborted_transactions if row[2] >= offset]
        header = _pack("hqq", error, self.high, end_offset) + _pack_list(aborted)
        return header + _pack("i", len(data)) + data, bool(data)


class Broker(socketserver.ThreadingTCPServer):
    """A context manager that serves the topic at `url`.

    Attributes
    ----------
    topic_error, group_error
        The error code for every request about the topic, and about the consumer group.
    is_responsive
        If False, requests are read but not answered.
    on_fetch
        Called before each fetch is answered.
    """

    def __init__(self, partition_count=1, has_topic_ids=True):
        super().__init__((_HOST.decode(), 0), _RequestHandler)
        self.url = f"kafka://{_HOST.decode()}:{self.server_address[1]}/reviews"
        self.topic_error = self.group_error = self.request_count = 0
        self.is_responsive, self.on_fetch = True, lambda: None
        self.connections, self._is_closed = set(), threading.Event()
        self._metadata_version = 10 if has_topic_ids else 9
        self._lock = threading.RLock()
        self.create_topic(*[()] * partition_count)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *exc_info):
        self._is_closed.set()
        self.shutdown()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def create_topic(self, *partition_values):
        """Atomically replace the topic by a new one, with a partition for each list of values."""
        with self._lock:
            self.partitions = [Partition() for _ in partition_values]
            for partition, values in zip(self.partitions, partition_values, strict=True):
                partition.append_values(values)
            self._topic_id, self.topic_error = uuid.uuid4().bytes, 0

    def answer_request(self, api_key, request):
        if api_key == _FETCH:
            return self._answer_fetch(request)
        with self._lock:
            if api_key == _LIST_OFFSETS:
                return self._answer_list_offsets(request)
            if api_key == _METADATA:
                return self._answer_metadata()
        if api_key == _FIND_COORDINATOR:
            address = _pack("h9si", len(_HOST), _HOST, self.server_address[1])
            return _pack("hi", self.group_error, _NODE_ID) + address
        assert api_key == _API_VERSIONS, f"unsupported API key {api_key}"
        # librdkafka enables features by the presence of the Produce API and the group APIs.
        versions = dict.fromkeys(range(8, 15), 0) | {0: 3, 8: 2, 9: 1, _API_VERSIONS: 3}
        versions |= {_FETCH: 4, _LIST_OFFSETS: 2, _METADATA: self._metadata_version}
        apis = [_pack("hhhx", key, 0, version) for key, version in versions.items()]
        return _pack("h", 0) + _pack_compact(apis) + _pack("ix", 0)

    def _answer_metadata(self):
        replicas = _pack_compact([_pack("i", _NODE_ID)])
        partitions = [
            (
                _pack("hiii", 0, index, _NODE_ID, -1)
                if partition.has_leader
                else _pack("hiii", KafkaError.LEADER_NOT_AVAILABLE, index, -1, -1)
            )
            + b"".join([replicas, replicas, _pack_compact([]), b"\0"])
            for index, partition in enumerate([] if self.topic_error else self.partitions)
        ]
        topic = _pack("h", self.topic_error) + _pack_compact(b"reviews")
        topic += self._topic_id * (self._metadata_version >= 10)
        topic += b"\0" + _pack_compact(partitions) + _pack("ix", 0)
        node = _pack("i", _NODE_ID) + _pack_compact(_HOST) + _pack("ixx", self.server_address[1])
        cluster = _pack_compact([node]) + _pack_compact(b"test") + _pack("i", _NODE_ID)
        return _pack("xi", 0) + cluster + _pack_compact([topic]) + _pack("ix", 0)

    def _read_partitions(self, request, layout):
        """Yield each requested partition's index, the topic's error, the partition and fields."""
        _unpack("ih7s", request)
        for _ in range(*_unpack("i", request)):
            index, *fields = _unpack(f"i{layout}", request)
            if index < len(self.partitions):
                yield index, self.topic_error, self.partitions[index], *fields
            else:
                yield index, KafkaError.UNKNOWN_TOPIC_OR_PART, Partition(), *fields

    def _answer_list_offsets(self, request):
        _, is_read_committed = _unpack("ib", request)
        answers = []
        for index, error, partition, timestamp in self._read_partitions(request, "q"):
            high = partition.last_stable_offset if is_read_committed else partition.high
            offset = partition.low if timestamp == _EARLIEST else high
            answers.append(_pack("ihqq", index, error, -1, offset))
        return _pack_topic_response(answers)

    def _answer_fetch(self, request):
        self.on_fetch()
        _, max_wait_ms, *_ = _unpack("iiiib", request)
        answers, has_data = [], False
        with self._lock:
            for index, error, partition, *position in self._read_partitions(request, "qi"):
                if error:
                    partition = Partition(high=position[0], fetch_errors=itertools.repeat(error))
                answer, is_filled = partition.answer_fetch(*position)
                answers.append(_pack("i", index) + answer)
                has_data |= is_filled
        if not has_data:
            self._is_closed.wait(min(max_wait_ms / 1_000, 0.02))
        return _pack_topic_response(answers)


def _pack_topic_response(answers):
    return _pack("i", 0) + _pack_list([_pack("h7s", 7, b"reviews") + _pack_list(answers)])


class _RequestHandler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with suppress(OSError, struct.error):  # the client has disconnected
            while not self.server._is_closed.is_set():
                request = io.BytesIO(self.rfile.read(*_unpack("i", self.rfile)))
                api_key, _, correlation_id, client_id_length = _unpack("hhih", request)
                request.read(client_id_length)
                self.server.request_count += 1
                if self.server.is_responsive:
                    body = self.server.answer_request(api_key, request)
                    self.wfile.write(_pack("ii", len(body) + 4, correlation_id) + body)
