"""The columnar batch in which reviews travel from a source or an estimator to the engine."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_fs.containers.inputs import read_column, validate_weight
from stream_fs.containers.metadata import read_label, read_timestamp, read_timestamps
from stream_fs.containers.sizes import MAX_BATCH_BYTES, batch_by_size, get_memory_size
from stream_fs.errors import InputError, map_reviews
from stream_fs.scale import Rating, Scale
lazy from stream_fs.text.tokenized import TokenizedBatch

# A `type` statement keeps the import lazy, so that reading a file compiles no kernel.
type _TermCounts = TokenizedBatch | None

# A batch of a stream ends here or at `MAX_BATCH_BYTES`, which bounds the memory of a reader.
BATCH_SIZE = 10_000


@dataclass(slots=True)
class ReviewBatch:
    """Reviews as columns of equal length, with ratings and weights validated against a scale.

    Attributes
    ----------
    texts
        Each review's text, as the caller passed it. The tokenizer validates it.
    class_indices
        Each rating's index on `scale`; `len(scale)` for an unrated review.
    weights
        The sample weights.
    term_counts
        The terms of reviews that arrive as counts. `texts` is then not read.
    timestamps
        Unix seconds; NaN for a review without a timestamp.
    review_ids, groups
        None for a review without one.
    keys
        The duplicate keys of each review, as `engine/keys.py` builds them.
    skips_duplicates
        Whether a review with a known key is skipped. Its keys are stored either way.
    """

    scale: Scale
    texts: Sequence[Any]
    class_indices: NDArray[np.int64]
    weights: NDArray[np.float64]
    term_counts: _TermCounts = None
    timestamps: NDArray[np.float64] | None = None
    review_ids: Sequence[str | None] | None = None
    groups: Sequence[str | None] | None = None
    keys: NDArray[np.uint64] | None = None
    skips_duplicates: bool = True

    @classmethod
    def from_review(cls, scale: Scale, text: Any, rating: Any, weight: Any) -> Self:
        """Return a batch of one review."""
        class_indices = np.array([scale.get_class_index(rating)])
        return cls(scale, [text], class_indices, np.array([validate_weight(weight)]))

    @classmethod
    def from_columns(
        cls, scale: Scale, texts: Sequence[Any] = (), ratings: Any = (), weights: Any = None
    ) -> Self:
        """Return a batch. `weights` is a column, one number for all reviews, or None for 1."""

        def read_values(column: Any, name: str) -> list[Any]:
            return _validate_length(read_column(column), len(texts), name)

        class_indices = scale.get_class_indices(read_values(ratings, "ratings"))
        if isinstance(weights, Iterable):
            weights = np.array(map_reviews(validate_weight, read_values(weights, "weights")), float)
        else:
            weights = np.full(len(texts), validate_weight(1.0 if weights is None else weights))
        return cls(scale, texts, class_indices, weights)

    def read_metadata(self, t: Any, review_id: Any, group: Any) -> None:
        """Set the columns that are not None. `t` and `group` may be one value for all reviews."""

        def read_labels(column: Any, name: str) -> list[str | None]:
            labels = map_reviews(partial(read_label, name), read_column(column))
            return _validate_length(labels, len(self), f"values of {name}")

        if _is_column(t):
            self.timestamps = _validate_length(read_timestamps(t), len(self), "values of t")
        elif t is not None:
            self.timestamps = np.full(len(self), read_timestamp(t))
        if review_id is not None:
            self.review_ids = read_labels(review_id, "review_id")
        if group is not None:
            self.groups = read_labels(group if _is_column(group) else [group] * len(self), "group")

    @property
    def ratings(self) -> list[Rating | None]:
        """Each review's rating as the scale declares it; None for an unrated review."""
        return list(np.array((*self.scale.ratings, None), object)[self.class_indices].tolist())

    @property
    def is_rated(self) -> NDArray[np.bool_]:
        return self.class_indices < len(self.scale)

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: slice | NDArray[np.int64]) -> ReviewBatch:
        """Return the reviews in a slice, or at an array of distinct indices."""
        term_counts = self.term_counts
        if term_counts is not None and isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            term_counts = term_counts.get_slice(start, stop - start)
        elif term_counts is not None and not isinstance(rows, slice):
            term_counts = term_counts.take(rows)
        return ReviewBatch(
            self.scale,
            _take_rows(self.texts, rows),
            self.class_indices[rows],
            self.weights[rows],
            term_counts,
            _take_rows(self.timestamps, rows),
            _take_rows(self.review_ids, rows),
            _take_rows(self.groups, rows),
            _take_rows(self.keys, rows),
            self.skips_duplicates,
        )

    def split_runs(self, mask: NDArray[np.bool_]) -> Iterator[tuple[bool, ReviewBatch]]:
        """Yield each run of reviews with the same value in `mask`, after that value."""
        starts = np.flatnonzero(np.diff(mask, prepend=~mask[:1])).tolist()
        for start, stop in pairwise([*starts, len(self)]):
            yield bool(mask[start]), self[start:stop]


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _validate_length[T: Sized](values: T, review_count: int, name: str) -> T:
    if len(values) != review_count:
        raise InputError(f"got {review_count:,} reviews but {len(values):,} {name}")
    return values


def _take_rows(column: Any, rows: slice | NDArray[np.int64]) -> Any:
    if column is None:
        return None
    if isinstance(rows, slice) or isinstance(column, np.ndarray):
        return column[rows]
    return list(map(column.__getitem__, rows.tolist()))


class ReviewRun(NamedTuple):
    """Consecutive reviews of a file, and the mean size of a row in that part of the file.

    The optional columns are those of `ReviewBatch`.
    """

    texts: list[str]
    ratings: list[Rating]
    mean_size: float
    timestamps: NDArray[np.float64] | None = None
    review_ids: list[str | None] | None = None
    groups: list[str | None] | None = None

    def to_batch(self, scale: Scale) -> ReviewBatch:
        batch = ReviewBatch.from_columns(scale, self.texts, self.ratings)
        return replace(
            batch, timestamps=self.timestamps, review_ids=self.review_ids, groups=self.groups
        )


def split_pairs[T](
    pairs: Iterable[tuple[str, T]], size: int = BATCH_SIZE
) -> Iterator[tuple[list[str], list[T]]]:
    """Split a stream of (text, value) pairs into columns of at most `size` rows.

    If a value is the row that contains the text, all of it counts towards the size of a batch.
    """
    for batch in batch_by_size(pairs, _get_pair_size, size, MAX_BATCH_BYTES):
        yield [text for text, _ in batch], [value for _, value in batch]


def _get_pair_size(pair: tuple[Any, Any]) -> int:
    text, value = pair
    if isinstance(value, (list, dict)):
        return get_memory_size(value)
    return len(text) if isinstance(text, str) else 0  # the tokenizer reports it


def concatenate_runs(runs: Iterable[ReviewRun]) -> Iterator[ReviewRun]:
    """Join the runs of one file into fewer, of bounded size. The last may be empty."""
    pending: list[ReviewRun] = []
    review_count, size = 0, 0.0
    for run in runs:
        pending.append(run)
        review_count, size = review_count + len(run.texts), size + len(run.texts) * run.mean_size
        if review_count >= BATCH_SIZE or size >= MAX_BATCH_BYTES:
            yield _join_runs(pending)
            pending, review_count, size = [], 0, 0.0
    yield _join_runs(pending) if pending else ReviewRun([], [], 0.0)


def _join_runs(runs: list[ReviewRun]) -> ReviewRun:
    def join_column(parts: Any) -> Any:
        if isinstance(parts[0], np.ndarray):
            return np.concatenate(parts)
        return list(chain.from_iterable(parts)) if isinstance(parts[0], list) else parts[0]

    return runs[0] if len(runs) == 1 else ReviewRun(*map(join_column, zip(*runs, strict=True)))


def batch_reviews(
    pairs: Iterable[tuple[str, Any]], scale: Scale, size: int = BATCH_SIZE
) -> Iterator[ReviewBatch]:
    """Split a stream of (text, rating) pairs into batches of at most `size` reviews."""
    return (ReviewBatch.from_columns(scale, *columns) for columns in split_pairs(pairs, size))
