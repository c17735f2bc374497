"""Conversion of reviews that are given as term counts: dicts, data frames and matrices."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import accumulate, chain, compress, islice, pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
lazy from river.utils.dataframe import to_numpy
lazy from scipy import sparse

from stream_fs.compiled.jit import FloatArray, IntArray
from stream_fs.containers import inputs
from stream_fs.errors import InputError, add_review_index, map_reviews, quote_value
from stream_fs.text import limits
from stream_fs.text.spans import (
    Spans,
    create_span_array,
    create_term_spans,
    pack_strings,
    unpack_strings,
)
from stream_fs.text.tokenized import TokenizedBatch, aggregate_spans


def get_term(key: Hashable) -> str:
    """Return the term for a feature name, joining a tuple with spaces.

    >>> get_term(("not", "worth"))
    'not worth'
    """
    return " ".join(map(str, key)) if isinstance(key, tuple) else str(key)


def get_terms(keys: Iterable[Hashable]) -> list[str]:
    """Return the term for each feature name."""
    names: list[Any] = list(keys)
    return names if set(map(type, names)) <= {str} else list(map(get_term, names))


def validate_mapping(x: Any) -> Mapping[Any, Any]:
    """Return `x`, or raise `InputError` if it is not a mapping."""
    if not isinstance(x, dict | Mapping):
        raise InputError(
            f"expected a dict of term counts, got {quote_value(x)}; for raw text, "
            "use ReviewRater or put BagOfTerms first"
        )
    return x


def get_feature_names(X: Any) -> list[Any] | None:
    """Return the columns of a frame or matrix of counts, or None for a batch of dicts."""
    frame = inputs.wrap_frame(X)
    if isinstance(frame, nw.DataFrame):
        return frame.columns
    if (isinstance(X, np.ndarray) or inputs.is_sparse_matrix(X)) and X.ndim == 2:
        return list(range(X.shape[1]))
    return None


def filter_columns(X: Any, mask: list[bool]) -> Any:
    """Drop a frame's columns where `mask` is False; in a matrix, set them to zero."""
    frame = inputs.wrap_frame(X)
    if isinstance(frame, nw.DataFrame):
        if frame.implementation.is_pandas_like():
            return X.loc[:, mask]
        # Unlike `select`, `drop` preserves the row count when no column remains.
        return frame.drop(list(compress(frame.columns, np.logical_not(mask)))).to_native()
    return X * np.array(mask) if isinstance(X, np.ndarray) else X.multiply(np.array(mask)).tocsr()


def read_count_batch(X: Any) -> TokenizedBatch:
    """Validate and convert a frame, a matrix or a sequence of dicts of term counts."""
    names = get_feature_names(X)
    if names is None:
        return convert_from_dicts(inputs.read_column(X))
    matrix = _convert_to_csr(X)
    text, bounds = pack_strings(get_terms(names))
    values, offsets = matrix.data.astype(np.float64), matrix.indptr.astype(np.int64)
    invalid = np.flatnonzero(~((values >= 0) & (values <= inputs.MAX_AMOUNT)))
    if len(invalid):
        raise _create_count_error(
            names[matrix.indices[invalid[0]]], float(values[invalid[0]]), invalid[0], offsets
        )
    terms = create_span_array(bounds[matrix.indices], bounds[1:][matrix.indices], values)
    return _aggregate_nonzero(Spans(text, terms, offsets))


def convert_to_dicts(reviews: TokenizedBatch) -> list[dict[str, int]]:
    """Return a dict of integer term counts for each review."""
    names = unpack_strings(reviews.text, reviews.terms["start"], reviews.terms["stop"])
    pairs = zip(names, reviews.terms["tf"].astype(int).tolist(), strict=True)
    return [dict(islice(pairs, stop - start)) for start, stop in pairwise(reviews.offsets.tolist())]


def convert_from_dicts(dicts: Sequence[Any]) -> TokenizedBatch:
    """Validate and convert reviews that map terms to counts."""
    map_reviews(validate_mapping, dicts)
    terms = get_terms(chain.from_iterable(dicts))
    counts = list(chain.from_iterable(x.values() for x in dicts))
    offsets = np.array(list(accumulate(map(len, dicts), initial=0)))
    values = _convert_builtin_counts(counts)
    if values is None:
        for entry_index, count in enumerate(counts):
            if not inputs.is_amount(count):
                raise _create_count_error(terms[entry_index], count, entry_index, offsets)
        values = np.array(counts, dtype=np.float64)
    return _aggregate_nonzero(create_term_spans(terms, values, offsets))


def _convert_builtin_counts(counts: list[Any]) -> FloatArray | None:
    """Fast path with no per-count Python code. Return None unless all are valid ints or floats."""
    if not set(map(type, counts)) <= {int, float}:
        return None
    distinct = set(counts)
    if not all(0 <= count <= inputs.MAX_AMOUNT for count in distinct):
        return None
    return np.fromiter(counts, np.float64, len(counts))


def _convert_to_csr(X: Any) -> Any:
    frame = inputs.wrap_frame(X)
    try:
        if isinstance(frame, nw.DataFrame):
            # A sparse pandas frame is not densified if every `fill_value` is 0.
            dtypes = set(X.dtypes) if frame.implementation.is_pandas_like() else set()
            if dtypes and all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
                X = X.sparse.to_coo()
            else:
                X = to_numpy(frame).reshape(frame.shape)
        return sparse.csr_array(X.astype(np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"every column must contain term counts: {error}") from None


def _create_count_error(term: Any, count: Any, entry_index: int, offsets: IntArray) -> InputError:
    error = InputError(
        f"the count of {quote_value(term)} {inputs.AMOUNT_RULE}; got {quote_value(count)}"
    )
    return add_review_index(
        error, int(np.searchsorted(offsets, entry_index, "right")) - 1, len(offsets) - 1
    )


def _aggregate_nonzero(spans: Spans) -> TokenizedBatch:
    """Check the size limits and aggregate `spans`, treating a term with `tf == 0` as absent."""
    text, terms, offsets = spans
    if len(terms) > limits.MAX_REVIEW_SIZE:
        limits.validate_review_size(int(np.diff(offsets).max()), "terms")
    if len(text) > limits.MAX_TERM_LENGTH:
        limits.validate_term_lengths(text, terms)
    if np.count_nonzero(terms["tf"]) < len(terms):
        nonzero = np.flatnonzero(terms["tf"])
        spans = Spans(text, terms[nonzero], np.searchsorted(nonzero, offsets))
    return aggregate_spans(spans)
