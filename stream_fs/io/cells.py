"""Convert the cells of any format to strings, and to and from Arrow arrays of UTF-8."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from stream_fs.errors import InputError, quote_value

INVALID_BYTES_MESSAGE = (
    "it has bytes that are invalid in its encoding; correct them, or specify another --encoding"
)
# The spellings of a missing value in R, pandas, spreadsheets, SQL and JavaScript.
MISSING_VALUES = frozenset(
    ("", "NA", "N/A", "n/a", "N/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "null", "NULL", "Null")
) | frozenset(("None", "\\N", "(null)", "[NULL]", "undefined"))
_MAX_MISSING_LENGTH = max(map(len, MISSING_VALUES))
# Stands for a value that has no string, such as an object. It encodes to invalid UTF-8.
INVALID_CELL = "\udcff"
_SURROGATE_REGEX = re.compile("[\ud800-\udfff]")


def _create_byte_table(strings: Iterable[str], index: int) -> NDArray[np.bool_]:
    """Return the mask of the bytes that occur at `index` in the UTF-8 of `strings`."""
    table = np.zeros(256, np.bool_)
    table[[string.encode()[index] for string in strings if string]] = True
    return table


_SPACES = list(filter(str.isspace, map(chr, range(ord("\N{IDEOGRAPHIC SPACE}") + 1))))
_STARTS_SPACE, _ENDS_SPACE = _create_byte_table(_SPACES, 0), _create_byte_table(_SPACES, -1)
_STARTS_MISSING = _create_byte_table(MISSING_VALUES, 0)


def format_cell(value: Any) -> str:
    """Return a text or a rating as a string; "" for None. A list of strings becomes lines."""
    if isinstance(value, (str, int, float)):
        return str(value)
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeError:
            raise InputError(INVALID_BYTES_MESSAGE) from None
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    if isinstance(value, dict | list):
        raise InputError(
            f"a text must be a string, and a rating a number or a name; got {quote_value(value)}"
        )
    return "" if value is None else str(value)


def clean_cells(cells: Sequence[str]) -> list[str]:
    """Return `cells` without outer whitespace, and with "" for each missing value."""
    # The length test avoids hashing long texts.
    return [
        cell if len(cell) > _MAX_MISSING_LENGTH or cell not in MISSING_VALUES else ""
        for cell in map(str.strip, cells)
    ]


def normalize_id(cell: str) -> str:
    """Return "123" for "123.0", which is how a column of floats stores that id."""
    return cell[:-2] if cell.endswith(".0") and cell[:-2].isdecimal() else cell


def find_unclean_cells(array: pa.Array) -> list[int]:
    """Return the indices of the cells that `clean_cells` may change, by their outer bytes."""
    _, offsets_buffer, data_buffer = array.buffers()
    offsets = np.frombuffer(offsets_buffer, np.int64, len(array) + 1, 8 * array.offset)
    if offsets[0] == offsets[-1]:
        return []
    data = np.frombuffer(data_buffer, np.uint8)
    first_bytes, last_bytes = data.take(offsets[:-1], mode="clip"), data.take(offsets[1:] - 1)
    is_short = offsets[1:] - offsets[:-1] <= _MAX_MISSING_LENGTH
    is_unclean = _STARTS_MISSING.take(first_bytes) & is_short
    is_unclean |= _STARTS_SPACE.take(first_bytes) | _ENDS_SPACE.take(last_bytes)
    return list(np.flatnonzero(is_unclean).tolist())


def replace_surrogates(cell: str) -> str:
    """JSON can escape half of an emoji, which UTF-8 cannot hold."""
    return _SURROGATE_REGEX.sub("\ufffd", cell)


def encode_cells(values: Sequence[Any]) -> tuple[pa.Array, dict[int, str]]:
    """Return `values` as a binary array, and the reason for each index that has no string."""
    cells, errors = [], {}
    for index, value in enumerate(values):
        try:
            cells.append(format_cell(value).encode())
        except UnicodeEncodeError:
            cells.append(replace_surrogates(format_cell(value)).encode())
        except InputError as error:
            cells.append(INVALID_CELL.encode(errors="surrogateescape"))
            errors[index] = str(error)
    return wrap_bytes(b"".join(cells), np.cumsum([0, *map(len, cells)])), errors


def decode_cells(array: pa.Array) -> tuple[list[str], list[int]]:
    """Return a binary array's strings, and the indices of those that are not valid UTF-8."""
    try:
        return array.view(pa.large_string()).to_pylist(), []
    except UnicodeError:
        cells = [cell.decode("utf-8", "surrogateescape") for cell in array.to_pylist()]
        return cells, [index for index, cell in enumerate(cells) if _SURROGATE_REGEX.search(cell)]


def decode_optional_cells(array: pa.Array) -> list[str]:
    """Return a binary array's clean strings, with "" for each invalid one."""
    cells, invalid_indices = decode_cells(array)
    for index in invalid_indices:
        cells[index] = ""
    return clean_cells(cells)


def get_numbers[T: np.generic](array: pa.Array, dtype: type[T]) -> NDArray[T]:
    """Return a view of an array without nulls. `to_numpy` would import pandas."""
    offset = array.offset * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1] or b"", dtype, len(array), offset)


def wrap_bytes(data: bytes | NDArray[np.uint8], offsets: NDArray[np.int64]) -> pa.Array:
    """Return the binary array of the slices of `data` between consecutive `offsets`.

    `pyarrow.array` would import pandas if it is installed, which slows down a short command.
    """
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
