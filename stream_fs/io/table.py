"""An open file as a table, independent of its format."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

lazy import numpy as np
lazy import pyarrow as pa
lazy from numpy.typing import NDArray

from stream_fs.errors import SourceError
from stream_fs.io.records import (
    MAX_COLUMN_COUNT,
    FieldPath,
    JsonObject,
    get_field_values,
    list_fields,
)

# The index of a cell, or the path of a possibly nested field.
type ColumnKey = int | FieldPath
type RowUnit = Literal["line", "row", "record"]
type RowNumbers = Sequence[int] | NDArray[np.int64]
# A binary array of UTF-8, and the reason for each index at which the file has no string.
type ConvertedColumn = tuple[pa.Array, dict[int, str]]


class RowError(SourceError):
    """One row of a file is invalid."""


class EmptyFileError(SourceError):
    """A file has no rows."""


class ColumnSample(NamedTuple):
    """A column's values in the first rows; none for a live source."""

    name: str
    key: ColumnKey
    values: Sequence[Any] = ()


def sample_fields(records: Sequence[JsonObject]) -> list[ColumnSample]:
    """Return the columns of `records`. A nested field is named by its dotted path."""
    return [
        ColumnSample(".".join(path), path, get_field_values(records, path))
        for path in list_fields(records)
    ]


def name_columns(header: list[str] | None, widths: list[int]) -> list[str]:
    """Return `header`, or else the numbers from 1 to the most frequent of the rows' `widths`."""
    return header or list(map(str, range(1, max(set(widths), key=widths.count, default=0) + 1)))


def validate_column_count(name: str, column_count: int) -> None:
    if column_count > MAX_COLUMN_COUNT:
        raise SourceError(
            f"{name} has more than {MAX_COLUMN_COUNT:,} columns; export only those that are needed"
        )


def create_record_batch(arrays: Sequence[pa.Array]) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(arrays, list(map(str, range(len(arrays)))))


@dataclass
class RowBatch:
    """Consecutive rows of a file.

    Attributes
    ----------
    row_numbers
        Each row's number, counted in `unit`.
    columns
        The requested columns, as UTF-8 that is not validated yet.
    errors
        The reason why a row is malformed, by index.
    load_records
        Returns each row with all its columns, as a list or a dict; or as text if it is malformed.
    """

    file_name: str
    unit: RowUnit
    row_numbers: RowNumbers
    columns: pa.RecordBatch
    errors: dict[int, str]
    load_records: Callable[[], Sequence[Any]]

    @classmethod
    def from_columns(
        cls,
        table: Table,
        row_numbers: RowNumbers,
        columns: Sequence[ConvertedColumn],
        required_count: int,
        load_records: Callable[[], Sequence[Any]],
    ) -> Self:
        """Return a batch with the errors of the first `required_count` columns."""
        errors = dict(item for _, reasons in columns[:required_count] for item in reasons.items())
        batch = create_record_batch([array for array, _ in columns])
        return cls(table.name, table.unit, row_numbers, batch, errors, load_records)

    @cached_property
    def records(self) -> Sequence[Any]:
        return self.load_records()

    def get_origin(self, index: int) -> JsonObject:
        return {"file": self.file_name, self.unit: int(self.row_numbers[index])}

    def describe_row(self, index: int) -> str:
        return f"{self.file_name}, {self.unit} {self.row_numbers[index]}"


class Table(ABC):
    """The rows of a file. Several iterators may read them at the same time.

    Attributes
    ----------
    header
        The names of the cells or of the top-level fields, if all rows have the same.
    separator
        The delimiter with which `predict` writes the rows; None for JSON.
    is_array
        Whether the file is one JSON document, as opposed to JSON Lines.
    notes
        What is notable about the encoding and the layout.
    """

    name: str
    unit: RowUnit
    columns: list[ColumnSample]
    header: list[str] | None = None
    separator: str | None = None
    is_array: bool = False
    notes: tuple[str, ...] = ()
    get_bytes_read: Callable[[], int]

    @abstractmethod
    def read_batches(
        self,
        keys: Sequence[ColumnKey],
        rating_key: ColumnKey | None,
        optional_keys: Sequence[ColumnKey] = (),
    ) -> Iterator[RowBatch]:
        """Yield the columns at `keys`, then those at `optional_keys`, which make no row malformed.

        `rating_key` helps to determine where a damaged row ends.
        """
