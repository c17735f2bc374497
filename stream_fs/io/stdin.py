"""Standard input as a live source: JSON Lines, or CSV with a header."""

import os
import sys
import time
from collections.abc import Generator, Iterator
from itertools import batched

from stream_fs.errors import InputError, SourceError
from stream_fs.estimators.source_offsets import SourceOffsets
from stream_fs.io import records
from stream_fs.io.decoding import resolve_codec
from stream_fs.io.formats import delimited
from stream_fs.io.formats.csv_rows import Dialect
from stream_fs.io.formats.csv_splitter import RowSplitter
from stream_fs.io.inference.columns import ColumnMapping, infer_columns
from stream_fs.io.line_reader import LineReader, is_line_truncated, split_lines
from stream_fs.io.messages import POLL_TIMEOUT_SECONDS, Message, parse_batches, parse_json_message
from stream_fs.io.records import JsonObject
from stream_fs.io.source import ReadContext, SourceBatch
from stream_fs.io.table import ColumnSample

# How long a stop waits for the rest of a record, before it stores the start for the next run.
_RECORD_TIMEOUT_SECONDS = 2.0
_STATE_KEY = "stdin"


class StdinSource:
    """The reviews on standard input."""

    can_replay = False

    def read_batches(self, offsets: SourceOffsets, context: ReadContext) -> Generator[SourceBatch]:
        polls = StdinReader(context).read_messages()
        return parse_batches(((messages, offsets) for messages in polls), context)


class StdinReader:
    """Yields the messages that are available, without waiting for a full batch.

    The CSV header, and a record that a stop leaves incomplete, go to `context.source_state`. The
    next reader of the same pipe or file continues from them, unless a new stream begins there.

    Attributes
    ----------
    header, separator
        The header and delimiter of a CSV stream, once its header has been read.
    """

    def __init__(self, context: ReadContext) -> None:
        if sys.stdin is None:
            raise SourceError("standard input is closed")
        self.header: list[str] | None = None
        self.separator: str | None = None
        self._context, self._encoding = context, resolve_codec(context.options.encoding or "utf-8")
        self._reader = LineReader(sys.stdin.fileno(), self._encoding)
        status = os.fstat(sys.stdin.fileno())
        self._identity = [status.st_dev, status.st_ino, self._encoding]
        self._is_json = self._is_line_truncated = False
        self._line_number, self._header_line = 0, ""
        self._field_names: list[str] = []
        self._splitter: RowSplitter | None = None
        self._csv_lines: list[str] = []
        self._previous_state: JsonObject | None = context.source_state.get(_STATE_KEY)
        if (state := self._previous_state) and state["identity"] == self._identity:
            self._reader.decoder.setstate((bytes(state["bytes"]), state["decoder_flags"]))

    def read_messages(self) -> Iterator[list[Message]]:
        """Yield possibly empty lists of messages, until the input ends or a stop is requested."""
        reader = self._reader
        try:
            while not (reader.is_at_end or self._context.is_stop_requested()):
                yield from self._parse_lines(reader.read_available(POLL_TIMEOUT_SECONDS))
            deadline = time.monotonic() + _RECORD_TIMEOUT_SECONDS
            while not reader.is_at_end and self._is_within_record() and time.monotonic() < deadline:
                yield from self._parse_lines(reader.read_to_line_feed(POLL_TIMEOUT_SECONDS))
        except (OSError, UnicodeError) as error:
            raise SourceError(f"cannot read standard input: {error}") from None
        finally:
            self._update_state(is_stopping=True)

    def _parse_lines(self, lines: list[str]) -> Iterator[list[Message]]:
        reader = self._reader
        state = self._previous_state
        if state and (lines or reader.is_at_end or state["identity"] != self._identity):
            lines, rejected = self._resume_stream(state, lines)
            self._previous_state = None
            yield rejected
        if lines and not (self._line_number or lines[0].lstrip().startswith("{")):
            # A kill during the slow first batch would lose the header, and so every later row.
            self._header_line = lines[0]
            self._update_state(is_stopping=False)
            yield []
            self._header_line = ""
        for part in batched(lines, self._context.batch_size, strict=False):
            messages = [message for line in part for message in self._parse_line(line)]
            self._update_state(is_stopping=False)
            yield messages + self._split_rows(is_final=False)
        if reader.is_at_end or not lines:
            yield self._split_rows(reader.is_at_end) if reader.is_at_end or reader.is_idle else []

    def _resume_stream(
        self, state: JsonObject, lines: list[str]
    ) -> tuple[list[str], list[Message]]:
        """Return `lines` after the previous run's incomplete record, or with it as a reject."""
        first_line, fragment = "".join(lines[:1]), state["text"]
        is_within_header = fragment and not (state["header"] or fragment.lstrip().startswith("{"))
        is_new_stream = (
            state["identity"] != self._identity
            or isinstance(parse_json_message({}, first_line).record, dict)
            or (not is_within_header and self._is_header(first_line))
        )
        if is_new_stream:
            reason = "the previous run's input ended within this record"
            return lines, [Message({"line": 0}, fragment, reason)] if fragment else []
        if state["header"]:
            self._parse_line(state["header"])
        return split_lines(fragment + first_line) + lines[1:], []

    def _get_unparsed_text(self) -> str:
        pending_rows = self._splitter.pending_text if self._splitter else b""
        return pending_rows.decode("utf-8", "surrogateescape") + self._reader.partial_line

    def _is_within_record(self) -> bool:
        return bool(self._get_unparsed_text() or self._reader.decoder.getstate()[0])

    def _update_state(self, is_stopping: bool) -> None:
        """Store the header at once, since a kill gives no notice, and the text only on a stop."""
        previous = self._previous_state or {"header": self._header_line, "text": ""}
        text = previous["text"] + self._get_unparsed_text() if is_stopping else ""
        undecoded, flags = self._reader.decoder.getstate()
        state = {"identity": self._identity} | previous
        state |= {"text": text, "bytes": list(undecoded * is_stopping), "decoder_flags": flags}
        needs_state = state["header"] or text or state["bytes"] or self._encoding != "utf-8-sig"
        if needs_state and not self._reader.is_at_end:
            self._context.source_state[_STATE_KEY] = state
        else:
            self._context.source_state.pop(_STATE_KEY, None)

    def _parse_line(self, line: str) -> list[Message]:
        """Return the line's message, if it has one. The rows of CSV are parsed together later."""
        is_continuation = self._is_line_truncated
        self._is_line_truncated = is_line_truncated(line)
        self._line_number += not is_continuation
        origin = {"line": self._line_number}
        if is_continuation or self._is_line_truncated:
            messages = self._split_rows(is_final=True)
            if self._splitter:
                self._splitter.line_number = self._line_number + 1
            return [*messages, Message(origin, line, records.LINE_TOO_LONG_MESSAGE)]
        if self._splitter:
            self._csv_lines.append(line)
            return []
        if line.isspace():
            return []
        self._is_json |= line.lstrip().startswith("{")
        if self._is_json:
            return [parse_json_message(origin, line.rstrip("\r\n"))]
        return self._parse_header(line)

    def _parse_header(self, line: str) -> list[Message]:
        if line.startswith("\x1f\udc8b"):
            raise SourceError("standard input is gzipped; decompress it, or pass the file's path")
        try:
            dialect, header, mapping = self._infer_header(line)
        except InputError as error:
            reason = f"neither a JSON object nor a CSV header: {error}"
            return [Message({"line": self._line_number}, line.rstrip("\r\n"), reason)]
        self.header, self.separator, self._header_line = header, dialect.delimiter, line
        options, width = self._context.options, len(header)
        keys = [*mapping.text_keys, mapping.rating_key or 0]
        self._splitter = RowSplitter(
            dialect, width, keys, mapping.rating_key, options, self._line_number + 1
        )
        for name in header:
            self._field_names.append(records.make_unique_name(name, self._field_names))
        return []

    def _infer_header(self, line: str) -> tuple[Dialect, list[str], ColumnMapping]:
        """Raise `InputError` unless `line` names the required columns."""
        if line.rstrip().endswith("}") and line.count("}") > line.count("{"):
            raise InputError("it is the end of an object")
        rows, layout = delimited.detect_dialect(_encode_text(line), True, self._context.options)
        if layout.header is None:
            raise InputError("it names no column")
        samples = [ColumnSample(name, index) for index, name in enumerate(layout.header)]
        return rows.dialect, layout.header, infer_columns(samples, self._context.options)

    def _is_header(self, line: str) -> bool:
        try:
            return bool(line.strip() and self._infer_header(line))
        except InputError:
            return False

    def _split_rows(self, is_final: bool) -> list[Message]:
        """Return the CSV rows that are complete. Unless `is_final`, an open quote defers them."""
        if self._splitter is None:
            return []
        lines, self._csv_lines = _encode_text("".join(self._csv_lines)), []
        is_final |= not lines.endswith((b"\n", b"\r")) and bool(lines)
        is_final |= len(self._splitter.pending_text) >= delimited.MAX_ROW_SIZE
        checked = self._splitter.split_rows((lines,), is_final, is_idle=not lines)
        rows = checked.load_records()
        return [
            Message(
                {"line": line_number},
                checked.rows.get_raw_text(index),
                checked.errors.get(index) or dict(zip(self._field_names, row, strict=True)),
            )
            for index, (line_number, row) in enumerate(
                zip(checked.line_numbers.tolist(), rows, strict=True)
            )
        ]


def _encode_text(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
