"""Choose the terms to keep when a vocabulary exceeds `max_terms`, and bound the undercount."""

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IntArray, UInt64Array, kernel
from stream_fs.containers.state import State, read_array
from stream_fs.counts.hash_index import HashIndex
from stream_fs.counts.term_order import TermOrder, insert_hashes, sort_ids

# A hash of the term replaces these low bits of its priority, and so breaks ties.
_HASH_BITS = 24


def get_max_selected(max_terms: int) -> int:
    """Return the number of terms that can be protected from eviction. The rest is for new ones."""
    return max_terms * 9 // 10


def get_ceiling(max_terms: int) -> int:
    """Return `max_terms` plus room for the new terms of the review that causes an eviction."""
    return max_terms + min(max_terms // 4, 16_384)


def get_capacity(term_count: int, max_terms: int | None) -> int:
    """Return the capacity to allocate when `term_count` terms no longer fit.

    Unwritten pages take no memory, while each reallocation fragments the heap. So small tables
    grow fourfold, and the last reallocation, to `max_terms`, comes early.
    """
    capacity = max(min(4 * term_count, 1 << 22), 2 * term_count)
    if max_terms is not None and capacity > max_terms // 4:
        return max(get_ceiling(max_terms), term_count * 65 // 64)
    return capacity


class Evictions:
    """Space-Saving (Metwally, Agrawal and El Abbadi, 2005), evicting a quarter at a time.

    A term's priority is the upper bound of its true count. A new term is credited with the
    maximum undercount, so terms that no longer occur cannot keep it out.

    Attributes
    ----------
    count
        The number of terms evicted.
    bound
        An upper bound on the true count of an unknown term, and on any term's undercount.
    """

    def __init__(self) -> None:
        self.count, self.bound = 0, 0.0
        # The maximum undercount of the first terms. That of later ones is `bound`.
        self._undercounts: FloatArray = np.zeros(0)
        self._buffer: FloatArray = np.zeros(0)

    def get_undercount(self, ids: IntArray) -> float:
        """Return the maximum undercount of one term. `ids` is empty for an unknown term."""
        return float(self._undercounts[ids[ids < len(self._undercounts)]].min(initial=self.bound))

    def select_survivors(
        self, df: FloatArray, max_terms: int, protected_ids: IntArray, index: HashIndex
    ) -> IntArray:
        """Return the sorted ids to keep, and record the rest as evicted.

        `protected_ids` are distinct. The seed of the hash changes, so no term loses every tie.
        """
        size, known_count = len(df), len(self._undercounts)
        if len(self._buffer) < size:
            self._buffer = np.zeros(get_capacity(size, max_terms))
        buffer = self._buffer
        buffer[:known_count], buffer[known_count:size] = self._undercounts, self.bound
        priorities = (df + buffer[:size]).view(np.uint64)  # ordered as the non-negative floats are
        insert_hashes(priorities, _HASH_BITS, index.keys, self.count)
        if len(protected_ids) > (max_protected := get_max_selected(max_terms)):
            protected_ids = sort_ids(protected_ids, index)
            order = np.argsort(priorities[protected_ids], stable=True)
            protected_ids = protected_ids[order[-max_protected:]]
        priorities[protected_ids] |= np.uint64(1 << 63)
        kept_count = len(protected_ids) + (max_terms - len(protected_ids)) * 3 // 4
        kept_ids = _find_largest(priorities, kept_count, index)
        self.bound = max(self.bound, _find_max_evicted(df, buffer, kept_ids))
        compact_rows(buffer.reshape(-1, 1), kept_ids, size)
        self._undercounts = buffer[:kept_count]
        self.count += size - kept_count
        return kept_ids

    def add_skipped(self, skipped_count: int, weight: float, term_count: int) -> None:
        """Record the terms of one review for which a vocabulary of `term_count` had no room."""
        self._undercounts = self.get_undercounts(term_count)
        self.count, self.bound = self.count + skipped_count, self.bound + weight

    def remap_ids(self, kept_ids: IntArray) -> None:
        """Keep the bounds of the sorted `kept_ids`, after other terms were unlearned."""
        self._undercounts = self._undercounts[kept_ids[kept_ids < len(self._undercounts)]]

    def rescale(self, factor: float) -> None:
        """Multiply the bounds by the `factor` that was applied to all counts."""
        self.bound *= factor
        self._undercounts *= factor

    def merge(self, other: Evictions, id_map: IntArray, term_count: int, unit: float) -> None:
        """Add the bounds of `other` times `unit`. Its term i has the id `id_map[i]` here."""
        if other.count:
            added = np.full(term_count, other.bound)
            added[id_map] = other.get_undercounts(len(id_map))
            self._undercounts = self.get_undercounts(term_count) + added * unit
            self.bound += other.bound * unit
            self.count += other.count

    def get_undercounts(self, term_count: int) -> FloatArray:
        """Return the maximum undercount of every term in the vocabulary."""
        return np.append(
            self._undercounts, np.full(term_count - len(self._undercounts), self.bound)
        )

    def get_state(self, order: TermOrder) -> State:
        undercounts = self.get_undercounts(len(order.ids))[order.ids] if self.count else np.zeros(0)
        return {"count": self.count, "bound": self.bound, "undercounts": undercounts}

    def set_state(self, state: State, term_count: int) -> None:
        self.count, self.bound = int(state["count"]), float(state["bound"])
        self._undercounts = read_array(state, "undercounts", np.float64, None).copy()
        if len(self._undercounts) > term_count or not (self._undercounts <= self.bound).all():
            raise ValueError("array undercounts exceeds the vocabulary's size or the bound")


def _find_largest(priorities: UInt64Array, count: int, index: HashIndex) -> IntArray:
    """Return the sorted ids of the `count` largest `priorities`. The terms' text breaks ties."""
    threshold = np.partition(priorities, -count)[-count]
    is_kept = priorities >= threshold
    if excess_count := np.count_nonzero(is_kept) - count:
        is_kept[sort_ids(np.flatnonzero(priorities == threshold), index)[:excess_count]] = False
    return np.flatnonzero(is_kept)


@kernel
def _find_max_evicted(df: FloatArray, undercounts: FloatArray, kept_ids: IntArray) -> float:
    """Return the highest priority of a term that is not among the sorted `kept_ids`."""
    maximum, kept_index = 0.0, 0
    for term in range(len(df)):
        is_kept = kept_ids[min(kept_index, len(kept_ids) - 1)] == term
        maximum = max(maximum, (df[term] + undercounts[term]) * (not is_kept))
        kept_index += is_kept
    return maximum


def remap_term_ids(ids: IntArray, kept_ids: IntArray) -> tuple[IntArray, IntArray]:
    """Return the indices in `ids` of the terms that survive an eviction, and their new ids."""
    if not len(kept_ids):
        return kept_ids, kept_ids
    new_ids = np.searchsorted(kept_ids, ids)
    indices = np.flatnonzero(kept_ids.take(new_ids, mode="clip") == ids)
    return indices, new_ids[indices]


@kernel
def compact_rows(rows: FloatMatrix, kept_ids: IntArray, row_count: int) -> None:
    """Move the kept rows to the front, and zero the rest of the first `row_count` for reuse."""
    for row in range(len(kept_ids)):
        for column in range(rows.shape[1]):
            rows[row, column] = rows[kept_ids[row], column]
    for row in range(len(kept_ids), row_count):
        for column in range(rows.shape[1]):
            rows[row, column] = 0.0
