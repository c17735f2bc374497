"""Per-term, per-class counts and Welford moments."""

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, FloatTensor, IntArray
from stream_fs.containers.state import State, read_array
from stream_fs.counts.cells import (
    COUNT,
    MEAN,
    SQUARES,
    gather_field,
    merge_cells,
    pack_cells,
    unpack_cells,
    update_cells,
)
from stream_fs.counts.clock import Clock
from stream_fs.counts.eviction import compact_rows, get_capacity
from stream_fs.counts.hash_index import EncodedBatch
from stream_fs.counts.prefault import prefault_pages
from stream_fs.counts.sample import ReviewSample
from stream_fs.counts.term_order import TermOrder
from stream_fs.counts.vocabulary import Vocabulary
from stream_fs.reviews import ReviewBatch


class TermTable:
    """The statistics that the scoring methods read.

    The attributes hold stored counts. `totals` and the getters return effective counts, which are
    those times `clock.unit`. A class without reviews is never written, so it takes no memory.

    Attributes
    ----------
    cells
        By class, term id and field. The last class holds the unrated reviews.
    df
        Each term's count over the rated classes, so that a refresh can skip rare terms unread.
    stored_totals
        The total weight of each class's reviews.
    sample
        Whole reviews, if a pairwise method needs them.
    mention_log
        The log of `update_cells`. A `SurgeDetector` allocates and consumes it.
    """

    def __init__(self, class_count: int, vocabulary: Vocabulary, clock: Clock) -> None:
        self.vocabulary, self.clock = vocabulary, clock
        self.cells: FloatTensor = np.zeros((class_count + 1, 0, 3))
        self.df: FloatArray = np.zeros(0)
        self.stored_totals: FloatArray = np.zeros(class_count + 1)
        self.sample: ReviewSample | None = None
        self.mention_log: IntArray = np.zeros(1, np.int64)
        self._prefault_threshold = 60_000

    @property
    def totals(self) -> FloatArray:
        return self.stored_totals * self.clock.unit

    def get_field(self, field: int, ids: IntArray, class_indices: IntArray) -> FloatMatrix:
        """Return one field of the cells, by class and term."""
        unit = 1.0 if field == MEAN else self.clock.unit
        return gather_field(self.cells, field, ids, class_indices, unit)

    def get_counts(self, ids: IntArray) -> FloatMatrix:
        """Return the counts by rated class and term."""
        return self.get_field(COUNT, ids, np.arange(len(self.stored_totals) - 1))

    def get_df(self, ids: IntArray | slice, rated_only: bool) -> FloatArray:
        stored_df = self.get_stored_df(ids, rated_only)
        return stored_df if (unit := self.clock.unit) == 1 else stored_df * unit

    def get_stored_df(self, ids: IntArray | slice, rated_only: bool) -> FloatArray:
        if rated_only or not self.stored_totals[-1]:
            return self.df[ids]
        return np.asarray(self.df[ids] + self.cells[-1, ids, COUNT])

    def update(self, encoded: EncodedBatch, batch: ReviewBatch) -> None:
        """Count the reviews in `encoded`, which are the first of `batch`."""
        if encoded.term_count > len(self.df):
            self._grow()
        if encoded.term_count > self._prefault_threshold:
            self._prefault(encoded.term_count)
        weights = self.clock.get_stored_weights(batch, encoded.review_count)
        update_cells(
            self.cells,
            self.df,
            self.stored_totals,
            encoded,
            batch.class_indices,
            weights,
            self.mention_log,
        )
        if self.sample is not None:
            self.sample.update(encoded, weights, self.clock)

    def rescale(self, factor: float) -> None:
        """Multiply the stored counts by `factor`."""
        term_count = len(self.vocabulary)
        for class_index in np.flatnonzero(self.stored_totals):
            self.cells[class_index, :term_count, COUNT] *= factor
            self.cells[class_index, :term_count, SQUARES] *= factor
        self.df[:term_count] *= factor
        self.stored_totals *= factor
        if self.sample is not None:
            self.sample.rescale(factor)

    def restore_invariants(self, ids: IntArray) -> None:
        """Recompute `df` after a subtraction from the cells of `ids`.

        An inexact subtraction can leave any count above its class's total, so those are lowered.
        """
        changed_ids = [ids]
        for class_cells, total in zip(self.cells, self.stored_totals, strict=True):
            excess_ids = np.flatnonzero(class_cells[: len(self.vocabulary), COUNT] > total)
            class_cells[excess_ids, COUNT] = total
            class_cells[excess_ids, MEAN:] *= total > 0
            changed_ids.append(excess_ids)
        ids = np.concatenate(changed_ids)
        self.df[ids] = self.cells[:-1, ids, COUNT].sum(axis=0)

    def remap_ids(self, kept_ids: IntArray, old_term_count: int) -> None:
        """Move the row of term `kept_ids[i]` to row i, after an eviction."""
        for class_index in np.flatnonzero(self.stored_totals):
            compact_rows(self.cells[class_index], kept_ids, old_term_count)
        compact_rows(self.df.reshape(-1, 1), kept_ids, old_term_count)
        if self.sample is not None:
            self.sample.remap_ids(kept_ids)

    def merge(self, other: TermTable, id_map: IntArray, unit: float) -> None:
        """Add the stored counts of `other` times `unit`. Its term i has the id `id_map[i]` here."""
        self._grow()
        for class_index in np.flatnonzero(other.stored_totals):
            merge_cells(self.cells[class_index], other.cells[class_index], id_map, unit)
        self.df[id_map] += other.df[: len(id_map)] * unit
        self.stored_totals += other.stored_totals * unit
        if self.sample is not None and other.sample is not None:
            self.sample.merge(other.sample, id_map, unit)

    def get_state(self, order: TermOrder) -> State:
        return {
            "totals": self.stored_totals.copy(),
            "df": self.df[order.ids],
            "classes": [
                pack_cells(class_cells, order.ids) if total else None
                for class_cells, total in zip(self.cells, self.stored_totals, strict=True)
            ],
            "sample": self.sample and self.sample.get_state(order),
        }

    def set_state(self, state: State) -> None:
        term_count = len(self.vocabulary)
        self._grow()
        self.stored_totals[:] = read_array(state, "totals", np.float64, len(self.stored_totals))
        self.df[:term_count] = read_array(state, "df", np.float64, term_count)
        for class_cells, class_state in zip(self.cells, state["classes"], strict=True):
            if class_state is not None:
                unpack_cells(class_state, class_cells[:term_count])
        if state["sample"] is not None:
            self.sample = self.sample or ReviewSample()
            self.sample.set_state(state["sample"], term_count)

    def _grow(self) -> None:
        """Reallocate, if the vocabulary has more terms than the arrays have rows."""
        term_count, old_capacity = len(self.vocabulary), len(self.df)
        if term_count > old_capacity:
            capacity = get_capacity(term_count, self.vocabulary.max_terms)
            cells, df = np.zeros((len(self.stored_totals), capacity, 3)), np.zeros(capacity)
            for class_index in np.flatnonzero(self.stored_totals):
                cells[class_index, :old_capacity] = self.cells[class_index]
            df[:old_capacity] = self.df
            self.cells, self.df = cells, df

    def _prefault(self, term_count: int) -> None:
        self._prefault_threshold = term_count * 5 // 4
        arrays = [*(self.cells[index] for index in np.flatnonzero(self.stored_totals)), self.df]
        rows = slice(term_count, term_count * 3 // 2)
        prefault_pages([array[rows].reshape(-1).view(np.uint64) for array in arrays])
