"""A bounded store of the keys of `keys.py`, and the filter that skips known reviews."""

import numpy as np
from numpy.typing import NDArray

from stream_fs.compiled.jit import (
    ONE,
    ByteArray,
    IndexArray,
    UInt64Array,
    UInt64Matrix,
    inline,
    kernel,
)
from stream_fs.containers.state import State, read_array
from stream_fs.engine.keys import FLAG_MASK, WINDOW_SIZE
from stream_fs.reviews import ReviewBatch

MAX_KEYS = 5_000_000
_MIN_CAPACITY = 1_024
_SECONDARY_SHIFT = np.uint64(WINDOW_SIZE)


class KeyStore:
    """Keys in order of insertion, with a hash index. When it is full, the oldest eighth is dropped.

    An entry has the flags of every key with its hash. It takes 8 bytes and 1.5 slots of 4 bytes,
    and the arrays grow by an eighth, so that a key takes at most 16 bytes.

    Attributes
    ----------
    has_all_ids
        Whether every review that was learned has a key by id here.
    """

    def __init__(self) -> None:
        self.has_all_ids, self._size = True, 0
        self._entries: UInt64Array = np.zeros(0, np.uint64)
        self._slots: IndexArray = np.zeros(1, np.uint32)

    def __len__(self) -> int:
        return self._size

    def find_known(self, keys: UInt64Matrix) -> NDArray[np.bool_]:
        """Return whether each row of `keys` matches a stored review."""
        return _find_rows(self._entries, self._slots, keys).view(bool)

    def find_duplicates(self, keys: UInt64Matrix) -> NDArray[np.bool_]:
        """Return whether each row of `keys` matches a stored review or an earlier row."""
        is_known = self.find_known(keys)
        if len(keys) == 1:
            return is_known
        batch_store = KeyStore()
        batch_store.reserve(min(np.count_nonzero(keys) + keys.shape[1], MAX_KEYS))
        return is_known | batch_store.add(keys)

    def add(self, keys: UInt64Matrix) -> NDArray[np.bool_]:
        """Insert the rows in order, and return whether each matched a review before it."""
        is_known, start = np.zeros(len(keys), np.uint8), 0
        while True:
            self._size, row_count = _insert_rows(
                self._entries, self._slots, self._size, keys[start:], is_known[start:]
            )
            if (start := start + row_count) == len(keys):
                return is_known.view(bool)
            if len(self._entries) < MAX_KEYS:
                self.reserve(min(max(self._size * 9 // 8, _MIN_CAPACITY), MAX_KEYS))
            else:
                self._assign(self._entries[MAX_KEYS // 8 : self._size], MAX_KEYS)
                self.has_all_ids = False

    def reserve(self, capacity: int) -> None:
        self._assign(self._entries[: self._size], capacity)

    def merge(self, other: KeyStore) -> None:
        self.add(other.get_state()["entries"][:, None])
        self.has_all_ids &= other.has_all_ids

    def count_shared(self, other: KeyStore) -> int:
        """Return the number of entries of `other` that match here: about one per shared review."""
        return int(self.find_known(other.get_state()["entries"][:, None]).sum())

    def get_state(self) -> State:
        entries = self._entries[: self._size].copy()
        return {"count": self._size, "entries": entries, "has_all_ids": self.has_all_ids}

    def set_state(self, state: State) -> None:
        entries = read_array(state, "entries", np.uint64, state["count"])[-MAX_KEYS:]
        self._assign(entries, len(entries))
        self.has_all_ids = bool(state["has_all_ids"])

    def _assign(self, entries: UInt64Array, capacity: int) -> None:
        self._entries = np.zeros(capacity, np.uint64)
        self._slots = np.zeros(capacity * 3 // 2 + 1, np.uint32)
        rows = np.require(entries, requirements=["C", "A", "W"]).reshape(-1, 1)
        flags = np.zeros(len(rows), np.uint8)
        self._size, _ = _insert_rows(self._entries, self._slots, 0, rows, flags)


class DuplicateFilter:
    """Removes the duplicates from one batch that has keys.

    The keys are stored only as `reviews` are learned, so an interrupted call loses no review.
    """

    def __init__(self, store: KeyStore, batch: ReviewBatch) -> None:
        assert batch.keys is not None
        self._store, self._keys = store, batch.keys
        rows = np.arange(len(batch))
        if batch.skips_duplicates:
            rows = rows[~store.find_duplicates(batch.keys)]
        self.reviews = batch if len(rows) == len(batch) else batch[rows]
        self._rows, self._learned_count, self._stored_count = rows, 0, 0

    def store_keys(self, learned_count: int) -> None:
        """Store the keys of the next `learned_count` reviews, and of the duplicates among them."""
        rows = self._rows[self._learned_count :]
        stop = rows[learned_count] if learned_count < len(rows) else len(self._keys)
        self._store.add(self._keys[self._stored_count : stop])
        self._store.has_all_ids &= bool(self._keys[rows[:learned_count], 0].all())
        self._learned_count, self._stored_count = self._learned_count + learned_count, stop


def remove_duplicates(store: KeyStore, batch: ReviewBatch) -> ReviewBatch:
    """Return the new reviews of `batch`, and store all its keys at once."""
    if batch.keys is None:
        return batch
    duplicates = DuplicateFilter(store, batch)
    duplicates.store_keys(len(duplicates.reviews))
    return duplicates.reviews


@inline
def _find_slot(entries: UInt64Array, slots: IndexArray, key: np.uint64) -> np.uint64:
    """Return the slot of the entry with the hash of `key`, or else an empty one, by linear probing.

    A slot holds the entry's index + 1.
    """
    slot_count = np.uint64(len(slots))
    slot = (key >> np.uint64(32)) * slot_count >> np.uint64(32)
    while slots[slot] and (entries[slots[slot] - ONE] ^ key) > FLAG_MASK:
        slot = slot + ONE if slot + ONE < slot_count else np.uint64(0)
    return slot


@inline
def _has_match(entry: np.uint64, key: np.uint64) -> bool:
    """A primary flag matches both kinds, and a secondary flag only a primary one."""
    flags = key & FLAG_MASK
    primary = flags & (FLAG_MASK >> _SECONDARY_SHIFT)
    return bool(entry & (primary | primary << _SECONDARY_SHIFT | flags >> _SECONDARY_SHIFT))


@kernel
def _find_rows(entries: UInt64Array, slots: IndexArray, keys: UInt64Matrix) -> ByteArray:
    is_known = np.zeros(len(keys), np.uint8)
    for row in range(len(keys)):
        for column in range(keys.shape[1]):
            key = keys[row, column]
            index = slots[_find_slot(entries, slots, key)] if key else np.uint32(0)
            if index and _has_match(entries[index - ONE], key):
                is_known[row] = 1
                break
    return is_known


@kernel
def _insert_rows(
    entries: UInt64Array, slots: IndexArray, size: int, keys: UInt64Matrix, is_known: ByteArray
) -> tuple[int, int]:
    """Insert rows while a whole one fits. Return the new size and the number of rows inserted."""
    for row in range(len(keys)):
        if size + keys.shape[1] > len(entries):
            return size, row
        for column in range(keys.shape[1]):
            key = keys[row, column]
            if key:
                slot = _find_slot(entries, slots, key)
                if not slots[slot]:
                    size += 1
                    slots[slot] = size
                is_known[row] |= _has_match(entries[slots[slot] - ONE], key)
                entries[slots[slot] - ONE] |= key
    return size, len(keys)
