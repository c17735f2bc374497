"""The Kafka source under faults that `kafka_broker` stages."""

import itertools
import json
import os
import signal
import threading
from collections import Counter
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest
from confluent_kafka import KafkaError
from kafka_broker import Broker, Partition
from marks import mark_slow_except
from processes import requires_signals, start_command, wait_until
from review_files import read_json_lines

import stream_fs as sfs
from stream_fs.containers.sizes import MAX_BATCH_BYTES
from stream_fs.estimators.source_offsets import PartitionOffset, SourceOffsets, TopicOffsets
from stream_fs.io import records
from stream_fs.io.kafka import inspector
from stream_fs.io.kafka import records as kafka_records
from stream_fs.io.kafka import source as kafka_source
from stream_fs.io.kafka.config import KafkaConfig
from stream_fs.io.options import ReadOptions
from stream_fs.io.source import ReadContext
from stream_fs.scale import Scale

pytestmark = pytest.mark.usefixtures("working_directory")
slow = pytest.mark.slow
with_and_without_ids = pytest.mark.parametrize(
    "broker", [True, False], indirect=True, ids=["topic ids", "no topic ids"]
)
without_ids = pytest.mark.parametrize("broker", [False], indirect=True, ids=["no topic ids"])


@pytest.fixture(autouse=True)
def _shorten_intervals(monkeypatch):
    monkeypatch.setattr(kafka_source, "RETRY_INTERVAL_SECONDS", 0.01)
    monkeypatch.setattr(kafka_source, "METADATA_INTERVAL_SECONDS", 0.05)


@pytest.fixture
def broker(request):
    with Broker(has_topic_ids=getattr(request, "param", True)) as broker:
        yield broker


@pytest.fixture
def learn_topic(run_cli, broker):
    def run_command(options="", expected_status=0):
        command_line = f"learn {broker.url} --model m.sfs --until-end --json {options}"
        stdout, stderr = run_cli(command_line, expected_status)
        return json.loads(stdout or "null"), stderr

    return run_command


def create_reviews(prefix, count):
    return [(f"{prefix}{index}", index % 5 + 1) for index in range(count)]


def count_texts(*review_lists):
    return Counter(text for reviews in review_lists for text, _ in reviews)


class SourceRun:
    """Iterates over the source step by step, so that a test can change the broker in between."""

    def __init__(self, broker, offsets=None, until_end=False, skip_expired=False):
        self.offsets, self.texts, self.batches = offsets or SourceOffsets(), Counter(), []
        self.log, self.is_stopped = [], False
        context = ReadContext(
            ReadOptions(scale=Scale((1, 2, 3, 4, 5))),
            bool,
            self.log.append,
            lambda _: nullcontext(Mock()),
            is_stop_requested=lambda: self.is_stopped,
        )
        source = kafka_source.KafkaSource(broker.url, KafkaConfig(None), until_end, skip_expired)
        self._batches = source.read_batches(self.offsets, context)

    def close(self):
        self._batches.close()

    def count_log_lines(self, text):
        return sum(text in line for line in self.log)

    def read_until(self, condition=bool):
        """Read until `condition` holds or the source ends."""
        wait_until(lambda: condition() or not self._read_batch(), 20)
        return self

    def read_reviews(self, total_count):
        return self.read_until(lambda: self.texts.total() >= total_count)

    def _read_batch(self):
        if batch := next(self._batches, None):
            self.offsets = SourceOffsets.from_state(batch.offsets.get_state())
            self.texts.update(batch.reviews.texts if batch.reviews else ())
            self.batches.append(batch)
        return batch


@pytest.fixture
def start_run(broker, request):
    def create_run(*arguments, **options):
        request.addfinalizer((run := SourceRun(broker, *arguments, **options)).close)
        return run

    return create_run


@pytest.fixture
def read_to_end(start_run):
    return lambda *arguments, **options: start_run(
        *arguments, until_end=True, **options
    ).read_until()


# The number of messages in each partition, before and after the topic is recreated.
RECREATIONS = {
    "longer": ([100], [150]),
    "equal": ([20], [20]),
    "shorter": ([100], [5]),
    "fewer partitions": ([0, 10], [30]),
    "more partitions": ([10], [30, 30]),
}


def create_partitions(prefix, lengths):
    return [create_reviews(f"{prefix}{index}x", length) for index, length in enumerate(lengths)]


@with_and_without_ids
@pytest.mark.parametrize("case", mark_slow_except(RECREATIONS, ["longer"]))
def test_recreated_topic_is_read_from_its_beginning(case, broker, learn_topic):
    old, new = map(create_partitions, ("old", "new"), RECREATIONS[case], strict=True)
    broker.create_topic(*old)
    learn_topic()
    broker.create_topic(*new)
    assert "was deleted and recreated" in learn_topic()[1]
    assert "recreated" not in learn_topic()[1]
    selector, texts = sfs.load("m.sfs").selector, count_texts(*old, *new)
    assert selector.n_reviews == texts.total()
    assert {sum(selector.counts(text)) for text in texts} == {1}


@with_and_without_ids
@pytest.mark.parametrize("case", mark_slow_except(RECREATIONS, ["longer"]))
def test_topic_recreated_in_mid_run_is_read_once(case, broker, start_run, monkeypatch):
    old, new = map(create_partitions, ("old", "new"), RECREATIONS[case], strict=True)
    if case == "longer":  # no periodic status request is needed
        monkeypatch.setattr(kafka_source, "METADATA_INTERVAL_SECONDS", 1e9)
    broker.create_topic(*old)
    run = start_run().read_reviews(count_texts(*old).total())
    broker.create_topic(*new)
    run.read_reviews(count_texts(*old, *new).total())
    assert (run.texts, run.count_log_lines("recreated")) == (count_texts(*old, *new), 1)


@slow
def test_origins_differ_between_old_and_recreated_topic(broker, learn_topic):
    for _ in range(2):
        broker.create_topic([("Good", 5), ("Good", None)])
        learn_topic("--predictions p")
    assert [record["origin"] for record in read_json_lines("p")] == [
        {"partition": 0, "offset": 1},
        {"partition": 0, "offset": 1, "generation": 1},
    ]


@slow
@without_ids
def test_recreated_topic_with_marker_at_digest_offset_is_detected(broker, read_to_end):
    broker.create_topic(create_reviews("old", 10))
    offsets = read_to_end().offsets
    broker.create_topic([])
    for review in create_reviews("new", 10):  # every second offset is a marker
        broker.partitions[0].append_values([review], producer_id=1)
        broker.partitions[0].end_transaction(1, True)
    assert read_to_end(offsets).texts == count_texts(create_reviews("new", 10))


@slow
@without_ids
@pytest.mark.parametrize("cleanup", ["compaction", "retention"])
@pytest.mark.parametrize("removed_count", [0, 15, 20])
def test_cleanup_and_markers_are_no_recreation(cleanup, removed_count, broker, read_to_end):
    [partition] = broker.partitions
    partition.append_values(create_reviews("old", 20), producer_id=1)
    partition.end_transaction(1, True)
    partition.append_values(create_reviews("aborted", 3), producer_id=2)
    partition.end_transaction(2, False)
    offsets = read_to_end().offsets
    if cleanup == "retention":
        partition.low = removed_count
    else:
        for offset in range(20 - removed_count, 20):
            del partition.batches[offset]
    partition.append_values(create_reviews("new", 2))
    run = read_to_end(offsets)
    assert (run.texts, run.count_log_lines("recreated")) == (Counter(["new0", "new1"]), 0)


@with_and_without_ids
def test_offsets_without_id_and_digests_are_resumed(broker, read_to_end):
    """Model files up to version 3 migrate to such offsets."""
    broker.create_topic(create_reviews("w", 9))
    topics = {"reviews of Kafka cluster test": TopicOffsets({0: PartitionOffset(7)})}
    assert read_to_end(SourceOffsets(topics=topics)).texts == Counter(["w7", "w8"])


@slow
def test_stored_offsets_hold_no_text_and_prevent_merge(broker, read_to_end):
    broker.create_topic(create_reviews("secret", 20))
    offsets = read_to_end().offsets
    [(key, topic)] = offsets.topics.items()
    assert [offset for offset, _ in topic.partitions[0].digests] == [*range(12, 20)]
    assert max(digest for _, digest in topic.partitions[0].digests) < 2**32
    assert "secret" not in json.dumps(offsets.get_state())
    other = SourceOffsets(topics={"other": topic})
    assert offsets.union(other).topics == {key: topic, "other": topic}
    with pytest.raises(sfs.SettingError, match="both models have learned reviews"):
        offsets.union(SourceOffsets(topics={key: replace(topic, topic_id="other")}))


@slow
def test_truncated_partition_raises_unless_skipped(broker, read_to_end):
    broker.create_topic(create_reviews("old", 20))
    offsets = read_to_end().offsets
    broker.partitions[0].high = 5
    broker.partitions[0].append_values(create_reviews("new", 16))
    with pytest.raises(sfs.SourceError, match="partition 0 of reviews was truncated"):
        read_to_end(offsets)
    run = read_to_end(offsets, skip_expired=True)
    assert (run.texts, run.count_log_lines("continues from offset 20")) == (Counter(["new15"]), 1)


@pytest.mark.parametrize("broker", mark_slow_except([True, False], [True]), indirect=True)
def test_missing_group_rights_and_timed_out_fetch_do_not_end_run(broker, learn_topic):
    broker.create_topic(create_reviews("w", 10))
    broker.group_error = KafkaError.GROUP_AUTHORIZATION_FAILED
    learn_topic()
    broker.partitions[0].append_values([("last", 5)])
    broker.partitions[0].fetch_errors = iter([KafkaError.REQUEST_TIMED_OUT])
    assert learn_topic()[0]["reviews"] == 11


def stage_outage(broker, kind, is_active=True):
    partition = broker.partitions[0]
    if kind == "deleted topic":
        broker.topic_error = KafkaError.UNKNOWN_TOPIC_OR_PART * is_active
    elif kind == "no leader":
        partition.has_leader = not is_active
    elif kind == "failing fetch":
        partition.fetch_errors = itertools.repeat(KafkaError.REQUEST_TIMED_OUT * is_active)
    else:
        broker.is_responsive = not is_active


OUTAGE_REASONS = {
    "deleted topic": "cannot read the topic reviews: .*Unknown topic",
    "no leader": "cannot read partition 0 of reviews: it has no leader",
    "failing fetch": "cannot read partition 0 of reviews: .*timed out",
    "no response": "cannot reach Kafka at 127.0.0.1",
}


@pytest.fixture
def _shorten_timeouts(monkeypatch):
    monkeypatch.setattr(kafka_source, "STALL_TIMEOUT_SECONDS", 1.0)
    monkeypatch.setattr(inspector, "REQUEST_TIMEOUT_SECONDS", 2.0)


@pytest.mark.usefixtures("_shorten_timeouts")
@pytest.mark.parametrize("kind", mark_slow_except(OUTAGE_REASONS, ["no leader"]))
def test_outage_is_reported_and_bounded(kind, broker, start_run, monkeypatch):
    broker.create_topic([("first", 5)])
    run = start_run().read_reviews(1)
    monkeypatch.setattr(kafka_source, "OUTAGE_TIMEOUT_SECONDS", 0.2)
    stage_outage(broker, kind)
    broker.partitions[0].append_values([("second", 5)] * (kind == "failing fetch"))
    with pytest.raises(sfs.SourceError, match=OUTAGE_REASONS[kind]):
        run.read_until()
    assert run.count_log_lines("Waiting up to") == 1


@slow
@pytest.mark.usefixtures("_shorten_timeouts")
@pytest.mark.parametrize("kind", ["deleted topic", "no leader", "failing fetch"])
def test_run_continues_after_outage(kind, broker, start_run):
    broker.create_topic([("first", 5)])
    run = start_run().read_reviews(1)
    stage_outage(broker, kind)
    broker.partitions[0].append_values([("second", 5)])
    run.read_until(lambda: run.count_log_lines("Waiting up to 300 s"))
    stage_outage(broker, kind, is_active=False)
    run.read_reviews(2).read_until(lambda: run.count_log_lines("readable again"))
    assert (run.texts, run.count_log_lines("recreated")) == (Counter(["first", "second"]), 0)


@slow
def test_leaderless_partition_ends_run_with_others_saved(broker, learn_topic, monkeypatch):
    broker.create_topic(create_reviews("a", 3), create_reviews("b", 4))
    broker.partitions[0].has_leader = False
    with monkeypatch.context() as patch:
        patch.setattr(kafka_source, "OUTAGE_TIMEOUT_SECONDS", 3.0)
        assert "Error: cannot read partition 0" in learn_topic(expected_status=1)[1]
    assert sfs.load("m.sfs").selector.n_reviews == 4
    broker.partitions[0].has_leader = True
    assert learn_topic()[0]["reviews"] == 7


@slow
@pytest.mark.usefixtures("_shorten_timeouts")
def test_undecodable_record_batch_is_not_skipped(broker, start_run, monkeypatch):
    monkeypatch.setattr(kafka_source, "OUTAGE_TIMEOUT_SECONDS", 0.2)
    broker.create_topic(create_reviews("w", 3))
    batches = broker.partitions[0].batches
    batches[1] = batches[1][:16] + b"\x09" + batches[1][17:]  # an unknown format version
    run = start_run(until_end=True)
    with pytest.raises(sfs.SourceError, match="cannot read partition 0 of reviews: Unsupported"):
        run.read_until()
    assert run.texts == Counter(["w0"])


@slow
def test_added_partition_is_read(broker, start_run):
    broker.create_topic([("first", 5)])
    run = start_run().read_reviews(1)
    (partition := Partition()).append_values([("second", 5)])
    broker.partitions.append(partition)
    assert run.read_reviews(2).texts == Counter(["first", "second"])
    assert run.count_log_lines("Waiting") == run.count_log_lines("recreated") == 0


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (KafkaError.TOPIC_AUTHORIZATION_FAILED, "Topic authorization failed"),
        (KafkaError.UNKNOWN_TOPIC_OR_PART, "Unknown topic"),
    ],
)
def test_denied_or_unknown_topic_fails_at_start(code, reason, broker, learn_topic):
    broker.topic_error = code
    [line] = learn_topic(expected_status=1)[1].splitlines()
    assert line.startswith("Error: cannot read the topic reviews")
    assert reason in line


@slow
def test_missing_read_rights_end_run(broker, learn_topic):
    """The right to describe a topic does not include the right to fetch from it."""
    broker.create_topic([("first", 5)])
    broker.partitions[0].fetch_errors = itertools.repeat(KafkaError.TOPIC_AUTHORIZATION_FAILED)
    assert "Topic authorization failed" in learn_topic(expected_status=1)[1]


@slow
@pytest.mark.usefixtures("_shorten_timeouts")
def test_failed_authentication_is_named(learn_topic):
    properties = ["security.protocol=sasl_plaintext", "sasl.mechanism=SCRAM-SHA-256"]
    Path("client").write_text("\n".join([*properties, "sasl.username=u", "sasl.password=hunter2"]))
    stderr = learn_topic("--kafka-config client", expected_status=1)[1]
    assert ("SASL" in stderr, "hunter2" in stderr) == (True, False)


@slow
@requires_signals
@pytest.mark.parametrize("is_started", [False, True])
def test_signal_ends_wait_for_unresponsive_broker(is_started, broker):
    """Without the signal, a request times out: the run then fails, or reports an outage."""
    broker.create_topic([("Good", 5), ("Good", None)])
    broker.is_responsive = is_started
    process = start_command(f"learn {broker.url} --model m.sfs --predictions p")
    if is_started:
        wait_until(Path("p").exists)
        broker.is_responsive = False
    else:
        wait_until(lambda: broker.request_count)
    os.kill(process.pid, signal.SIGTERM)
    process.join()
    assert (process.exitcode, Path("m.sfs").exists()) == (0, is_started)
    assert "cannot reach" not in Path("output").read_text()


@slow
def test_stop_request_abandons_request_in_mid_run(broker, start_run):
    broker.create_topic([("first", 5)])
    run = start_run().read_reviews(1)
    broker.is_responsive = False
    threading.Timer(0.5, setattr, [run, "is_stopped", True]).start()
    assert run.read_until().count_log_lines("Waiting") == 0


def test_until_end_stops_although_partition_stays_busy(broker, read_to_end):
    broker.create_topic(create_reviews("a", 5), create_reviews("b", 5))
    broker.on_fetch = lambda: broker.partitions[0].append_values([("late", 3)])
    run = read_to_end()
    assert run.texts == count_texts(create_reviews("a", 5), create_reviews("b", 5))
    broker.on_fetch = bool
    assert read_to_end(run.offsets).texts["late"] >= 1


def test_until_end_stops_before_open_transaction(broker, read_to_end):
    [partition] = broker.partitions
    for producer_id, text in enumerate(["committed", "aborted", "open"]):
        partition.append_values([(text, 3)], producer_id)
        if text != "open":
            partition.end_transaction(producer_id, text == "committed")
    partition.append_values([("later", 3)])
    assert (run := read_to_end()).texts == Counter(["committed"])
    partition.end_transaction(2, True)
    assert read_to_end(run.offsets).texts == Counter(["open", "later"])


@pytest.mark.parametrize("skip_expired", mark_slow_except([True, False], [True]))
def test_messages_expire_in_mid_run(skip_expired, broker, start_run):
    broker.create_topic(create_reviews("old", 3))
    run, [partition] = start_run(skip_expired=skip_expired).read_reviews(3), broker.partitions
    with broker._lock:
        partition.append_values(create_reviews("new", 42))
        partition.low = 43
    if skip_expired:
        assert run.read_reviews(5).texts == Counter(["old0", "old1", "old2", "new40", "new41"])
        assert run.count_log_lines("up to 40 unread messages") == 1
    else:
        with pytest.raises(sfs.SourceError, match=r"up to 40 unread messages.*--skip-expired"):
            run.read_until()


def test_framing_and_tombstones(broker, learn_topic):
    frame = b"\0" + (266).to_bytes(4)
    avro, protobuf = frame + b"\x08Good\x0a", frame + b"\0\x0a\x04Good\x10\x05"
    framed_json = frame + b'{"text": "Good", "rating": 5}'
    broker.create_topic([framed_json, None, b"", avro, protobuf, frame + b'{"text": '])
    summary, _ = learn_topic("--rejects r")
    assert (summary["reviews"], summary["skipped_by_reason"]) == (1, {"no value": 2})
    rejects = read_json_lines("r")
    names_cause = ["(schema id 266) but no JSON object; Avro" in r["reason"] for r in rejects]
    assert names_cause == [True, True, False]
    assert rejects[0]["message"].encode() == avro


def test_oversized_message_is_rejected_unparsed(monkeypatch):
    monkeypatch.delattr(kafka_records, "parse_json_message")
    message = kafka_records.decode_value({}, b"[" * records.MAX_LINE_LENGTH)
    assert (len(message.raw_text), message.record) == (
        1_000,
        "a message must be under 16,000,000 bytes; got 16,000,000",
    )


@slow
def test_batches_and_prefetch_are_bounded_in_bytes(broker):
    size, fetch_offsets = 900_000, []
    [partition] = broker.partitions
    partition.append_values([("a" * size, 3)] * 100)
    answer_fetch = partition.answer_fetch
    partition.answer_fetch = lambda *args: fetch_offsets.append(args[0]) or answer_fetch(*args)
    with closing(SourceRun(broker, until_end=True)) as run:
        for total_count in range(1, 101):
            run.read_reviews(total_count)
            assert (max(fetch_offsets) - run.texts.total()) * size < MAX_BATCH_BYTES
    assert max(len(batch.reviews) for batch in run.batches) * size < MAX_BATCH_BYTES + size
