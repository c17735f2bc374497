"""The protocol through which files, standard input and Kafka supply reviews."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stream_fs.estimators.source_offsets import SourceOffsets
from stream_fs.io.inference.columns import ColumnMapping
from stream_fs.io.options import ReadOptions
from stream_fs.io.records import JsonObject
from stream_fs.io.reviews import MessageCallback, TextValidator
from stream_fs.reviews import BATCH_SIZE, ReviewBatch
from stream_fs.scale import Scale

# Takes the files that will be read; a live source has none.
type ProgressFactory = Callable[[Sequence[Path]], AbstractContextManager[Progress]]


class Progress(Protocol):
    """Receives the progress of one source."""

    def track_rows[T](
        self, rows: Iterable[T], get_bytes_read: Callable[[], int], interval: int = ...
    ) -> Iterator[T]:
        """Yield the rows of one file, and track its byte offset every `interval` rows."""

    def start_reviews(self, review_count: int) -> None:
        """Track the progress through this many reviews, instead of through the files' bytes."""

    def add_reviews(self, review_count: int) -> None:
        """Count reviews that the consumer has processed."""


@dataclass(frozen=True)
class ReadContext:
    """The options and callbacks that a consumer passes to each of its sources.

    Attributes
    ----------
    validate_text
        Raises `InputError` for a text that exceeds the model's limits.
    on_message
        Receives messages for the user.
    batch_size
        The maximum number of reviews in a batch.
    on_columns
        Receives the columns of each file, and of each kind of message.
    source_state
        JSON values that a source leaves to the next run. Unlike offsets, they may contain text.
    """

    options: ReadOptions
    validate_text: TextValidator
    on_message: MessageCallback
    open_progress: ProgressFactory
    batch_size: int = BATCH_SIZE
    is_stop_requested: Callable[[], bool] = bool
    on_columns: Callable[[ColumnMapping], object] = bool
    source_state: JsonObject = field(default_factory=dict)

    @property
    def scale(self) -> Scale:
        assert self.options.scale is not None, "a source requires options.scale"
        return self.options.scale


@dataclass
class SourceBatch:
    """A possibly empty batch of reviews, and the source offsets after it.

    Attributes
    ----------
    unrated
        The origin and the record of each unrated review. Only a live source yields those.
    rejects
        The invalid messages, each with its origin and the reason.
    skipped
        The number of other rows without a review, by reason.
    has_time_of_day
        For a live source with dates, whether each date as written has a time other than 00:00:00.
    duplicate_count
        The number of reviews that the source left out as known.
    known_keys
        The duplicate keys of reviews that the model has learned without storing them.
    """

    reviews: ReviewBatch
    offsets: SourceOffsets
    unrated: Sequence[tuple[JsonObject, Any]] = ()
    rejects: Sequence[JsonObject] = ()
    skipped: Counter[str] = field(default_factory=Counter)
    has_time_of_day: NDArray[np.bool_] | None = None
    duplicate_count: int = 0
    known_keys: NDArray[np.uint64] | None = None


class Source(Protocol):
    """A stream of reviews.

    Attributes
    ----------
    can_replay
        Whether a later run can read the reviews after a checkpoint again.
    """

    can_replay: bool

    def read_batches(self, offsets: SourceOffsets, context: ReadContext) -> Generator[SourceBatch]:
        """Yield the reviews after `offsets`, until the source ends or a stop is requested."""
