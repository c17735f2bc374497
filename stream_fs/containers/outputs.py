"""Return results in the kind of container that the reviews came in."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.typing import IntoDataFrame, IntoSeries
from numpy.typing import NDArray
lazy from river.utils.dataframe import sparse_to_native_frame
lazy from scipy import sparse

from stream_fs.containers.inputs import wrap_frame
from stream_fs.errors import InputError
from stream_fs.scale import Scale

if TYPE_CHECKING:  # a `type` statement is evaluated lazily, so these need not be installed
    import pandas as pd
    import polars as pl
    import pyarrow as pa

type Tabular = IntoDataFrame | IntoSeries
type DataFrame = pd.DataFrame | pl.DataFrame | pa.Table
type Series = pd.Series | pl.Series | pa.ChunkedArray
type Backend = Literal["pandas", "polars", "pyarrow"]

MAX_DENSE_CELLS = 250_000_000


def create_frame(columns: Mapping[Any, Any], backend: Backend) -> DataFrame:
    """Return named columns as a table of one library."""
    return nw.from_dict(columns, backend=backend).to_native()


def format_ratings(X: Any, scale: Scale, class_indices: NDArray[np.int64]) -> Any:
    """Return class indices as ratings: a series, an array or a list, to match `X`."""
    wrapped = wrap_frame(X)
    if wrapped is None and not isinstance(X, np.ndarray):
        return [scale.ratings[index] for index in class_indices.tolist()]
    is_mixed = len({isinstance(rating, str) for rating in scale.ratings}) > 1
    ratings = np.array(scale.ratings, dtype=object if is_mixed else None)[class_indices]
    if wrapped is None:
        return ratings
    return _unwrap(nw.new_series("rating", ratings, backend=wrapped.implementation), wrapped)


def format_probabilities(X: Any, scale: Scale, probabilities: NDArray[np.float64]) -> Any:
    """Return probabilities as a frame with one column per rating, an array, or a list of dicts."""
    if isinstance(X, np.ndarray):
        return probabilities
    if (wrapped := wrap_frame(X)) is None:
        return [dict(zip(scale.ratings, row, strict=True)) for row in probabilities.tolist()]
    names: Sequence[Any] = scale.ratings
    if not wrapped.implementation.is_pandas_like():
        names = [str(name) for name in names]
    columns = dict(zip(names, probabilities.T, strict=True))
    return _unwrap(nw.from_dict(columns, backend=wrapped.implementation), wrapped)


def format_term_counts(X: Any, bags: list[dict[str, int]]) -> Any:
    """Return `bags` as a frame with one column per term if `X` is a frame or series."""
    if (wrapped := wrap_frame(X)) is None:
        return bags
    columns: dict[str, int] = {}
    indices = [columns.setdefault(term, len(columns)) for bag in bags for term in bag]
    shape = len(bags), len(columns)
    if not wrapped.implementation.is_pandas_like() and math.prod(shape) > MAX_DENSE_CELLS:
        raise InputError(
            f"{wrapped.implementation} has no sparse columns, and {shape[0]:,} reviews by "
            f"{shape[1]:,} terms exceeds the limit of {MAX_DENSE_CELLS:,} cells; pass the texts as "
            "a list, or in smaller batches"
        )
    counts = np.fromiter(chain.from_iterable(bag.values() for bag in bags), np.int32)
    matrix = sparse.csr_matrix((counts, indices, np.cumsum([0, *map(len, bags)])), shape=shape)
    return sparse_to_native_frame(matrix, columns=columns, like=wrapped)


def _unwrap(result: Any, source: Any) -> Any:
    """Return the native object of `result`, with the index of a pandas `source`."""
    result = result.to_native()
    if (index := nw.maybe_get_index(source)) is not None:
        result.index = index
    return result
