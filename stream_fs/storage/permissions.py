"""Limit the permissions of an output to those of its sources."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

# The bits that are never limited, and the default mode of a new file before the umask.
_UNLIMITED_BITS, _DEFAULT_MODE = 0o711, 0o666


@dataclass(frozen=True)
class Permissions:
    """The maximum permissions of an output. The owner's are never limited.

    Attributes
    ----------
    mode
        The permission bits that every source has.
    group_ids
        The groups of the sources that other users cannot read. An output with another group has no
        group permissions.
    has_live_source
        Whether a source has no permissions to follow, as a pipe or a topic has none.
    """

    mode: int = 0o777
    group_ids: frozenset[int] = frozenset()
    has_live_source: bool = False

    def limit_to(self, sources: Iterable[Path | int]) -> Self:
        """Return a copy that also respects `sources`, which are paths or file descriptors."""
        for source in sources:
            try:
                status = os.stat(source)  # noqa: PTH116
            except OSError:  # the reader reports it
                continue
            if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
                group_ids = set() if status.st_mode & stat.S_IROTH else {status.st_gid}
                mode = self.mode & status.st_mode | _UNLIMITED_BITS
                self = replace(self, mode=mode, group_ids=self.group_ids | group_ids)
            else:
                self = replace(self, has_live_source=True)
        return self

    def limit_for_whole_reviews(self) -> Self:
        """Return the permissions of an output from which whole reviews can be read."""
        return replace(self, mode=_UNLIMITED_BITS) if self.has_live_source else self

    def open_descriptor(self, path: str, flags: int) -> int:
        """Open `path`, as the `opener` of `open`. A regular file loses its excess permissions."""
        descriptor = os.open(path, flags, self.mode & _DEFAULT_MODE)
        try:
            self._restrict_file(descriptor)
        except OSError:
            os.close(descriptor)
            raise
        return descriptor

    def restrict_redirection(self, descriptor: int) -> None:
        """Limit the file that a shell has opened as `descriptor`, if this user owns it."""
        with suppress(PermissionError):
            self._restrict_file(descriptor)

    def set_mode(self, descriptor: int, mode: int) -> None:
        """Give an open file the bits of `mode` that are within the limit."""
        status, mode = os.fstat(descriptor), stat.S_IMODE(mode) & self.mode
        if self.group_ids - {status.st_gid}:
            mode &= ~(stat.S_IRGRP | stat.S_IWGRP)
        if mode != stat.S_IMODE(status.st_mode):
            os.fchmod(descriptor, mode)

    def _restrict_file(self, descriptor: int) -> None:
        if stat.S_ISREG(mode := os.fstat(descriptor).st_mode):
            self.set_mode(descriptor, mode)


UNLIMITED_PERMISSIONS = Permissions()
OWNER_ONLY = Permissions(_UNLIMITED_BITS)
