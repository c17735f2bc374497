"""Keep a closed or stalled standard stream from preventing a clean stop."""

import io
import sys
from collections.abc import Buffer, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout

from stream_fs.storage.descriptors import get_descriptor, write_with_timeout
from stream_fs.training.signals import StopHandler


class _GuardedFile(io.FileIO):
    """Discards its output after a failed write, or once a stop has waited long enough for it.

    The failure is raised only if the output `is_required` and no signal has arrived.
    """

    def __init__(self, descriptor: int, stop_handler: StopHandler, is_required: bool) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._stop_handler, self._is_required = stop_handler, is_required
        self._is_discarding = False

    def write(self, buffer: Buffer, /) -> int:
        data = bytes(buffer)
        try:
            while data and not self._is_discarding:
                if byte_count := write_with_timeout(self.fileno(), data):
                    return byte_count
                self._is_discarding = self._stop_handler.is_grace_period_over()
        except OSError:
            self._is_discarding = True
            if self._is_required and not self._stop_handler.signal_count:
                raise
        return len(data)


@contextmanager
def guard_standard_streams(stop_handler: StopHandler) -> Iterator[None]:
    """Replace standard output and standard error with guarded streams."""
    with ExitStack() as stack:
        for stream, redirect in ((sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr)):
            descriptor = get_descriptor(stream)
            # A Windows console needs its own stream class.
            if descriptor is not None and not (sys.platform == "win32" and stream.isatty()):
                stream.flush()
                file = _GuardedFile(descriptor, stop_handler, redirect is redirect_stdout)
                guarded = io.TextIOWrapper(
                    io.BufferedWriter(file), stream.encoding, stream.errors, line_buffering=True
                )
                stack.enter_context(redirect(stack.enter_context(guarded)))
        yield
