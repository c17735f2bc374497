"""Subtract reviews from an engine, and remove the terms that no review holds any more."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from stream_fs.compiled.jit import FloatArray, FloatTensor
from stream_fs.counts.cells import COUNT
from stream_fs.counts.subtraction import subtract_reviews
from stream_fs.engine.core import Engine
from stream_fs.engine.keys import get_tombstones
from stream_fs.reviews import ReviewBatch
from stream_fs.text.tokenized import TokenizedBatch

# Rounding leaves at most this fraction of the total weight in a count that should be 0.
_ROUNDING_ERROR = 1e-14
# A review that has decayed below this may have vanished from a count in the rounding of later ones.
# It is then assumed to be learned, and no longer keeps a term of an unlearned review in the model.
_NEGLIGIBLE_WEIGHT = 1e-8


def unlearn_batch(engine: Engine, batch: ReviewBatch) -> int:
    """Unlearn `batch` in one atomic step, and return the number of reviews subtracted."""
    chunks = engine.tokenize(batch)
    return engine.run_atomically(engine.lock, _unlearn_chunks, engine, batch, chunks)


def _unlearn_chunks(engine: Engine, batch: ReviewBatch, chunks: Iterable[TokenizedBatch]) -> int:
    engine.flush_queue()
    clock, vocabulary, table = engine.clock, engine.vocabulary, engine.table
    is_learned, is_skipped = _match_keys(engine, batch)
    weights = clock.get_current_weights(batch) * ~is_skipped
    is_negligible = (weights < _NEGLIGIBLE_WEIGHT * batch.weights) & ~is_skipped
    is_learned |= is_negligible
    cells, totals = _get_cells(engine)
    unit, class_indices = clock.unit, batch.class_indices
    if table is None:
        # In a pipeline, a classifier has learned only the terms that were selected at the time.
        unit, class_indices, is_learned[:] = 1.0, (~batch.is_rated).astype(np.int64), True
    latest_weight = batch.weights.max(initial=0) / unit if engine.config.half_life else 0.0
    tolerance = _ROUNDING_ERROR * (totals.sum() + latest_weight)
    undercounts = vocabulary.evictions.get_undercounts(len(vocabulary))
    is_affected, stop = np.zeros(len(vocabulary), bool), 0
    for tokenized in chunks:
        encoded = vocabulary.encode(tokenized)
        rows = slice(stop, stop := stop + encoded.review_count)
        if not vocabulary.evictions.count:
            has_unknown_term = np.diff(encoded.offsets) < np.diff(tokenized.offsets)
            weights[rows] *= is_learned[rows] | ~has_unknown_term
        stored_weights = subtract_reviews(
            cells,
            totals,
            undercounts,
            encoded,
            class_indices[rows],
            weights[rows] / unit,
            is_learned[rows].view(np.uint8),
            tolerance,
        )
        weights[rows], is_affected[encoded.entries["id"]] = stored_weights * unit, True
        for component in engine.components:
            component.unlearn(encoded, batch.class_indices[rows], weights[rows])
        if table is not None and table.sample is not None:
            table.sample.remove_reviews(encoded, stored_weights)
    if batch.keys is not None:
        engine.keys.add(np.hstack([batch.keys, get_tombstones(batch.keys)]))
    unlearned_count = min(int(((weights > 0) | is_negligible).sum()), clock.review_count)
    clock.review_count -= unlearned_count
    affected_ids = np.flatnonzero(is_affected)
    if table is not None and unlearned_count:
        table.restore_invariants(affected_ids)
    remaining = cells[:, affected_ids, COUNT].sum(axis=0)
    removed_ids = affected_ids[remaining <= _NEGLIGIBLE_WEIGHT * latest_weight]
    if unlearned_count or len(removed_ids):
        engine.remove_terms(removed_ids)
    return unlearned_count


def _match_keys(engine: Engine, batch: ReviewBatch) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return which reviews are known by their keys, and which must not be subtracted."""
    store, is_skipped = engine.keys, np.zeros(len(batch), bool)
    if batch.keys is None:
        return np.zeros(len(batch), bool), is_skipped
    is_learned, tombstones = store.find_known(batch.keys), get_tombstones(batch.keys)
    if store.has_all_ids:
        is_skipped |= ~is_learned & (batch.keys[:, 0] != 0)
    if batch.skips_duplicates:
        is_skipped |= store.find_duplicates(tombstones)
    return is_learned & ~store.find_known(tombstones), is_skipped


def _get_cells(engine: Engine) -> tuple[FloatTensor, FloatArray]:
    """Return the table's counts or, without a table, a copy of the learner's df as one class."""
    if engine.table is not None:
        return engine.table.cells, engine.table.stored_totals
    assert engine.learner is not None
    term_count = len(engine.vocabulary)
    cells, df = np.zeros((2, term_count, 3)), engine.learner.table.df
    cells[0, :, COUNT] = df[1 : term_count + 1]
    return cells, np.array([df[0], 0.0])
