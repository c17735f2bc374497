"""Choose the columns to read, from the options or from the candidates' scores."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from stream_fs.errors import InputError, quote_value
from stream_fs.io.inference.metadata import find_date_column, find_id_column
from stream_fs.io.inference.names import PARTIAL_MATCH, find_name_indices
from stream_fs.io.inference.profile import Column
from stream_fs.io.inference.scores import rank_ratings, rank_texts
from stream_fs.io.inference.texts import find_text_parts
from stream_fs.io.options import ReadOptions
from stream_fs.io.records import JsonObject
from stream_fs.io.table import ColumnKey, ColumnSample

_MAX_LISTED_COLUMNS = 40


class ColumnMapping(NamedTuple):
    """The columns to read.

    Attributes
    ----------
    text
        The columns to join, of which `titles` are titles.
    stock_titles
        The columns that are left out, because their phrases give away the rating.
    """

    text: list[Column]
    rating: Column | None
    titles: Sequence[Column] = ()
    stock_titles: Sequence[Column] = ()
    id: Column | None = None
    date: Column | None = None
    group: Column | None = None

    @property
    def text_keys(self) -> list[ColumnKey]:
        return [column.key for column in self.text]

    @property
    def rating_key(self) -> ColumnKey | None:
        return self.rating.key if self.rating else None

    @property
    def optional_keys(self) -> list[ColumnKey]:
        """The keys of the id, the date and the group that are in use, in this order."""
        return [column.key for column in (self.id, self.date, self.group) if column]

    def _get_role_names(self) -> dict[str, str | None]:
        columns = {"rating": self.rating, "id": self.id, "date": self.date, "group": self.group}
        return {role: column.name if column else None for role, column in columns.items()}

    def to_dict(self) -> JsonObject:
        return {"text": [column.name for column in self.text], **self._get_role_names()}

    def __str__(self) -> str:
        text = f"text from {' and '.join(quote_value(column.name) for column in self.text)}"
        return text + "".join(
            f", {role} from {quote_value(name)}"
            for role, name in self._get_role_names().items()
            if name is not None
        )


class TableMatch(NamedTuple):
    """A table's best candidates, for choosing among sheets or among the lists in a document.

    Attributes
    ----------
    text_level, rating_level
        2 if the name and the content agree, 1 for any other candidate, and 0 if there is none.
    is_complete
        Whether there is a candidate for each required role.
    """

    text: Column | None
    rating: Column | None
    text_level: int
    rating_level: int
    is_complete: bool

    @property
    def score(self) -> int:
        return 2 * self.text_level + self.rating_level

    @property
    def is_clear(self) -> bool:
        return self.is_complete and self.text_level == 2


def infer_columns(
    samples: Sequence[ColumnSample], options: ReadOptions, is_message: bool = False
) -> ColumnMapping:
    """Return the columns to read, or raise `InputError` with the reason.

    A message of a live source may lack any column, except for one of `options.text_columns`.
    """
    columns = list(map(Column, samples))
    text = [
        column
        for name in options.text_columns
        for column in _find_by_name(columns, name, is_required=not is_message)
    ]
    if options.text_columns and not text:
        _find_by_name(columns, options.text_columns[0], is_required=True)
    if options.rating_column is not None:
        ratings = _find_by_name(columns, options.rating_column, is_required=not is_message)
    else:
        ratings = rank_ratings(columns, text, options)
        if options.requires_rating and (ratings or not is_message):
            _require_unique(ratings, "rating", columns)
    rating = ratings[0] if _is_unique(ratings) else None
    if text:
        titles = [column for column in text if column.match.title] or text[:-1][:1]
        mapping = ColumnMapping(text, rating, titles)
    else:
        mapping = _infer_text_columns(columns, rating)
    return _add_optional_columns(mapping, columns, options, is_message)


def _add_optional_columns(
    mapping: ColumnMapping, columns: list[Column], options: ReadOptions, is_message: bool
) -> ColumnMapping:
    def choose_column(name: str | None, infer_column: Callable[[], Column | None]) -> Column | None:
        if name is None:
            return infer_column() if options.requires_rating else None
        if name.casefold() == "none":
            return None
        return next(iter(_find_by_name(columns, name, is_required=not is_message)), None)

    texts = mapping.text
    unused = [column for column in columns if column not in (*texts, mapping.rating)]
    return mapping._replace(
        id=choose_column(options.id_column, lambda: find_id_column(unused, texts)),
        date=choose_column(
            options.date_column, lambda: find_date_column(unused, texts, options.date_format)
        ),
        group=choose_column(options.group_column, lambda: None),
    )


def match_table(samples: Sequence[ColumnSample], options: ReadOptions) -> TableMatch:
    """Return how much `samples` are like reviews. Ambiguity is left for `infer_columns`."""
    columns = list(map(Column, samples))
    names = [column.name for column in columns]
    named = {
        name: [columns[i] for i in find_name_indices(names, name)] for name in options.column_names
    }
    texts = [column for name in options.text_columns for column in named[name]]
    ratings = (
        named[options.rating_column]
        if options.rating_column
        else rank_ratings(columns, texts, options)
    )
    if not options.text_columns:
        texts = rank_texts([column for column in columns if column not in ratings[:1]])
    text, rating = next(reversed(texts), None), next(iter(ratings), None)
    text_level = rating_level = 0
    if text:
        is_named = text.match.text >= PARTIAL_MATCH or text.match.is_section
        text_level = 1 + (bool(options.text_columns) or (is_named and not text.is_empty))
    if rating:
        rating_level = 1 + (bool(options.rating_column) or rating.match.rating >= PARTIAL_MATCH)
    is_complete = bool(text and (rating or not options.requires_rating))
    return TableMatch(text, rating, text_level, rating_level, is_complete)


def _infer_text_columns(columns: list[Column], rating: Column | None) -> ColumnMapping:
    """Return the mapping that has the title first, and the other parts in the table's order."""
    title, bodies, sections, stock_titles = find_text_parts(columns, rating)
    if bodies or not (title or sections):
        bodies = [_require_unique(bodies, "text", columns)]
    parts = [*filter(None, [title]), *(part for part in columns if part in bodies + sections)]
    titles = [part for part in parts if part is title or part.match.title]
    return ColumnMapping(parts, rating, titles, stock_titles)


def _find_by_name(columns: list[Column], name: str, is_required: bool) -> list[Column]:
    """Find a column by its name or, failing that, by its number from 1."""
    indices = find_name_indices([column.name for column in columns], name)
    indices = indices or [
        index
        for index, column in enumerate(columns)
        if column.key == index and name == str(index + 1)
    ]
    if len(indices) > 1:
        numbers = " or ".join(str(index + 1) for index in indices)
        raise InputError(
            f"there are several columns named {quote_value(name)}; specify one by its number, "
            f"{numbers}"
        )
    if is_required and not indices:
        raise InputError(
            f"there is no column named {quote_value(name)}; the columns are "
            f"{_format_names(columns, columns)}"
        )
    return [columns[index] for index in indices]


def _is_unique(candidates: list[Column]) -> bool:
    """Return whether there is one candidate, or several that have the same values."""
    return len(candidates) == 1 or (
        bool(candidates and candidates[0].values)
        and all(column.cells == candidates[0].cells for column in candidates)
    )


def _require_unique(candidates: list[Column], role: str, all_columns: list[Column]) -> Column:
    if _is_unique(candidates):
        return candidates[0]
    if candidates:
        hint = "; repeat it to join several" * (role == "text")
        raise InputError(
            f"the {role} could be in any of {_format_names(candidates, all_columns)}; specify it "
            f"with --{role} COLUMN{hint}"
        )
    hint = ", and its scale with --scale unless that is 1-5" * (role == "rating")
    raise InputError(
        f"cannot infer the {role} column; the columns are {_format_names(all_columns, all_columns)}"
        f". Specify it with --{role} COLUMN{hint}"
    )


def _format_names(columns: list[Column], all_columns: list[Column]) -> str:
    """List `columns`, each with its number if its name cannot select it."""
    names = [column.name for column in all_columns]
    labels = [
        quote_value(column.name)
        if (column.name.strip() and names.count(column.name) == 1)
        or not isinstance(column.key, int)
        else f"{quote_value(column.name)} (number {column.key + 1})"
        for column in columns[:_MAX_LISTED_COLUMNS]
    ]
    return ", ".join(labels) + ", ..." * (len(columns) > _MAX_LISTED_COLUMNS)
