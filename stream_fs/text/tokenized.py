"""Aggregate each review into its distinct terms, hashed for vocabulary lookup."""

import secrets
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from stream_fs.compiled.jit import ONE, ByteArray, IntArray, UInt64Array, inline, kernel, subroutine
from stream_fs.text.joined import JoinedTexts, encode_texts, join_encoded
from stream_fs.text.ngrams import build_ngrams
from stream_fs.text.normalise import normalise_text
from stream_fs.text.patterns import apply_patterns
from stream_fs.text.scanner import CHARACTER_KINDS, scan_tokens
from stream_fs.text.spans import SpanArray, Spans, create_term_spans

# The vocabulary reserves capacity for all terms of a chunk, so large batches are split into chunks.
CHUNK_SIZE = 512
HASH_BITS = 32
KEY_PREFIX_BYTES = 15

_HASH_MULTIPLIER = np.uint64(0x9E37_79B9_7F4A_7C15)
# A random seed prevents hash flooding by crafted reviews. No result depends on it, and hashes are
# never persisted.
_HASH_SEED = secrets.randbits(62)


class TokenizedBatch(NamedTuple):
    """Like `Spans`, but each term occurs once per review, with its total frequency and its hash."""

    text: ByteArray
    terms: SpanArray
    byte_count: int
    """An upper bound on the bytes that any slice of this batch adds to a vocabulary."""
    offsets: IntArray

    @property
    def review_count(self) -> int:
        return len(self.offsets) - 1

    def get_slice(self, start: int, size: int) -> TokenizedBatch:
        """Return a view of up to `size` reviews from index `start`."""
        if start == 0 and size >= self.review_count:
            return self
        return TokenizedBatch(
            self.text, self.terms, self.byte_count, self.offsets[start : start + size + 1]
        )

    def take(self, rows: IntArray) -> TokenizedBatch:
        """Return the reviews at `rows`, which are distinct."""
        starts, lengths = self.offsets[rows], np.diff(self.offsets)[rows]
        offsets = np.cumulative_sum(lengths, include_initial=True)
        indices = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
        return TokenizedBatch(self.text, self.terms[indices], self.byte_count, offsets)

    def hash_reviews(self) -> UInt64Array:
        """Return a hash of each review's terms and frequencies, independent of order and seed."""
        terms = self.terms[self.offsets[0] : self.offsets[-1]]
        hashes = np.zeros(len(terms), np.uint64)
        for field in (terms["head"], terms["tail"], terms["tf"].view(np.uint64)):
            hashes = (hashes ^ field ^ field >> np.uint64(32)) * _HASH_MULTIPLIER
            hashes ^= hashes >> np.uint64(32)
        sums = np.cumulative_sum(hashes, include_initial=True)
        return np.asarray(np.diff(sums[self.offsets - self.offsets[0]]))

    def iter_chunks(self) -> Iterator[TokenizedBatch]:
        """Yield views of up to `CHUNK_SIZE` consecutive reviews."""
        return (
            self.get_slice(start, CHUNK_SIZE) for start in range(0, self.review_count, CHUNK_SIZE)
        )


def aggregate_spans(spans: Spans) -> TokenizedBatch:
    """Sum the spans of equal terms within each review, in order of first occurrence.

    The result reuses the arrays of `spans`, which are modified in place.
    """
    return _hash_and_aggregate(spans, _HASH_SEED)


def tokenize_texts(texts: Sequence[str], ngrams: int, emphasise: bool) -> TokenizedBatch:
    """Normalise `texts` and match patterns, then scan, hash and aggregate in one kernel call."""
    joined = join_encoded(encode_texts(map(normalise_text, texts)))
    emoticon_bounds = apply_patterns(joined)
    return _tokenize_joined(
        joined, len(texts), emoticon_bounds, ngrams, emphasise, CHARACTER_KINDS, _HASH_SEED
    )


def tokenize_terms(terms: Sequence[str]) -> TokenizedBatch:
    """Return a batch of one review that contains `terms`."""
    return aggregate_spans(create_term_spans(terms, np.ones(len(terms)), np.array([0, len(terms)])))


@inline
def is_short_term(tail: np.uint64) -> bool:
    """Return whether the term fits in its head and tail: at most `KEY_PREFIX_BYTES` bytes."""
    return bool((tail & np.uint64(0xFF)) <= np.uint64(KEY_PREFIX_BYTES))


@inline
def has_equal_suffix(
    text: ByteArray, start: int, stop: int, other_text: ByteArray, other_start: int, other_stop: int
) -> bool:
    """Return whether two long terms with equal head and tail are equal in their remaining bytes."""
    is_equal, offset = stop - start == other_stop - other_start, KEY_PREFIX_BYTES
    while is_equal and start + offset < stop:
        word = _load_uint64(text, start + offset, stop)
        is_equal = word == _load_uint64(other_text, other_start + offset, other_stop)
        offset += 8
    return is_equal


@inline
def _load_uint64(text: ByteArray, index: int, stop: int) -> np.uint64:
    """Load `text[index : min(index + 8, stop)]` into the most significant bytes of a uint64."""
    word = np.uint64(0)
    for offset in range(8):  # the compiler merges these into one load
        word |= np.uint64(text[np.uint64(index) + np.uint64(offset)]) << np.uint64(8 * offset)
    half_excess = np.uint64(4 * min(max(index + 8 - stop, 0), 8))  # a shift by 64 is undefined
    return word << half_excess << half_excess


@inline
def _mix_hash(state: np.uint64, word: np.uint64) -> np.uint64:
    state = (state ^ word) * _HASH_MULTIPLIER
    return state ^ (state >> np.uint64(32))


@inline
def _hash_spans(spans: Spans, seed: int) -> None:
    text, terms, _ = spans
    for i in range(len(terms)):
        term = terms[i]
        start, stop = term["start"], term["stop"]
        head = _load_uint64(text, start, stop)
        tail = _load_uint64(text, start + 8, min(stop, start + KEY_PREFIX_BYTES))
        tail |= np.uint64(min(stop - start, 255))
        state = _mix_hash(_mix_hash(np.uint64(seed), head), tail)
        index = start + KEY_PREFIX_BYTES
        while index < stop:
            state = _mix_hash(state, _load_uint64(text, index, stop))
            index += 8
        term["head"], term["tail"] = head, tail
        term["hash"] = (state * _HASH_MULTIPLIER) >> np.uint64(64 - HASH_BITS)


@inline
def _is_same_term(text: ByteArray, left: Any, right: Any) -> bool:
    return (left["head"] ^ right["head"]) | (left["tail"] ^ right["tail"]) == 0 and (
        is_short_term(left["tail"])
        or has_equal_suffix(text, left["start"], left["stop"], text, right["start"], right["stop"])
    )


@inline
def _get_slot_count(span_count: int) -> int:
    size = 512
    while size < 8 * span_count:
        size *= 2
    return size


@subroutine
def _merge_duplicates(spans: Spans) -> TokenizedBatch:
    """Merge each review's duplicate spans into the first, compacting `spans.terms` in place."""
    text, terms, bounds = spans
    max_span_count = 0
    for review in range(len(bounds) - 1):
        max_span_count = max(max_span_count, bounds[review + 1] - bounds[review])
    # A hash table of output index + 1. Entries of earlier reviews are treated as empty.
    slots = np.zeros(_get_slot_count(max_span_count), np.uint32)
    offsets = np.zeros(len(bounds), np.int64)
    term_count, byte_count = np.uint64(0), 0
    for review in range(len(bounds) - 1):
        review_start = term_count
        mask = np.uint64(_get_slot_count(bounds[review + 1] - bounds[review]) - 1)
        for span in range(np.uint64(bounds[review]), np.uint64(bounds[review + 1])):
            terms[term_count] = terms[span]
            current = terms[term_count]
            slot, tf, emphasis = current["hash"] & mask, current["tf"], current["emphasis"]
            current["tf"] = current["emphasis"] = 0
            # A branch on whether the term is new would be unpredictable. Instead, an empty slot
            # resolves to `term_count`, so a new term matches itself.
            while True:
                slot_value = np.uint64(slots[slot])
                is_occupied = np.uint64(slot_value > review_start)
                match_index = term_count - (term_count + ONE - slot_value) * is_occupied
                if _is_same_term(text, current, terms[match_index]):
                    break
                slot = (slot + ONE) & mask
            slots[slot] = match_index + ONE
            terms[match_index]["tf"] += tf
            terms[match_index]["emphasis"] += emphasis
            byte_count += current["stop"] - current["start"]
            term_count += np.uint64(match_index == term_count)
        offsets[review + 1] = term_count
    return TokenizedBatch(text, terms[:term_count], byte_count, offsets)


@kernel
def _hash_and_aggregate(spans: Spans, seed: int) -> TokenizedBatch:
    _hash_spans(spans, seed)
    return _merge_duplicates(spans)


@kernel
def _tokenize_joined(
    joined: JoinedTexts,
    review_count: int,
    emoticon_bounds: IntArray,
    ngrams: int,
    emphasise: bool,
    kinds: ByteArray,
    seed: int,
) -> TokenizedBatch:
    text = np.frombuffer(joined, np.uint8)
    spans = build_ngrams(scan_tokens(text, review_count, emoticon_bounds, ngrams, kinds), emphasise)
    _hash_spans(spans, seed)
    return _merge_duplicates(spans)
