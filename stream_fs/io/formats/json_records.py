"""JSON Lines and JSON documents."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import islice, pairwise
from operator import itemgetter
from typing import Any, NamedTuple

from stream_fs.containers.sizes import MAX_BATCH_BYTES, MAX_SAMPLE_BYTES, SAMPLE_SIZE, batch_by_size
from stream_fs.errors import InputError, SourceError, quote_value
from stream_fs.io.cells import INVALID_BYTES_MESSAGE, encode_cells
from stream_fs.io.decoding import TextFile
from stream_fs.io.formats.json_columns import open_columns
from stream_fs.io.formats.json_parts import PartParser
from stream_fs.io.inference.nesting import ReviewFinder
from stream_fs.io.options import ReadOptions
from stream_fs.io.records import (
    MAX_DEPTH,
    TOO_DEEP_MESSAGE,
    JsonObject,
    exceeds_max_depth,
    get_field_values,
)
from stream_fs.io.table import RowBatch, Table, sample_fields

JSON_START_PATTERN = rb'\{\s*["}]|\[\s*[{"\[\]]'
_HEAD_LINE_COUNT = 4


class _MalformedLine(NamedTuple):
    reason: str
    raw_text: str


def parse_json_object(line: str | bytes) -> JsonObject:
    """Return the object in a line or message, or raise `InputError`."""
    try:
        record = json.loads(line if isinstance(line, str) else line.decode())
    except UnicodeDecodeError:
        raise InputError(INVALID_BYTES_MESSAGE) from None
    except RecursionError:
        raise InputError(TOO_DEEP_MESSAGE) from None
    except ValueError as error:
        raise InputError(f"not a line of JSON ({getattr(error, 'msg', error)})") from None
    if len(line) > 2 * MAX_DEPTH and exceeds_max_depth(record):
        raise InputError(TOO_DEEP_MESSAGE)
    if not isinstance(record, dict):
        raise InputError(_describe_non_object(record))
    return record


class JsonTable(Table):
    """The reviews in a JSON file, at whatever depth they are nested."""

    def __init__(self, file: TextFile, options: ReadOptions, stack: ExitStack) -> None:
        self.name, self._file = file.name, file
        first_block = next(file.read_blocks()).lstrip()
        self._is_lines = first_block[:1] != b"[" and _is_json_lines(file)
        is_object = first_block.startswith(b"{") and not self._is_lines
        self._column_document = open_columns(file, stack) if is_object else None
        self._finder = ReviewFinder((value for _, _, value in self._iter_values()), options)
        is_one_line = self._finder.is_top_level and re.fullmatch(rb"\{.*\s*", first_block)
        self.is_array = not (self._is_lines or is_one_line)
        self.unit = "record" if self.is_array else "line"
        row_numbers, rows = next(self._iter_row_batches(MAX_SAMPLE_BYTES), ([], []))
        sample = [row for row in rows if isinstance(row, dict)]
        if rows and not sample:
            raise SourceError(f"{self.name}, {self.unit} {row_numbers[0]}: {_get_reason(rows[0])}")
        self.columns = sample_fields(sample)

    def read_batches(
        self, keys: Sequence[Any], rating_key: Any, optional_keys: Sequence[Any] = ()
    ) -> Iterator[RowBatch]:
        for row_numbers, rows in self._iter_row_batches(MAX_BATCH_BYTES):
            errors = {i: _get_reason(row) for i, row in enumerate(rows) if type(row) is not dict}
            columns = [
                encode_cells(get_field_values(rows, path)) for path in (*keys, *optional_keys)
            ]
            columns[len(keys) - 1][1].update(errors)
            for index in errors:
                rows[index] = getattr(rows[index], "raw_text", rows[index])
            yield RowBatch.from_columns(self, row_numbers, columns, len(keys), rows.copy)

    def _iter_row_batches(self, max_size: int) -> Iterator[tuple[list[int], list[Any]]]:
        """Yield the numbers of consecutive rows, and those rows."""
        for batch in batch_by_size(self._iter_rows(), itemgetter(1), SAMPLE_SIZE, max_size):
            row_numbers, _, rows = map(list, zip(*batch, strict=True))
            if not self._is_lines and exceeds_max_depth(*rows):
                rows = [
                    _MalformedLine(TOO_DEEP_MESSAGE, quote_value(row))
                    if exceeds_max_depth(row)
                    else row
                    for row in rows
                ]
            yield row_numbers, rows

    def _iter_rows(self) -> Iterator[tuple[int, int, Any]]:
        """Yield each row after its number and its size. A value's first row has all its size."""
        row_count = 0
        for line_number, size, value in self._iter_values():
            for row in [value] if type(value) is _MalformedLine else self._finder.find_rows(value):
                row_count += 1
                yield line_number or row_count, size, row
                size = 0

    def _iter_values(self) -> Iterator[tuple[int, int, Any]]:
        """Yield each line or part after its line number, which is 0 for a part, and its size."""
        if not self._is_lines:
            parts = self._column_document or PartParser(self._file)
            yield from ((0, size, part) for size, part in parts)
            return
        line_count = 0
        for block in map(b"".join, self._file.read_line_blocks()):
            if block.isspace():
                line_count += block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")
                continue
            for line in block.splitlines():
                line_count += 1
                if line and not line.isspace():
                    yield line_count, len(line), _parse_line(line)


def _is_json_lines(file: TextFile) -> bool:
    """Return whether the first lines are complete objects, apart from a damaged one."""
    lines: list[bytes] = []
    try:
        for block in map(b"".join, file.read_line_blocks()):
            lines += islice(filter(bytes.strip, block.splitlines()), _HEAD_LINE_COUNT - len(lines))
            if len(lines) == _HEAD_LINE_COUNT:
                break
    except SourceError:  # the next line is too long to parse, but it still counts
        lines.append(b"")
    if len(lines) < 2:
        return False
    are_objects = [isinstance(_parse_line(line), dict) for line in lines]
    opens_document = lines[0].rstrip().endswith((b"[", b":"))
    # Within a document, consecutive objects would have a comma between them.
    return (any(are_objects[:2]) and not opens_document) or any(map(all, pairwise(are_objects)))


def _parse_line(line: bytes) -> JsonObject | _MalformedLine:
    try:
        return parse_json_object(line)
    except InputError as error:
        return _MalformedLine(str(error), line.decode("utf-8", "surrogateescape"))


def _get_reason(row: Any) -> str:
    return row.reason if isinstance(row, _MalformedLine) else _describe_non_object(row)


def _describe_non_object(value: object) -> str:
    return f"expected a JSON object, got {quote_value(value)}"
