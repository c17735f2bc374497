"""Append-only JSON Lines output, which keeps the lines that it cannot write yet."""

import errno
import json
import os
import stat
import sys
from collections.abc import Sequence
from io import FileIO
from pathlib import Path

from stream_fs.errors import StreamFSError
from stream_fs.io.records import JsonObject
from stream_fs.storage.descriptors import ATOMIC_WRITE_BYTES, get_descriptor, write_with_timeout
from stream_fs.storage.permissions import Permissions

STDOUT_PATH = Path("-")
_NO_SPACE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class JsonLinesWriter:
    """Appends records to `path`, or prints them if it is "-". The first record creates the file.

    Attributes
    ----------
    pending_lines
        The whole lines that are not yet written to their end.
    error
        Why the last `flush` failed, if it did.
    is_disk_full
        Whether that error ends when space is freed.
    """

    def __init__(self, path: Path, permissions: Permissions) -> None:
        self.path, self._permissions = path, permissions
        self.name = "standard output" if path == STDOUT_PATH else str(path)
        self.record_count, self.pending_lines = 0, bytearray()
        self.error: StreamFSError | None = None
        self.is_disk_full = self._is_stream = self._needs_sync = False
        self._file: FileIO | None = None
        self._written_count = 0  # of the bytes of `pending_lines`

    def add_records(self, records: Sequence[JsonObject]) -> None:
        for record in records:
            self.pending_lines += f"{json.dumps(record, default=str)}\n".encode()
        self.record_count += len(records)

    def flush(self) -> None:
        """Write `pending_lines` until none is left, a write fails or the reader stalls."""
        self.error = None
        try:
            if self.pending_lines and self.path == STDOUT_PATH and not get_descriptor(sys.stdout):
                self._print_lines()
            elif self.pending_lines:
                self._file = self._file or self._open_file()
                self._write_lines(self._file)
        except OSError as error:
            if not (error.errno == errno.ENXIO and self.path.is_fifo()):  # it has no reader yet
                self.error = self._create_error(error)
                self.is_disk_full = error.errno in _NO_SPACE_ERRORS and not self._is_stream
        if not self._is_stream:  # a file is reopened each time, so that it can be rotated
            self.close()

    def sync_file(self) -> None:
        """Flush the written lines to disk, before a checkpoint advances past their reviews."""
        try:
            if self._needs_sync and self.path != STDOUT_PATH and self.path.is_file():
                with self.path.open("ab") as file:
                    os.fsync(file.fileno())
        except OSError as error:
            raise self._create_error(error) from None
        self._needs_sync = False

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def _print_lines(self) -> None:
        if sys.stdout is None:
            raise OSError(errno.EBADF, "it is closed")
        self._advance(sys.stdout.write(self.pending_lines.decode()))

    def _open_file(self) -> FileIO:
        if self.path == STDOUT_PATH:
            file = FileIO(sys.stdout.fileno(), "w", closefd=False)
            self._permissions.restrict_redirection(file.fileno())
        else:
            file = FileIO(self.path, "a", opener=self._open_descriptor)
        self._is_stream = not stat.S_ISREG(os.fstat(file.fileno()).st_mode)
        return file

    def _open_descriptor(self, path: str, flags: int) -> int:
        return self._permissions.open_descriptor(path, flags | getattr(os, "O_NONBLOCK", 0))

    def _write_lines(self, file: FileIO) -> None:
        lines = self.pending_lines
        if self._is_stream:  # whole lines, so that a stop leaves the reader no partial one
            while lines and self._write_chunk(file):
                pass
            return
        if self.path != STDOUT_PATH and _has_unterminated_line(self.path):
            file.write(b"\n")
        self._needs_sync = True
        try:
            while lines:
                self._advance(os.write(file.fileno(), lines[self._written_count :]))
        except OSError:
            if self._written_count:
                file.truncate(file.seek(-self._written_count, os.SEEK_CUR))
                self._written_count = 0
            raise

    def _write_chunk(self, file: FileIO) -> int:
        chunk = self.pending_lines[self._written_count : self._written_count + ATOMIC_WRITE_BYTES]
        byte_count = write_with_timeout(file.fileno(), chunk[: chunk.rfind(b"\n") + 1 or None])
        self._advance(byte_count)
        return byte_count

    def _advance(self, byte_count: int) -> None:
        start, stop = self._written_count, self._written_count + byte_count
        line_end = self.pending_lines.rfind(b"\n", start, stop) + 1
        del self.pending_lines[:line_end]
        self._written_count = stop - line_end

    def _create_error(self, error: OSError) -> StreamFSError:
        return StreamFSError(f"cannot write {self.name}: {error.strerror}")


def _has_unterminated_line(path: Path) -> bool:
    """A crash can truncate a write."""
    if not path.stat().st_size:
        return False
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() != b"\n"
