"""Parse a table's rows into reviews, and account for the rows that give no review."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyarrow as pa

from stream_fs.errors import InputError, SourceError, quote_value
from stream_fs.io.cells import (
    INVALID_BYTES_MESSAGE,
    clean_cells,
    decode_cells,
    decode_optional_cells,
    find_unclean_cells,
    get_numbers,
    normalize_id,
)
from stream_fs.io.date_column import DateColumn
from stream_fs.io.inference.columns import infer_columns
from stream_fs.io.inference.profile import Column
from stream_fs.io.inference.ratings import OffScaleError, parse_rating
from stream_fs.io.inference.scale_advice import ScaleAdvice, advise_scale
from stream_fs.io.options import ReadOptions
from stream_fs.io.records import JsonObject
from stream_fs.io.spool import StringSpool
from stream_fs.io.table import EmptyFileError, RowBatch, RowError, Table
from stream_fs.io.text_joiner import TextJoiner
from stream_fs.reviews import ReviewRun
from stream_fs.scale import Rating

type RatedText = tuple[str, Rating]
type TextValidator = Callable[[str], None]
type MessageCallback = Callable[[str], None]

_MAX_CONSECUTIVE_REJECTS = 100_000
_MAX_DISTINCT_RATINGS = 100_000


@dataclass
class SkippedRows:
    """The rows of a file that yielded no review.

    Attributes
    ----------
    rejects
        Receives each invalid row as JSON; or None, if an invalid row raises `RowError`.
    reject_count
        The number of invalid rows since `clear`, which are the last in `rejects`.
    blank_counts
        The number of other rows, by reason.
    """

    rejects: StringSpool | None = None
    reject_count: int = 0
    blank_counts: Counter[str] = field(default_factory=Counter)

    def clear(self) -> None:
        self.blank_counts.clear()
        self.reject_count = 0


class ReviewParser:
    """Infers the columns of `table`, or raises `SourceError`, and parses its rows.

    Parameters
    ----------
    on_message
        Receives the columns in use, and what is dropped from the texts.
    validate_text
        Raises `InputError` for a text that exceeds a model's limits.

    Attributes
    ----------
    date_problem
        Why the first review with an invalid date has no timestamp, if dates are not required.
    """

    def __init__(
        self,
        table: Table,
        options: ReadOptions,
        on_message: MessageCallback,
        validate_text: TextValidator | None = None,
    ) -> None:
        self._table, self._options, self._validate_text = table, options, validate_text
        self._joiner = TextJoiner(on_message)
        self._dates = DateColumn(self._read_date_arrays, options.date_format)
        self.date_problem: str | None = None
        if not table.columns:
            raise EmptyFileError(f"{table.name} is empty")
        try:
            self.mapping = mapping = infer_columns(table.columns, options)
        except InputError as error:
            raise SourceError(f"{table.name}: {error}") from None
        if options.requires_dates and mapping.date is None:
            raise SourceError(
                f"{table.name}: dates are required, but no column is known to have them; specify "
                "one with --date COLUMN"
            )
        suffix = f" ({', '.join(table.notes)})" if table.notes else ""
        shown = mapping if options.requires_rating else mapping._replace(rating=None)
        on_message(f"Reading {table.name}{suffix}: {shown}.")
        for column in mapping.stock_titles:
            on_message(
                f"Dropping the column {quote_value(column.name)}: its stock phrases give away "
                "the rating."
            )

    def parse_texts(self) -> Iterator[tuple[str, Any]]:
        """Yield each row's text, which may be blank, and the row with all its columns."""
        for batch, texts in self._read_texts(self.mapping.text_keys):
            for index, pair in enumerate(zip(texts, batch.records, strict=True)):
                if index in batch.errors:
                    raise RowError(f"{batch.describe_row(index)}: {batch.errors[index]}")
                yield pair

    def parse_reviews(self, skipped_rows: SkippedRows) -> Iterator[ReviewRun]:
        """Yield runs of consecutive reviews, and add the rows between them to `skipped_rows`."""
        if self._options.requires_dates and self._table.columns[0].values:
            try:
                self._dates.validate_dates()
            except InputError as error:
                raise SourceError(f"{self._table.name}: {error}") from None
        for batch, texts in self._read_texts(self._rated_keys, self.mapping.optional_keys):
            ratings, is_review = self._parse_ratings(self._get_array(batch, self.mapping.rating))
            if not all(texts):
                is_review &= np.fromiter(map(bool, texts), bool, len(texts))
            is_review[list(batch.errors)] = False
            timestamps = self._parse_dates(batch, is_review)
            size = sum(array.nbytes for array in batch.columns.columns)
            run = ReviewRun(
                texts, ratings, size / len(texts), timestamps, *self._parse_labels(batch)
            )
            start = 0
            for index in np.flatnonzero(~is_review).tolist():
                if start < index:
                    yield _slice_run(run, start, index)
                self._skip_row(batch, index, texts[index], ratings[index], skipped_rows)
                start = index + 1
            if start < len(texts):
                yield _slice_run(run, start, len(texts)) if start else run

    @property
    def _rated_keys(self) -> list[Any]:
        assert self.mapping.rating_key is not None
        return [*self.mapping.text_keys, self.mapping.rating_key]

    def _get_array(self, batch: RowBatch, column: Column | None) -> pa.Array:
        assert column is not None
        return batch.columns.column(
            [*self._rated_keys, *self.mapping.optional_keys].index(column.key)
        )

    def _parse_labels(self, batch: RowBatch) -> list[list[str | None] | None]:
        """Return the rows' ids and their groups, each None if there is no such column."""
        return [
            [
                convert(cell) or None
                for cell in decode_optional_cells(self._get_array(batch, column))
            ]
            if column
            else None
            for column, convert in ((self.mapping.id, normalize_id), (self.mapping.group, str))
        ]

    def _parse_dates(
        self, batch: RowBatch, is_review: NDArray[np.bool_]
    ) -> NDArray[np.float64] | None:
        """Return the timestamps. If dates are required, mark a review with an invalid one."""
        if self.mapping.date is None:
            return None
        timestamps, errors = self._dates.parse_cells(self._get_array(batch, self.mapping.date))
        for index in filter(is_review.__getitem__, errors):
            if self._options.requires_dates:
                batch.errors[index], is_review[index] = str(errors[index]), False
            elif self.date_problem is None:
                self.date_problem = f"{batch.describe_row(index)}: {errors[index]}."
        return timestamps

    def _read_date_arrays(self) -> Iterator[pa.Array]:
        mapping = self.mapping
        for batch in self._table.read_batches(
            self._rated_keys, mapping.rating_key, mapping.optional_keys
        ):
            yield self._get_array(batch, mapping.date)

    def _parse_ratings(self, array: pa.Array) -> tuple[list[Any], NDArray[np.bool_]]:
        """Return each row's rating, None or `OffScaleError`; and the mask of the ratings."""
        encoded = array.dictionary_encode()
        codes = get_numbers(encoded.indices, np.int32)
        results = np.array(
            list(map(self._parse_rating, decode_cells(encoded.dictionary)[0])), object
        )
        is_rating = np.array([isinstance(result, int | float | str) for result in results])
        return results[codes].tolist(), is_rating[codes]

    def _parse_rating(self, value: str) -> Rating | OffScaleError | None:
        try:
            return parse_rating(value, self._options)
        except OffScaleError as error:
            return error

    def _read_texts(
        self, keys: list[Any], optional_keys: Sequence[Any] = ()
    ) -> Iterator[tuple[RowBatch, list[str]]]:
        """Yield each non-empty batch with its texts. An invalid text is among its errors."""
        for batch in self._table.read_batches(keys, self.mapping.rating_key, optional_keys):
            texts = self._decode_texts(batch)
            if validate_text := self._validate_text:
                for index, text in enumerate(texts):
                    try:
                        validate_text(text)
                    except InputError as error:
                        batch.errors.setdefault(index, str(error))
            if texts:
                yield batch, texts

    def _decode_texts(self, batch: RowBatch) -> list[str]:
        arrays, columns = batch.columns.columns[: len(self.mapping.text)], []
        for cells, invalid_indices in map(decode_cells, arrays):
            batch.errors = dict.fromkeys(invalid_indices, INVALID_BYTES_MESSAGE) | batch.errors
            columns.append(cells)
        if len(columns) > 1 or self.mapping.titles:
            return self._joiner.join_texts(columns, self.mapping)
        # Most cells of a lone body are texts as they are.
        texts, indices = columns[0], find_unclean_cells(arrays[0])
        for index, text in zip(indices, clean_cells([texts[i] for i in indices]), strict=True):
            texts[index] = text
        return texts

    @cached_property
    def _scale_advice(self) -> ScaleAdvice:
        """The advice has to fit every rating in the file, so the file is read once more."""
        counts: Counter[str] = Counter()
        for batch, texts in self._read_texts(self._rated_keys):
            values = decode_cells(batch.columns.columns[-1])[0]
            counts.update(
                value
                for index, value in enumerate(values)
                if texts[index] and index not in batch.errors
            )
            if len(counts) > _MAX_DISTINCT_RATINGS:
                break
        return advise_scale(counts, self._options)

    def _skip_row(
        self, batch: RowBatch, index: int, text: str, rating: Any, skipped_rows: SkippedRows
    ) -> None:
        """Count or reject a row that is no review, or raise `SourceError`."""
        reason = batch.errors.get(index)
        if reason is None:
            assert self.mapping.rating is not None
            if not text or rating is None:
                skipped_rows.blank_counts["no rating" if text else "no text"] += 1
                return
            if rating.value == self.mapping.rating.name:
                skipped_rows.blank_counts["a repeated header"] += 1
                return
            reason = f"{rating}; {self._scale_advice.text}"
            if self._scale_advice.is_other_scale:
                raise SourceError(f"{batch.describe_row(index)}: {reason}")
        if skipped_rows.rejects is None:
            raise RowError(f"{batch.describe_row(index)}: {reason}")
        if skipped_rows.reject_count == _MAX_CONSECUTIVE_REJECTS:
            raise SourceError(f"{batch.describe_row(index)}: {reason}. Most rows are invalid")
        reject = create_reject(batch.get_origin(index), reason, batch.records[index])
        skipped_rows.rejects.extend([json.dumps(reject, default=str)])
        skipped_rows.reject_count += 1


def _slice_run(run: ReviewRun, start: int, stop: int) -> ReviewRun:
    return ReviewRun._make(
        field[start:stop] if isinstance(field, list | np.ndarray) else field for field in run
    )


def create_reject(origin: JsonObject, reason: str, content: Any) -> JsonObject:
    """Return the `--rejects` record of an invalid row or message."""
    return {"origin": origin, "reason": reason, "message": content}
