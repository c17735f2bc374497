"""Wait for a file descriptor with a timeout, so that its caller can notice a stop request."""

import io
import os
import select
import sys
import time
from contextlib import suppress
from typing import IO

# A pipe that is reported as writable accepts this many bytes whole, without blocking.
ATOMIC_WRITE_BYTES = getattr(select, "PIPE_BUF", 512)
_WRITE_TIMEOUT_SECONDS = 0.1

if sys.platform == "win32":  # its `select` takes only sockets
    import _winapi
    import msvcrt

    def wait_until_readable(descriptor: int, timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        with suppress(OSError):  # a file, a console or a closed pipe
            while not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0]:
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.001)
        return True

else:

    def wait_until_readable(descriptor: int, timeout: float) -> bool:
        """Return whether a read would not block, after waiting for at most `timeout` seconds."""
        return bool(select.select([descriptor], [], [], timeout)[0])


def get_descriptor(stream: IO[str] | None) -> int | None:
    """Return the descriptor of a standard stream; None if it is closed, or replaced in memory."""
    with suppress(io.UnsupportedOperation):
        return None if stream is None else stream.fileno()
    return None


def write_with_timeout(descriptor: int, data: bytes | bytearray) -> int:
    """Write the start of `data`, and return its length; 0 if the reader has stalled."""
    if sys.platform == "win32" or select.select([], [descriptor], [], _WRITE_TIMEOUT_SECONDS)[1]:
        return os.write(descriptor, data[:ATOMIC_WRITE_BYTES])
    return 0
