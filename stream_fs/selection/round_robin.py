"""Round-robin selection: each ranking in turn contributes its next best term."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled.jit import ByteArray, FloatArray, FloatMatrix, IntArray, kernel
from stream_fs.counts.term_order import PackedTerms, sort_by_term

# The bits of a rounded score are a multiple of this.
_QUANTUM = 1 << 19


class SelectedTerms(NamedTuple):
    """The selected terms, in selection order."""

    ids: IntArray
    scores: FloatArray
    rankings: IntArray
    depth: int
    """The number of terms that were read from the longest ranking, or more."""


def select_round_robin(
    scores: FloatMatrix, ids: IntArray, k: int, max_depth: int, text: ByteArray, bounds: IntArray
) -> SelectedTerms:
    """Select up to `k` of `ids`, given `scores` by ranking and the packed vocabulary.

    Only each ranking's best `max_depth` terms are certain to be read. `k` always suffices.
    """
    rounded = _round_scores(scores)
    is_top = rounded >= get_kth_scores(rounded, max_depth)[:, None]
    # With the candidates in term order, a stable sort by score also breaks the ties.
    candidates = sort_by_term(np.flatnonzero(is_top.any(axis=0)), PackedTerms(ids, text, bounds))
    queues = [np.zeros(0, np.int64)]
    for ranking, is_candidate in zip(rounded, is_top, strict=True):
        columns = candidates[is_candidate[candidates]]
        queues.append(columns[_argsort_descending(ranking[columns])])
    queue_bounds = np.cumsum([*map(len, queues)])
    selected, rankings, depth = _interleave_rankings(
        np.concatenate(queues), queue_bounds, len(ids), k
    )
    return SelectedTerms(ids[selected], scores[rankings, selected], rankings, depth)


def get_kth_scores(scores: FloatMatrix, k: int) -> FloatArray:
    """Return each ranking's k-th largest score, ignoring NaN, or -inf if it has fewer than `k`."""
    has_nan = np.isnan(scores).any()
    rankings = (np.compress(~np.isnan(row), row) if has_nan else row for row in scores)
    return np.array([np.partition(row, -k)[-k] if len(row) >= k else -np.inf for row in rankings])


def _round_scores(scores: FloatMatrix) -> FloatMatrix:
    """Round to about ten digits, so that bits that depend on summation order cannot break ties."""
    bits = np.ascontiguousarray(scores).view(np.int64) + _QUANTUM // 2
    bits &= -_QUANTUM
    return bits.view(np.float64)


def _argsort_descending(rounded: FloatArray) -> IntArray:
    """Sort stably. Store each index in the low bits of its score: `sort` beats `argsort`."""
    if len(rounded) > _QUANTUM:
        return np.argsort(-rounded, stable=True)
    magnitudes = np.abs(rounded).view(np.int64)  # these integers are ordered as the floats are
    keys = np.where(rounded > 0, -magnitudes, magnitudes) + np.arange(len(rounded))
    keys.sort()
    return keys & (_QUANTUM - 1)


@kernel
def _interleave_rankings(
    columns: IntArray, bounds: IntArray, column_count: int, k: int
) -> tuple[IntArray, IntArray, int]:
    """Ranking r is `columns[bounds[r] : bounds[r + 1]]`."""
    is_selected = np.zeros(column_count, np.uint8)
    selected, rankings = np.empty(k, np.int64), np.empty(k, np.int64)
    selected_count, rank, has_candidates = 0, 0, True
    while has_candidates:
        has_candidates = False
        for ranking in range(len(bounds) - 1):
            index = bounds[ranking] + rank
            if selected_count < k and index < bounds[ranking + 1]:
                selected[selected_count], rankings[selected_count] = columns[index], ranking
                selected_count += is_selected[columns[index]] == 0
                is_selected[columns[index]], has_candidates = 1, True
        rank += 1
    return selected[:selected_count], rankings[:selected_count], rank
