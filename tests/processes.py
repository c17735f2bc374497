"""Run commands in processes that can be signalled. A fork server does their imports only once."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from stream_fs import cli
from stream_fs.storage.lock import get_sidecar_path

requires_signals = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
_PRELOADED_MODULES = ["pytest", "filelock", "stream_fs.cli", "stream_fs.training.job"]


def _run_command(arguments):
    with Path("output").open("a", buffering=1) as log, redirect_stdout(log), redirect_stderr(log):
        cli.main(arguments.split())


def start_command(arguments):
    """Start `stream-fs` with `arguments`. It appends what it prints to the file "output"."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED_MODULES)
    process = context.Process(target=_run_command, args=[arguments], daemon=True)
    process.start()
    return process


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition still false after {timeout} s"
        time.sleep(0.0002)
    return result


def get_mtime(path):
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:
        return None


def kill_twenty_times(arguments, model_path):
    """Kill runs shortly after a checkpoint; every second one as its next write begins.

    Return the number of runs that left a partially written file.
    """
    rng, temporary_path = random.Random(0), get_sidecar_path(model_path, ".tmp")
    partial_write_count = 0
    for attempt in range(20):
        previous_mtime, process = get_mtime(model_path), start_command(arguments)
        wait_until(lambda: get_mtime(model_path) != previous_mtime)  # noqa: B023
        if attempt % 2:
            wait_until(temporary_path.exists)
        else:
            time.sleep(rng.random() * 0.02)
        process.kill()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        partial_write_count += temporary_path.exists()
    return partial_write_count


@contextmanager
def open_process(arguments, **popen_options):
    """Run `stream-fs` in a new interpreter. Its standard streams are text pipes by default."""
    command = [sys.executable, "-m", "stream_fs", *arguments.split()]
    options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | popen_options
    with subprocess.Popen(command, text=True, bufsize=1, **options) as process:
        try:
            yield process
        finally:
            process.kill()
