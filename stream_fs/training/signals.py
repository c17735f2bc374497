"""Turn SIGINT, SIGTERM and SIGHUP into a request to stop."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Self

# How long after a signal a run still waits for the reader of one of its outputs.
GRACE_SECONDS = 2.0


class StopHandler:
    """Within this context the signals are only recorded, except under `set_interruptible`.

    Attributes
    ----------
    signal_number, signal_count
        The first signal received, if any, and the number of all.
    """

    def __init__(self) -> None:
        self.signal_number: int | None = None
        self.signal_count, self._deadline = 0, math.inf
        self._is_interruptible = self._is_stop_requested = False

    def __enter__(self) -> Self:
        numbers = [signal.SIGINT, signal.SIGTERM]
        # `nohup` starts a command with SIGHUP ignored.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
            numbers.append(signal.SIGHUP)
        self._previous_handlers = {
            number: signal.signal(number, self._handle_signal) for number in numbers
        }
        return self

    def __exit__(self, *exc_info: object) -> None:
        for number, handler in self._previous_handlers.items():
            signal.signal(number, handler)

    def request_stop(self) -> None:
        self._is_stop_requested = True

    def is_stop_requested(self) -> bool:
        return self._is_stop_requested

    def is_grace_period_over(self) -> bool:
        return time.monotonic() > self._deadline

    @contextmanager
    def set_interruptible(self, is_interruptible: bool) -> Iterator[None]:
        """Set whether the first signal raises `KeyboardInterrupt` in this block."""
        previous, self._is_interruptible = self._is_interruptible, is_interruptible
        try:
            yield
        finally:
            self._is_interruptible = previous

    def _handle_signal(self, signal_number: int, frame: FrameType | None) -> None:
        self.signal_count += 1
        if self.signal_number is None:  # a later one must not interrupt the final checkpoint
            self.signal_number, self._deadline = signal_number, time.monotonic() + GRACE_SECONDS
            self.request_stop()
            if self._is_interruptible:
                raise KeyboardInterrupt
