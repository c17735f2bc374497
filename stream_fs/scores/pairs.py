"""Distances between all pairs of sampled reviews.

A pair is visited only through its shared terms, and the distances of one review are stored at a
time. So no matrix is dense in the terms, and memory is not quadratic in the sample size.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from stream_fs.compiled.jit import FloatArray, IndexArray, IntArray, IntMatrix, inline, kernel
from stream_fs.scores.stats import TermStats, safe_subtract


class _CsrMatrix(NamedTuple):
    """A matrix in compressed sparse row format."""

    starts: IntArray
    columns: IndexArray
    values: FloatArray


class SampleMatrix:
    """A sample's reviews as a sparse matrix `tf`, whose columns are the terms `ids`."""

    def __init__(self, terms: TermStats) -> None:
        ids, tf, lengths, self.weights = terms.sample
        # The columns are sorted by term, so that the rounding of a sum does not depend on the ids.
        self.ids = terms.sort_ids(np.flatnonzero(counts := np.bincount(ids)))
        columns_by_id = np.zeros_like(counts)
        columns_by_id[self.ids] = np.arange(len(self.ids))
        columns = columns_by_id[ids]
        starts = np.cumulative_sum(lengths, include_initial=True)
        by_term = sparse.csr_array((tf, columns, starts), (len(lengths), len(self.ids))).T.tocsr()
        self.tf = by_term.T.tocsr()  # transposing twice is the fastest way to sort each row
        self._by_review, self._by_term = (
            _CsrMatrix(
                matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data
            )
            for matrix in (self.tf, by_term)
        )

    def compute_distance_ratios(self) -> FloatArray:
        """Return each term's Σ w_a·w_b·|tf_a − tf_b| / ‖a − b‖₁, over the pairs that differ."""
        l1_norms = np.asarray(self.tf.sum(axis=1), np.float64)
        proximity, overlap = _sum_inverse_distances(
            self._by_review, self._by_term, l1_norms, self.weights
        )
        # |x − y| = x + y − 2·min(x, y), and the minimum is 0 unless both reviews contain the term.
        return np.maximum(safe_subtract(proximity @ self.tf, 2 * overlap), 0)

    def find_neighbour_pairs(self, neighbour_count: int) -> tuple[IntArray, IntArray]:
        """Return the undirected edges of the Euclidean k-nearest-neighbour graph."""
        review_count = len(self.weights)
        squared_norms = np.asarray(self.tf.power(2).sum(axis=1), np.float64)
        nearest = _find_nearest_neighbours(
            self._by_review,
            self._by_term,
            squared_norms,
            max(min(neighbour_count, review_count - 1), 0),
        )
        pairs = np.broadcast_arrays(np.arange(review_count)[:, None], nearest)
        low, high = np.sort(np.reshape(pairs, (2, -1)), axis=0)
        return np.divmod(np.unique(low * review_count + high), max(review_count, 1))

    def compute_squared_differences(
        self, a: IntArray, b: IntArray, weights: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return Σ (tf_a − tf_b)² by pair `(a[i], b[i])`, and by term with the pairs weighted."""
        return _sum_squared_differences(self._by_review, len(self.ids), a, b, weights)


@inline
def _compute_overlaps(
    a: int,
    by_review: _CsrMatrix,
    by_term: _CsrMatrix,
    cursors: IntArray,
    use_minimum: bool,
    overlaps: FloatArray,
) -> None:
    """Write Σ tf_a·tf_b, or Σ min(tf_a, tf_b) if `use_minimum`, to `overlaps[b]` for all b > a.

    Must be called with a = 0, 1, 2, ...: `cursors` counts each term's reviews up to `a`.
    """
    starts, review_indices, values = by_term
    for b in range(a + 1, len(overlaps)):
        overlaps[b] = 0.0
    for entry in range(by_review.starts[a], by_review.starts[a + 1]):
        term, tf = by_review.columns[entry], by_review.values[entry]
        cursors[term] += 1
        for index in range(np.uint64(starts[term] + cursors[term]), np.uint64(starts[term + 1])):
            overlaps[review_indices[index]] += (
                min(tf, values[index]) if use_minimum else tf * values[index]
            )


@kernel
def _sum_inverse_distances(
    by_review: _CsrMatrix, by_term: _CsrMatrix, l1_norms: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """With c_ab = w_a·w_b / ‖a − b‖₁, return Σ_b c_ab by review and Σ c_ab·min(tf) by term."""
    starts, review_indices, values = by_term
    proximity, c = np.zeros(len(l1_norms)), np.zeros(len(l1_norms))
    overlap, cursors = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1, np.int64)
    for a in range(len(l1_norms)):
        _compute_overlaps(a, by_review, by_term, cursors, True, c)
        for b in range(a + 1, len(l1_norms)):
            distance = l1_norms[a] + l1_norms[b] - 2 * c[b]
            # A distance below this tolerance is rounding error.
            is_distinct = distance > 1e-13 * (l1_norms[a] + l1_norms[b]) + 1e-200
            c[b] = weights[a] * weights[b] / distance if is_distinct else 0.0
            proximity[a] += c[b]
            proximity[b] += c[b]
        for entry in range(by_review.starts[a], by_review.starts[a + 1]):
            term, tf, total = by_review.columns[entry], by_review.values[entry], 0.0
            for index in range(
                np.uint64(starts[term] + cursors[term]), np.uint64(starts[term + 1])
            ):
                total += min(tf, values[index]) * c[review_indices[index]]
            overlap[term] += total
    return proximity, overlap


@kernel
def _sum_squared_differences(
    by_review: _CsrMatrix, term_count: int, a: IntArray, b: IntArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    starts, terms, tf = by_review
    by_pair, by_term, differences = np.empty(len(a)), np.zeros(term_count), np.zeros(term_count)
    for pair in range(len(a)):
        total = 0.0
        for review, sign in ((a[pair], 1.0), (b[pair], -1.0)):
            for entry in range(np.uint64(starts[review]), np.uint64(starts[review + 1])):
                differences[terms[entry]] += sign * tf[entry]
        for review in (a[pair], b[pair]):
            for entry in range(np.uint64(starts[review]), np.uint64(starts[review + 1])):
                square, differences[terms[entry]] = differences[terms[entry]] ** 2, 0.0
                by_term[terms[entry]] += weights[pair] * square
                total += square
        by_pair[pair] = total
    return by_pair, by_term


@inline
def _insert_neighbour(
    nearest: IntArray, distances: FloatArray, review: int, distance: float
) -> None:
    """Insert `review` into `nearest`, sorted by `distances`. Earlier insertions win ties."""
    index = len(nearest)
    while index > 0 and distance < distances[index - 1]:
        index -= 1
        if index + 1 < len(nearest):
            nearest[index + 1], distances[index + 1] = nearest[index], distances[index]
    if index < len(nearest):
        nearest[index], distances[index] = review, distance


@kernel
def _find_nearest_neighbours(
    by_review: _CsrMatrix, by_term: _CsrMatrix, squared_norms: FloatArray, neighbour_count: int
) -> IntMatrix:
    nearest = np.zeros((len(squared_norms), neighbour_count), np.int64)
    distances = np.full((len(squared_norms), neighbour_count), np.inf)
    products, cursors = np.zeros(len(squared_norms)), np.zeros(len(by_term.starts) - 1, np.int64)
    for a in range(len(squared_norms) if neighbour_count else 0):
        _compute_overlaps(a, by_review, by_term, cursors, False, products)
        for b in range(a + 1, len(squared_norms)):
            distance = squared_norms[a] + squared_norms[b] - 2 * products[b]
            if distance < distances[a, neighbour_count - 1]:
                _insert_neighbour(nearest[a], distances[a], b, distance)
            if distance < distances[b, neighbour_count - 1]:
                _insert_neighbour(nearest[b], distances[b], a, distance)
    return nearest
