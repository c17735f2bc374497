"""One writer at a time for each output file."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

lazy import filelock

from stream_fs.errors import ModelFileError

# Longer than one save, so that only a long-running writer causes a refusal.
_LOCK_TIMEOUT_SECONDS = 2.0
TEMPORARY_SUFFIX, SHARDS_SUFFIX = ".tmp", ".shards"


def get_sidecar_path(path: Path, suffix: str) -> Path:
    """Return the path of a hidden sibling of `path`. Only the lock holder uses it."""
    target = path.resolve()  # a symlink keeps pointing at the same file
    name = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    return target.parent / f".stream_fs-{name}{suffix}"


@contextmanager
def acquire_write_lock(path: Path) -> Iterator[None]:
    """Hold the write lock of `path`. The operating system releases it if the process dies.

    The temporary files of a process that died with the lock are removed.
    """
    lock_path = get_sidecar_path(path, ".lock")
    try:
        lock_path.parent.stat()  # filelock would create a missing directory
        lock = filelock.FileLock(lock_path, _LOCK_TIMEOUT_SECONDS, is_singleton=True)
        lock.acquire()
    except filelock.Timeout:
        raise ModelFileError(
            f"another run is writing {path}; wait for it, or name another file"
        ) from None
    except OSError as error:
        raise ModelFileError(f"cannot save {path}: {error.strerror}") from error
    try:
        if lock.lock_counter == 1:
            get_sidecar_path(path, TEMPORARY_SUFFIX).unlink(missing_ok=True)
            shutil.rmtree(get_sidecar_path(path, SHARDS_SUFFIX), ignore_errors=True)
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # on Windows filelock removes it
                lock_path.unlink()
        lock.release()
