"""The keys by which a review is recognised as a duplicate.

A review has up to three kinds of key, from strongest to weakest: by id, by time and by content. The
strongest that it has is *primary*, and the others are *secondary*. Two reviews match if they share
a key that is primary in at least one. So ids decide between two sources that have them, and a
source without ids is still compared with one that has them.

A key is a 54-bit hash above 10 flag bits, of which one is set: bit p if it is primary, and bit
5 + p if it is secondary. p is the review's index in a window of consecutive reviews, and otherwise
0. The value 0 is no key. Model files store keys, so the hashes must not change.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from stream_fs.compiled.jit import (
    ONE,
    ByteArray,
    FloatArray,
    IntArray,
    UInt64Array,
    UInt64Matrix,
    inline,
    kernel,
)
from stream_fs.reviews import ReviewBatch
from stream_fs.text.joined import encode_texts
from stream_fs.text.word_count import find_long_texts

WINDOW_SIZE = 5
FLAG_MASK = np.uint64((1 << 2 * WINDOW_SIZE) - 1)

_MULTIPLIER = np.uint64(0x9E37_79B9_7F4A_7C15)
_WINDOW_WEIGHTS = _MULTIPLIER ** np.arange(1, WINDOW_SIZE + 1, dtype=np.uint64)
_TOMBSTONE_MASK = np.uint64(0xC2B2_AE3D_27D4_EB4F) & ~FLAG_MASK
_MIN_LONG_WORD_COUNT = 6


@dataclass
class ReviewHashes:
    """What the keys of a sequence of reviews are built from. A hash of 0 is missing.

    Attributes
    ----------
    content, by_id, by_time
        The hashes of the text and rating: alone, with the id, and with the time.
    is_long
        Whether the content alone identifies the review.
    windows
        The hash of the `WINDOW_SIZE` consecutive reviews of a file that end at this one.
    """

    content: UInt64Array
    by_id: UInt64Array
    by_time: UInt64Array
    is_long: NDArray[np.bool_]
    windows: UInt64Array

    @classmethod
    def from_columns(
        cls, texts: Sequence[str], class_indices: IntArray, review_ids: Sequence[str | None] | None
    ) -> Self:
        encoded = encode_texts(texts)
        content = hash_encoded(encoded, class_indices)
        missing = np.zeros(len(content), np.uint64)
        by_id = missing if review_ids is None else _hash_ids(content, review_ids)
        return cls(content, by_id, missing, find_long_texts(encoded, _MIN_LONG_WORD_COUNT), missing)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        def join_column(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
            if any(array.any() for array in arrays):
                return np.concatenate(arrays)
            return np.zeros(sum(map(len, arrays)), arrays[0].dtype)  # unwritten pages are free

        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return parts[0] if len(parts) == 1 else cls(*map(join_column, columns))

    def hash_windows(self) -> None:
        """Compute `windows`, given that these are the reviews of one file."""
        if len(self.content) < WINDOW_SIZE:
            return
        view = sliding_window_view(self.content, WINDOW_SIZE)
        hashes = view @ _WINDOW_WEIGHTS
        # A window that can overlap itself, as in "good", "good", ..., would match its own
        # continuation. Each occurrence in a file therefore gets a hash of its own.
        has_period_3 = (view[:, 0] == view[:, 3]) & (view[:, 1] == view[:, 4])
        periodic = np.flatnonzero((view[:, 0] == view[:, 4]) | has_period_3)
        periodic = periodic[np.argsort(hashes[periodic], kind="stable")]
        occurrences = np.arange(len(periodic)) - np.searchsorted(hashes[periodic], hashes[periodic])
        hashes[periodic] += occurrences.view(np.uint64) * _MULTIPLIER
        self.windows = np.pad(hashes, (WINDOW_SIZE - 1, 0))

    def hash_times(self, timestamps: FloatArray, has_time_of_day: NDArray[np.bool_] | bool) -> None:
        """Compute `by_time` from whole seconds, since a spreadsheet drops the fractions."""
        seconds = np.floor(np.nan_to_num(timestamps).round(2)).astype(np.int64).view(np.uint64)
        has_time = ~np.isnan(timestamps) & has_time_of_day
        self.by_time = (self.content + seconds * _MULTIPLIER) * _MULTIPLIER * has_time

    def get_identities(self) -> UInt64Array:
        """Return the hash of each review's primary key; 0 if it is known only by its windows."""
        weaker = np.where(self.by_time, self.by_time, self.content * self.is_long)
        return np.where(self.by_id, self.by_id, weaker)

    def build_keys(self, rows: IntArray) -> UInt64Matrix:
        """Return the keys of the reviews at `rows`, one row each, with the id's key first."""
        columns = self.content, self.by_id, self.by_time, self.windows
        return _build_keys(rows, *columns, self.is_long.view(np.uint8))


def hash_encoded(encoded: Iterable[bytes], seeds: IntArray | UInt64Array) -> UInt64Array:
    """Hash each text with its seed. Carriage returns are ignored, since saving changes them."""
    stripped = (text.replace(b"\r", b"") for text in encoded)
    return np.fromiter(map(xxh3_64_intdigest, stripped, seeds.tolist(), strict=True), np.uint64)


def build_id_keys(content: UInt64Array, review_ids: Sequence[str | None]) -> UInt64Matrix:
    """Return the keys of reviews that are compared by id alone."""
    hashes = _hash_ids(content, review_ids)[:, None]
    return np.where(hashes, hashes & ~FLAG_MASK | ONE, 0)


def build_message_keys(
    batch: ReviewBatch, has_time_of_day: NDArray[np.bool_] | None
) -> UInt64Matrix:
    """Return the keys of reviews that come from a live source, and so have no windows."""
    hashes = ReviewHashes.from_columns(batch.texts, batch.class_indices, batch.review_ids)
    if batch.timestamps is not None and has_time_of_day is not None:
        hashes.hash_times(batch.timestamps, has_time_of_day)
    return hashes.build_keys(np.arange(len(batch)))


def get_tombstones(keys: UInt64Matrix) -> UInt64Matrix:
    """Return the keys that mark these reviews as unlearned."""
    return np.where(keys, keys ^ _TOMBSTONE_MASK, 0)


def _hash_ids(content: UInt64Array, review_ids: Sequence[str | None]) -> UInt64Array:
    hashes = hash_encoded(encode_texts(review_id or "" for review_id in review_ids), content)
    return np.where(list(map(bool, review_ids)), hashes, 0)


@inline
def _create_key(hash_value: np.uint64, flag_index: int) -> np.uint64:
    return hash_value & ~FLAG_MASK | ONE << np.uint64(flag_index) if hash_value else hash_value


@kernel
def _build_keys(
    rows: IntArray,
    content: UInt64Array,
    by_id: UInt64Array,
    by_time: UInt64Array,
    windows: UInt64Array,
    is_long: ByteArray,
) -> UInt64Matrix:
    keys = np.zeros((len(rows), 2 + WINDOW_SIZE), np.uint64)
    for index, row in enumerate(rows):
        keys[index, 0] = _create_key(by_id[row], 0)
        keys[index, 1] = _create_key(by_time[row], WINDOW_SIZE * (by_id[row] != 0))
        first_flag = WINDOW_SIZE * ((by_id[row] | by_time[row]) != 0)
        if is_long[row]:
            keys[index, 2] = _create_key(content[row], first_flag)
            continue
        for position in range(WINDOW_SIZE):
            # Past the end of a file are the first rows of the next, at which no window ends.
            end = row + WINDOW_SIZE - 1 - position
            if end < len(windows):
                keys[index, 2 + position] = _create_key(windows[end], first_flag + position)
    return keys
