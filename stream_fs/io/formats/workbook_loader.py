"""The subprocess that converts a workbook on standard input to pickled rows on standard output.

calamine allocates every cell up to a sheet's last one, and aborts the process if that fails. It
therefore runs here, under a memory limit. openpyxl is ten times slower and reads only xlsx, but it
streams the rows, so it reads the sheets that exceed the limit.

The output is batches of rows, the result, and the result's offset. The result has the offsets of
each sheet's batches, or is a `SourceError`. A lack of memory gives a non-zero exit status.
"""

import os
import pickle
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any

lazy import openpyxl
lazy import python_calamine as calamine
lazy from openpyxl.utils.escape import unescape

from stream_fs.containers.sizes import MAX_SAMPLE_BYTES, SAMPLE_SIZE, batch_by_size, get_cells_size
from stream_fs.errors import SourceError, quote_value
from stream_fs.io.formatting import format_values

type NumberedRow = tuple[int, list[Any]]
# The title of each sheet, and its non-blank rows.
type _Sheets = Iterator[tuple[str, Iterator[NumberedRow]]]

_OFFSET_BYTES = 8


def read_result(output: IO[bytes]) -> Any:
    """Return the result at the end of the subprocess's `output`."""
    output.seek(-_OFFSET_BYTES, os.SEEK_END)
    output.seek(int.from_bytes(output.read()))
    return pickle.load(output)


def _read_dense_sheets(name: str, file: IO[bytes], title: str | None) -> _Sheets:
    try:
        workbook = calamine.load_workbook(file)
        visible = calamine.SheetVisibleEnum.Visible
        titles = {sheet.name: sheet.visible == visible for sheet in workbook.sheets_metadata}
        for each in _select_titles(name, titles, title):
            sheet = workbook.get_sheet_by_name(each, load_merged_cells=False)
            yield each, _number_rows(name, sheet.iter_rows() if sheet.start else ())
            del sheet
    except BaseException as error:
        if not (isinstance(error, calamine.CalamineError) or _is_panic(error)):
            raise
        if str(error).startswith("Cell limit exceeded"):
            raise MemoryError from None
        raise SourceError(f"{name} is not a readable workbook: {error}") from None


def _read_sparse_sheets(name: str, file: IO[bytes], title: str | None) -> _Sheets:
    workbook = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    titles = {sheet.title: sheet.sheet_state == "visible" for sheet in workbook.worksheets}
    for each in _select_titles(name, titles, title):
        (sheet := workbook[each]).reset_dimensions()
        rows = (list(map(_get_cell_value, row)) for row in sheet.iter_rows())
        yield each, _align_rows(_number_rows(name, rows))


READERS = {"calamine": _read_dense_sheets, "openpyxl": _read_sparse_sheets}


def _get_cell_value(cell: Any) -> Any:
    """Return the value of an openpyxl cell as calamine does."""
    if cell.value is None or cell.data_type == "e":
        return ""
    return unescape(cell.value) if isinstance(cell.value, str) else cell.value


def _align_rows(rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    """Give all rows the columns of the first ones. A row of one stray cell adds no column."""
    head = next(_batch_rows(rows), [])
    filled = [[index for index, value in enumerate(row) if value != ""] for _, row in head]
    filled = [indices for indices in filled if len(indices) > 1] or filled[:1]
    start = min((indices[0] for indices in filled), default=0)
    stop = max((indices[-1] + 1 for indices in filled), default=0)
    for row_number, row in chain(head, rows):
        yield row_number, (row + [""] * (stop - len(row)))[start:stop]


def _select_titles(name: str, is_visible: dict[str, bool], title: str | None) -> list[str]:
    """Return `title`, or else the titles of the visible sheets."""
    if title is not None and title not in is_visible:
        raise SourceError(
            f"{name} has no sheet {quote_value(title)}; its sheets are "
            f"{format_values(list(is_visible))}"
        )
    return list(filter(is_visible.get, is_visible)) if title is None else [title]


def _number_rows(name: str, rows: Iterable[list[Any]]) -> Iterator[NumberedRow]:
    """Yield the non-blank rows, each after its number."""
    row_number = 0
    try:
        for row_number, row in enumerate(rows, 1):
            for value in row if row.count("") < len(row) else ():
                if type(value) is not str or value.strip():
                    yield row_number, row
                    break
    except BaseException as error:
        if not (isinstance(error, OverflowError | ValueError) or _is_panic(error)):
            raise
        raise SourceError(
            f"{name}, row {row_number + 1}: a cell that is formatted as a date or a duration is "
            "out of range; format it as a number, or save the sheet as CSV"
        ) from None


def _batch_rows(rows: Iterator[NumberedRow]) -> Iterator[list[NumberedRow]]:
    """The first batch of a sheet is also its sample."""
    return batch_by_size(rows, lambda row: get_cells_size(row[1]), SAMPLE_SIZE, MAX_SAMPLE_BYTES)


def _is_panic(error: BaseException) -> bool:
    """calamine's Rust code raises this class, which cannot be imported and is no `Exception`."""
    return type(error).__name__ == "PanicException"


def _limit_memory(max_bytes: int) -> None:
    if sys.platform == "linux":  # other systems do not apply the limit to every allocation
        import resource

        limits = resource.getrlimit(resource.RLIMIT_DATA)
        max_bytes = min([max_bytes, *(each for each in limits if each != resource.RLIM_INFINITY)])
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, max_bytes))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _convert_workbook(reader: str, name: str, max_memory: str, title: str | None = None) -> None:
    _limit_memory(int(max_memory))
    file, output = sys.stdin.buffer, sys.stdout.buffer

    def write_value(value: Any) -> int:
        offset = output.tell()
        pickle.dump(value, output)
        return offset

    file.seek(0)
    try:
        sheets = READERS[reader](name, file, title)
        offset = write_value(
            {each: list(map(write_value, _batch_rows(rows))) for each, rows in sheets}
        )
    except SourceError as error:
        offset = write_value(error)
    output.write(offset.to_bytes(_OFFSET_BYTES))


if __name__ == "__main__":
    _convert_workbook(*sys.argv[1:])
