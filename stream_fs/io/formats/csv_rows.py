"""The rows and cells in a block of delimited UTF-8 text."""

import sys
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from stream_fs.io import records
from stream_fs.io.cells import decode_cells, wrap_bytes
from stream_fs.io.decoding import Pieces
lazy from stream_fs.io.formats.csv_kernels import (
    PADDING,
    Spans,
    Syntax,
    copy_cells,
    count_separators,
    scan_cells,
)


class Dialect(NamedTuple):
    delimiter: str
    has_quotes: bool = True
    has_backslashes: bool = False


class RowShape(NamedTuple):
    """What a rated row looks like: its width, and the index and kind of its rating."""

    width: int
    rating_index: int
    has_rating_names: bool


class Rows:
    """The non-blank rows in the whole lines of `pieces`. Unless `is_final`, more lines follow.

    Parameters
    ----------
    shape
        The shape of a row, if cells that start like such rows are to be listed in `suspects`.
    text_quotes
        The offsets of quotes that open no cell.
    max_row_count
        The number of rows after which the rest of the text is left unconsumed.

    Attributes
    ----------
    text, size
        The joined pieces with padding, and their size without it.
    starts, line_indices, cell_counts, quote_states
        For each row: its offset, its first line from 0, its width, and the state of its quotes.
    suspects
        For each such cell, the offsets of its row and of its two quotes.
    """

    def __init__(
        self,
        pieces: Pieces,
        dialect: Dialect,
        is_final: bool,
        shape: RowShape | None = None,
        text_quotes: Collection[int] = (),
        max_row_count: int = sys.maxsize,
    ) -> None:
        self.dialect, self.text = dialect, bytearray().join([*pieces, PADDING])
        self._data, size = np.frombuffer(self.text, np.uint8), len(self.text) - len(PADDING)
        self.size = size
        delimiter_count, break_count = count_separators(self._data, ord(dialect.delimiter))
        row_capacity = min(break_count + 1, max_row_count) + 1
        cell_capacity = delimiter_count + row_capacity
        self._spans = spans = Spans(
            cell_starts=np.empty(cell_capacity, np.uint32),
            cell_stops=np.empty(cell_capacity, np.uint32),
            first_cells=np.empty(row_capacity, np.uint32),
            row_starts=np.empty(row_capacity, np.uint32),
            row_stops=np.empty(row_capacity, np.uint32),
            line_indices=np.empty(row_capacity, np.uint32),
            quote_states=np.empty(row_capacity, np.uint8),
            suspects=np.empty(3 * row_capacity, np.uint32),
        )
        syntax = Syntax(ord(dialect.delimiter), *dialect[1:], records.MAX_LINE_LENGTH, *shape or ())
        quotes = np.array([*sorted(text_quotes), size], np.int64)
        self.totals = totals = scan_cells(self._data, size, is_final, syntax, quotes, spans)
        row_count = totals.row_count
        self.starts, self.line_indices = (
            spans.row_starts[:row_count],
            spans.line_indices[:row_count],
        )
        self.quote_states = spans.quote_states[:row_count]
        self.suspects = spans.suspects[: 3 * totals.suspect_count].reshape(-1, 3)
        bounds = spans.first_cells[: row_count + 1].astype(np.int64)
        self._first_cells, self.cell_counts = bounds[:-1], bounds[1:] - bounds[:-1]

    def get_raw_text(self, index: int) -> str:
        data = self.text[self._spans.row_starts[index] : self._spans.row_stops[index]]
        return data.decode("utf-8", "surrogateescape")

    def get_column(self, index: int) -> pa.Array:
        """Return each row's cell at `index`; empty if the row is too short."""
        cells = self._first_cells + np.minimum(index, self.cell_counts - 1)
        starts, stops = self._spans.cell_starts[cells], self._spans.cell_stops[cells]
        return self._copy_cells(np.where(index < self.cell_counts, starts, stops), stops)

    def get_cells(self, rows: slice | NDArray[np.int64] = slice(None)) -> list[list[str]]:
        """Return the cells of the rows in a slice, or at an array of indices.

        A row that is wider than any table ends after its first excess cell.
        """
        first_cells = self._first_cells[rows]
        counts = np.minimum(self.cell_counts[rows], records.MAX_COLUMN_COUNT + 1)
        bounds = np.concatenate([[0], np.cumsum(counts)])
        indices = np.repeat(first_cells - bounds[:-1], counts) + np.arange(bounds[-1])
        array = self._copy_cells(self._spans.cell_starts[indices], self._spans.cell_stops[indices])
        cells = decode_cells(array)[0]
        return [cells[start:stop] for start, stop in pairwise(bounds.tolist())]

    def _copy_cells(self, starts: NDArray[np.uint32], stops: NDArray[np.uint32]) -> pa.Array:
        output = np.empty(int((stops - starts).sum()) + len(PADDING), np.uint8)
        offsets = np.empty(len(starts) + 1, np.int64)
        copy_cells(self._data, starts, stops, self.dialect.has_backslashes, output, offsets)
        return wrap_bytes(output, offsets)
