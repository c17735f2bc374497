"""Replace a file atomically."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from stream_fs.errors import ModelFileError
from stream_fs.storage.lock import TEMPORARY_SUFFIX, acquire_write_lock, get_sidecar_path
from stream_fs.storage.permissions import UNLIMITED_PERMISSIONS, Permissions


@contextmanager
def replace_file(
    path: Path, permissions: Permissions = UNLIMITED_PERMISSIONS
) -> Iterator[IO[bytes]]:
    """Yield a temporary file, then sync it and rename it over `path`. A failure keeps the old file.

    The new file has the group and the mode of the old one, within `permissions`.
    """
    target_path, temporary_path = path.resolve(), get_sidecar_path(path, TEMPORARY_SUFFIX)
    with acquire_write_lock(path):
        try:
            if target_path.exists() and not target_path.is_file():
                raise OSError(errno.EINVAL, "it is not a regular file")
            permissions = permissions.limit_to([target_path])
            with open(temporary_path, "xb", opener=permissions.open_descriptor) as file:
                if target_path.exists():
                    status = target_path.stat()
                    with suppress(OSError, AttributeError):  # not a member, or on Windows
                        os.fchown(file.fileno(), -1, status.st_gid)
                    permissions.set_mode(file.fileno(), status.st_mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(target_path)
            _sync_directory(target_path.parent)
        except OSError as error:
            raise ModelFileError(f"cannot save {path}: {error.strerror}") from error
        finally:
            temporary_path.unlink(missing_ok=True)


def _sync_directory(directory: Path) -> None:
    """Make a rename durable. Windows and some file systems do not support this."""
    with suppress(OSError):
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
