"""Read lines from a descriptor without a hidden buffer, so that reading can stop between them."""

import codecs
import io
import os
from functools import partial

from stream_fs.io import records
from stream_fs.storage.descriptors import wait_until_readable

_MAX_READ_BYTES = 1 << 20
# After a read of this size the writer is probably blocked, and about to write more.
_BUSY_READ_BYTES, _BUSY_TIMEOUT_SECONDS = 4_096, 0.002
_ERROR_HANDLER = "stream_fs.escape"


def _escape_bytes(error: UnicodeError) -> tuple[str, int]:
    """Like "surrogateescape", which fails on the bytes under 128 of an invalid UTF-16 unit."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC80 | byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error(_ERROR_HANDLER, _escape_bytes)


class LineReader:
    """Returns lines with their line breaks. A line over `MAX_LINE_LENGTH` comes in parts.

    Attributes
    ----------
    partial_line
        The text that is consumed but not yet returned.
    is_at_end, is_idle
        Whether the input has ended, and whether the last call found none.
    """

    def __init__(self, descriptor: int, encoding: str) -> None:
        self._descriptor = descriptor
        self.decoder = codecs.getincrementaldecoder(encoding)(_ERROR_HANDLER)
        self.partial_line, self.is_at_end, self.is_idle = "", False, False

    def read_available(self, timeout: float) -> list[str]:
        """Return the lines that are available, after waiting up to `timeout` for any input."""
        blocks: list[bytes] = []
        remaining_count = _MAX_READ_BYTES
        while remaining_count and (block := self._read_block(remaining_count, timeout)):
            blocks.append(block)
            remaining_count -= len(block)
            timeout = _BUSY_TIMEOUT_SECONDS * (len(block) >= _BUSY_READ_BYTES)
        self.is_idle = not blocks
        return self._split_text(self.decoder.decode(b"".join(blocks), self.is_at_end))

    def read_to_line_feed(self, timeout: float) -> list[str]:
        """Like `read_available`, but consume nothing after a line feed."""
        text = ""
        for _ in range(_BUSY_READ_BYTES):
            block = self._read_block(1, timeout)
            text += self.decoder.decode(block, self.is_at_end)
            if not block or text.endswith("\n"):
                break
        self.is_idle = not text
        return self._split_text(text)

    def _read_block(self, size: int, timeout: float) -> bytes:
        if not wait_until_readable(self._descriptor, timeout):
            return b""
        block = os.read(self._descriptor, size)
        self.is_at_end = not block
        return block

    def _split_text(self, text: str) -> list[str]:
        has_break = "\n" in text or "\r" in text or self.partial_line.endswith("\r")
        self.partial_line += text
        if not (has_break or self.is_at_end or len(self.partial_line) >= records.MAX_LINE_LENGTH):
            return []
        lines, self.partial_line = split_lines(self.partial_line), ""
        # A final CR may be the first half of a CRLF.
        if not (self.is_at_end or lines[-1][-1] == "\n" or is_line_truncated(lines[-1])):
            self.partial_line = lines.pop()
        return lines


def split_lines(text: str) -> list[str]:
    """Split `text` after each CR, LF or CRLF, and after `MAX_LINE_LENGTH` characters."""
    read_line = partial(io.StringIO(text, newline="").readline, records.MAX_LINE_LENGTH)
    return list(iter(read_line, ""))


def is_line_truncated(line: str) -> bool:
    return len(line) == records.MAX_LINE_LENGTH and line[-1] not in "\r\n"
