"""Open a file of any format. The format is detected from the content, not from the name."""

import bz2
import gzip
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

lazy import chardet

from stream_fs.errors import SourceError
from stream_fs.io.decoding import SAMPLE_BLOCK_SIZE, TextFile, detect_encoding, read_blocks
from stream_fs.io.formats import unsupported
from stream_fs.io.formats.delimited import DelimitedTable
from stream_fs.io.formats.directory import DirectoryTable
from stream_fs.io.formats.json_records import JSON_START_PATTERN, JsonTable
from stream_fs.io.formats.parquet import ParquetTable
from stream_fs.io.formats.workbook import open_workbook
from stream_fs.io.formatting import format_values
from stream_fs.io.options import ReadOptions
from stream_fs.io.table import Table

_HEAD_SIZE = 1_024
# A compressed file may contain another one, as a ZIP archive of a .gz file does.
_MAX_DEPTH = 2
_DECOMPRESSORS: dict[str | None, Callable[[IO[bytes]], Any]] = {
    "application/gzip": gzip.open,
    "application/x-bzip2": bz2.open,
    "application/x-xz": lzma.open,
    "application/zstd": zstd.open,
}
_PARQUET_TYPE, _XLS_TYPE = "application/vnd.apache.parquet", "application/x-ole-storage"
_ZIP_MAGIC = b"PK\x03\x04"
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}
_IGNORED_MEMBER_REGEX = re.compile(r"(?i)^(?:\.|readme|licen[cs]e)")
_DECOMPRESSION_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)


@contextmanager
def open_table(path: Path, options: ReadOptions) -> Iterator[Table]:
    """Open a file or a directory of parts. Corruption found while reading raises `SourceError`."""
    if path.is_dir():
        yield DirectoryTable(path, partial(open_table, options=options))
        return
    name = str(path)
    with ExitStack() as stack:
        raw_file: IO[bytes] = stack.enter_context(path.open("rb"))
        raw_file = raw_file if raw_file.seekable() else _copy_to_temporary(raw_file, stack)
        try:
            table = _open_format(name, raw_file, options, stack)
            table.get_bytes_read = raw_file.tell
            yield table
        except (*_DECOMPRESSION_ERRORS, OSError) as error:
            # The decompressors raise `OSError` without an error number; the system never does.
            if isinstance(error, OSError) and error.errno is not None:
                raise
            cause = str(error) or "it is truncated"
            raise SourceError(f"{name} is a corrupt compressed file: {cause}") from None


def _copy_to_temporary(file: IO[bytes], stack: ExitStack) -> IO[bytes]:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy


def _open_format(
    name: str, file: IO[bytes], options: ReadOptions, stack: ExitStack, depth: int = 0
) -> Table:
    """Open `file`, which is the output of `depth` decompressors. `stack` closes what it needs."""
    head = next(read_blocks(file, _HEAD_SIZE), b"")
    media_type, is_zip = chardet.detect(head)["mime_type"], head.startswith(_ZIP_MAGIC)
    unsupported.validate_format(name, head, media_type)
    file.seek(0)
    if media_type in _DECOMPRESSORS and depth < _MAX_DEPTH:
        decompressed = stack.enter_context(_DECOMPRESSORS[media_type](file))
        return _open_format(name, decompressed, options, stack, depth + 1)
    if not (is_zip or media_type in (_PARQUET_TYPE, _XLS_TYPE)):
        return _open_text(name, file, options, stack)
    # These formats need random access, which is too slow on a compressed stream.
    file = _copy_to_temporary(file, stack) if depth else file
    if media_type == _PARQUET_TYPE:
        return ParquetTable(name, file)
    if is_zip and depth < _MAX_DEPTH and (member := _open_zip_member(name, file, stack)):
        return _open_format(name, member, options, stack, depth + 1)
    file.seek(0)
    return open_workbook(name, file, options, stack)


def _open_zip_member(name: str, file: IO[bytes], stack: ExitStack) -> IO[bytes] | None:
    """Return the only data file in a ZIP archive; None if the archive is a workbook."""
    try:
        archive = stack.enter_context(zipfile.ZipFile(file))
        all_members = archive.namelist()
        members = [
            member
            for member in all_members
            if not (member.endswith("/") or _IGNORED_MEMBER_REGEX.match(PurePosixPath(member).name))
        ]
        if len(members) == 1 and _WORKBOOK_MEMBERS.isdisjoint(members):
            return stack.enter_context(archive.open(members[0]))
    except (RuntimeError, ValueError, OSError) as error:  # encrypted, or a damaged directory
        raise SourceError(f"cannot extract {name}: {error}") from None
    unsupported.validate_archive(name, all_members)
    if not _WORKBOOK_MEMBERS.isdisjoint(members):
        return None
    contents = format_values(members[:20]) or "no reviews"
    raise SourceError(f"{name} contains {contents}; extract it, and specify the files to read")


def _open_text(name: str, file: IO[bytes], options: ReadOptions, stack: ExitStack) -> Table:
    text_file = TextFile(name, file, options.encoding or detect_encoding(name, file))
    first_block = next(text_file.read_blocks(SAMPLE_BLOCK_SIZE), b"").lstrip()
    if re.match(rb"```|(?:(?://|#).*+\s++)++(?:%b)" % JSON_START_PATTERN, first_block[:2_000]):
        raise SourceError(f"{name} has a comment or a code fence before its data; remove that")
    table: Table
    if re.match(JSON_START_PATTERN, first_block):
        table = JsonTable(text_file, options, stack)
    else:
        table = DelimitedTable(text_file, options)
    if not text_file.encoding.lower().startswith("utf"):
        table.notes = (text_file.encoding, *table.notes)
    return table
