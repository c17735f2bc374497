"""Model locks that are safe across `fork`.

A plain `RLock` suffices: CPython hands it to a thread that has waited for a millisecond, so a
training loop cannot starve a reader, and no signal can interrupt its C implementation halfway.
"""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from weakref import WeakSet

_LOCKS: WeakSet[threading.RLock] = WeakSet()
_FORK_STATE = threading.local()


def create_lock() -> threading.RLock:
    """Return a lock that `fork` waits for, so that a child inherits no partial update."""
    _LOCKS.add(lock := threading.RLock())
    return lock


@contextmanager
def acquire_locks(locks: Iterable[threading.RLock]) -> Iterator[None]:
    """Hold several locks. They are acquired in one global order, which prevents deadlock."""
    with ExitStack() as stack:
        for lock in sorted(locks, key=id):
            stack.enter_context(lock)
        yield


def _acquire_before_fork() -> None:
    _FORK_STATE.stack = ExitStack()
    _FORK_STATE.stack.enter_context(acquire_locks(_LOCKS))


def _release_after_fork() -> None:
    _FORK_STATE.stack.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_acquire_before_fork,
        after_in_parent=_release_after_fork,
        after_in_child=_release_after_fork,
    )
