"""The parameters of a linear learner: one row per feature, with named views of the columns."""

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IndexArray, IntArray
from stream_fs.compiled.simd import allocate_aligned
from stream_fs.containers.state import State, read_array
from stream_fs.counts.eviction import compact_rows, get_capacity, remap_term_ids
from stream_fs.counts.term_order import TermOrder
from stream_fs.counts.vocabulary import ensure_capacity
from stream_fs.learners.class_counts import get_incomplete_width


def subtract_counts(counts: FloatArray, amounts: FloatArray | float) -> FloatArray:
    """Return `counts` − `amounts`, with 0 for a negative result or for rounding residue."""
    remaining = counts - amounts
    return np.where(remaining > 1e-9 * amounts, remaining, 0.0)


class WeightTable:
    """Row 0 holds the biases, and in `df` the total weight of all reviews.

    The first half of a row holds `weight_count` weights, and the second half their sums of squared
    gradients and, last, the term's df. Zeros pad each half to `half_width` columns.

    Attributes
    ----------
    values
        The rows, as the kernels read them.
    class_counts
        For the same rows, the counts of `class_counts.py`. It has no columns if `class_count` is 0.
    term_ids
        The term id of each row after the first, or None while every term is a feature.
    row_indices
        The row of each term id, or 0 if it is no feature. The last item covers all later ids.
    """

    def __init__(self, weight_count: int, half_width: int, class_count: int = 0) -> None:
        self._weight_count, self._half_width = weight_count, half_width
        self._class_count = class_count
        self._allocate_rows(None, 1, get_incomplete_width(class_count))

    @property
    def weights(self) -> FloatMatrix:
        return self.values[:, : self._weight_count]

    @property
    def squared_gradients(self) -> FloatMatrix:
        return self.values[:, self._half_width : -1][:, : self._weight_count]

    @property
    def df(self) -> FloatArray:
        return self.values[:, -1]

    def get_feature_ids(self, term_count: int) -> IntArray:
        """Return the term id of each used row after the first."""
        if self.term_ids is None:
            return np.arange(min(term_count, len(self.values) - 1))
        return self.term_ids

    def reserve(self, term_count: int, max_terms: int | None) -> None:
        """Add rows for new terms, if every term is a feature."""
        if self.term_ids is None and term_count >= len(self.values):
            max_spare = get_capacity(term_count, max_terms) - term_count
            arrays = (ensure_capacity(array, term_count + 1, max_spare) for array in self._arrays)
            self._assign(None, *arrays)

    def allocate(self, term_ids: IntArray) -> None:
        """Replace all rows with zeroed ones for `term_ids`."""
        self._allocate_rows(term_ids, len(term_ids) + 1, self._class_count)

    def reindex(self, term_ids: IntArray) -> IntArray:
        """Make `term_ids` the features, keeping existing `values`. Return the new, zeroed rows."""
        old_values, old_rows = self.values, self.row_indices.take(term_ids, mode="clip")
        self.allocate(term_ids)
        old_values.take(np.append(0, old_rows), axis=0, out=self.values, mode="clip")
        new_rows = np.flatnonzero(old_rows == 0) + 1
        self.values[new_rows] = 0
        return new_rows

    def remap_ids(self, kept_ids: IntArray) -> None:
        """Give the term `kept_ids[i]` the id i, and drop the rows of evicted terms."""
        if self.term_ids is None:
            row_count = len(self.values) - 1
            for array in self._arrays:
                compact_rows(array[1:], kept_ids[kept_ids < row_count], row_count)
        else:
            self.keep_features(*remap_term_ids(self.term_ids, kept_ids))

    def keep_features(self, indices: IntArray, new_ids: IntArray | None = None) -> None:
        """Keep the features at the sorted `indices` of `term_ids`. No array is modified."""
        assert self.term_ids is not None
        values, class_counts = self._arrays
        if len(indices) < len(self.term_ids):
            rows = np.append(0, indices + 1)
            values, class_counts = values.take(rows, axis=0), class_counts.take(rows, axis=0)
        self._assign(self.term_ids[indices] if new_ids is None else new_ids, values, class_counts)

    def rescale(self, weight_factor: float, sum_factor: float) -> None:
        """Multiply the weights by one factor, and the squared gradients and counts by another."""
        self.values *= np.repeat([weight_factor, sum_factor], self._half_width)
        self.class_counts *= sum_factor

    def unlearn(self, term_ids: IntArray, class_index: int, weight: float) -> None:
        """Subtract one review, whose distinct terms are `term_ids`, from the counts."""
        rows = self.row_indices.take(term_ids, mode="clip")
        rows = np.append(0, rows[rows > 0])
        self.df[rows] = subtract_counts(self.df[rows], weight)
        if self._class_count:
            counts = self.class_counts[:, class_index]
            amounts = np.where(rows > 0, weight, weight * (len(rows) - 1))
            counts[rows] = subtract_counts(counts[rows], amounts)

    def get_state(self, order: TermOrder) -> State:
        """If every term is a feature, it must have a row."""
        term_ids = self.term_ids
        rows = np.append(0, order.ids + 1) if term_ids is None else np.arange(len(self.values))
        return {
            "term_ids": None if term_ids is None else order.stored_ids[term_ids],
            "weights": self.weights[rows],
            "squared_gradients": self.squared_gradients[rows],
            "df": self.df[rows],
            "class_counts": self.class_counts.take(rows, axis=0),
        }

    def set_state(self, state: State, term_count: int) -> None:
        df, term_ids = read_array(state, "df", np.float64, None), None
        if state["term_ids"] is not None:
            term_ids = read_array(state, "term_ids", np.int64, len(df) - 1).copy()
        if not 1 <= len(df) <= term_count + 1 or (
            term_ids is not None and (term_ids >= term_count).any()
        ):
            raise ValueError(f"the learner's rows do not match a vocabulary of {term_count} terms")
        counts = read_array(state, "class_counts", np.float64, len(df), None)
        widths = self._class_count, get_incomplete_width(self._class_count)
        if counts.shape[1] not in widths:
            raise ValueError(f"class_counts must have a width in {widths}; got {counts.shape[1]}")
        self._allocate_rows(term_ids, *counts.shape)
        weights, squares = self.weights, self.squared_gradients
        weights[:] = read_array(state, "weights", np.float64, *weights.shape, is_signed=True)
        squares[:] = read_array(state, "squared_gradients", np.float64, *squares.shape)
        self.df[:], self.class_counts[:] = df, counts

    @property
    def _arrays(self) -> tuple[FloatMatrix, FloatMatrix]:
        return self.values, self.class_counts

    def _allocate_rows(self, term_ids: IntArray | None, row_count: int, count_width: int) -> None:
        values = allocate_aligned((row_count, 2 * self._half_width))
        self._assign(term_ids, values, np.zeros((row_count, count_width)))

    def _assign(
        self, term_ids: IntArray | None, values: FloatMatrix, class_counts: FloatMatrix
    ) -> None:
        ids = np.arange(len(values) - 1) if term_ids is None else term_ids
        self.row_indices: IndexArray = np.zeros(ids.max(initial=-1) + 2, np.uint32)
        self.row_indices[ids] = np.arange(1, len(values))
        self.term_ids, self.values, self.class_counts = term_ids, values, class_counts
