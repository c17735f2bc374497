"""Compiled scanner for delimited UTF-8 text.

`csv` and `pyarrow.csv` let one stray quote merge all the rows up to the next quote, and cannot
resume after it. Here a quote opens a cell only if a later quote closes that cell properly;
otherwise it is text.
"""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled.jit import ONE, ByteArray, IndexArray, IntArray, inline, kernel
from stream_fs.compiled.simd import (
    VECTOR_BYTES,
    compare_equal,
    count_trailing_zeros,
    load_vector,
    store_vector,
)

# Line feeds after the text end every search, and keep vector loads within bounds.
PADDING = b"\n" * (VECTOR_BYTES + 2)
# The state of a row's quotes.
BALANCED, STRAY, TRUNCATED = range(3)
# A cell of this many lines is a suspect whatever its first line is.
LONG_CELL_LINE_COUNT = 5
_MAX_RATING_SIZE, _MAX_MISSING_SIZE = 64, 12
_QUOTE, _LF, _CR, _SPACE, _TAB, _BACKSLASH = b'"\n\r \t\\'


class Syntax(NamedTuple):
    delimiter: int
    has_quotes: bool
    has_backslashes: bool
    max_cell_size: int
    width: int = 0
    """The number of cells in a row; 0 if no cell is to be reported as a suspect."""
    rating_index: int = 0
    has_rating_names: bool = False


class Spans(NamedTuple):
    """The output of `scan_cells`. A cell's span excludes its quotes."""

    cell_starts: IndexArray
    cell_stops: IndexArray
    first_cells: IndexArray
    """Row i has the cells in `range(first_cells[i], first_cells[i + 1])`."""
    row_starts: IndexArray
    row_stops: IndexArray
    line_indices: IndexArray
    quote_states: ByteArray
    suspects: IndexArray
    """For each quoted cell that starts like two rows: its row's start, and its two quotes."""


class ScanTotals(NamedTuple):
    size: int
    """The number of bytes consumed. The rest depends on a quote that later text may close."""
    line_count: int
    row_count: int
    quoted_count: int
    stray_count: int
    suspect_count: int


@inline
def _find_byte(data: ByteArray, index: int, code: int, has_backslashes: bool) -> int:
    """Return the index of the next line break, or of the next unescaped `code`."""
    while True:
        vector = load_vector(data, np.uint64(index))
        mask = compare_equal(vector, code) | compare_equal(vector, _LF) | compare_equal(vector, _CR)
        if has_backslashes:
            mask |= compare_equal(vector, _BACKSLASH)
        if not mask:  # a predictable branch, so the next load does not wait for this mask
            index += VECTOR_BYTES
            continue
        index += int(np.int64(count_trailing_zeros(mask)))
        if not has_backslashes or data[np.uint64(index)] != _BACKSLASH:
            return index
        index += 1 if _is_line_break(data, index + 1) else 2


@inline
def _is_line_break(data: ByteArray, index: int) -> bool:
    return bool(data[np.uint64(index)] == _LF or data[np.uint64(index)] == _CR)


@inline
def _skip_line_break(data: ByteArray, index: int) -> int:
    return index + (2 if data[np.uint64(index)] == _CR and data[np.uint64(index + 1)] == _LF else 1)


@inline
def _skip_spaces(data: ByteArray, index: int) -> int:
    while data[np.uint64(index)] == _SPACE:
        index += 1
    return index


@inline
def _find_closing_quote(data: ByteArray, index: int, size: int, syntax: Syntax) -> tuple[int, int]:
    """Return the index of the next single quote, or `size`; and the line breaks before it."""
    line_count = 0
    while True:
        index = _find_byte(data, index, _QUOTE, syntax.has_backslashes)
        if index >= size:
            return size, line_count
        if data[np.uint64(index)] != _QUOTE:
            index, line_count = _skip_line_break(data, index), line_count + 1
        elif data[np.uint64(index + 1)] == _QUOTE:
            index += 2
        else:
            return index, line_count


@inline
def _count_cells(data: ByteArray, index: int, syntax: Syntax) -> tuple[int, int]:
    """Return the number of cells from `index` to the end of its line, and that end."""
    cell_count = 1
    while True:
        index = _find_byte(data, index, syntax.delimiter, False)
        if _is_line_break(data, index):
            return cell_count, index
        index, cell_count = index + 1, cell_count + 1


@inline
def _find_cell(data: ByteArray, start: int, cell_index: int, syntax: Syntax) -> tuple[int, int]:
    """Return the span of a cell in the line at `start`, which must have that many."""
    stop = start - 1
    for _ in range(cell_index + 1):
        start = stop + 1
        stop = _find_byte(data, start, syntax.delimiter, False)
    return start, stop


@inline
def _may_be_rating(data: ByteArray, span: tuple[int, int], syntax: Syntax) -> bool:
    """A numeric rating is short, and has a digit or a star."""
    start, stop = span
    if syntax.has_rating_names or stop - start > _MAX_RATING_SIZE:
        return syntax.has_rating_names
    for index in range(start, stop):
        byte = data[np.uint64(index)]
        if ord("0") <= byte <= ord("9") or byte == ord("*") or byte >= 0x80:
            return True
    return False


@inline
def _starts_like_rows(
    data: ByteArray, start: int, size: int, syntax: Syntax, is_long: bool
) -> bool:
    """Return whether the line at `start` and the next may be rows; if `is_long`, only the next.

    The first may be wider than the table, and the next may lack its rating.
    """
    cell_count, index = _count_cells(data, start, syntax)
    extra_count, rating_index = cell_count - syntax.width, syntax.rating_index
    is_row = extra_count >= 0 and (
        _may_be_rating(data, _find_cell(data, start, rating_index, syntax), syntax)
        or _may_be_rating(data, _find_cell(data, start, rating_index + extra_count, syntax), syntax)
    )
    while index < size and _is_line_break(data, index):
        index += 1
    if not (is_row or is_long) or _count_cells(data, index, syntax)[0] != syntax.width:
        return False
    span = _find_cell(data, index, rating_index, syntax)
    return span[1] - span[0] <= _MAX_MISSING_SIZE or _may_be_rating(data, span, syntax)


@inline
def _count_bits(mask: np.uint64) -> int:
    """LLVM compiles this loop to one instruction."""
    bit_count = 0
    while mask:
        mask, bit_count = mask & (mask - ONE), bit_count + 1
    return bit_count


@inline
def _is_blank(data: ByteArray, start: int, stop: int) -> bool:
    while start < stop and (data[np.uint64(start)] == _SPACE or data[np.uint64(start)] == _TAB):
        start += 1
    return start == stop


@kernel
def count_separators(data: ByteArray, delimiter: int) -> tuple[int, int]:
    """Return the numbers of delimiters and of line breaks, which bound the size of `Spans`."""
    delimiter_count = break_count = 0
    for index in range(0, len(data) - VECTOR_BYTES, VECTOR_BYTES):
        vector = load_vector(data, np.uint64(index))
        delimiter_count += _count_bits(compare_equal(vector, delimiter))
        break_count += _count_bits(compare_equal(vector, _LF) | compare_equal(vector, _CR))
    return delimiter_count, break_count


@kernel
def scan_cells(
    data: ByteArray, size: int, is_final: bool, syntax: Syntax, text_quotes: IntArray, spans: Spans
) -> ScanTotals:
    """Write the non-blank rows in the first `size` bytes to `spans`, until that is full.

    `text_quotes` has the indices of the quotes that open no cell, ascending and then `size`.
    """
    index = line_count = row_count = cell_count = text_quote_index = 0
    quoted_count = stray_count = suspect_count = 0
    spans.first_cells[0] = 0
    while index < size and row_count < len(spans.first_cells) - 1:
        row_start, row_line, first_cell = index, line_count, cell_count
        quote_state, is_blank = BALANCED, True
        while True:
            start = stop = index = _skip_spaces(data, index)
            is_stray = is_quoted = syntax.has_quotes and data[np.uint64(index)] == _QUOTE
            if is_quoted:
                while text_quotes[text_quote_index] < start:
                    text_quote_index += 1
                stop, inner_count = _find_closing_quote(data, start + 1, size, syntax)
                index = _skip_spaces(data, stop + 1)
                is_quoted = (
                    text_quotes[text_quote_index] != start
                    and stop - start < syntax.max_cell_size
                    and (stop < size or not is_final)
                    and (data[np.uint64(index)] == syntax.delimiter or _is_line_break(data, index))
                )
                is_stray = not is_quoted
                is_long = inner_count + 1 >= LONG_CELL_LINE_COUNT
                if (
                    is_quoted
                    and inner_count > 0
                    and syntax.width > 0
                    and line_count == row_line
                    and _starts_like_rows(data, row_start, size, syntax, is_long)
                ):
                    spans.suspects[3 * suspect_count] = row_start
                    spans.suspects[3 * suspect_count + 1] = start
                    spans.suspects[3 * suspect_count + 2] = stop
                    suspect_count += 1
                if is_quoted and stop == size:
                    return ScanTotals(
                        row_start, row_line, row_count, quoted_count, stray_count, suspect_count
                    )
                if is_quoted:
                    start, line_count = start + 1, line_count + inner_count
                    quoted_count += 1
            if not is_quoted:
                index = _find_byte(data, start, syntax.delimiter, syntax.has_backslashes)
                if is_stray:
                    quote_state = TRUNCATED if index == stop == size else STRAY
                    stray_count += 1
                stop = index
            spans.cell_starts[np.uint64(cell_count)] = start
            spans.cell_stops[np.uint64(cell_count)] = stop
            cell_count += 1
            is_blank = is_blank and _is_blank(data, start, stop)
            if _is_line_break(data, index):
                break
            index += 1
        if is_blank:
            cell_count = first_cell
        else:
            row = np.uint64(row_count)
            spans.row_starts[row], spans.row_stops[row] = row_start, index
            spans.line_indices[row], spans.quote_states[row] = row_line, quote_state
            row_count += 1
            spans.first_cells[np.uint64(row_count)] = cell_count
        index, line_count = _skip_line_break(data, index), line_count + 1
    return ScanTotals(
        min(index, size), line_count, row_count, quoted_count, stray_count, suspect_count
    )


@kernel
def copy_cells(
    data: ByteArray,
    starts: IndexArray,
    stops: IndexArray,
    has_backslashes: bool,
    output: ByteArray,
    offsets: IntArray,
) -> None:
    """Concatenate the unescaped cells in `output`, and write their boundaries to `offsets`."""
    end = offsets[0] = 0
    for cell in range(len(starts)):
        index, stop = int(starts[cell]), int(stops[cell])
        is_quoted = data[np.uint64(stop)] == _QUOTE
        while index < stop:
            vector = load_vector(data, np.uint64(index))
            store_vector(output, np.uint64(end), vector)
            mask = compare_equal(vector, _QUOTE) if is_quoted else np.uint64(0)
            if has_backslashes:
                mask |= compare_equal(vector, _BACKSLASH)
            if not mask and stop - index > VECTOR_BYTES:
                index, end = index + VECTOR_BYTES, end + VECTOR_BYTES
                continue
            size = min(int(np.int64(count_trailing_zeros(mask))), stop - index)
            index, end = index + size, end + size
            if mask and index < stop:  # an escape, which stands for the byte after it
                output[np.uint64(end)] = data[np.uint64(min(index + 1, stop - 1))]
                index, end = index + 2, end + 1
        offsets[cell + 1] = end
