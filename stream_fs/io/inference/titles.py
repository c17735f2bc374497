"""Tell a review's title from a product's name, and from phrases that only restate the rating."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from stream_fs.io.inference.profile import Column
from stream_fs.io.inference.ratings import OUT_OF_PATTERN, UNIT_PATTERN

_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten null ein eine zwei drei vier fünf un "
    "une deux trois quatre cinq una uno dos tres cuatro cinco due tre quattro cinque uma duas três "
    "quatro een één twee drie vijf"
)
_NUMBER = rf"(?:\d{{1,2}}(?:[.,]\d)?|{_NUMBER_WORDS.replace(' ', '|')}|[一二两三四五])"
_MAXIMUM = rf"(?:{OUT_OF_PATTERN}{_NUMBER}(?:{UNIT_PATTERN})?)"
# Either the whole title, or the label that scrapers copy from the stars beside an Amazon title.
_STATED_RATING_PATTERN = (
    rf"(?:rated\s+|rating:?\s*)?(?:{_NUMBER}(?:(?:{UNIT_PATTERN}){_MAXIMUM}?|{_MAXIMUM})|\d{{1,2}}"
    rf"|星[1-5一二三四五]つ?|[★⭐🌟☆✩*\ufe0f ]+)(?:\s+(?:rating|review))?[\s.!]*\Z"
    rf"|\d[.,]\d(?:{UNIT_PATTERN})?{_MAXIMUM}\s*"
)

# Stock phrases: in this many rows, the values that each occur this often make up this fraction.
_MIN_STOCK_ROWS, _MIN_STOCK_COUNT, _MIN_STOCK_FRACTION = 100, 4, 0.4
_MAX_STOCK_BYTES = 60
# Capitalised titles that are all different are a product's only if they are this long on average.
_MIN_NAME_BYTES = 20
_MAX_STATEMENT_LENGTH = 200


@cache
def _compile_stated_rating() -> re.Pattern[str]:
    """Compiling takes 20 ms, which a file without titles should not cost."""
    return re.compile(_STATED_RATING_PATTERN, re.IGNORECASE)


def strip_stated_rating(title: str) -> str:
    """Return `title` without a statement of the rating.

    >>> [strip_stated_rating(t) for t in ("Five Stars", "1.0 out of 5 stars Bad", "5 star hotel")]
    ['', 'Bad', '5 star hotel']
    """
    # The pattern backtracks over a run of spaces. The ellipsis marks the title as incomplete.
    is_long = len(title) > _MAX_STATEMENT_LENGTH
    match = _compile_stated_rating().match(title[:_MAX_STATEMENT_LENGTH] + "…" * is_long)
    return title[match.end() :] if match else title


def has_stock_phrases(column: Column, rating: Column | None) -> bool:
    """Return whether `column` is mostly a few short phrases that each give away the rating."""
    is_short = column.mean_length <= _MAX_STOCK_BYTES
    if rating is None or len(column.values) < _MIN_STOCK_ROWS or not is_short:
        return False
    frequent_values = {
        value
        for value, count in column.value_counts.items()
        if count >= _MIN_STOCK_COUNT and strip_stated_rating(value)
    }
    rating_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for value, cell in zip(column.cells, rating.cells, strict=True):
        if value in frequent_values and cell:
            rating_counts[value][cell] += 1
    totals = sum(rating_counts.values(), Counter())
    if totals.total() < _MIN_STOCK_FRACTION * len(column.values) or len(rating_counts) < 2:
        return False
    # The errors of guessing each phrase's most frequent rating, against those of one guess for all.
    error_count = sum(counts.total() - max(counts.values()) for counts in rating_counts.values())
    return 4 * error_count <= totals.total() - max(totals.values())


def is_product_title(title: Column, columns: Sequence[Column]) -> bool:
    """Return whether a column that is named only "title" or the like names what is reviewed."""
    if title.match.is_owned or len(title.values) < 2:
        return False
    change_count = sum(left != right for left, right in pairwise(title.values))
    if len(title.values) > 2 and 3 * change_count < len(title.values):
        return True
    is_name = title.is_proper_noun and (title.is_repetitive or title.mean_length > _MIN_NAME_BYTES)
    if is_name and len(title.values) == title.row_count >= 10:
        return title.has_fraction(0.9, strip_stated_rating)
    # A list of books or films has each work's id, and a title in every row.
    works = [column for column in columns if column.match.is_work]
    return (
        len(title.values) == title.row_count
        and any(title.depends_on(column) for column in works)
        and not any(column.match.words & {"name", "title"} for column in works)
    )
