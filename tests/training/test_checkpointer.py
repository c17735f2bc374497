"""Every way out of `learn` saves the model, and a failed write loses nothing."""

import errno
import io
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import pytest
from processes import open_process, requires_signals, wait_until
from review_files import read_json_lines
from standard_streams import (
    call_after_batch,
    format_message,
    open_pipe,
    run_in_thread,
    send_sigterm,
)

import stream_fs as sfs
from stream_fs.storage import atomic
from stream_fs.storage.descriptors import write_with_timeout
from stream_fs.storage.lock import TEMPORARY_SUFFIX, get_sidecar_path
from stream_fs.training import checkpointer, signals

resource = pytest.importorskip("resource")
pytestmark = [requires_signals, pytest.mark.usefixtures("working_directory")]

COMMAND = "learn - --model m.sfs --keep-duplicates"
MODEL_PATH, PENDING_PATH = Path("m.sfs"), Path("m.sfs.pending.json")
UNRATED_COUNT = 600


@pytest.fixture(autouse=True)
def shorten_timeouts(monkeypatch):
    monkeypatch.setattr(signals, "GRACE_SECONDS", 0.0)
    monkeypatch.setattr(checkpointer, "_MIN_RETRY_SECONDS", 0.001)


@pytest.fixture
def redirect_stdin(monkeypatch, reviews):
    """Make standard input a file of rated reviews, each followed by an unrated one."""
    Path("input").write_text(
        "".join(
            format_message(text, rating) + format_message(text, number=number)
            for number, (text, rating) in enumerate(reviews)
        )
    )
    with Path("input").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        yield


@contextmanager
def fail_saves(monkeypatch, callbacks):
    """Make one save fail for each callback, which runs first."""
    sync_file, remaining = os.fsync, iter(callbacks)

    def sync_or_fail(descriptor):
        if (callback := next(remaining, None)) is None:
            return sync_file(descriptor)
        callback()
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(atomic.os, "fsync", sync_or_fail)
        yield


def assert_predicted_once(lines):
    assert [json.loads(line)["number"] for line in lines] == list(range(UNRATED_COUNT))


@pytest.mark.usefixtures("redirect_stdin")
def test_failed_checkpoint_pauses_and_retries(run_cli, monkeypatch):
    offsets = []

    def record_offset():
        offsets.append(os.lseek(sys.stdin.fileno(), 0, os.SEEK_CUR))

    monkeypatch.setattr("stream_fs.io.line_reader._MAX_READ_BYTES", 20_000)
    with fail_saves(monkeypatch, [record_offset] * 3):
        _, stderr = run_cli(f"{COMMAND} --checkpoint-every 10")
    assert offsets == [20_000] * 3
    assert (
        stderr.count("Paused, and retrying until this succeeds: cannot save m.sfs: No space") == 1
    )
    assert "Continuing" in stderr
    assert sfs.load(MODEL_PATH).n_reviews == 600


@pytest.mark.usefixtures("redirect_stdin")
@pytest.mark.parametrize(("last_callback", "status"), [(bool, 0), (send_sigterm, 1)])
def test_only_second_signal_discards_unsaved_input(last_callback, status, run_cli, monkeypatch):
    with fail_saves(monkeypatch, [send_sigterm, bool, last_callback, bool]):
        _, stderr = run_cli(COMMAND, expected_status=status)
    assert "Another signal discards 600 reviews" in stderr
    assert MODEL_PATH.exists() == (status == 0)


@pytest.mark.usefixtures("redirect_stdin")
def test_log_on_full_disk_has_each_line_whole_and_once(run_cli, monkeypatch):
    limits, sizes = resource.getrlimit(resource.RLIMIT_FSIZE), []

    def free_space(self, seconds):
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        sizes.append(len(read_json_lines("p")))

    monkeypatch.setattr(checkpointer.Checkpointer, "_wait_for_retry", free_space)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5_000, limits[1]))
    try:
        run_cli(f"{COMMAND} --predictions p")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert 0 < sizes[0] < UNRATED_COUNT
    assert_predicted_once(Path("p").read_text().splitlines())
    assert not PENDING_PATH.exists()


@pytest.mark.usefixtures("redirect_stdin")
@pytest.mark.parametrize("is_closed", [False, True], ids=["stalled", "closed"])
def test_unwritten_predictions_go_to_next_run(is_closed, run_cli, monkeypatch):
    with (
        open_pipe(monkeypatch, "stdout") as pipe,
        call_after_batch(monkeypatch, pipe.close if is_closed else send_sigterm),
    ):
        _, stderr = run_cli(f"{COMMAND} --predictions -", expected_status=int(is_closed))
        lines = [] if is_closed else pipe.read(1 << 20).splitlines()
    assert f"Saved {UNRATED_COUNT - len(lines)} unwritten lines for standard output" in stderr
    assert ("cannot write standard output: Broken pipe" in stderr) == is_closed
    assert sfs.load(MODEL_PATH).n_reviews == 600
    run_cli(COMMAND)
    assert_predicted_once(lines + run_cli(f"{COMMAND} --predictions -")[0].splitlines())
    assert not PENDING_PATH.exists()


@pytest.mark.usefixtures("redirect_stdin")
def test_checkpoints_continue_while_named_pipe_has_no_reader(run_cli):
    os.mkfifo("fifo")
    lines = []

    def read_after_checkpoint():
        wait_until(MODEL_PATH.exists)
        lines.extend(Path("fifo").read_text().splitlines())

    with run_in_thread(read_after_checkpoint):
        run_cli(f"{COMMAND} --predictions fifo --checkpoint-seconds 0.1")
    assert_predicted_once(lines)


@pytest.mark.usefixtures("redirect_stdin")
@pytest.mark.parametrize("is_closed", [False, True], ids=["stalled", "closed"])
def test_unwritable_messages_do_not_prevent_saving(is_closed, run_cli, monkeypatch):
    with open_pipe(monkeypatch, "stderr") as pipe:

        def block_pipe_and_stop():
            if is_closed:
                pipe.close()
            while not is_closed and write_with_timeout(sys.stderr.fileno(), bytes(4_096)):
                pass
            send_sigterm()

        with call_after_batch(monkeypatch, block_pipe_and_stop):
            run_cli(COMMAND)
    assert sfs.load(MODEL_PATH).n_reviews == 600


@pytest.mark.usefixtures("redirect_stdin")
@pytest.mark.parametrize(("source", "is_saved"), [("-", True), ("reviews.csv", False)])
def test_unexpected_error_saves_only_what_cannot_be_read_again(
    source, is_saved, run_cli, monkeypatch
):
    learn_batch = sfs.ReviewRater.learn_batch

    def learn_part(rater, batch):
        learn_batch(rater, batch[:5])
        raise MemoryError

    monkeypatch.setattr(sfs.ReviewRater, "learn_batch", learn_part)
    with pytest.raises(MemoryError):
        run_cli(f"learn {source} --model m.sfs")
    assert MODEL_PATH.exists() == is_saved


@pytest.mark.usefixtures("redirect_stdin")
def test_standard_output_without_descriptor(run_cli):
    with redirect_stdout(None):
        _, stderr = run_cli(f"{COMMAND} --predictions -", expected_status=1)
    assert "cannot write standard output: it is closed" in stderr
    with redirect_stdout(io.StringIO()) as buffer:
        run_cli(f"{COMMAND} --predictions -")
    assert_predicted_once(buffer.getvalue().splitlines())


def test_next_run_removes_partially_written_pending_file(run_cli):
    get_sidecar_path(PENDING_PATH, TEMPORARY_SUFFIX).write_text("Review text")
    run_cli("learn reviews.csv --model m.sfs")
    assert not list(Path().glob(".stream_fs*"))


def test_damaged_pending_file_is_named(run_cli):
    PENDING_PATH.write_text("[")
    _, stderr = run_cli("learn reviews.csv --model m.sfs", expected_status=1)
    assert "m.sfs.pending.json is damaged" in stderr


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_saves_after_reader_of_both_streams_has_exited(signal_number):
    with open_process(COMMAND, stderr=subprocess.STDOUT) as process:
        process.stdin.write(format_message("Wobbly", 1) + format_message("Unrated"))
        wait_until(lambda: "without a rating" in process.stdout.readline())
        process.stdout.close()
        process.send_signal(signal_number)
        assert process.wait(30) == 0
    assert sfs.load(MODEL_PATH).selector.counts("wobbly") == (1, 0, 0, 0, 0)


def test_ignored_sighup_stays_ignored():
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with signals.StopHandler() as handler:
            signal.raise_signal(signal.SIGHUP)
    finally:
        signal.signal(signal.SIGHUP, previous)
    assert not handler.is_stop_requested()
