"""A directory of parts, as Spark, Dask and Hive write a table."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from stream_fs.containers.sizes import MAX_SAMPLE_BYTES, SAMPLE_SIZE, get_memory_size
from stream_fs.errors import SourceError
from stream_fs.io.cells import encode_cells
from stream_fs.io.formatting import format_values
from stream_fs.io.records import MAX_COLUMN_COUNT
from stream_fs.io.table import (
    ColumnKey,
    ColumnSample,
    EmptyFileError,
    RowBatch,
    Table,
    create_record_batch,
)

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def list_parts(path: Path) -> list[Path]:
    """Return the data files under a directory, in order; for any other path, that path."""
    if not path.is_dir():
        return [path]
    parts = (
        part
        for part in path.rglob("*")
        if part.is_file()
        if not any(name.startswith(("_", ".")) for name in part.relative_to(path).parts)
    )
    # Dask does not pad its numbers, as in "part.9" and "part.10".
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), part.as_posix()))


class DirectoryTable(Table):
    """The parts in order. A subdirectory such as `rating=5` adds a column to those within it."""

    def __init__(self, path: Path, open_part: Callable[[Path], AbstractContextManager[Table]]):
        if (path / "_delta_log").exists():
            raise SourceError(
                f"{path} is a Delta Lake table, whose parts include deleted rows; write its "
                "current version as Parquet"
            )
        self.name, self._path, self._open_part = str(path), path, open_part
        self._parts, self._bytes_read = list_parts(path), 0
        self.get_bytes_read = lambda: self._bytes_read
        self._first_part: Table | None = None
        samples: list[dict[ColumnKey, ColumnSample]] = []
        row_counts: list[int] = []
        column_keys, size = set[ColumnKey](), 0
        for part, table in self._iter_tables():
            partition = self._get_partition(part)
            if self._first_part is None:
                self._first_part, self.unit, self.notes = table, table.unit, table.notes
                self.separator, self.is_array = table.separator, table.is_array
                self.header = table.header and [*table.header, *partition]
            row_counts.append(len(table.columns[0].values))
            constants = (
                ColumnSample(name, (name,), [value] * row_counts[-1])
                for name, value in partition.items()
            )
            samples.append({column.key: column for column in (*table.columns, *constants)})
            # A column is padded in the parts that lack it.
            column_keys |= samples[-1].keys()
            size += get_memory_size([column.values for column in table.columns])
            is_large = size >= MAX_SAMPLE_BYTES or len(column_keys) >= MAX_COLUMN_COUNT
            if sum(row_counts) >= SAMPLE_SIZE or is_large:
                break
        if not samples:
            raise EmptyFileError(f"{path} contains no file with rows")
        self.columns = _concatenate_samples(samples, row_counts)

    def read_batches(
        self, keys: Sequence[Any], rating_key: Any, optional_keys: Sequence[Any] = ()
    ) -> Iterator[RowBatch]:
        completed_bytes = 0
        for part, table in self._iter_tables():
            partition = self._get_partition(part)
            constants = {(name,): value for name, value in partition.items()}
            stored_keys = [key for key in keys if key not in constants] or [table.columns[0].key]
            stored_optional_keys = [key for key in optional_keys if key not in constants]
            for batch in table.read_batches(
                stored_keys, None if rating_key in constants else rating_key, stored_optional_keys
            ):
                self._bytes_read = completed_bytes + table.get_bytes_read()
                arrays = [
                    encode_cells([constants[key]] * len(batch.row_numbers))[0]
                    if key in constants
                    else batch.columns.column([*stored_keys, *stored_optional_keys].index(key))
                    for key in (*keys, *optional_keys)
                ]
                load_records = partial(_add_partition, batch, partition)
                yield replace(batch, columns=create_record_batch(arrays), load_records=load_records)
            completed_bytes += part.stat().st_size

    def _iter_tables(self) -> Iterator[tuple[Path, Table]]:
        """Yield each part that has rows, while it is open."""
        for part in self._parts:
            try:
                with self._open_part(part) as table:
                    if table.columns and table.columns[0].values:
                        self._validate_columns(table)
                        yield part, table
            except EmptyFileError:
                continue

    def _validate_columns(self, table: Table) -> None:
        first = self._first_part or table
        # JSON omits absent fields, so its parts may differ.
        names = [[column.name for column in part.columns] for part in (first, table)]
        if names[0] != names[1] and (first.separator or table.separator):
            raise SourceError(
                f"{table.name} has the columns {format_values(names[1])}, but {first.name} has "
                f"{format_values(names[0])}; pass the files one by one instead of their directory"
            )

    def _get_partition(self, part: Path) -> dict[str, str]:
        pairs = (name.partition("=") for name in part.relative_to(self._path).parts[:-1])
        return {
            unquote(name): "" if value == _NULL_PARTITION else unquote(value)
            for name, separator, value in pairs
            if separator
        }


def _concatenate_samples(
    samples: list[dict[ColumnKey, ColumnSample]], row_counts: list[int]
) -> list[ColumnSample]:
    """Return the columns of all parts. A part that lacks one has None in it."""
    names = {key: column.name for sample in samples for key, column in sample.items()}
    values: dict[ColumnKey, list[Any]] = {key: [] for key in names}
    for sample, row_count in zip(samples, row_counts, strict=True):
        for key in names:
            values[key] += sample[key].values if key in sample else [None] * row_count
    return [ColumnSample(name, key, values[key]) for key, name in names.items()]


def _add_partition(batch: RowBatch, partition: dict[str, str]) -> list[Any]:
    def extend_record(record: Any) -> Any:
        if isinstance(record, list):
            return [*record, *partition.values()]
        return record | partition if isinstance(record, dict) else record

    return list(map(extend_record, batch.records))
