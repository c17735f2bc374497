"""Read the rows of a JSON document that is laid out by column, as pandas writes a data frame."""

import marshal
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, zip_longest
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from stream_fs.containers.sizes import MAX_BATCH_BYTES, SAMPLE_SIZE, batch_by_size, get_cells_size
from stream_fs.errors import SourceError
from stream_fs.io import records
from stream_fs.io.decoding import TextFile
from stream_fs.io.formats.json_parts import PartParser
from stream_fs.io.records import JsonObject
from stream_fs.io.table import validate_column_count

# A cell's row label or list index, and its value. The label is None past a column's end.
type _Cell = tuple[str | int | None, Any]

_CHUNK_BYTES = 1 << 15
# Columns with different row labels are joined in memory, in a document of at most this size.
_MAX_UNALIGNED_BYTES = 256_000_000


def open_columns(file: TextFile, stack: ExitStack) -> ColumnDocument | None:
    """Return the document in `file`; None if it is not laid out by column."""
    parser = PartParser(file)
    document = ColumnDocument(file, stack.enter_context(SpooledTemporaryFile(MAX_BATCH_BYTES)))  # noqa: SIM115
    for _, part in parser:
        if parser.value_count > 1 or not document.add_part(part):
            return None
    return document


class ColumnDocument:
    """An iterable of parts like those of `PartParser`, each a list of rows.

    The columns are written to `spool` in chunks, and then read side by side.
    """

    def __init__(self, file: TextFile, spool: IO[bytes]) -> None:
        self._file, self._spool, self._spool_size = file, spool, 0
        self._chunk_spans: dict[str, list[tuple[int, int]]] = {}
        self._cell_counts: dict[str, int] = defaultdict(int)
        # The column names of pandas' "split" layout, whose rows need no spool.
        self._split_names: list[Any] | None = None

    def add_part(self, part: Any) -> bool:
        """Add the next part of the document, or return False if it has another layout."""
        if not (part and isinstance(part, dict)):
            return False
        is_split = self._split_names is not None or ("columns" in part and not self._chunk_spans)
        if is_split and part.keys() <= {"columns", "index", "data"}:
            names = part.get("columns", [])
            if not isinstance(names, list) or records.exceeds_max_depth(names):
                raise self._create_split_error()
            self._split_names = [*(self._split_names or ()), *map(str, names)]
            validate_column_count(self._file.name, len(self._split_names))
            return True
        if self._split_names is not None or not all(map(_is_column, part.values())):
            return False
        validate_column_count(self._file.name, len(self._chunk_spans.keys() | part.keys()))
        for name, column in part.items():
            self._write_cells(name, column)
        return True

    def __iter__(self) -> Iterator[tuple[int, list[JsonObject]]]:
        if self._split_names is not None:
            return self._iter_split_parts(self._split_names)
        batches = batch_by_size(self._join_columns(), _get_row_size, SAMPLE_SIZE)
        return ((get_cells_size([*chain(*map(dict.values, rows))]), rows) for rows in batches)

    def _iter_split_parts(self, names: list[str]) -> Iterator[tuple[int, list[JsonObject]]]:
        for size, part in PartParser(self._file):
            try:
                yield size, [dict(zip(names, row, strict=True)) for row in part.get("data", ())]
            except TypeError, ValueError:
                raise self._create_split_error() from None

    def _create_split_error(self) -> SourceError:
        return SourceError(f"{self._file.name}: the rows in 'data' do not match 'columns'")

    def _write_cells(self, name: str, column: JsonObject | list[Any]) -> None:
        start = self._cell_counts[name]
        self._cell_counts[name] += len(column)
        labels = list(column if isinstance(column, dict) else range(start, start + len(column)))
        values = list(column.values()) if isinstance(column, dict) else column
        step = _CHUNK_BYTES * len(values) // get_cells_size(values) + 1
        for index in range(0, len(values), step):
            chunk = labels[index : index + step], values[index : index + step]
            size = self._spool.write(marshal.dumps(chunk))
            self._chunk_spans.setdefault(name, []).append((self._spool_size, size))
            self._spool_size += size

    def _read_cells(self, name: str) -> Iterator[_Cell]:
        for offset, size in self._chunk_spans[name]:
            self._spool.seek(offset)
            yield from zip(*marshal.loads(self._spool.read(size)), strict=True)

    def _join_columns(self) -> Iterator[JsonObject]:
        """Yield the rows in the order in which their labels first occur in the document."""
        names = list(self._chunk_spans)
        unaligned: list[list[_Cell]] = []
        for cells in zip_longest(*map(self._read_cells, names), fillvalue=(None, None)):
            row = {
                name: value
                for name, (label, value) in zip(names, cells)  # noqa: B905
                if label == cells[0][0]
            }
            if len(row) == len(names) and not unaligned:
                yield row
                continue
            if self._spool_size > _MAX_UNALIGNED_BYTES:
                raise SourceError(
                    f"{self._file.name}: the columns of a document of over "
                    f"{_MAX_UNALIGNED_BYTES:,} bytes must have the same row labels, in the same "
                    "order; export it as JSON Lines"
                )
            unaligned = unaligned or [[] for _ in names]
            for column, cell in zip(unaligned, cells, strict=True):
                column.append(cell)
        rows: dict[str | int | None, JsonObject] = defaultdict(dict)
        for name, column in zip(names, unaligned, strict=False):
            for label, value in column:
                rows[label][name] = value
        rows.pop(None, None)
        yield from rows.values()


def _is_column(column: Any) -> bool:
    if isinstance(column, dict) and all(map(str.isdigit, column)):
        column = list(column.values())
    return isinstance(column, list) and bool(column) and {dict, list}.isdisjoint(map(type, column))


def _get_row_size(row: JsonObject) -> int:
    return get_cells_size(row.values())
