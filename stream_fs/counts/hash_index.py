"""The compiled hash index from terms to ids."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_fs.compiled.jit import (
    ONE,
    ByteArray,
    FloatArray,
    IndexArray,
    IntArray,
    UInt64Array,
    get_record_array_type,
    inline,
    kernel,
)
from stream_fs.compiled.simd import (
    LANE_COUNT,
    PREFETCH_DISTANCE,
    compare_equal,
    count_trailing_zeros,
    load_vector,
    prefetch,
)
from stream_fs.text.spans import PADDING_BYTES, SpanArray, copy_bytes
from stream_fs.text.tokenized import (
    HASH_BITS,
    KEY_PREFIX_BYTES,
    TokenizedBatch,
    has_equal_suffix,
    is_short_term,
)

_ID_BITS = np.uint64(64 - HASH_BITS)
_ID_MASK = (ONE << _ID_BITS) - ONE
_BUCKET_SIZE, _BLOCK_SIZE = np.uint64(LANE_COUNT), 256
_ENTRY_DTYPE = np.dtype(
    [("tf", np.float64), ("emphasis", np.float32), ("id", np.uint32)], align=True
)
_EntryArray = Annotated[NDArray[np.void], get_record_array_type(_ENTRY_DTYPE)]


class EncodedBatch(NamedTuple):
    """Reviews as distinct term ids with their frequencies."""

    entries: _EntryArray
    """Records of a term's `id`, and its `tf` and `emphasis` in the review."""
    offsets: IntArray
    """Review i has `entries[offsets[i] : offsets[i + 1]]`."""
    term_count: int
    """The size of the vocabulary after these reviews."""

    @property
    def review_count(self) -> int:
        return len(self.offsets) - 1


class HashIndex(NamedTuple):
    """The arrays of a `Vocabulary`. The load factor of `slots` is at most 0.5."""

    slots: UInt64Array
    """Open addressing, one vector per bucket. A slot is `hash << 32 | id + 1`, or 0 if empty."""
    keys: UInt64Array
    """The head and tail of term i, at indices 2i and 2i + 1."""
    text: ByteArray
    bounds: IntArray


@inline
def _get_home_bucket(term_hash: np.uint64, slots: UInt64Array) -> np.uint64:
    return (term_hash * np.uint64(len(slots))) >> np.uint64(HASH_BITS) & ~(_BUCKET_SIZE - ONE)


@inline
def _get_next_bucket(bucket: np.uint64, slots: UInt64Array) -> np.uint64:
    return (bucket + _BUCKET_SIZE) & np.uint64(len(slots) - 1)


@inline
def _insert_slot(slot_value: np.uint64, slots: UInt64Array) -> None:
    bucket = _get_home_bucket(slot_value >> _ID_BITS, slots)
    while slots[bucket + _BUCKET_SIZE - ONE]:
        bucket = _get_next_bucket(bucket, slots)
    slots[bucket + count_trailing_zeros(compare_equal(load_vector(slots, bucket), 0))] = slot_value


@kernel
def rehash_slots(old_slots: UInt64Array, slots: UInt64Array) -> UInt64Array:
    """Insert every occupied slot of `old_slots` into the larger table `slots`, and return it."""
    for slot_value in old_slots:
        if slot_value:
            _insert_slot(slot_value, slots)
    return slots


@kernel
def compact_index(index: HashIndex, term_count: int, kept_ids: IntArray) -> None:
    """Remove all terms except `kept_ids`, in place, and renumber those from 0."""
    slots, keys, text, bounds = index
    stored_ids, end = np.zeros(term_count + 1, np.uint32), 0
    for new_id in range(len(kept_ids)):
        old_id = kept_ids[new_id]
        start, stop = bounds[old_id], bounds[old_id + 1]
        bounds[new_id], stored_ids[old_id + 1] = end, new_id + 1
        keys[2 * new_id], keys[2 * new_id + 1] = keys[2 * old_id], keys[2 * old_id + 1]
        if start - end >= PADDING_BYTES:
            copy_bytes(text, start, stop, text, end)
        elif start > end:
            for offset in range(stop - start):
                text[end + offset] = text[start + offset]
        end += stop - start
    bounds[len(kept_ids)] = end
    # Starting after a non-full bucket, each entry is reinserted at or before its old slot.
    first_slot = LANE_COUNT
    while slots[first_slot - 1]:
        first_slot += LANE_COUNT
    pending = np.empty(min(_BLOCK_SIZE, len(slots)), np.uint64)
    for block_start in range(first_slot, first_slot + len(slots), len(pending)):
        pending_count = np.uint64(0)
        for unwrapped_slot in range(block_start, block_start + len(pending)):
            slot = np.uint64(unwrapped_slot & len(slots) - 1)
            stored_id = np.uint64(stored_ids[slots[slot] & _ID_MASK])
            pending[pending_count], slots[slot] = slots[slot] & ~_ID_MASK | stored_id, 0
            pending_count += np.uint64(stored_id != 0)
        for i in range(pending_count):
            _insert_slot(pending[i], slots)


@inline
def _find_candidates(slots: UInt64Array, terms: SpanArray, candidates: IndexArray) -> None:
    """Write each term's first hash match in its home bucket to `candidates`, or 0. Branch-free."""
    span_count = np.uint64(len(terms))
    for i in range(min(span_count, PREFETCH_DISTANCE)):
        prefetch(slots, _get_home_bucket(terms[i]["hash"], slots))
    for i in range(span_count):
        prefetch_index = min(i + PREFETCH_DISTANCE, span_count - ONE)
        prefetch(slots, _get_home_bucket(terms[prefetch_index]["hash"], slots))
        bucket = _get_home_bucket(terms[i]["hash"], slots)
        match_mask = compare_equal(load_vector(slots, bucket) >> _ID_BITS, terms[i]["hash"])
        lane = count_trailing_zeros(match_mask) & _BUCKET_SIZE - ONE
        stored_id = slots[bucket + lane] & _ID_MASK
        candidates[i] = (max(stored_id, ONE) - ONE) * np.uint64(match_mask != 0)


@inline
def _prefetch_candidates(index: HashIndex, candidates: IndexArray, i: np.uint64) -> None:
    """Prefetch the keys of upcoming candidates; for long terms, then the bounds, then the text."""
    _, keys, text, bounds = index
    bounds_id = np.uint64(candidates[i + PREFETCH_DISTANCE])
    text_id = np.uint64(candidates[i + (PREFETCH_DISTANCE >> ONE)])
    prefetch(keys, 2 * candidates[i + PREFETCH_DISTANCE + PREFETCH_DISTANCE])
    prefetch(bounds, bounds_id * np.uint64(not is_short_term(keys[bounds_id + bounds_id + ONE])))
    text_start = bounds[text_id * np.uint64(not is_short_term(keys[text_id + text_id + ONE]))]
    prefetch(text, text_start + KEY_PREFIX_BYTES)


@inline
def _matches_term(term_id: np.uint64, index: HashIndex, text: ByteArray, span: Any) -> bool:
    _, keys, index_text, bounds = index
    if (keys[term_id + term_id] ^ span["head"]) | (keys[term_id + term_id + ONE] ^ span["tail"]):
        return False
    return is_short_term(span["tail"]) or has_equal_suffix(
        text, span["start"], span["stop"], index_text, bounds[term_id], bounds[term_id + ONE]
    )


@inline
def _find_term(index: HashIndex, text: ByteArray, span: Any) -> np.uint64:
    """Return the id + 1 of the term at `span`, or 0 if it is not in `index`."""
    slots = index.slots
    bucket = _get_home_bucket(span["hash"], slots)
    while True:
        match_mask = compare_equal(load_vector(slots, bucket) >> _ID_BITS, span["hash"])
        while match_mask:
            stored_id = slots[bucket + count_trailing_zeros(match_mask)] & _ID_MASK
            if stored_id and _matches_term(stored_id - ONE, index, text, span):
                return np.uint64(stored_id)
            match_mask &= match_mask - ONE
        if not slots[bucket + _BUCKET_SIZE - ONE]:
            return np.uint64(0)
        bucket = _get_next_bucket(bucket, slots)


@inline
def _insert_term(term_id: np.uint64, index: HashIndex, text: ByteArray, span: Any) -> None:
    slots, keys, index_text, bounds = index
    copy_bytes(text, span["start"], span["stop"], index_text, bounds[term_id])
    bounds[term_id + ONE] = bounds[term_id] + span["stop"] - span["start"]
    keys[term_id + term_id], keys[term_id + term_id + ONE] = span["head"], span["tail"]
    _insert_slot(np.uint64(span["hash"]) << _ID_BITS | term_id + ONE, slots)


@kernel
def encode_reviews(
    index: HashIndex,
    term_count: int,
    batch: TokenizedBatch,
    weights: FloatArray,
    max_terms: int,
    ceiling: int,
) -> EncodedBatch:
    """Map terms to ids, inserting the unknown terms of reviews that have a non-zero weight.

    Stops after the first review that leaves `term_count` above `max_terms`. No term is inserted
    once it has reached `ceiling`.
    """
    text, bounds = batch.text, batch.offsets
    terms = batch.terms[bounds[0] : bounds[-1]]
    candidates = np.zeros(len(terms) + 2 * np.int64(PREFETCH_DISTANCE), np.uint32)
    _find_candidates(index.slots, terms, candidates)
    for span_index in range(min(len(terms), 2 * int(np.int64(PREFETCH_DISTANCE)))):
        prefetch(index.keys, 2 * candidates[span_index])
    entries, offsets = np.empty(len(terms), _ENTRY_DTYPE), np.zeros(len(bounds), np.int64)
    i, entry_count, review_count = np.uint64(0), np.uint64(0), 0
    while review_count < len(bounds) - 1 and (review_count == 0 or term_count <= max_terms):
        can_insert = review_count < len(weights) and weights[review_count] != 0
        review_count += 1
        while i < np.uint64(bounds[review_count] - bounds[0]):
            _prefetch_candidates(index, candidates, i)
            span, term_id = terms[i], np.uint64(candidates[i])
            i += ONE
            if not (term_count and _matches_term(term_id, index, text, span)):
                stored_id = _find_term(index, text, span)
                if stored_id:
                    term_id = stored_id - ONE
                elif can_insert and term_count < ceiling:
                    term_id, term_count = np.uint64(term_count), term_count + 1
                    _insert_term(term_id, index, text, span)
                else:
                    continue
            entry = entries[entry_count]
            entry["id"], entry["tf"], entry["emphasis"] = term_id, span["tf"], span["emphasis"]
            entry_count += ONE
        offsets[review_count] = entry_count
    return EncodedBatch(entries[:entry_count], offsets[: review_count + 1], term_count)
