"""The mapping between terms and their internal ids."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_fs.compiled.jit import ByteArray, FloatArray, IntArray
from stream_fs.compiled.simd import LANE_COUNT, allocate_aligned
from stream_fs.containers.state import State, read_array
from stream_fs.counts.eviction import Evictions, get_capacity, get_ceiling
from stream_fs.counts.hash_index import (
    EncodedBatch,
    HashIndex,
    compact_index,
    encode_reviews,
    rehash_slots,
)
from stream_fs.counts.term_order import (
    PackedTerms,
    TermOrder,
    gather_terms,
    sort_by_frequency,
    sort_ids,
)
from stream_fs.text.spans import PADDING_BYTES, Spans, create_span_array, defer_unpack
from stream_fs.text.tokenized import TokenizedBatch, aggregate_spans, tokenize_terms

# Kernels treat a review without a weight as read-only.
NO_WEIGHTS = np.zeros(0)


def ensure_capacity(
    array: NDArray[Any], row_count: int, max_spare: int = sys.maxsize
) -> NDArray[Any]:
    """Return `array` if it has `row_count` rows, or else a larger copy padded with zeros.

    The copy has at most `max_spare` more rows than requested.
    """
    if row_count <= len(array):
        return array
    capacity = max(row_count, min(2 * len(array), row_count + max_spare))
    grown = allocate_aligned((capacity, *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown


class Vocabulary:
    """Assigns consecutive ids, from 0, to distinct terms.

    The terms are concatenated in one buffer, in id order. The hash index is rebuilt from that
    buffer and is never stored.

    Attributes
    ----------
    has_ceiling
        Whether one review can take the size only up to `get_ceiling(max_terms)`.
    """

    def __init__(self, max_terms: int | None = None) -> None:
        self.max_terms, self.has_ceiling, self.evictions = max_terms, False, Evictions()
        self._size = 0
        self._index = HashIndex(
            np.zeros(2 * LANE_COUNT, np.uint64),
            np.zeros(2, np.uint64),
            np.zeros(PADDING_BYTES, np.uint8),
            np.zeros(2, np.int64),
        )

    def __len__(self) -> int:
        return self._size

    @property
    def exceeds_limit(self) -> bool:
        return self.max_terms is not None and self._size > self.max_terms

    def get_packed(self) -> tuple[ByteArray, IntArray]:
        """Return views of the text buffer and of `bounds`; term i is at `bounds[i : i + 2]`."""
        bounds = self._index.bounds[: self._size + 1]
        return self._index.text[: bounds[-1]], bounds

    def get_terms(self, ids: IntArray) -> list[str]:
        return self.defer_terms(ids)()

    def defer_terms(self, ids: IntArray) -> Callable[[], list[str]]:
        """Return a function that decodes these terms. Later evictions do not affect it."""
        return defer_unpack(self._index.text, self._index.bounds[ids], self._index.bounds[ids + 1])

    def get_ids(self, terms: Sequence[str]) -> IntArray:
        """Return the ids of the known terms among `terms`."""
        return self.encode(tokenize_terms(terms)).entries["id"].astype(np.int64)

    def sort_ids(self, ids: IntArray) -> IntArray:
        """Return `ids` in code point order of their terms, which is the same after loading."""
        return sort_ids(ids, self._index)

    def get_storage_order(self, df: FloatArray) -> TermOrder:
        """Return an order that depends only on the terms and their `df`."""
        return TermOrder.from_ids(sort_by_frequency(df, self._index))

    def filter_known(self, terms: Sequence[str]) -> list[str]:
        """Return the known terms among the distinct `terms`, in order."""
        return self.get_terms(self.get_ids(terms))

    def encode(self, tokenized: TokenizedBatch) -> EncodedBatch:
        """Return reviews as term ids, without their unknown terms."""
        return encode_reviews(self._index, self._size, tokenized, NO_WEIGHTS, sys.maxsize, 0)

    def add(self, tokenized: TokenizedBatch, weights: FloatArray) -> EncodedBatch:
        """Return reviews as term ids, after adding the terms of those with a non-zero weight.

        The result ends with the first review that takes the size above `max_terms`.
        """
        return self._add(tokenized, weights, self.max_terms)

    def add_packed(self, text: ByteArray, bounds: IntArray) -> IntArray:
        """Add distinct terms in the format of `get_packed`, even past the limit. Return the ids."""
        count = len(bounds) - 1
        offsets = np.append(np.arange(0, count, 256), count)  # short reviews aggregate fastest
        padded, bounds = (
            np.pad(text, (0, PADDING_BYTES)),
            bounds.copy(),
        )  # the inputs may be read-only
        spans = Spans(padded, create_span_array(bounds[:-1], bounds[1:], np.ones(count)), offsets)
        chunks = aggregate_spans(spans).iter_chunks()
        ids = (self._add(chunk, np.ones(len(offsets)), None).entries["id"] for chunk in chunks)
        return np.concatenate([np.zeros(0, np.int64), *ids])

    def evict(self, df: FloatArray, protected_ids: IntArray) -> IntArray:
        """Remove the rarest unprotected terms. Return the old ids of the rest, by new id."""
        max_terms = self.max_terms or len(df)
        kept_ids = self.evictions.select_survivors(df, max_terms, protected_ids, self._index)
        self.compact(kept_ids)
        return kept_ids

    def compact(self, kept_ids: IntArray) -> None:
        """Keep only the sorted `kept_ids`, and renumber them from 0."""
        compact_index(self._index, self._size, kept_ids)
        self._size = len(kept_ids)

    def merge(self, other: Vocabulary, unit: float) -> IntArray:
        """Add the terms of `other`, whose counts are scaled by `unit`. Return their ids here."""
        id_map = self.add_packed(*other.get_packed())
        self.evictions.merge(other.evictions, id_map, self._size, unit)
        return id_map

    def get_state(self, order: TermOrder) -> State:
        text, lengths = gather_terms(PackedTerms(order.ids, self._index.text, self._index.bounds))
        evictions = self.evictions.get_state(order)
        return {"text": text, "lengths": lengths.astype(np.uint32), "evictions": evictions}

    def set_state(self, state: State) -> None:
        lengths = read_array(state, "lengths", np.uint32, None)
        bounds = np.cumulative_sum(lengths, dtype=np.int64, include_initial=True)
        self.add_packed(read_array(state, "text", np.uint8, bounds.item(-1)), bounds)
        if self._size != len(lengths):
            raise ValueError("the vocabulary contains a duplicate term")
        self.evictions.set_state(state["evictions"], self._size)

    def _add(
        self, tokenized: TokenizedBatch, weights: FloatArray, limit: int | None
    ) -> EncodedBatch:
        max_added = tokenized.offsets.item(-1) - tokenized.offsets.item(0)
        if limit is not None and self._size + max_added > limit:
            max_added = max(limit - self._size, 0) + int(np.diff(tokenized.offsets).max())
            if self.has_ceiling:
                max_added = min(max_added, get_ceiling(limit) - self._size)
        ceiling = self._size + max_added
        self._reserve(ceiling, tokenized.byte_count, limit)
        encoded = encode_reviews(
            self._index, self._size, tokenized, weights, limit or sys.maxsize, ceiling
        )
        self._size = encoded.term_count
        return encoded

    def _reserve(self, term_count: int, added_bytes: int, limit: int | None) -> None:
        slots, keys, text, bounds = self._index
        byte_count = bounds.item(self._size) + added_bytes + PADDING_BYTES
        if 2 * term_count <= min(len(slots), len(keys)) and byte_count <= len(text):
            return
        if 2 * term_count > len(slots):
            slot_count = 1 << (2 * term_count).bit_length()
            slots = rehash_slots(slots, allocate_aligned((slot_count,), np.uint64))
        if 2 * term_count > len(keys):
            capacity = get_capacity(term_count, limit)
            keys = ensure_capacity(keys, 2 * capacity)
            bounds = ensure_capacity(bounds, len(keys) // 2 + 1)
            text = ensure_capacity(text, byte_count * capacity // term_count)
        self._index = HashIndex(slots, keys, ensure_capacity(text, byte_count), bounds)
