"""The Kafka source, against librdkafka's mock broker or the broker in STREAM_FS_KAFKA."""

import json
import os
import signal
import socket
import uuid
from pathlib import Path

import pytest
from confluent_kafka import Producer
from processes import get_mtime, kill_twenty_times, requires_signals, start_command, wait_until

import stream_fs as sfs
from stream_fs import cli
from stream_fs.io.kafka import inspector

pytestmark = pytest.mark.usefixtures("working_directory")
MODEL_PATH = Path("m.sfs")
EXTERNAL_BROKER = os.environ.get("STREAM_FS_KAFKA")
needs_mock_broker = pytest.mark.skipif(bool(EXTERNAL_BROKER), reason="changes the broker's state")


class Topic:
    def __init__(self):
        settings = (
            {"bootstrap.servers": EXTERNAL_BROKER}
            if EXTERNAL_BROKER
            else {"test.mock.num.brokers": 1}
        )
        self.producer, self.name = Producer(settings | {"log_level": 0}), f"t{uuid.uuid4().hex}"
        metadata = wait_until(
            lambda: (
                (result := self.producer.list_topics(self.name, 30)).topics[self.name].partitions
                and result
            )
        )
        self.partition_count = len(metadata.topics[self.name].partitions)
        broker = next(iter(metadata.brokers.values()))
        self.url = f"kafka://{broker.host}:{broker.port}/{self.name}"

    def produce_messages(self, values, partition=None):
        for index, value in enumerate(values):
            if isinstance(value, tuple):
                value = json.dumps({"text": value[0], "rating": value[1]})
            target_partition = index % self.partition_count if partition is None else partition
            self.producer.produce(self.name, value, partition=target_partition)
        assert self.producer.flush(30) == 0


@pytest.fixture
def topic():
    return Topic()


@pytest.fixture
def learn_topic(run_cli, topic):
    return lambda options="", expected_status=0: run_cli(
        f"learn {topic.url} --model m.sfs --until-end --json {options}", expected_status
    )


def test_reads_every_partition_and_resumes_from_offsets(
    topic, learn_topic, reviews, texts, ratings
):
    topic.produce_messages(reviews[:250])
    assert json.loads(learn_topic()[0])["reviews"] == json.loads(learn_topic()[0])["reviews"] == 250
    topic.produce_messages(reviews[250:])
    learn_topic()
    expected = sfs.ReviewRater()
    expected.learn_many(texts, ratings)
    assert sfs.load(MODEL_PATH).selector.refresh().terms == expected.selector.refresh().terms


def test_rejects_and_predictions_include_origin(topic, learn_topic):
    topic.produce_messages([("Good", 5), b"\xff", None, ("Good", None), ("Bad", 0)], partition=0)
    assert json.loads(learn_topic("--predictions p --rejects r")[0])["reviews"] == 1
    learn_topic("--predictions p --rejects r")
    rejects = [json.loads(line)["origin"] for line in Path("r").read_text().splitlines()]
    assert rejects == [{"partition": 0, "offset": offset} for offset in (1, 4)]
    assert json.loads(Path("p").read_text())["predicted"] == 5


@pytest.mark.slow
@requires_signals
def test_twenty_kills_count_each_review_once(topic, learn_topic):
    review_count = 12_000
    topic.produce_messages((f"id{i}", i % 5 + 1) for i in range(review_count))
    assert (
        kill_twenty_times(f"learn {topic.url} --model m.sfs --checkpoint-every 50", MODEL_PATH) > 0
    )
    assert sfs.load(MODEL_PATH).selector.n_reviews < review_count
    assert json.loads(learn_topic()[0])["reviews"] == review_count
    selector = sfs.load(MODEL_PATH).selector
    assert {sum(selector.counts(f"id{i}")) for i in range(review_count)} == {1}


@pytest.mark.slow
@requires_signals
def test_run_waits_for_messages_until_signal(topic):
    process = start_command(f"learn {topic.url} --model m.sfs --predictions p")
    wait_until(lambda: get_mtime(Path("output")) and "Reading" in Path("output").read_text())
    topic.produce_messages([("Good", 5), ("Good", None)], partition=0)
    wait_until(Path("p").exists)
    os.kill(process.pid, signal.SIGTERM)
    process.join()
    assert (process.exitcode, sfs.load(MODEL_PATH).selector.n_reviews) == (0, 1)


@needs_mock_broker
def test_expired_offsets_raise_unless_skipped(topic, learn_topic):
    topic.produce_messages([("First", 5)], partition=1)
    learn_topic()
    before = MODEL_PATH.read_bytes()
    for _ in range(12):  # the broker keeps about 5 MB of a partition
        topic.produce_messages([("so " * 200_000, 3)], partition=0)
    assert "partition 0 of" in (stderr := learn_topic(expected_status=1)[1])
    assert "have expired" in stderr
    assert MODEL_PATH.read_bytes() == before
    stdout, stderr = learn_topic("--skip-expired")
    assert "continues from its oldest message" in stderr
    assert 1 < json.loads(stdout)["reviews"] < 13


def test_unreachable_broker_is_reported(run_cli, monkeypatch):
    monkeypatch.setattr(inspector, "REQUEST_TIMEOUT_SECONDS", 1.0)
    run_cli("learn reviews.csv --model m.sfs")
    before = MODEL_PATH.read_bytes()
    with socket.socket() as bound_socket:  # bound, so that the port is reserved, but not listening
        bound_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{bound_socket.getsockname()[1]}"
        stderr = run_cli(f"learn kafka://{address}/reviews --model m.sfs", expected_status=1)[1]
    assert f"cannot reach Kafka at {address}" in stderr
    assert MODEL_PATH.read_bytes() == before


def test_client_config_is_applied_and_redacted(topic, capfd):
    def learn_with_config(config, url=topic.url):
        Path("client").write_text(config)
        with pytest.raises(SystemExit) as exit_info:
            cli.main(f"learn {url} --model m.sfs --until-end --kafka-config client".split())
        output = "".join(capfd.readouterr())
        assert "hunter2" not in output
        return exit_info.value.code, output

    topic.produce_messages([("Good", 5)])
    assert learn_with_config("# ours\nsasl.password = hunter2\ndebug=all\n")[0] == 0
    assert b"hunter2" not in MODEL_PATH.read_bytes()
    assert "security.protocol" in learn_with_config("security.protocol=hunter2")[1]
    assert "line 1: expected name=value" in learn_with_config("hunter2")[1]
    assert "must be error" in learn_with_config("auto.offset.reset=latest")[1]
    assert "credentials go in" in learn_with_config("", topic.url.replace("//", "//me:hunter2@"))[1]
