"""Workbooks. A subprocess loads the sheets, and their rows are then read from a temporary file."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import IO, Any

from stream_fs.errors import SourceError
from stream_fs.io.cells import encode_cells
from stream_fs.io.formats import workbook_loader
from stream_fs.io.formats.workbook_loader import NumberedRow
from stream_fs.io.formatting import format_values
from stream_fs.io.inference.columns import match_table
from stream_fs.io.inference.header import HEAD_ROW_COUNT, infer_layout
from stream_fs.io.options import ReadOptions
from stream_fs.io.table import ColumnSample, RowBatch, Table, name_columns

# The memory for loading a workbook: this many bytes, and this many for each byte of the file.
_BASE_MEMORY, _MEMORY_PER_BYTE = 300_000_000, 50
_MAX_EXACT_INTEGER = 2**53


def open_workbook(name: str, file: IO[bytes], options: ReadOptions, stack: ExitStack) -> Table:
    """Return `options.sheet`, or else the sheet that contains reviews."""
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    offsets_by_title = _load_sheets(name, file, options, spool)

    def open_sheet(title: str) -> Table:
        return _SheetTable(name, spool, offsets_by_title[title], options)

    # Only one sheet's sample is in memory at a time.
    scores = {}
    for title in filter(offsets_by_title.get, offsets_by_title):
        if (columns := open_sheet(title).columns) and columns[0].values:
            match = match_table(columns, options)
            # The rating's name is left out, so that a sheet is not preferred for that alone.
            scores[title] = match.is_complete * match.text_level
    if not scores:
        raise SourceError(f"{name} is empty")
    best_titles = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best_titles) > 1 and scores[best_titles[0]]:
        raise SourceError(
            f"{name} has reviews in the sheets {format_values(best_titles)}; specify one with "
            "--sheet NAME"
        )
    return open_sheet(best_titles[0])


def _load_sheets(
    name: str, file: IO[bytes], options: ReadOptions, spool: IO[bytes]
) -> dict[str, list[int]]:
    """Write batches of rows to `spool`, and return their offsets by the title of their sheet."""
    max_memory = _BASE_MEMORY + _MEMORY_PER_BYTE * file.seek(0, os.SEEK_END)
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "OPENBLAS_NUM_THREADS": "1",  # openpyxl imports NumPy, which reserves memory per thread
    }
    for reader in workbook_loader.READERS:
        spool.seek(0)
        spool.truncate()
        arguments = [reader, name, str(max_memory), *[options.sheet] * (options.sheet is not None)]
        process = subprocess.run(
            [sys.executable, "-P", "-m", workbook_loader.__name__, *map(str, arguments)],
            stdin=file,
            stdout=spool,
            stderr=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Ctrl-C is for this process to handle
        )
        if process.returncode == 0:
            break
        # openpyxl fails on another format than xlsx, where the cause is still calamine's.
        log = process.stderr.decode(errors="replace").strip()
        if reader == "calamine" and "memory" not in log.lower():
            cause = log.rpartition("\n")[2] or f"exit status {process.returncode}"
            raise SourceError(f"cannot load {name}: {cause}")
    else:
        raise SourceError(
            f"{name} cannot be loaded within {max_memory // 10**6:,} MB of memory, because it "
            "has too much text or a cell far from its table, which Ctrl+End finds; delete that "
            "cell, or save the sheet as CSV"
        )
    result: dict[str, list[int]] | SourceError = workbook_loader.read_result(spool)
    if isinstance(result, SourceError):
        raise result
    return result


class _SheetTable(Table):
    unit, separator = "row", ","

    def __init__(self, name: str, spool: IO[bytes], offsets: list[int], options: ReadOptions):
        self.name, self._spool, self._offsets = name, spool, offsets
        head = [row for _, row in next(self._iter_row_batches())]
        layout = infer_layout(head[:HEAD_ROW_COUNT], list(map(len, head)), options)
        self.header, self.notes, self._data_start = layout.header, layout.notes, layout.data_start
        rows = head[layout.data_start :]
        self.columns = [
            ColumnSample(name, index, [row[index] for row in rows])
            for index, name in enumerate(name_columns(layout.header, list(map(len, rows))))
        ]

    def read_batches(
        self, keys: Sequence[Any], rating_key: Any, optional_keys: Sequence[Any] = ()
    ) -> Iterator[RowBatch]:
        batches = self._iter_row_batches()
        for batch in filter(None, chain([next(batches)[self._data_start :]], batches)):
            row_numbers, rows = map(list, zip(*batch, strict=True))
            columns = [encode_cells([row[key] for row in rows]) for key in (*keys, *optional_keys)]
            yield RowBatch.from_columns(self, row_numbers, columns, len(keys), rows.copy)

    def _iter_row_batches(self) -> Iterator[list[NumberedRow]]:
        for offset in self._offsets:
            self._spool.seek(offset)
            yield [
                (row_number, list(map(_convert_cell, row)))
                for row_number, row in pickle.load(self._spool)
            ]


def _convert_cell(value: Any) -> Any:
    """A workbook stores every number as a float."""
    is_integer = isinstance(value, float) and value.is_integer()
    return int(value) if is_integer and abs(value) <= _MAX_EXACT_INTEGER else value
