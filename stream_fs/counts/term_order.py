"""Orders of terms that do not depend on their ids.

Ids are assigned in order of first occurrence, which is the word order of the reviews. A model file
therefore renumbers the terms, and no result may depend on the order of the ids.
"""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled.jit import ONE, ByteArray, FloatArray, IntArray, UInt64Array, inline, kernel
from stream_fs.compiled.simd import PREFETCH_DISTANCE, prefetch
from stream_fs.counts.hash_index import HashIndex
from stream_fs.text.spans import PADDING_BYTES, copy_bytes

_HASH_MULTIPLIER = np.uint64(0x9E37_79B9_7F4A_7C15)
_MANTISSA_BITS = 52


class PackedTerms(NamedTuple):
    """Each column's term id, and the packed vocabulary."""

    ids: IntArray
    text: ByteArray
    bounds: IntArray


class TermOrder(NamedTuple):
    """The renumbering of the terms in an exported state."""

    ids: IntArray
    """The id in memory, by stored id."""
    stored_ids: IntArray
    """The inverse of `ids`."""

    @classmethod
    def from_ids(cls, ids: IntArray) -> TermOrder:
        stored_ids = np.empty_like(ids)
        stored_ids[ids] = np.arange(len(ids))
        return cls(ids, stored_ids)


def sort_by_term(columns: IntArray, terms: PackedTerms) -> IntArray:
    """Sort by the first eight bytes in NumPy, which uses SIMD, and then by the rest."""
    prefixes = _load_prefixes(columns, terms)
    order = np.argsort(prefixes)
    _sort_equal_prefixes(sorted_columns := columns[order], prefixes[order], terms)
    return sorted_columns


def sort_ids(ids: IntArray, index: HashIndex) -> IntArray:
    """Return `ids` in code point order of their terms."""
    return ids[sort_by_term(np.arange(len(ids)), PackedTerms(ids, index.text, index.bounds))]


def sort_by_frequency(df: FloatArray, index: HashIndex) -> IntArray:
    """Return all ids by descending ⌊log₂ df⌋, then by hash, then by text.

    The frequent terms are adjacent, so a loaded model keeps its cache locality.
    """
    keys, id_bits = ~df.view(np.uint64), len(df).bit_length()
    insert_hashes(keys, _MANTISSA_BITS, index.keys, 0)
    id_mask = np.uint64((1 << id_bits) - 1)
    keys &= ~id_mask
    keys |= np.arange(len(df), dtype=np.uint64)  # `sort` is several times faster than `argsort`
    keys.sort()
    ids = (keys & id_mask).view(np.int64)
    keys &= ~id_mask
    _sort_equal_prefixes(ids, keys, PackedTerms(np.arange(len(df)), index.text, index.bounds))
    return ids


@kernel
def insert_hashes(values: UInt64Array, bit_count: int, term_keys: UInt64Array, seed: int) -> None:
    """Replace the low bits of `values[i]` with a hash of term i that is equal in every process."""
    mask = (ONE << np.uint64(bit_count)) - ONE
    for term in range(len(values)):
        state = np.uint64(seed) * _HASH_MULTIPLIER
        for word in (term_keys[2 * term], term_keys[2 * term + 1]):
            state = (state ^ word ^ word >> np.uint64(32)) * _HASH_MULTIPLIER
            state ^= state >> np.uint64(32)
        values[term] = values[term] & ~mask | state * _HASH_MULTIPLIER >> np.uint64(64 - bit_count)


@kernel
def gather_terms(terms: PackedTerms) -> tuple[ByteArray, IntArray]:
    """Return the concatenated text of the distinct `terms.ids`, and their lengths."""
    ids, text, bounds = terms
    gathered, lengths = np.empty(len(text) + PADDING_BYTES, np.uint8), np.empty(len(ids), np.int64)
    end, distance = 0, int(np.int64(PREFETCH_DISTANCE))
    for i in range(len(ids)):
        prefetch(bounds, ids[min(i + 2 * distance, len(ids) - 1)])
        prefetch(text, bounds[ids[min(i + distance, len(ids) - 1)]])
        start, stop = bounds[ids[i]], bounds[ids[i] + 1]
        copy_bytes(text, start, stop, gathered, end)
        lengths[i], end = stop - start, end + stop - start
    return gathered[:end], lengths


@inline
def _is_term_less(column: np.uint64, other_column: np.uint64, terms: PackedTerms) -> bool:
    """Compare by code point, which is the order of the UTF-8 bytes."""
    ids, text, bounds = terms
    start, other_start = bounds[ids[column]], bounds[ids[other_column]]
    length = bounds[ids[column] + 1] - start
    other_length = bounds[ids[other_column] + 1] - other_start
    min_length, offset = min(length, other_length), 0
    while offset < min_length and text[start + offset] == text[other_start + offset]:
        offset += 1
    return bool(
        text[start + offset] < text[other_start + offset]
        if offset < min_length
        else length < other_length
    )


@inline
def _load_prefix(column: int, offset: int, terms: PackedTerms) -> np.uint64:
    """Return eight bytes of a term from `offset` as a big-endian integer, padded with zeros."""
    ids, text, bounds = terms
    start, stop, prefix = bounds[ids[column]] + offset, bounds[ids[column] + 1], np.uint64(0)
    for index in range(start, start + 8 * (stop > start)):
        byte = text[np.uint64(min(index, stop - 1))] * (index < stop)
        prefix = prefix << np.uint64(8) | np.uint64(byte)
    return prefix


@inline
def _sort_tied_terms(
    tied: IntArray, terms: PackedTerms, prefixes: UInt64Array, columns: UInt64Array
) -> None:
    """Sort columns in place, by bytes 8 to 15 and then by all. numba's sorts take no comparator.

    A bottom-up merge sort that alternates between the two halves of `prefixes` and `columns`.
    """
    count = np.uint64(len(tied))
    for i in range(count):
        prefixes[i], columns[i] = _load_prefix(tied[i], 8, terms), tied[i]
    width, source = ONE, np.uint64(0)
    while width < count:
        left, target = source, count - source
        while left < source + count:
            right = middle = min(left + width, source + count)
            stop = min(middle + width, source + count)
            while left < middle and right < stop:
                take_right = np.uint64(prefixes[right] < prefixes[left])
                if prefixes[right] == prefixes[left]:
                    take_right = np.uint64(_is_term_less(columns[right], columns[left], terms))
                smaller = left + (right - left) * take_right
                prefixes[target], columns[target] = prefixes[smaller], columns[smaller]
                left, right, target = left + ONE - take_right, right + take_right, target + ONE
            for remaining in range(left, middle) if left < middle else range(right, stop):
                prefixes[target], columns[target] = prefixes[remaining], columns[remaining]
                target += ONE
            left = stop
        width, source = width + width, count - source
    for i in range(count):
        tied[i] = columns[source + i]


@kernel
def _load_prefixes(columns: IntArray, terms: PackedTerms) -> UInt64Array:
    prefixes = np.empty(len(columns), np.uint64)
    for i in range(len(columns)):
        prefixes[i] = _load_prefix(columns[i], 0, terms)
    return prefixes


@kernel
def _sort_equal_prefixes(columns: IntArray, prefixes: UInt64Array, terms: PackedTerms) -> None:
    keys, scratch = np.empty(2 * len(columns), np.uint64), np.empty(2 * len(columns), np.uint64)
    start = 0
    for stop in range(1, len(columns) + 1):
        if stop == len(columns) or prefixes[stop] != prefixes[start]:
            if stop - start > 1:
                _sort_tied_terms(columns[start:stop], terms, keys, scratch)
            start = stop
