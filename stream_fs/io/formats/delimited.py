"""CSV, TSV and other delimited text."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from stream_fs.containers.sizes import MAX_SAMPLE_BYTES, SAMPLE_SIZE
from stream_fs.errors import SourceError
from stream_fs.io import records
from stream_fs.io.cells import decode_cells
from stream_fs.io.decoding import SAMPLE_BLOCK_SIZE, TextFile
from stream_fs.io.formats.csv_rows import Dialect, Rows
from stream_fs.io.formats.csv_splitter import RowSplitter
from stream_fs.io.inference.header import HEAD_ROW_COUNT, TableLayout, infer_layout
from stream_fs.io.options import ReadOptions
from stream_fs.io.table import (
    ColumnSample,
    EmptyFileError,
    RowBatch,
    Table,
    name_columns,
    validate_column_count,
)

# Ties go to the earlier dialect.
_DIALECTS = (
    *(Dialect(delimiter) for delimiter in ",;\t|"),
    *(Dialect(delimiter, has_quotes=False) for delimiter in "\t|"),
    *(Dialect(delimiter, has_backslashes=True) for delimiter in ",;\t|"),
)
# fastText's format is read as TSV, with a tab for the space after each label.
_FASTTEXT_REGEX = re.compile(rb"(?m)^(__label__[^\s,;|]+) ")
# Evident quoting outweighs this fraction of irregular rows.
_MIN_QUOTE_SCORE, _QUOTING_BONUS = 5, 0.1
# The lines after an unclosed quote are split all at once, and there can be millions.
_MAX_BATCH_ROWS = 100_000
MAX_ROW_SIZE = 2 * records.MAX_LINE_LENGTH


class DelimitedTable(Table):
    unit = "line"

    def __init__(self, file: TextFile, options: ReadOptions) -> None:
        self.name, self._file, self._options = file.name, file, options
        head, is_final = _read_head(file)
        self._has_labels = _FASTTEXT_REGEX.match(head) is not None
        head = _FASTTEXT_REGEX.sub(rb"\1\t", head) if self._has_labels else head
        if not head or head.isspace():
            raise EmptyFileError(f"{file.name} is empty")
        rows, layout = detect_dialect(head, is_final, options)
        self._dialect, self.header, self.notes = rows.dialect, layout.header, layout.notes
        start = layout.data_start
        widths = np.minimum(rows.cell_counts[start:], records.MAX_COLUMN_COUNT + 1)
        names = name_columns(self.header, widths.tolist())
        validate_column_count(file.name, len(names))
        self.columns = [
            ColumnSample(name, index, decode_cells(rows.get_column(index)[start:])[0])
            for index, name in enumerate(names)
        ]
        self.separator = self._dialect.delimiter if len(self.columns) > 1 else ","
        self._data_offset = int(np.append(rows.starts, rows.totals.size)[start])
        self._line_number = int(np.append(rows.line_indices, rows.totals.line_count)[start]) + 1

    def read_batches(
        self, keys: Sequence[Any], rating_key: Any, optional_keys: Sequence[Any] = ()
    ) -> Iterator[RowBatch]:
        splitter = RowSplitter(
            self._dialect,
            len(self.columns),
            keys,
            rating_key,
            self._options,
            self._line_number,
            _MAX_BATCH_ROWS,
        )
        for block in chain(self._file.read_line_blocks(self._data_offset), [None]):
            if block and self._has_labels:
                block = (_FASTTEXT_REGEX.sub(rb"\1\t", b"".join(block)),)
            is_final = block is None or block[-1][-1] not in b"\r\n"
            lines, row_count = block or (), _MAX_BATCH_ROWS
            while row_count == _MAX_BATCH_ROWS:
                checked, lines = splitter.split_rows(lines, is_final), ()
                row_count, errors = len(checked.line_numbers), checked.errors
                columns = [
                    (checked.rows.get_column(key), errors) for key in (*keys, *optional_keys)
                ]
                yield RowBatch.from_columns(
                    self, checked.line_numbers, columns, len(keys), checked.load_records
                )
            if len(splitter.pending_text) >= MAX_ROW_SIZE:
                raise SourceError(
                    f"{self.name}, line {splitter.line_number}: a row must be under "
                    f"{MAX_ROW_SIZE:,} bytes"
                )


def detect_dialect(head: bytes, is_final: bool, options: ReadOptions) -> tuple[Rows, TableLayout]:
    """Return the rows of `head` under the dialect in which they form the most regular table."""
    candidates = []
    for dialect in _DIALECTS:
        if dialect.has_backslashes and b'\\"' not in head:
            continue
        # Without a delimiter, the tab dialect reads each line as one cell, commas included.
        if dialect not in (Dialect(","), Dialect("\t")) and dialect.delimiter.encode() not in head:
            continue
        rows = Rows((head,), dialect, is_final)
        first_rows = rows.get_cells(slice(HEAD_ROW_COUNT))
        layout = infer_layout(first_rows, rows.cell_counts.tolist(), options)
        if layout.is_certain and dialect.has_quotes and not rows.totals.stray_count:
            return rows, layout
        # A file without quoting has about as many stray quotes as quoted cells, or more.
        quote_score = rows.totals.quoted_count - 2 * rows.totals.stray_count
        has_header, regularity, name_score = layout.score
        regularity += _QUOTING_BONUS * (quote_score >= _MIN_QUOTE_SCORE)
        candidates.append(((has_header, regularity, name_score, quote_score), rows, layout))
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _read_head(file: TextFile) -> tuple[bytes, bool]:
    """Return the first `SAMPLE_SIZE` lines, and whether the file ends there."""
    blocks: list[bytes] = []
    line_count = size = 0
    for block in map(b"".join, file.read_line_blocks(size=SAMPLE_BLOCK_SIZE)):
        lines = block.split(b"\n" if b"\n" in block else b"\r", SAMPLE_SIZE - line_count)
        line_count += len(lines) - 1
        if line_count == SAMPLE_SIZE:
            return b"".join([*blocks, block[: len(block) - len(lines[-1])]]), False
        blocks.append(block)
        if (size := size + len(block)) >= MAX_SAMPLE_BYTES:
            return b"".join(blocks), False
    return b"".join(blocks), True
