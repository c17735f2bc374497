"""Read the timestamps, ids and groups that a caller passes with reviews."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from numbers import Real
from typing import Any
from uuid import UUID

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from stream_fs.containers.inputs import read_column, wrap_frame
from stream_fs.errors import InputError, map_reviews, quote_value

_MIN_TIMESTAMP = datetime.min.replace(tzinfo=UTC).timestamp()
# A later timestamp would make every earlier review old, and so erase a model that decays by time.
_MAX_LEAD_SECONDS = timedelta(days=1).total_seconds()

# The concrete types come first, because a check against `Real` is slow.
_NUMBER_TYPES = (float, int, Real)
_COMPARABLE_TYPES = (datetime, *_NUMBER_TYPES)


def get_max_timestamp() -> float:
    """Return the latest valid timestamp, which is one day in the future."""
    return time.time() + _MAX_LEAD_SECONDS


def read_timestamp(t: Any) -> float:
    """Return Unix seconds, or NaN for a missing value. A timestamp without a zone is UTC.

    >>> read_timestamp("1970-01-02"), read_timestamp(datetime(1970, 1, 1, 0, 1)), read_timestamp(5)
    (86400.0, 60.0, 5.0)
    """
    value = t.astype("datetime64[us]").item() if isinstance(t, np.datetime64) else t
    if _is_missing(value):
        return math.nan
    if isinstance(value, str):
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    if isinstance(value, date):
        if not isinstance(value, datetime):
            value = datetime(value.year, value.month, value.day)
        value = (value if value.tzinfo else value.replace(tzinfo=UTC)).timestamp()
    if not isinstance(value, _NUMBER_TYPES) or isinstance(value, bool) or value < _MIN_TIMESTAMP:
        raise InputError(
            "t must be a datetime, a date, an ISO 8601 string or Unix seconds; got "
            f"{quote_value(t)}"
        )
    if not value <= get_max_timestamp():
        hint = " (a number is read as Unix seconds)" * isinstance(t, Real)
        raise InputError(f"t is more than a day in the future: {quote_value(t)}{hint}")
    return float(value)


def read_timestamps(column: Any) -> NDArray[np.float64]:
    """Apply `read_timestamp` to a column. A column of one native type is converted at once."""
    if isinstance(series := wrap_frame(column), nw.Series) and series.dtype == nw.Datetime:
        column = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
    if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "Mif":
        seconds = column
        if column.dtype.kind == "M":
            seconds = (column - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        is_invalid = (seconds < _MIN_TIMESTAMP) | (seconds > get_max_timestamp())
        map_reviews(read_timestamp, column, np.flatnonzero(is_invalid).tolist())  # type: ignore[arg-type]
        return seconds.astype(np.float64)
    return np.array(map_reviews(read_timestamp, read_column(column)), np.float64)


def read_timestamp_field(X: Any, name: str) -> Any:
    """Return the column `name` of a frame or of a list of dicts. A plain text has no timestamp."""

    def get_value(review: Any) -> Any:
        if isinstance(review, Mapping) and name not in review:
            raise InputError(
                f"timestamp_column={name!r} is not among the review's fields "
                f"{quote_value(list(review))}"
            )
        return review[name] if isinstance(review, Mapping) else None

    if isinstance(frame := wrap_frame(X), nw.DataFrame):
        get_value(dict.fromkeys(frame.columns))
        return frame.get_column(name).to_native()
    return map_reviews(get_value, read_column(X))


def read_label(name: str, value: Any) -> str | None:
    """Return the parameter `name`, an id or a group, as a string; None if it is missing.

    >>> [read_label("review_id", value) for value in ("r1", 7, 7.0, float("nan"), "")]
    ['r1', '7', '7', None, None]
    """
    if type(value) is str:
        return value or None
    if _is_missing(value):
        return None
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))  # pandas stores integers as floats if one is missing
    if not isinstance(value, str | Real | UUID):
        raise InputError(f"{name} must be a string or a number; got {quote_value(value)}")
    return str(value)


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value
    if isinstance(value, _COMPARABLE_TYPES):
        return bool(value != value)
    return value is None or type(value).__name__ == "NAType"
