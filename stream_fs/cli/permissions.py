"""The permissions of a command's outputs, from its arguments."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from stream_fs.storage.descriptors import get_descriptor
from stream_fs.storage.permissions import Permissions
lazy from stream_fs.io.formats.directory import list_parts


def get_permissions(sources: Iterable[Path | str]) -> Permissions:
    """Return the limit that `sources` set. A string is a live source, and so is the path "-"."""
    permissions = Permissions()
    for source in sources:
        if isinstance(source, str) or str(source) == "-":
            permissions = replace(permissions, has_live_source=True)
            if str(source) == "-" and (descriptor := get_descriptor(sys.stdin)) is not None:
                permissions = permissions.limit_to([descriptor])
        else:
            permissions = permissions.limit_to({source, *list_parts(source)})
    return permissions


def restrict_stdout(permissions: Permissions) -> None:
    """Limit the permissions of the file to which standard output is redirected, if any."""
    if (descriptor := get_descriptor(sys.stdout)) is not None:
        permissions.restrict_redirection(descriptor)
