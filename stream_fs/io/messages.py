"""Parse the messages of a live source into reviews. An invalid message never stops the run."""

import math
import re
from collections import Counter
from collections.abc import Generator, Iterable
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from stream_fs.errors import InputError
from stream_fs.estimators.source_offsets import SourceOffsets
from stream_fs.io.cells import (
    INVALID_BYTES_MESSAGE,
    INVALID_CELL,
    clean_cells,
    format_cell,
    normalize_id,
    replace_surrogates,
)
from stream_fs.io.formats.json_records import parse_json_object
from stream_fs.io.inference.columns import ColumnMapping, infer_columns, match_table
from stream_fs.io.inference.dates import DateParser, ParsedDate
from stream_fs.io.inference.names import match_name
from stream_fs.io.inference.profile import Column
from stream_fs.io.inference.ratings import OffScaleError, parse_rating
from stream_fs.io.inference.scale_advice import advise_scale
from stream_fs.io.records import (
    MAX_FIELD_COUNT,
    FieldPath,
    JsonObject,
    get_field_values,
    list_fields,
)
from stream_fs.io.reviews import create_reject
from stream_fs.io.source import ReadContext, SourceBatch
from stream_fs.io.table import ColumnSample
from stream_fs.io.text_joiner import TextJoiner
from stream_fs.reviews import ReviewBatch
from stream_fs.scale import Rating, Scale

# The maximum time that a live source waits for messages before it yields a batch.
POLL_TIMEOUT_SECONDS = 0.1
_MAX_REPORTED_MAPPINGS = 3
# After this many messages without a text field, the advice does not wait for the stream's end.
_MAX_UNREPORTED_COUNT = 100
# A field with a longer path has no role. This bounds the caches that are keyed by name.
_MAX_PATH_LENGTH = 500
# The size of the mapping cache is estimated in characters, with an overhead for each field.
_MAX_CACHE_SIZE, _FIELD_OVERHEAD = 1 << 22, 200
# Two words, or a script that has no spaces.
_PROSE_REGEX = re.compile(r"[^\W\d]{2}[,.!?]?\s[^\W\d]|[\u0e00-\ud7ff]{2}")


class MissingTextError(InputError):
    """No field of a message is recognised as its text."""


class Message(NamedTuple):
    """One record of standard input, or one Kafka message.

    Attributes
    ----------
    record
        The parsed fields, or the reason why parsing failed. None for a Kafka tombstone.
    """

    origin: JsonObject
    raw_text: str
    record: JsonObject | str | None


class LiveReview(NamedTuple):
    """The content of a valid message. Its text may be blank."""

    text: str
    rating: Rating | None = None
    review_id: str | None = None
    date: ParsedDate | None = None
    group: str | None = None


def parse_json_message(origin: JsonObject, raw_text: str) -> Message:
    """Return the message for `raw_text`, which should be a JSON object."""
    try:
        return Message(origin, raw_text, parse_json_object(raw_text))
    except InputError as error:
        return Message(origin, raw_text, str(error))


class MessageParser:
    """Extracts reviews. Fields can differ between messages, so inference uses only their names.

    Attributes
    ----------
    has_found_text
        Whether any message so far has had a text field.
    """

    def __init__(self, context: ReadContext) -> None:
        self._context, self._options = context, context.options
        self._joiner = TextJoiner(context.on_message)
        self._reported_mappings: set[str] = set()
        self._date_parser, self._has_reported_date = DateParser(self._options.date_format), False
        self._mappings: dict[tuple[FieldPath, ...], ColumnMapping | InputError] = {}
        self._cache_size = self._missing_text_count = 0
        self._pending_advice: str | None = None
        self._has_given_advice = self.has_found_text = False

    def parse_review(self, message: Message) -> LiveReview:
        """Return the review in `message`, or raise `InputError`."""
        if (record := message.record) is None:
            return LiveReview("")
        if isinstance(record, str):
            raise InputError(record)
        if not message.raw_text.isascii():
            try:
                message.raw_text.encode()
            except UnicodeError:  # undecodable bytes are stored as lone surrogates
                raise InputError(INVALID_BYTES_MESSAGE) from None
        mapping = self._get_mapping(paths := tuple(list_fields([record])))
        if isinstance(mapping, MissingTextError):
            if self.has_found_text or not _has_prose(record, paths):
                self._pending_advice = self._pending_advice or str(mapping)
                self._missing_text_count += 1
                if self._missing_text_count == _MAX_UNREPORTED_COUNT:
                    self.report_missing_text()
                return LiveReview("")
            self._has_given_advice = True
        if isinstance(mapping, InputError):  # raising the cached object would grow its traceback
            raise type(mapping)(*mapping.args)
        columns = [[_get_cell(record, column)] for column in mapping.text]
        self._context.validate_text(text := self._joiner.join_texts(columns, mapping)[0])
        if not text:
            return LiveReview(text)
        return LiveReview(
            text,
            self._parse_rating(_get_cell(record, mapping.rating)) if mapping.rating else None,
            normalize_id(_get_optional_cell(record, mapping.id)) or None,
            self._parse_date(record, mapping.date) if mapping.date else None,
            _get_optional_cell(record, mapping.group) or None,
        )

    def report_missing_text(self) -> None:
        """Advise `--text`, once, if no message has had a text field."""
        if self._pending_advice and not (self.has_found_text or self._has_given_advice):
            self._has_given_advice = True
            self._context.on_message(f"No message had a text field: {self._pending_advice}.")

    def _parse_date(self, record: JsonObject, column: Column) -> ParsedDate | None:
        value = _get_optional_cell(record, column, INVALID_CELL)
        try:
            return self._date_parser.parse_date(value) if value else None
        except InputError as error:
            if self._options.requires_dates:
                raise
            if not self._has_reported_date:
                self._has_reported_date = True
                self._context.on_message(f"Ignoring invalid dates: {error}.")
            return None

    def _parse_rating(self, value: str) -> Rating | None:
        try:
            return parse_rating(value, self._options)
        except OffScaleError as error:
            advice = advise_scale(Counter([value]), self._options)
            raise InputError(f"{error}; {advice.text}") from None

    def _get_mapping(self, paths: tuple[FieldPath, ...]) -> ColumnMapping | InputError:
        if (mapping := self._mappings.get(paths)) is None:
            if self._cache_size > _MAX_CACHE_SIZE:
                self._mappings, self._cache_size = {}, 0
            mapping = self._mappings[paths] = self._infer_mapping(paths)
            self._cache_size += sum(_get_path_length(path) + _FIELD_OVERHEAD for path in paths)
        return mapping

    def _infer_mapping(self, paths: tuple[FieldPath, ...]) -> ColumnMapping | InputError:
        samples = [
            ColumnSample(".".join(path), path)
            for path in paths
            if _get_path_length(path) <= _MAX_PATH_LENGTH
        ]
        # `list_fields` drops the fields beyond its limit, which may include the text or the rating.
        if len(paths) >= MAX_FIELD_COUNT and not match_table(samples, self._options).is_complete:
            return InputError(f"its first {MAX_FIELD_COUNT:,} fields lack the text or the rating")
        try:
            mapping = infer_columns(samples, self._options, is_message=True)
        except InputError as error:
            has_text = match_table(samples, self._options).text is not None
            return (InputError if has_text else MissingTextError)(str(error))
        self.has_found_text = True
        mapping = mapping if self._options.requires_rating else mapping._replace(rating=None)
        reported = self._reported_mappings
        if str(mapping) not in reported and len(reported) < _MAX_REPORTED_MAPPINGS:
            reported.add(str(mapping))
            self._context.on_message(f"Reading messages: {mapping}.")
            self._context.on_columns(mapping)
        return mapping


def _get_path_length(path: FieldPath) -> int:
    return sum(map(len, path)) + len(path) - 1


def _has_prose(record: JsonObject, paths: Iterable[FieldPath]) -> bool:
    """Return whether a field may be a review's text, judging by its value."""
    for path in paths:
        [value] = get_field_values([record], path)
        if isinstance(value, str) and _PROSE_REGEX.search(value):
            match = match_name(path[-1][:_MAX_PATH_LENGTH])
            if not (match.is_excluded or match.rating):
                return True
    return False


def _get_cell(record: JsonObject, column: Column) -> str:
    [value] = get_field_values([record], cast(FieldPath, column.key))
    return replace_surrogates(format_cell(value))


def _get_optional_cell(record: JsonObject, column: Column | None, default: str = "") -> str:
    """Return the clean cell; "" without `column`, and `default` if the value has no string."""
    try:
        return clean_cells([_get_cell(record, column)])[0] if column else ""
    except InputError:
        return default


def parse_batches(
    polls: Iterable[tuple[list[Message], SourceOffsets]], context: ReadContext
) -> Generator[SourceBatch]:
    """Yield one batch for each list of messages and the offsets after it."""
    parser = MessageParser(context)
    with context.open_progress([]) as progress:
        for messages, offsets in polls:
            batch = _parse_batch(parser, messages, offsets, context.scale)
            yield batch
            progress.add_reviews(len(batch.reviews))
    parser.report_missing_text()


def _parse_batch(
    parser: MessageParser, messages: list[Message], offsets: SourceOffsets, scale: Scale
) -> SourceBatch:
    reviews, unrated, failures = [], [], []
    skipped: Counter[str] = Counter()
    for message in messages:
        try:
            review = parser.parse_review(message)
        except InputError as error:
            reject = create_reject(message.origin, str(error), message.raw_text)
            failures.append((reject, isinstance(error, MissingTextError)))
            continue
        if not review.text:
            skipped["no value" if message.record is None else "no text"] += 1
            continue
        reviews.append(review)
        if review.rating is None:
            unrated.append((message.origin, _make_strict_json(message.record)))
    # A later message of the batch can show that the stream does have a text field.
    rejects = [
        reject for reject, lacks_text in failures if not (lacks_text and parser.has_found_text)
    ]
    skipped += Counter({"no text": len(failures) - len(rejects)})
    batch, has_time_of_day = _create_batch(reviews, scale)
    return SourceBatch(batch, offsets, unrated, rejects, skipped, has_time_of_day)


def _make_strict_json(value: Any) -> Any:
    """Replace the values that only Python's parser accepts: NaN, infinities and lone surrogates."""
    match value:
        case str():
            return replace_surrogates(value)
        case float() if not math.isfinite(value):
            return None
        case list():
            return list(map(_make_strict_json, value))
        case dict():
            return {replace_surrogates(key): _make_strict_json(item) for key, item in value.items()}
    return value


def _create_batch(
    reviews: list[LiveReview], scale: Scale
) -> tuple[ReviewBatch, NDArray[np.bool_] | None]:
    """Return the batch, and which of its dates have a time of day."""
    if not reviews:
        return ReviewBatch.from_columns(scale), None
    texts, ratings, review_ids, dates, groups = map(list, zip(*reviews, strict=True))
    batch = ReviewBatch.from_columns(scale, texts, ratings)
    batch.review_ids = review_ids if any(review_ids) else None
    batch.groups = groups if any(groups) else None
    if not any(dates):
        return batch, None
    batch.timestamps = np.array([date.timestamp if date else np.nan for date in dates])
    return batch, np.array([bool(date and date.has_time_of_day) for date in dates])
