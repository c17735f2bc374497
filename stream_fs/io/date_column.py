"""Convert a file's date column to timestamps."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa
lazy from pyarrow import compute

from stream_fs.containers.metadata import get_max_timestamp
from stream_fs.errors import InputError
from stream_fs.io.cells import MISSING_VALUES, clean_cells, decode_cells, encode_cells, get_numbers
from stream_fs.io.inference.dates import (
    AmbiguousDateError,
    DateOrder,
    DateParser,
    convert_unix_times,
)

_MAX_FAILURE_COUNT = 300
_DECISIVE_DATE_COUNT = 20


class DateColumn:
    """The dates of one file, which all have the same day/month order.

    Parameters
    ----------
    read_arrays
        Reads the column's cells again from the start of the file.
    """

    def __init__(self, read_arrays: Callable[[], Iterator[pa.Array]], date_format: str | None):
        self._read_arrays, self._has_format = read_arrays, date_format is not None
        self._parser = DateParser(date_format, cache(self._find_order), _MAX_FAILURE_COUNT)

    def parse_cells(self, array: pa.Array) -> tuple[NDArray[np.float64], dict[int, InputError]]:
        """Return the timestamps, NaN if blank or invalid; and each invalid cell's error."""
        is_filled = compute.invert(compute.is_in(array, encode_cells(list(MISSING_VALUES))[0]))
        indices = get_numbers(compute.indices_nonzero(is_filled), np.int64)
        timestamps, filled = np.full(len(array), np.nan), array.filter(is_filled)
        if len(filled) and not self._has_format:
            timestamps[indices] = _cast_standard_dates(filled)
        if (timestamps[indices] <= get_max_timestamp()).all():
            return timestamps, {}
        encoded = array.dictionary_encode()
        codes = get_numbers(encoded.indices, np.int32)
        values = clean_cells(decode_cells(encoded.dictionary)[0])
        results, errors = np.full(len(values), np.nan), {}
        for code, value in enumerate(values):
            try:
                results[code] = self._parser.parse_date(value).timestamp if value else np.nan
            except InputError as error:
                errors[code] = error.with_traceback(None)
        invalid_indices = np.flatnonzero(np.isin(codes, list(errors))).tolist()
        return results[codes], {index: errors[codes[index]] for index in invalid_indices}

    def validate_dates(self) -> None:
        """Raise `InputError` if the day/month order is ambiguous, or if no cell has a date."""
        first_error, has_dates = None, False
        for timestamps, errors in map(self.parse_cells, self._read_arrays()):
            for error in errors.values():
                if isinstance(error, AmbiguousDateError):
                    raise error
                first_error = first_error or error
            has_dates |= not np.isnan(timestamps).all()
            if has_dates and not self._parser.can_be_ambiguous:
                return
        if not has_dates:
            cause = first_error or "every cell is blank; specify another column with --date COLUMN"
            raise InputError(f"no row has a valid date: {cause}")

    def _find_order(self) -> DateOrder | None:
        """Return the order under which more dates are valid; None if there is a tie."""
        counts: Counter[DateOrder] = Counter()
        for array in self._read_arrays():
            for value in clean_cells(decode_cells(array.unique())[0]):
                dates = self._parser.parse_by_order(value)
                counts.update(order for order, date in dates.items() if date)
                # The margin keeps one mistyped date from deciding.
                if abs(counts["DMY"] - counts["MDY"]) == _DECISIVE_DATE_COUNT:
                    return counts.most_common(1)[0][0]
        return None if counts["DMY"] == counts["MDY"] else counts.most_common(1)[0][0]


def _cast_standard_dates(array: pa.Array) -> NDArray[np.float64]:
    """Parse an array of only ISO 8601 or only Unix times at once; otherwise return NaN."""
    first_value = array[0].as_py()
    if first_value.endswith(b" UTC"):
        array = compute.replace_substring(array, " UTC", "")
    strings = array.view(pa.large_string())
    for arrow_type in (pa.timestamp("ns"), pa.timestamp("ns", "UTC"), pa.float64()):
        with suppress(pa.ArrowInvalid):
            strings[:1].cast(arrow_type)  # a failing cast is slow, as it visits every cell
            converted = strings.cast(arrow_type)
            if arrow_type == pa.float64():
                return np.asarray(convert_unix_times(get_numbers(converted, np.float64)))
            return get_numbers(converted, np.int64) // 1_000 / 1e6
    return np.full(len(array), np.nan)
