"""Choose the order in which the reviews of files are learned: by date, and never by rating."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_fs.compiled.jit import IntArray
from stream_fs.io.backlog import Backlog

# A run of one rating counts as sorted if random order gives one as long with this probability.
_MAX_RUN_PROBABILITY = 1e-6
_MIN_SORTED_FRACTION = 0.05


def is_sorted_by_rating(class_indices: NDArray[Any]) -> bool:
    """Return whether ratings change under half as often as in random order, or form long runs.

    >>> is_sorted_by_rating(np.repeat([0, 4], 9)), is_sorted_by_rating(np.array([0, 4, 4] * 6))
    (True, False)
    """
    if not (review_count := len(class_indices)):
        return False
    shares = np.bincount(class_indices) / review_count
    run_starts = np.flatnonzero(np.diff(class_indices, prepend=-1))
    if len(run_starts) - 1 < review_count * (1 - shares @ shares) / 2:
        return True
    lengths = np.diff(run_starts, append=review_count)
    log_probabilities = lengths * np.log(shares[class_indices[run_starts]]) + math.log(review_count)
    is_improbable = log_probabilities < math.log(_MAX_RUN_PROBABILITY)
    return bool(lengths[is_improbable].sum() >= _MIN_SORTED_FRACTION * review_count)


def shuffle_rows(rows: IntArray) -> IntArray:
    """Return `rows` in a seeded order. A model file can hold an unfinished run in this order."""
    return rows[np.argsort(np.random.RandomState([0]).random_sample(len(rows)), kind="stable")]


def order_rows(
    backlog: Backlog, given: IntArray, files: Sequence[tuple[range, bool]]
) -> tuple[IntArray, str | None]:
    """Return the `given` rows in learning order, and a message if that is not their own.

    `files` has each file's rows, and whether its dates may order them. A review without a date
    follows those of its own and earlier files.
    Reviews with equal timestamps, or without any, keep their order unless it is sorted by rating.
    """
    sort_keys, latest = np.full(len(backlog.timestamps), -np.inf), -np.inf
    for rows, uses_dates in files:
        timestamps = backlog.timestamps[rows.start : rows.stop] if uses_dates else np.array(np.nan)
        latest = np.fmax.reduce(timestamps, axis=None, initial=latest)
        sort_keys[rows.start : rows.stop] = np.where(np.isnan(timestamps), latest, timestamps)

    def sort_by_date(rows: IntArray) -> IntArray:
        return rows[np.argsort(sort_keys[rows], kind="stable")]

    ordered = sort_by_date(given)
    # Sorting overlapping exports by date puts the copies of a review next to each other.
    identities = backlog.hashes.get_identities()[ordered]
    is_first = (np.diff(identities, prepend=np.uint64(0)) != 0) | (identities == 0)
    if is_sorted_by_rating(backlog.class_indices[ordered[is_first]]):
        shuffled = sort_by_date(shuffle_rows(given))
        if not np.array_equal(shuffled, ordered):
            scope = "they" if latest == -np.inf else "those with equal dates"
            return shuffled, f"The reviews are sorted by rating, so {scope} are shuffled."
    is_reordered = not np.array_equal(ordered, given)
    return ordered, "The reviews are learned oldest first." if is_reordered else None
