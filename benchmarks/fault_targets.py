"""The sources and the process into which `fault_injection.py` injects faults. Linux only."""

import fcntl
import os
import resource
import signal
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from itertools import accumulate

from confluent_kafka import Producer

TICK_SECONDS = 0.005
_EXIT_TIMEOUT_SECONDS = 60
# A pipe keeps these for the last run, which would fail on an input without reviews.
_FINAL_RECORD_COUNT = 50


class FileFeed:
    """Two files. A feed has `learn`'s arguments, and makes more input available on each tick."""

    stdin = subprocess.DEVNULL

    def __init__(self, directory, header, records, generator):
        cut = generator.randrange(1, len(records))
        self.arguments = [directory / "first", directory / "second"]
        for path, part in zip(self.arguments, (records[:cut], records[cut:]), strict=True):
            path.write_bytes(header + b"".join(part))

    def send_input(self):
        """The files are complete."""

    def finish_input(self):
        """Let the next run reach the end of the input."""

    def close(self):
        """Release the descriptors."""


class PipeFeed(FileFeed):
    """One pipe that outlives its readers. Its writes end anywhere, as those of a C program do."""

    def __init__(self, directory, header, records, generator):
        self.arguments, self._generator = ["-"], generator
        self._content, self._sent_count, self._is_finishing = header + b"".join(records), 0, False
        self._starts = list(accumulate(map(len, records), initial=len(header)))
        self.stdin, descriptor = os.pipe()
        os.set_blocking(descriptor, False)
        self._pipe = os.fdopen(descriptor, "wb", buffering=0)

    def send_input(self):
        size = 1 << 16 if self._is_finishing else self._generator.choice([7, 300, 4_096, 9_000])
        stop = len(self._content) if self._is_finishing else self._starts[-_FINAL_RECORD_COUNT]
        if block := self._content[self._sent_count : min(self._sent_count + size, stop)]:
            self._sent_count += self._pipe.write(block) or 0
        elif self._is_finishing:
            self._pipe.close()

    def finish_input(self):
        self._is_finishing = True

    def count_consumed_records(self):
        """Return the number of records of which a reader has consumed at least one byte."""
        [buffered_count] = struct.unpack("i", fcntl.ioctl(self.stdin, termios.FIONREAD, bytes(4)))
        return sum(start < self._sent_count - buffered_count for start in self._starts)

    def close(self):
        self._pipe.close()
        os.close(self.stdin)


class TopicFeed(FileFeed):
    """A topic of four partitions, on librdkafka's mock broker."""

    def __init__(self, directory, header, records, generator):
        self._producer = Producer({"test.mock.num.brokers": 1, "log_level": 0})
        [broker] = self._producer.list_topics("reviews", 10).brokers.values()
        self.arguments = [f"kafka://{broker.host}:{broker.port}/reviews"]
        self._records, self._generator = records[::-1], generator

    def send_input(self):
        for _ in range(min(self._generator.randrange(30), len(self._records))):
            partition = self._generator.randrange(4)
            self._producer.produce("reviews", self._records.pop(), partition=partition)

    def finish_input(self):
        while self._records:
            self.send_input()
        self._producer.flush()
        self.arguments.append("--until-end")

    def close(self):
        self._producer.close()


class LearnProcess:
    """A `stream-fs learn` process whose standard output and standard error are small pipes."""

    def __init__(self, feed, arguments):
        command = [sys.executable, "-m", "stream_fs", "learn", *feed.arguments, *arguments]
        self._process = subprocess.Popen(
            command, stdin=feed.stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0
        )
        self.feed, self.stdout, self.stderr = feed, bytearray(), bytearray()
        self.is_feeding = self.is_reading = True
        self._pipes = {self._process.stdout: self.stdout, self._process.stderr: self.stderr}
        for pipe in self._pipes:
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 8_192)
            os.set_blocking(pipe.fileno(), False)
        self.send_signal = self._process.send_signal

    def run_until(self, timeout, condition=bool):
        """Feed the process and read its output, until the timeout, `condition` or its exit."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline and not condition() and self._process.poll() is None:
            if self.is_feeding:
                self.feed.send_input()
            if self.is_reading:
                self._read_pipes()
            time.sleep(TICK_SECONDS)

    def wait_for_exit(self):
        """Return the exit status, or None if the process had to be killed."""
        self.run_until(_EXIT_TIMEOUT_SECONDS)
        status = self._process.poll()
        self._process.kill()
        self._process.wait()
        self.close_pipes()
        return status

    def close_pipes(self):
        """Close both pipes after their last line, as `tee` does when it exits."""
        self.send_signal(signal.SIGSTOP)
        if self._process.returncode is None:
            os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        self._read_pipes()
        while self._pipes:
            self._pipes.popitem()[0].close()
        self.send_signal(signal.SIGCONT)

    def limit_file_size(self, byte_count=resource.RLIM_INFINITY):
        """Make each write past `byte_count` fail, as on a full disk."""
        if self._process.poll() is None:
            with suppress(ProcessLookupError):
                limits = byte_count, resource.RLIM_INFINITY
                resource.prlimit(self._process.pid, resource.RLIMIT_FSIZE, limits)

    def _read_pipes(self):
        for pipe, output in self._pipes.items():
            output += pipe.read() or b""
