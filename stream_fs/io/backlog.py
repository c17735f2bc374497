"""The reviews of whole files, which can then be read in any order."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_fs.compiled.jit import FloatArray, IntArray
from stream_fs.containers.sizes import MAX_BATCH_BYTES
from stream_fs.engine.deduplication import MAX_KEYS, KeyStore
from stream_fs.engine.keys import ReviewHashes
from stream_fs.io.spool import StringSpool
from stream_fs.reviews import BATCH_SIZE, ReviewBatch, ReviewRun
from stream_fs.scale import Scale

# Every zone's midnight is a multiple of this.
_ZONE_STEP_SECONDS = 900
_DAY_SECONDS = 86_400


class _Columns(NamedTuple):
    class_indices: NDArray[np.int16]
    character_counts: NDArray[np.int32]
    timestamps: FloatArray


class Backlog:
    """The rows of several files, numbered consecutively. Their texts are spooled.

    Call `add_file` for each file and then `finish`, which sets the attributes.

    Attributes
    ----------
    class_indices, timestamps, hashes
        The columns of all rows. A missing timestamp is NaN.
    """

    def __init__(self, scale: Scale) -> None:
        self.scale, self._row_count = scale, 0
        self._texts, self._review_ids, self._groups = StringSpool(), StringSpool(), StringSpool()
        self._parts: list[_Columns] = []
        self._file_hashes: list[ReviewHashes] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for spool in (self._texts, self._review_ids, self._groups):
            spool.close()

    def add_file(self, runs: Iterable[ReviewRun]) -> range:
        """Add the result of `concatenate_runs` for one file, and return its rows."""
        start, first_part = self._row_count, len(self._parts)
        parts = [self._add_run(run) for run in runs]
        hashes = ReviewHashes.concatenate(parts)
        hashes.hash_windows()
        timestamps = np.concatenate([part.timestamps for part in self._parts[first_part:]])
        if _has_time_of_day(timestamps):
            hashes.hash_times(timestamps, True)
        self._file_hashes.append(hashes)
        return range(start, self._row_count)

    def finish(self) -> None:
        self.hashes = ReviewHashes.concatenate(self._file_hashes)
        columns = map(np.concatenate, zip(*self._parts, strict=True))
        self.class_indices, self._character_counts, self.timestamps = columns
        self._parts, self._file_hashes = [], []

    def split_rows(self, rows: IntArray, size: int) -> Iterator[IntArray]:
        """Split `rows` into batches of at most `size`. A batch of long texts ends earlier."""
        start = 0
        while start < len(rows):
            lengths = np.cumsum(self._character_counts[rows[start : start + size]])
            stop = start + min(int(np.searchsorted(lengths, MAX_BATCH_BYTES)) + 1, size)
            yield rows[start:stop]
            start = stop

    def filter_duplicates(self, rows: IntArray) -> IntArray:
        """Return `rows` without the reviews that repeat an earlier one among them."""
        store, parts = KeyStore(), self.split_rows(rows, BATCH_SIZE)
        store.reserve(min(3 * len(rows), MAX_KEYS))
        return np.concatenate(
            [rows[:0], *(part[~store.add(self.hashes.build_keys(part))] for part in parts)]
        )

    def get_batch(self, rows: IntArray) -> ReviewBatch:
        """Return the reviews at `rows`, without their keys."""

        def get_labels(spool: StringSpool) -> list[str | None] | None:
            return [label or None for label in spool.take(rows)] if len(spool) else None

        timestamps = self.timestamps[rows]
        return ReviewBatch(
            self.scale,
            self._texts.take(rows),
            self.class_indices[rows].astype(np.int64),
            np.ones(len(rows)),
            timestamps=None if np.isnan(timestamps).all() else timestamps,
            review_ids=get_labels(self._review_ids),
            groups=get_labels(self._groups),
        )

    def _add_run(self, run: ReviewRun) -> ReviewHashes:
        count, class_indices = len(run.texts), self.scale.get_class_indices(run.ratings)
        self._row_count += count
        self._texts.extend(run.texts)
        lengths = np.fromiter(map(len, run.texts), np.int32, count)
        for spool, labels in ((self._review_ids, run.review_ids), (self._groups, run.groups)):
            if labels is not None or len(spool):
                padding = [""] * (self._row_count - len(spool) - len(labels or ()))
                spool.extend(padding + (strings := [label or "" for label in labels or ()]))
                lengths[: len(strings)] += np.fromiter(map(len, strings), np.int32)
        timestamps = np.full(count, np.nan) if run.timestamps is None else run.timestamps
        self._parts.append(_Columns(class_indices.astype(np.int16), lengths, timestamps))
        return ReviewHashes.from_columns(run.texts, class_indices, run.review_ids)


def _has_time_of_day(timestamps: FloatArray) -> bool:
    """Return False for dates alone: midnight in one zone, with or without summer time."""
    times = np.unique(timestamps[~np.isnan(timestamps)] % _DAY_SECONDS)
    return len(times) > 2 or bool((times % _ZONE_STEP_SECONDS).any())
