"""Defer signal handlers, so that none raises in the middle of a model update."""

import _signal  # type: ignore[import-not-found]  # `signal` without its slow enum conversions
import os
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack
from types import FrameType
from typing import Any

# The signals whose handlers commonly raise: Ctrl-C, shutdown requests and timeouts.
_SIGNAL_NUMBERS = [
    int(number)
    for number in signal.Signals
    if number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGALRM", "SIGBREAK")
]


class SignalDeferral:
    """A context in which signals are recorded. Their handlers run when it exits.

    Python runs handlers on the main thread only, so other threads need no deferral.
    """

    __slots__ = ("_handlers", "_is_active", "_pending")

    def __enter__(self) -> None:
        self._handlers: dict[int, Callable[[int, FrameType | None], Any]] = {}
        self._pending: dict[int, FrameType | None] = {}
        self._is_active = True
        if threading.get_ident() != threading.main_thread().ident:
            return
        try:
            for number in _SIGNAL_NUMBERS:
                if callable(handler := _signal.getsignal(number)):
                    self._handlers[number] = handler
                    _signal.signal(number, self)
        except BaseException:  # from a handler that is not replaced yet
            self.__exit__()
            raise

    def __exit__(self, *exception: object) -> None:
        try:
            for number, handler in self._handlers.items():
                _signal.signal(number, handler)
        finally:
            self._is_active = False
        if self._pending:
            with ExitStack() as stack:  # runs every handler, even if one raises
                for number in list(self._pending):
                    stack.callback(self._handlers[number], number, self._pending.pop(number))

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if self._is_active and not (number in self._pending and _is_interruptible(frame)):
            self._pending[number] = frame
        else:
            self._pending.pop(number, None)
            self._handlers[number](number, frame)

    @property
    def has_pending_signal(self) -> bool:
        return bool(self._pending)

    def cancel(self) -> None:
        """Restore the handlers and discard the recorded signals."""
        self._pending.clear()
        self.__exit__()


def call_interruptibly[T, R](function: Callable[[T], R], argument: T) -> R:
    """Call a user's function, which may hang. A repeated signal is not deferred while it runs."""
    return function(argument)


def _is_interruptible(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_code is not call_interruptibly.__code__:
        frame = frame.f_back
    return frame is not None


def _cancel_deferrals() -> None:
    """Restore the handlers in a forked child, which lacks the thread that replaced them."""
    for number in _SIGNAL_NUMBERS:
        while isinstance(handler := _signal.getsignal(number), SignalDeferral):
            handler.cancel()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_cancel_deferrals)
