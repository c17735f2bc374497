"""Score a column for a role, on its name and its content together. None means impossible."""

import math
from collections.abc import Sequence
from itertools import islice

from stream_fs.io.inference.names import FULL_MATCH, NO_MATCH, PARTIAL_MATCH, WEAK_MATCH
from stream_fs.io.inference.profile import Column
from stream_fs.io.inference.ratings import is_on_scale, parse_number
from stream_fs.io.options import ReadOptions

# The best candidate must lead by this much; otherwise the choice is ambiguous.
_MIN_LEAD = 1.0

_RATING_NAME_SCORES = {NO_MATCH: 0, WEAK_MATCH: 1, PARTIAL_MATCH: 2, FULL_MATCH: 7}
_TEXT_NAME_SCORES = {NO_MATCH: 0, WEAK_MATCH: 1, PARTIAL_MATCH: 3, FULL_MATCH: 9}
# The score of a well-named rating column that is empty, or has the names of an undeclared scale.
_UNREADABLE_RATING_SCORE = 1.5
_MAX_RATING_NAME_BYTES = 30
# A sample of this many rows may be only the first part of a file that is sorted by rating.
_LARGE_SAMPLE_SIZE = 200
# Texts of this mean length are as likely to be reviews as any longer ones.
_TYPICAL_TEXT_BYTES = 40
_MIN_UNNAMED_TEXT_BYTES = 12
# Each candidate for the rating is compared with each of these.
_MAX_PRODUCT_KEYS = 20


def rank_ratings(columns: list[Column], text: list[Column], options: ReadOptions) -> list[Column]:
    """Return the best candidates for the rating, other than those in `text`."""
    remaining = [column for column in columns if column not in text]
    product_keys = list(islice(filter(_is_product_key, columns), _MAX_PRODUCT_KEYS))
    return _select_leaders(
        {column: _score_rating(column, product_keys, options) for column in remaining}
    )


def rank_texts(columns: list[Column]) -> list[Column]:
    """Return the best candidates for the body."""
    has_header = not all(column.name.isdigit() for column in columns)
    return _select_leaders({column: _score_text(column, has_header) for column in columns})


def _select_leaders(all_scores: dict[Column, float | None]) -> list[Column]:
    scores = {column: score for column, score in all_scores.items() if score is not None}
    best_score = max(scores.values(), default=0)
    return [column for column, score in scores.items() if score > best_score - _MIN_LEAD]


def _score_rating(
    column: Column, product_keys: Sequence[Column], options: ReadOptions
) -> float | None:
    """Numbers off the scale still qualify, so that they are reported and not passed over."""
    match, is_full = column.match, column.match.rating == FULL_MATCH
    needs_values = match.rating <= WEAK_MATCH
    if match.is_excluded or (needs_values and (match.is_section or not column.values)):
        return None
    if column.is_empty:
        return _UNREADABLE_RATING_SCORE if is_full and not match.text else None
    # "Customer Rating" ranks above "Rating", then "Overall Rating", and then "Stars".
    bonus = max(3 * (is_full and match.is_owned), 2 * column.has_name("rating"), match.is_overall)
    name_score = _RATING_NAME_SCORES[match.rating] + bonus
    if not column.values:
        return name_score

    def has_numbers(fraction: float, minimum: float, maximum: float) -> bool:
        """Return whether `fraction` of the values are on the scale, or within the bounds."""
        return column.has_fraction(
            fraction,
            lambda value: minimum <= _get_number(value) <= maximum or is_on_scale(value, options),
        )

    if needs_values:
        if not has_numbers(0.95, 0.5, 10) or column.is_row_index:
            return None
    elif not has_numbers(0.5, -math.inf, math.inf):
        has_names = is_full and not match.text and column.mean_length < _MAX_RATING_NAME_BYTES
        return _UNREADABLE_RATING_SCORE if has_names or column.has_name("rating") else None
    elif not has_numbers(0.5, -100, 100):  # a count
        return _UNREADABLE_RATING_SCORE - _MIN_LEAD if is_full else None
    return (
        name_score
        + _score_values(column, options)
        + _score_variation(column, product_keys, options)
    )


def _score_values(column: Column, options: ReadOptions) -> float:
    def is_scale_name(value: str) -> bool:
        return is_on_scale(value, options) and not parse_number(value)

    def is_average(value: str) -> bool:
        return _get_number(value) % 0.5 > 0 and not is_on_scale(value, options)

    def is_large(value: str) -> bool:
        return _get_number(value) > 10 and not is_on_scale(value, options)

    if column.has_fraction(0.5, is_scale_name):
        return 10
    is_sparse = 5 * len(column.values) < column.row_count  # a draft, or an optional question
    is_other_quantity = column.has_fraction(0.3, is_average) or column.has_fraction(0.5, is_large)
    return -4 * is_sparse - 4 * is_other_quantity


def _score_variation(column: Column, product_keys: Sequence[Column], options: ReadOptions) -> float:
    """A review's rating varies from row to row, and over most of the scale."""
    value_count, distinct_count = len(column.values), len(column.value_counts)
    if value_count < 5 or options.scale is None:
        return 0
    ratings, numbers = options.scale.ratings, set(map(_get_number, column.value_counts))
    if distinct_count == 1:
        is_sorted = value_count >= _LARGE_SAMPLE_SIZE and numbers <= {ratings[0], ratings[-1]}
        return -2 if is_sorted else -4 if numbers == {ratings[-1]} else -6
    if any(map(column.depends_on, product_keys)):
        return -6
    is_flag = numbers <= {-1, 0, 1} and len(ratings) > 3
    is_coarse = 3 * distinct_count <= min(len(ratings), value_count / 3)
    return -4 * (is_flag or is_coarse)


def _score_text(column: Column, has_header: bool) -> float | None:
    """A title qualifies too, below any column that its name or its length speaks for."""
    match = column.match
    if column.has_name("text") and not column.is_empty:
        return 15
    if match.is_excluded or not column.is_prose:
        return None
    if column.is_empty:  # the first texts may come after the sample
        return -1 if match.text == FULL_MATCH else None
    if match.title:
        return -2 if match.title == FULL_MATCH else None
    level = max(match.text, PARTIAL_MATCH * match.is_section)
    name_score = _TEXT_NAME_SCORES[level] + (level == FULL_MATCH and match.is_owned)
    if not column.values:
        return name_score if level else None
    if level < FULL_MATCH and not _is_like_sentences(column, has_header, is_named=level > NO_MATCH):
        return None
    length_score = math.log2(min(column.mean_length / _TYPICAL_TEXT_BYTES, 1)) * (1 if level else 2)
    is_boilerplate = column.is_repetitive and (level < FULL_MATCH or len(column.value_counts) < 5)
    return name_score + length_score - 4 * is_boilerplate


def _is_like_sentences(column: Column, has_header: bool, is_named: bool) -> bool:
    """Rule out names, addresses and categories."""
    is_short = column.mean_length < _MIN_UNNAMED_TEXT_BYTES
    if not has_header:  # nothing tells a review of one word from a name
        return is_short or not column.is_proper_noun
    return (is_named or not is_short) and not (column.is_proper_noun or column.has_small_vocabulary)


def _get_number(value: str) -> float:
    return (parse_number(value) or (math.nan,))[0]


def _is_product_key(column: Column) -> bool:
    """Return whether `column` names or identifies things that have several reviews each."""
    if column.match.rating or not (column.match.is_product or column.match.is_identifier):
        return False
    return 1 < len(column.value_counts) <= len(column.values) / 3
