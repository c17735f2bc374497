"""Split a stream of delimited text into rows, so that a damaged row affects no other."""

import re
import sys
from collections.abc import Sequence
from itertools import islice, takewhile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_fs.io.decoding import Pieces
from stream_fs.io.formats.csv_rows import Dialect, Rows, RowShape
from stream_fs.io.formatting import format_count
from stream_fs.io.inference.ratings import is_missing_rating, is_on_scale, parse_number
from stream_fs.io.options import ReadOptions
from stream_fs.io.records import MAX_COLUMN_COUNT
lazy from stream_fs.io.formats.csv_kernels import LONG_CELL_LINE_COUNT, TRUNCATED

# A quote is unclosed once this many lines from it are whole rows, whatever follows them.
_DECISIVE_LINE_COUNT = 10
_LINE_REGEX = re.compile(rb"[^\r\n]+(?:\r\n?|\n)?")


class CheckedRows(NamedTuple):
    """Rows of `width` cells, their line numbers, and why a row is malformed, by index."""

    rows: Rows
    width: int
    line_numbers: NDArray[np.int64]
    errors: dict[int, str]

    def load_records(self) -> Sequence[list[str] | str]:
        """Return each row's cells, or its raw text if they cannot be listed."""
        return _Records(self)


class _Records(Sequence[list[str] | str]):
    """Pads a row only when it is read, because a block can have many short rows of a wide table."""

    def __init__(self, checked: CheckedRows) -> None:
        self._checked, self._cells = checked, checked.rows.get_cells()

    def __len__(self) -> int:
        return len(self._cells)

    def __getitem__(self, index: Any) -> Any:
        (rows, width, _, errors), cells = self._checked, self._cells[index]
        if index not in errors:
            return cells[:width] + [""] * (width - len(cells))
        is_listed = not rows.quote_states[index] and len(cells) <= MAX_COLUMN_COUNT
        return cells if is_listed else rows.get_raw_text(index)


class RowSplitter:
    """Splits the data rows of a table of `width` columns, which arrive in blocks of whole lines.

    Parameters
    ----------
    keys, rating_key
        The indices of the columns in use, and that of the rating column if there is one.
    line_number
        The number of the next line.
    max_row_count
        The most rows that one call returns. After that many, call again without new lines.

    Attributes
    ----------
    pending_text
        The start of the row that is not complete yet.
    """

    def __init__(
        self,
        dialect: Dialect,
        width: int,
        keys: Sequence[Any],
        rating_key: Any,
        options: ReadOptions,
        line_number: int,
        max_row_count: int = sys.maxsize,
    ) -> None:
        self._dialect, self._width, self._min_width = dialect, width, max(keys) + 1
        self._rating_index: int | None = rating_key
        self._options, self.line_number, self.pending_text = options, line_number, b""
        self._shape, self._max_row_count = None, max_row_count
        if rating_key is not None and (scale := options.scale) is not None:
            has_names = scale.accepts_bools or any(isinstance(name, str) for name in scale.ratings)
            self._shape = RowShape(width, rating_key, has_names)

    def split_rows(self, lines: Pieces, is_final: bool, is_idle: bool = False) -> CheckedRows:
        """Return the rows that `lines` complete. `is_idle` means that no more are available yet."""
        text_quotes: set[int] = set()
        while True:
            rows = Rows(
                (self.pending_text, *lines),
                self._dialect,
                is_final,
                self._shape,
                text_quotes,
                self._max_row_count,
            )
            stray_quotes = self._find_merging_quotes(rows) | {
                opener
                for row_start, opener, closer in rows.suspects.tolist()
                if self._is_unclosed(rows, row_start, closer, is_idle)
            }
            if stray_quotes <= text_quotes:
                break
            text_quotes |= stray_quotes
        line_numbers = rows.line_indices.astype(np.int64) + self.line_number
        self.pending_text = bytes(rows.text[rows.totals.size : rows.size])
        self.line_number += rows.totals.line_count
        return CheckedRows(rows, self._width, line_numbers, self._find_errors(rows))

    def _find_merging_quotes(self, rows: Rows) -> set[int]:
        """Return the quotes of each short row that is whole without quoting, as TSV often is."""
        delimiter, quotes = self._dialect.delimiter.encode(), set[int]()
        if delimiter not in b"\t|":
            return quotes
        for start in rows.starts[rows.cell_counts < self._width].tolist():
            match = _LINE_REGEX.match(rows.text, start)
            line = match[0] if match else b""
            if line.count(delimiter) == self._width - 1 and line.count(b'"') == 2:
                quotes.add(start + line.index(b'"'))
        return quotes

    def _find_errors(self, rows: Rows) -> dict[int, str]:
        errors, cell_counts = {}, rows.cell_counts
        indices = np.flatnonzero((cell_counts > self._width) | (cell_counts < self._min_width))
        for index, cells in zip(
            indices.tolist(), rows.get_cells(indices) if len(indices) else (), strict=True
        ):
            if len(cells) > MAX_COLUMN_COUNT or not self._has_valid_width(cells):
                errors[index] = (
                    f"{format_count(int(cell_counts[index]), 'cell')} where the table has "
                    f"{self._width}; text that contains {self._dialect.delimiter!r} or a line "
                    "break needs double quotes"
                )
        # A stray quote is text if its row is otherwise whole.
        for index in np.flatnonzero(rows.quote_states).tolist():
            is_incomplete = (
                rows.quote_states[index] == TRUNCATED or cell_counts[index] < self._width
            )
            if is_incomplete or index in errors:
                errors[index] = "the quotes are unbalanced"
        return errors

    def _has_valid_width(self, cells: list[str]) -> bool:
        """A row may lack its last, empty cells. A fragment of an unquoted text is no such row."""
        if len(cells) > self._width:
            return not any(map(str.strip, cells[self._width :]))
        if self._rating_index is None or self._rating_index >= len(cells):
            return len(cells) > 1
        cell = cells[self._rating_index]
        return (
            is_on_scale(cell, self._options) or is_missing_rating(cell) or bool(parse_number(cell))
        )

    def _is_unclosed(self, rows: Rows, row_start: int, closer: int, is_idle: bool) -> bool:
        """Return whether the lines from `row_start` to `closer` each parse as a rated row."""
        matches = islice(
            _LINE_REGEX.finditer(rows.text, row_start, rows.size), _DECISIVE_LINE_COUNT
        )
        lines = [match[0] for match in takewhile(lambda match: match.start() <= closer, matches)]
        if closer == rows.size and not is_idle and len(lines) < _DECISIVE_LINE_COUNT:
            return False  # the lines that follow decide it
        # The outer lines may have delimiters within quotes, before or after the rating. If the
        # first is no row, more of the others must be, and exactly.
        first_rating = self._find_rating_cell(lines[0], may_be_wider=True)
        min_rating_count = 2 if first_rating else LONG_CELL_LINE_COUNT - 1
        if len(lines) < min_rating_count:
            return False
        cells = [self._find_rating_cell(line, may_be_wider=False) for line in lines[1:-1]]
        cells.append(self._find_rating_cell(lines[-1], may_be_wider=bool(first_rating)))
        ratings = list(filter(None, [first_rating, *cells]))
        if None in cells or len(ratings) < min_rating_count:
            return False
        # A title such as "Great, 5 stars" does not write its number as the rating column does.
        notations = {(rating[0].isspace(), rating.rstrip()[-1].isdigit()) for rating in ratings}
        # A program that ends its rows with CRLF leaves a bare LF only within a cell.
        line_ends = {line.endswith(b"\r\n") for line in lines if line.endswith(b"\n")}
        return len(notations) == 1 and len(line_ends) < 2

    def _find_rating_cell(self, line: bytes, may_be_wider: bool) -> str | None:
        """Return the rating of `line` read as a row; "" if it is missing; None if it is no row."""
        assert self._rating_index is not None
        cells = line.decode("utf-8", "replace").rstrip("\r\n").split(self._dialect.delimiter)
        if len(cells) < self._width or (len(cells) > self._width and not may_be_wider):
            return None
        from_left, from_right = cells[self._rating_index], cells[self._rating_index - self._width]
        for cell in dict.fromkeys((from_left, from_right)):
            if is_on_scale(cell, self._options):
                return cell
        return "" if is_missing_rating(from_left) else None
