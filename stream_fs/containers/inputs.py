"""Read a batch from a user's container."""

import sys
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from stream_fs.errors import InputError, quote_value

# A larger count or weight could overflow a sum of squares.
MAX_AMOUNT = 1e15
AMOUNT_RULE = f"must be a number from 0 to {MAX_AMOUNT:g}"
_NUMBER_TYPES = (float, int, Real, Decimal, np.bool_)


def wrap_frame(X: Any) -> nw.DataFrame[Any] | nw.Series[Any] | None:
    """Return a data frame or series as a narwhals object, or None for any other value."""
    if type(X) is list:
        return None
    wrapped = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def read_column(X: Any, on: str | None = None) -> list[Any]:
    """Return a batch as a list with one item per review. `on` selects the column of a frame."""
    if isinstance(X, list):
        return X
    wrapped = wrap_frame(X)
    if isinstance(wrapped, nw.DataFrame):
        if on is None and len(wrapped.columns) == 1:
            on = wrapped.columns[0]
        if on is None or on not in wrapped.columns:
            raise InputError(
                f"pass one column, or name the text column with on=: on={on!r} is not among the "
                f"columns {quote_value(wrapped.columns)}"
            )
        wrapped = wrapped.get_column(on)
    if wrapped is not None:
        return wrapped.to_list()
    if isinstance(X, np.ndarray) and X.ndim and X.size == len(X):
        return list(X.ravel().tolist())
    if isinstance(X, str | bytes | Mapping | Set | np.ndarray) or not isinstance(X, Iterable):
        raise InputError(
            f"expected a batch with one item per review, such as a list; got {quote_value(X)}"
        )
    return list(X)


def is_amount(value: Any) -> bool:
    """Return whether `value` is a valid term count or sample weight."""
    if not isinstance(value, _NUMBER_TYPES):
        return False
    number: Any = value
    return bool(number == number and 0 <= number <= MAX_AMOUNT)  # a Decimal NaN is unordered


def validate_weight(w: Any) -> float:
    """Return a sample weight as a float."""
    if not is_amount(w):
        raise InputError(f"a weight {AMOUNT_RULE}; got {quote_value(w)}")
    return float(w)


def is_sparse_matrix(X: Any) -> bool:
    """Return whether `X` is a SciPy sparse matrix, without importing SciPy."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(X))
