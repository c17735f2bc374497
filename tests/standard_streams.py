"""Pipes for the standard streams of a command that runs in the test's process."""

import json
import os
import signal
import sys
import threading
from contextlib import ExitStack, contextmanager

from stream_fs.training.job import TrainingJob


def format_message(text, rating=None, **extra_fields):
    return json.dumps({"text": text, "rating": rating, **extra_fields}) + "\n"


@contextmanager
def open_pipe(monkeypatch, name):
    """Make a pipe the standard stream `name`, and yield its other end as an unbuffered file."""
    read_descriptor, write_descriptor = os.pipe()
    with ExitStack() as stack:
        if name == "stdin":
            stream, other_end = os.fdopen(read_descriptor), os.fdopen(write_descriptor, "wb", 0)
        else:
            stream, other_end = (
                os.fdopen(write_descriptor, "w"),
                os.fdopen(read_descriptor, "rb", 0),
            )
        patch = stack.enter_context(monkeypatch.context())
        patch.setattr(sys, name, stack.enter_context(stream))
        yield stack.enter_context(other_end)


@contextmanager
def run_in_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    yield
    thread.join(60)
    assert not thread.is_alive()


@contextmanager
def call_after_batch(monkeypatch, callback, batch_count=1):
    """Call `callback` once, when a job has processed `batch_count` batches that have reviews."""
    process_batch, countdown = TrainingJob._process_batch, [batch_count]

    def process_and_call(job, batch):
        process_batch(job, batch)
        if len(batch.reviews):
            countdown[0] -= 1
            if countdown[0] == 0:
                callback()

    with monkeypatch.context() as patch:
        patch.setattr(TrainingJob, "_process_batch", process_and_call)
        yield


def send_sigterm():
    signal.raise_signal(signal.SIGTERM)
