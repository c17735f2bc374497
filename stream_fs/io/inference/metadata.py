"""Infer the columns of the review's own id and date, as opposed to a product's or a user's."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import dropwhile

from stream_fs.io.cells import normalize_id
from stream_fs.io.inference import vocabulary
from stream_fs.io.inference.dates import DateParser, parse_standard_date
from stream_fs.io.inference.names import create_word_set, split_name
from stream_fs.io.inference.profile import Column

_REVIEW, _COMMENT = create_word_set(vocabulary.REVIEW), create_word_set(vocabulary.COMMENT)
_ID, _WEAK_ID = create_word_set(vocabulary.ID), create_word_set(vocabulary.WEAK_ID)
_DATE, _TIME = create_word_set(vocabulary.DATE), create_word_set(vocabulary.TIME)
_CREATION, _UPDATE = create_word_set(vocabulary.CREATION), create_word_set(vocabulary.UPDATE)
_WEAK_CREATION = create_word_set(vocabulary.WEAK_CREATION)
_STANDARD_FORMAT = create_word_set(vocabulary.STANDARD_FORMAT)
_CONNECTIVE, _WRAPPER = create_word_set(vocabulary.CONNECTIVE), create_word_set(vocabulary.WRAPPER)
_QUALIFIER = create_word_set(f"{vocabulary.OWNED} {vocabulary.PRODUCT}") - _REVIEW
_DATE_WORDS = _DATE.union(_TIME, _CREATION, _WEAK_CREATION, _UPDATE, _STANDARD_FORMAT)
_KNOWN = _DATE_WORDS.union(_REVIEW, _COMMENT, _ID, _WEAK_ID, _QUALIFIER)
_DATE_SAMPLE_SIZE = 5
_MAX_VERSION_COUNT = 3
# Larger numbers are keys, because exports have fewer rows.
_MAX_ROW_NUMBER = 10_000_000
# The first rows of an export may have no text.
_MAX_FIRST_ROW_NUMBER = 20


def find_id_column(columns: Sequence[Column], texts: Sequence[Column]) -> Column | None:
    """Return the column of review ids, if the names and the values leave no doubt."""
    names = _NameReader(texts)
    owned_columns, bare_columns = [], []
    for column in columns:
        words, is_owned = names.read_words(column)
        if is_owned and words and words <= _ID | _WEAK_ID:
            owned_columns.append(column)
        elif words and words <= _ID - {"uid"} and column.values:  # "uid" is usually a user's
            bare_columns.append(column)
    for column in owned_columns + bare_columns:
        if not column.row_count or _has_id_values(column, texts, column in owned_columns):
            return column
    return None


def _has_id_values(column: Column, texts: Sequence[Column], is_owned: bool) -> bool:
    rows = zip(map(normalize_id, column.cells), *(text.cells for text in texts), strict=True)
    reviews = {row for row in rows if row[0] and any(row[1:])}
    ids = Counter(row[0] for row in reviews)
    # An edited review shares its id with its earlier versions.
    if len(ids) <= (0.5 if is_owned else 0.8) * len(reviews):
        return False
    if not is_owned and (len(ids) < 2 or max(ids.values()) > _MAX_VERSION_COUNT):
        return False
    numbers = [int(value) for value in ids if value.isdecimal() and len(value) < 20]
    if 2 * len(numbers) <= len(ids) or max(numbers) > _MAX_ROW_NUMBER:
        return True
    mean_gap = (max(numbers) - min(numbers) + 1) / len(numbers)
    if is_owned:
        return mean_gap > 2 or min(numbers) > _MAX_FIRST_ROW_NUMBER
    # A sample of shuffled row numbers is sparse, but starts within a few gaps of 0.
    return mean_gap > 100 and min(numbers) > 10 * mean_gap


def find_date_column(
    columns: Sequence[Column], texts: Sequence[Column], date_format: str | None
) -> Column | None:
    """Return the column of review dates. It has unparsable values only if all candidates do."""
    names, parser = _NameReader(texts), DateParser(date_format)
    ranks = {}
    for column in columns:
        words, is_owned = names.read_words(column)
        if words & _UPDATE:
            words.discard("last")  # but "last_review_date" is a product's or a user's
        if column.is_empty or not (words and words <= _DATE_WORDS):
            continue
        is_parsable = _has_dates(column, lambda value: any(parser.parse_by_order(value).values()))
        # A name such as "published" may be a flag's.
        if is_parsable or words & (_DATE | _TIME | {"created"}):
            ranks[column] = (
                is_parsable,
                words.isdisjoint(_UPDATE),
                is_owned,
                bool(words & _CREATION) - bool(words & _WEAK_CREATION),
                _has_dates(column, parse_standard_date),
                bool(words & _DATE),
                bool(words & _STANDARD_FORMAT),
            )
    if ranks:
        return max(ranks, key=ranks.__getitem__)
    # Without a header, a number may be anything, but a lone ISO 8601 column is the date.
    unnamed_columns = [
        column
        for column in columns
        if column.name.isdecimal()
        if _has_dates(column, lambda value: "-" in value and parse_standard_date(value))
    ]
    return unnamed_columns[0] if len(unnamed_columns) == 1 else None


def _has_dates(column: Column, is_date: Callable[[str], object]) -> bool:
    values = column.values[:: len(column.values) // _DATE_SAMPLE_SIZE + 1]
    return 2 * sum(bool(is_date(value)) for value in values) > len(values)


class _NameReader:
    """Reads the names of columns relative to those of the text columns."""

    def __init__(self, texts: Sequence[Column]) -> None:
        self._text_parents = {name for text in texts for name in text.name.split(".")[:-1]}
        words = {word for text in texts for word in split_name(text.name, _KNOWN)}
        is_comment_reply = words & _REVIEW and not words & _COMMENT
        self._review_words = _REVIEW if is_comment_reply else _REVIEW | _COMMENT

    def read_words(self, column: Column) -> tuple[set[str], bool]:
        """Return the name's words other than those for the review, and whether it has those."""
        words, path = [], [name for name in column.name.split(".") if not name.startswith("$")]
        if len(path) > 1 and path[-1] in ("N", "S", "label", "value"):
            path.pop()
        for index, name in enumerate(path, 1):
            parts = split_name(name, _KNOWN)
            remainder = list(dropwhile(_QUALIFIER.__contains__, parts))
            if remainder and remainder[0] in self._review_words:
                words += remainder  # as in "customer_review_id"
            elif index == len(path) or not (name in self._text_parents or set(parts) <= _WRAPPER):
                words += parts
        is_owned = not self._review_words.isdisjoint(words)
        return set(words) - (self._review_words - _CREATION) - _CONNECTIVE, is_owned
