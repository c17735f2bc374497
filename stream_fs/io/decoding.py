"""Read the bytes of a text file as UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

lazy import chardet

from stream_fs.errors import SettingError, SourceError, quote_value
from stream_fs.io import records

# Consecutive slices of a text. Its consumer joins them, so that they are copied only once.
type Pieces = tuple[bytes | bytearray | memoryview, ...]

_BLOCK_SIZE = 1 << 20
SAMPLE_BLOCK_SIZE = 1 << 15


def resolve_codec(encoding: str) -> str:
    """Return the codec that reads `encoding`. UTF-8 may start with a byte order mark."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except LookupError:
        raise SettingError(f"unknown --encoding {quote_value(encoding)}") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def read_blocks(file: IO[bytes], size: int) -> Iterator[bytes]:
    """Yield `file` from its start. Other iterators may move its offset in the meantime."""
    offset = 0
    while file.seek(offset) == offset and (block := file.read(size)):
        offset += len(block)
        yield block


def _find_non_ascii_block(blocks: Iterator[bytes]) -> bytes:
    """Return b"" if there is none, or none before a line or string that is too long to read."""
    run_size = 0
    for block in blocks:
        if not block.isascii():
            return block
        run_size = 0 if b"\n" in block or b'"' in block or b"\r" in block else run_size + len(block)
        if run_size > records.MAX_LINE_LENGTH:
            break
    return b""


def detect_encoding(name: str, file: IO[bytes]) -> str:
    """Return chardet's result for the first part of `file` that is not plain ASCII."""
    blocks = read_blocks(file, SAMPLE_BLOCK_SIZE)
    sample = _find_non_ascii_block(blocks)
    sample += next(blocks, b"") if sample else b""
    sample = sample or next(read_blocks(file, SAMPLE_BLOCK_SIZE), b"")
    # ISO-8859-15 ties with cp1252 on most text, but lacks its quotation marks.
    result = chardet.detect(sample, prefer_superset=True, exclude_encodings=["iso8859-15"])
    encoding = result["encoding"]
    if encoding is None:
        raise SourceError(
            f"{name} is not text, Parquet or a workbook; if it is text, specify its --encoding"
        )
    if sample.isascii() and not re.match(r"(?i)utf-(?:16|32)|iso-?2022", encoding):
        return "utf-8"
    # Nearly any bytes are valid in a legacy code page, so one invalid byte in a UTF-8 file would
    # cause all of it to be decoded incorrectly.
    if not encoding.lower().startswith("utf"):
        as_utf8 = sample.decode("utf-8", "replace")
        if 0 < as_utf8.count("\ufffd") < len(re.findall("[\x80-\ufffc]", as_utf8)):
            raise SourceError(
                f"{name} mixes UTF-8 with other bytes; pass --encoding utf-8 to find those rows"
            )
    return encoding


@dataclass(frozen=True)
class TextFile:
    """A seekable file and its encoding. Undecodable bytes become invalid UTF-8."""

    name: str
    file: IO[bytes]
    encoding: str

    def read_blocks(self, size: int | None = None) -> Iterator[bytes]:
        """Yield the content as UTF-8, without a byte order mark."""
        blocks, codec = read_blocks(self.file, size or _BLOCK_SIZE), resolve_codec(self.encoding)
        if codec == "utf-8-sig":
            yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
            yield from blocks
            return
        try:
            for text in codecs.iterdecode(blocks, codec, "surrogateescape"):
                yield text.encode("utf-8", "surrogatepass")
        except UnicodeError:
            raise SourceError(
                f"{self.name} is not valid {self.encoding} text; it is truncated, or it needs "
                "another --encoding"
            ) from None

    def read_line_blocks(self, start: int = 0, size: int | None = None) -> Iterator[Pieces]:
        """Yield blocks of whole lines, from offset `start`. The last may lack its line break."""
        remainder, offset = bytearray(), start
        for block in self.read_blocks(size):
            block, start = block[start:], max(start - len(block), 0)
            # A final CR may be the first half of a CRLF.
            end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
            first_end = block.find(block[end - 1]) if end else len(block)
            if len(remainder) + first_end >= records.MAX_LINE_LENGTH:
                line_number = self.count_lines(offset) + 1
                raise SourceError(
                    f"{self.name}, line {line_number}: {records.LINE_TOO_LONG_MESSAGE}"
                )
            if end:
                yield remainder, memoryview(block)[:end]
                remainder, offset = bytearray(), offset + len(remainder) + end
            remainder += block[end:]
        if remainder:
            yield (remainder,)

    def count_lines(self, stop: int) -> int:
        """Return the number of line feeds before the offset `stop` of the UTF-8 content."""
        line_count = 0
        for block in self.read_blocks():
            line_count += block.count(b"\n", 0, stop)
            if (stop := stop - len(block)) <= 0:
                break
        return line_count
