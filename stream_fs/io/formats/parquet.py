"""Parquet files."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import IO, Any

lazy import pyarrow as pa
lazy from pyarrow import compute, parquet

from stream_fs.containers.sizes import (
    MAX_BATCH_BYTES,
    MAX_SAMPLE_BYTES,
    SAMPLE_SIZE,
    get_memory_size,
)
from stream_fs.errors import SourceError
from stream_fs.io.cells import encode_cells
from stream_fs.io.records import MAX_LINE_LENGTH, FieldPath
from stream_fs.io.table import (
    ColumnSample,
    ConvertedColumn,
    RowBatch,
    Table,
    validate_column_count,
)

_MAX_BATCH_ROWS = 4_096
# This bounds an estimate in which each value of a dictionary is as large as the largest.
_MAX_DECODED_BYTES = 4 * MAX_BATCH_BYTES
_MAX_UNINSPECTED_BYTES = _MAX_DECODED_BYTES // _MAX_BATCH_ROWS
# Rows of this mean size are read one by one, which saves inspecting a large dictionary.
_LARGE_ROW_BYTES = 1 << 17
_READ_OPTIONS = {"buffer_size": 1 << 20, "pre_buffer": False}


class ParquetTable(Table):
    unit, separator = "row", ","

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self.name, self._file = name, file
        self._batch_rows: dict[int, int] = {}
        samples: dict[FieldPath, list[Any]] = {}
        row_count = size = 0
        for batch in self._read_arrow_batches():
            self.header, head = batch.schema.names, batch.slice(0, SAMPLE_SIZE - row_count)
            for path, array in dict(_flatten_columns(head)).items():
                samples.setdefault(path, []).extend(values := _convert_to_python(array))
                size += get_memory_size(values)
            if (row_count := row_count + head.num_rows) == SAMPLE_SIZE or size >= MAX_SAMPLE_BYTES:
                break
        self.columns = [
            ColumnSample(".".join(path), path, samples[path]) for path, _ in _flatten_columns(batch)
        ]

    def read_batches(
        self, keys: Sequence[Any], rating_key: Any, optional_keys: Sequence[Any] = ()
    ) -> Iterator[RowBatch]:
        # This iterator starts only if some row is needed with all its columns.
        all_columns = enumerate(self._read_arrow_batches())

        def load_records(index: int) -> list[dict[str, Any]]:
            batch = next(batch for batch_index, batch in all_columns if batch_index == index)
            rows = zip(*map(_convert_to_python, batch.columns), strict=True)
            return [dict(zip(batch.schema.names, row, strict=True)) for row in rows]

        paths = [*keys, *optional_keys]
        row_count, names = 0, list(dict.fromkeys(path[0] for path in paths))
        for index, batch in enumerate(self._read_arrow_batches(names)):
            leaves = dict(_flatten_columns(batch))
            columns = [_convert_to_strings(leaves[path]) for path in paths]
            row_numbers = range(row_count + 1, (row_count := row_count + batch.num_rows) + 1)
            yield RowBatch.from_columns(
                self, row_numbers, columns, len(keys), partial(load_records, index)
            )

    def _read_arrow_batches(self, names: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        """Yield batches of the columns `names`, or of all. A file without rows gives one, empty."""
        try:
            file = parquet.ParquetFile(self._file, **_READ_OPTIONS)
            validate_column_count(self.name, file.metadata.num_columns)
            batch = None
            for group in range(file.num_row_groups):
                if group not in self._batch_rows:
                    self._batch_rows[group] = self._choose_batch_rows(file.metadata, group)
                for batch in file.iter_batches(self._batch_rows[group], [group], names, False):
                    batch.validate()
                    yield batch
            if batch is None:
                yield pa.RecordBatch.from_pylist([], file.schema_arrow)
        except SourceError:
            raise
        except MemoryError:
            raise SourceError(
                f"there is not enough memory for a page of {self.name}; write it with smaller row "
                "groups"
            ) from None
        except (pa.ArrowException, OSError, ValueError) as error:
            raise SourceError(f"{self.name} is a corrupt Parquet file: {error}") from None

    def _choose_batch_rows(self, metadata: Any, group: int) -> int:
        """Return the number of rows of a row group that fit into a batch, with all columns."""
        row_group = metadata.row_group(group)
        chunks = list(map(row_group.column, range(row_group.num_columns)))
        row_count = max(row_group.num_rows, 1)
        size = sum(chunk.total_uncompressed_size + 8 * chunk.num_values for chunk in chunks)
        if size > row_count * MAX_LINE_LENGTH:
            raise SourceError(
                f"{self.name}: a row must be under {MAX_LINE_LENGTH:,} bytes; those of row group "
                f"{group + 1} have {size // row_count:,} on average"
            )
        # A dictionary stores a value once, however many rows have it.
        for index, chunk in enumerate(chunks):
            if chunk.has_dictionary_page and chunk.physical_type == "BYTE_ARRAY":
                max_size = chunk.total_uncompressed_size
                if _MAX_UNINSPECTED_BYTES < max_size < row_count * _LARGE_ROW_BYTES:
                    max_size = self._find_largest_entry(metadata, group, index)
                size += chunk.num_values * max_size
        return int(max(min(_MAX_DECODED_BYTES * row_count // max(size, 1), _MAX_BATCH_ROWS), 1))

    def _find_largest_entry(self, metadata: Any, group: int, column_index: int) -> int:
        """Return the size of the largest value in the dictionary of a column chunk."""
        file = parquet.ParquetFile(
            self._file, metadata=metadata, read_dictionary=[column_index], **_READ_OPTIONS
        )
        batches = file.reader.iter_batches(1, [group], [column_index], use_threads=False)
        arrays = [batch.column(0) for batch in islice(batches, 1)]
        while arrays and pa.types.is_nested(arrays[0].type):
            is_struct = pa.types.is_struct(arrays[0].type)
            arrays = arrays[0].flatten() if is_struct else [arrays[0].values]
        dictionaries = (array.dictionary for array in arrays if pa.types.is_dictionary(array.type))
        return max(
            (compute.max(compute.binary_length(d)).as_py() or 0 for d in dictionaries), default=0
        )


def _flatten_columns(batch: pa.RecordBatch) -> Iterator[tuple[FieldPath, pa.Array]]:
    """Yield each column with its path, and in place of a struct, its fields."""
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        yield from _iter_leaves((name,), column)


def _iter_leaves(path: FieldPath, array: pa.Array) -> Iterator[tuple[FieldPath, pa.Array]]:
    if pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _iter_leaves((*path, field.name), child)
    else:
        yield path, array


def _convert_to_strings(array: pa.Array) -> ConvertedColumn:
    if pa.types.is_timestamp(array.type):  # without its zone, a timestamp is in UTC
        array = array.view(pa.timestamp(array.type.unit))
    if any(
        is_type(array.type)
        for is_type in (pa.types.is_timestamp, pa.types.is_date, pa.types.is_integer)
    ):
        array = array.cast(pa.large_string())
    if array.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
        array = array.cast(pa.large_binary())
        return array.fill_null(encode_cells([""])[0][0]) if array.null_count else array, {}
    return encode_cells(_convert_to_python(array))


def _convert_to_python(array: pa.Array) -> list[Any]:
    """Return the values, as bytes or strings where Python has no exact equivalent."""
    if pa.types.is_float32(array.type):  # 0.1 would become 0.10000000149
        array = array.cast(pa.string()).cast(pa.float64())
    try:
        return list(array.to_pylist())
    except ValueError, OverflowError:  # invalid UTF-8, nanoseconds, or a year above 9999
        return list(map(_convert_scalar, array))


def _convert_scalar(scalar: pa.Scalar) -> Any:
    try:
        return scalar.as_py()
    except UnicodeDecodeError as error:
        return error.object
    except ValueError, OverflowError:
        if pa.types.is_struct(scalar.type):
            return {name: _convert_scalar(child) for name, child in scalar.items()}
        if pa.types.is_nested(scalar.type):
            return list(map(_convert_scalar, scalar.values))
        return scalar.cast(pa.string()).as_py()
