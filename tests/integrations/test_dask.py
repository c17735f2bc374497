"""Sharded training on Dask. The tests that start worker processes are marked slow."""

import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import dask.bag
import numpy as np
import psutil
import pytest
from distributed import Client
from processes import requires_signals, wait_until

import stream_fs as sfs
from stream_fs.integrations import dask as integration
from stream_fs.integrations.dask import learn_shards, open_client
from stream_fs.reviews import ReviewBatch
from stream_fs.scale import Scale
from stream_fs.storage.lock import SHARDS_SUFFIX, get_sidecar_path
from stream_fs.training.shards import open_shard_writer

REVIEWS = list(sfs.simulated_reviews(8_000))
HELD_OUT_REVIEWS = REVIEWS[::4]
SHARDS = [REVIEWS[index::4] for index in (1, 2, 3)]


@pytest.fixture(scope="module")
def client():
    with open_client(2) as client:
        yield client


@pytest.fixture(scope="module")
def threaded_client():
    """A client whose scheduler and worker run in this process, on the loopback interface."""
    with Client(
        processes=False,
        n_workers=1,
        threads_per_worker=2,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        set_as_default=False,
    ) as client:
        yield client


def train_on_shards(shards, client, **parameters):
    model = sfs.ReviewRater(k=200, **parameters)
    learn_shards(model, shards, client)
    return model


def compute_held_out_error(model):
    texts, ratings = zip(*HELD_OUT_REVIEWS, strict=True)
    return np.abs(np.array(model.predict_many(texts)) - ratings).mean()


def test_sharded_training_matches_single_pass_selection_and_error(threaded_client):
    single_pass = sfs.ReviewRater(k=200)
    single_pass.learn_many(
        *zip(*(review for index, review in enumerate(REVIEWS) if index % 4), strict=True)
    )
    model = train_on_shards(SHARDS, threaded_client)
    assert model.selector.snapshot.terms == single_pass.selector.refresh().terms
    assert model.selector.counts("good") == single_pass.selector.counts("good")
    assert model.evaluation.confusion.sum() == 6_000
    assert compute_held_out_error(model) < 1.03 * compute_held_out_error(single_pass)
    model.learn_many(["Wobbly"] * 3_000, [1] * 3_000)
    assert model.predict_one("Wobbly") == 1


@pytest.mark.slow
def test_dask_bag_with_custom_tokenizer(client):
    bag = dask.bag.from_sequence(REVIEWS[:900], npartitions=3).map(tuple)
    model = train_on_shards(bag, client, tokenizer=lambda text: text.upper().split())
    assert model.selector.n_reviews == 900
    assert sum(model.selector.counts("IT")) > 0


@dataclass
class WorkerKillingShard:
    """A shard that kills its worker once, after 500 reviews of pass number `failing_pass`."""

    reviews: list
    log_path: Path
    failing_pass: int

    def __iter__(self):
        yield from self.reviews[:500]
        with self.log_path.open("a") as log_file:
            log_file.write("x")
        if len(self.log_path.read_text()) == self.failing_pass:
            os.kill(os.getpid(), signal.SIGKILL)
        yield from self.reviews[500:]


@pytest.mark.slow
@requires_signals
@pytest.mark.parametrize("failing_pass", [1, 2])
def test_killed_worker_does_not_change_result(failing_pass, client, tmp_path):
    killing_shard = WorkerKillingShard(SHARDS[2], tmp_path / "log", failing_pass)
    sfs.save(train_on_shards([*SHARDS[:2], killing_shard], client), tmp_path / "killed")
    sfs.save(train_on_shards(SHARDS, client), tmp_path / "uninterrupted")
    assert killing_shard.log_path.read_text() == "xxx"
    assert (tmp_path / "killed").read_bytes() == (tmp_path / "uninterrupted").read_bytes()


def test_invalid_shard_leaves_model_unchanged(threaded_client):
    model = sfs.ReviewRater()
    with pytest.raises(sfs.InputError, match="the rating 9"):
        learn_shards(model, [SHARDS[0], [("Odd", 9)]], threaded_client)
    with pytest.raises(sfs.InputError, match="read twice"):
        learn_shards(model, [iter(SHARDS[0])], threaded_client)
    with pytest.raises(sfs.SettingError, match="requires half_life=None"):
        learn_shards(sfs.ReviewRater(half_life=9), SHARDS, threaded_client)
    assert model.selector.n_reviews == 0


@pytest.mark.slow
def test_learn_command_with_local_workers_and_scheduler(client, run_cli, working_directory):
    local_output = run_cli("learn reviews.csv --model local.sfs --workers 2 --json")[0]
    command_line = f"learn reviews.csv --model m.sfs --scheduler {client.scheduler.address} --json"
    client.wait_for_workers(2)
    assert run_cli(command_line)[0] == local_output
    assert json.loads(run_cli(command_line)[0]) == json.loads(local_output) | {
        "duplicate_count": 600
    }
    with Path("reviews.csv").open("a") as file:
        file.write("One more,5\n")
    assert json.loads(run_cli(command_line)[0])["reviews"] == 601
    assert not list(Path().glob(".stream_fs*"))


HIDE_PACKAGE_CODE = """
import sys
class Finder:
    def find_spec(name, *arguments):
        if name == "stream_fs":
            raise ModuleNotFoundError("No module named 'stream_fs'", name=name)
sys.meta_path.insert(0, Finder)
"""


@contextmanager
def open_dask_process(module, arguments, is_package_hidden):
    """Run a Dask command. With `is_package_hidden`, it cannot import stream_fs."""
    code = HIDE_PACKAGE_CODE * is_package_hidden
    code += f"from distributed.cli.{module} import main; main()"
    arguments = f"{arguments} --host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    command = [sys.executable, "-c", code, *arguments.split(), "--scheduler-file", "scheduler.json"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def start_cluster(working_directory):
    """Return a function that starts a worker, and a scheduler that lacks the package."""

    def start_processes(worker_lacks_package):
        scheduler = stack.enter_context(open_dask_process("dask_scheduler", "--port 0", True))
        arguments = "--no-nanny --nthreads 2 --local-directory ."
        stack.enter_context(open_dask_process("dask_worker", arguments, worker_lacks_package))
        client = Client(scheduler_file="scheduler.json", set_as_default=False, timeout=60)
        stack.enter_context(client).wait_for_workers(1, 60)
        return client, scheduler

    with ExitStack() as stack:
        yield start_processes


@pytest.mark.slow
def test_scheduler_needs_no_package(start_cluster, run_cli):
    client, _ = start_cluster(worker_lacks_package=False)
    command_line = f"learn reviews.csv --model m.sfs --scheduler {client.scheduler.address} --json"
    assert json.loads(run_cli(command_line)[0])["reviews"] == 600
    assert train_on_shards(dask.bag.from_sequence(REVIEWS[:90], 30), client).n_reviews == 90
    with pytest.raises(sfs.InputError, match="the rating 9"):
        train_on_shards([[("Odd", 9)]], client)


@pytest.mark.slow
def test_worker_without_package_is_reported(start_cluster, run_cli, monkeypatch):
    client, _ = start_cluster(worker_lacks_package=True)
    command_line = f"learn reviews.csv --model m.sfs --scheduler {client.scheduler.address}"
    [line] = run_cli(command_line, expected_status=1)[1].splitlines()
    assert "cannot import stream_fs" in line
    with pytest.raises(sfs.StreamFSError, match=r"Dask worker tcp://\S+ cannot import stream_fs"):
        train_on_shards(SHARDS, client)
    monkeypatch.setattr(integration, "_validate_workers", bool)  # as if the worker joined later
    with pytest.raises(sfs.StreamFSError, match="a Dask worker lacks a package"):
        train_on_shards(SHARDS, client)


@pytest.mark.slow
def test_worker_with_other_version_is_reported(start_cluster, monkeypatch):
    client, _ = start_cluster(worker_lacks_package=False)
    monkeypatch.setattr(integration, "PACKAGE_VERSION", "1.0")
    statement = "from stream_fs.integrations import dask; "
    client.run(exec, statement + "dask.PACKAGE_VERSION = '2.0'", {})
    with pytest.raises(sfs.StreamFSError, match=r"has stream_fs 2\.0; install .* 1\.0"):
        train_on_shards(SHARDS, client)
    client.run(exec, statement + "del dask.PACKAGE_VERSION", {})
    with pytest.raises(sfs.StreamFSError, match="has an older version of stream_fs"):
        train_on_shards(SHARDS, client)


@pytest.mark.slow
def test_lost_scheduler_is_reported(start_cluster):
    _, scheduler = start_cluster(worker_lacks_package=True)
    client = Client(scheduler_file="scheduler.json", set_as_default=False, timeout=3)
    scheduler.kill()
    scheduler.wait()
    for _ in range(2):  # before and after the client has closed itself
        with pytest.raises(sfs.StreamFSError, match="Dask cluster"):
            train_on_shards(SHARDS, client)
        client.close()


@pytest.mark.slow
def test_scheduler_lost_in_mid_run_prints_no_traceback(start_cluster):
    client, scheduler = start_cluster(worker_lacks_package=False)
    client.run(
        exec,
        "import stream_fs.integrations.dask as d; d.batch_reviews = block",
        {"block": lambda *_: threading.Event().wait()},
    )
    arguments = f"learn reviews.csv --scheduler {client.scheduler.address}".split()
    client.close()
    command = [sys.executable, "-m", "stream_fs", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("shards on Dask" in line for line in process.stderr)
        scheduler.kill()
        [line] = process.stderr.readlines()
    assert line.startswith("Error: the Dask cluster could not finish")


@pytest.mark.slow
def test_unreachable_scheduler_is_reported(run_cli, working_directory, monkeypatch):
    monkeypatch.setattr(integration, "_CONNECT_TIMEOUT_SECONDS", 0.5)
    with socket.socket() as bound_socket:  # bound, so that the port is reserved, but not listening
        bound_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{bound_socket.getsockname()[1]}"
        [line] = run_cli(f"learn reviews.csv --scheduler {address}", 1)[1].splitlines()
    assert line.startswith(f"Error: cannot reach the Dask scheduler {address}")


def test_shards_are_readable_only_with_key_of_their_run(tmp_path):
    reviews, keys = [("Jane Doe was rude", 1), ("Fine", 5)], set()
    for _ in range(2):
        with open_shard_writer(tmp_path / "shards", 1) as writer:
            for text, rating in reviews:
                writer.write_batch(ReviewBatch.from_columns(Scale((1, 5)), [text], [rating]))
            [shard] = pickle.loads(pickle.dumps(writer.shards))
            assert list(shard) == reviews
            assert b"Jane" not in shard.path.read_bytes()
            assert shard.key.decode() not in repr(shard)
            keys.add(shard.key)
    assert len(keys) == 2


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.slow
@requires_signals
def test_kill_leaves_no_review_text_and_no_worker(run_cli, working_directory):
    rows = (f"{text} Zanzibar {index},{rating}\n" for index, (text, rating) in enumerate(REVIEWS))
    Path("large.csv").write_text("text,rating\n" + "".join(rows) * 10)
    (run_directory := Path("run").resolve()).mkdir()
    shard_directory = get_sidecar_path(run_directory / "m.sfs", SHARDS_SUFFIX)
    arguments = [
        "learn",
        "large.csv",
        "--model",
        "run/m.sfs",
        "--workers",
        "2",
        "--keep-duplicates",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "stream_fs", *arguments],
        env=os.environ | {"TMPDIR": str(run_directory)},  # Dask's scratch directory goes there
        stderr=subprocess.PIPE,
    ) as process:
        assert any(b"shards on Dask" in line for line in process.stderr)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
    assert len(children) >= 2
    wait_until(lambda: not any(map(is_running, children)))
    paths = [path for path in run_directory.rglob("*") if path.is_file()]
    assert sum(path.parent == shard_directory for path in paths) == 2
    assert [path for path in paths if b"zanzibar" in path.read_bytes().lower()] == []
    run_cli("learn reviews.csv --model run/m.sfs")
    assert not shard_directory.exists()


@pytest.mark.slow
def test_local_workers_do_not_spill_to_disk(client):
    assert set(client.run(lambda dask_worker: type(dask_worker.data)).values()) == {dict}
