"""Find the reviews in nested JSON: in every list of them, and in objects keyed by id."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any

from stream_fs.containers.sizes import MAX_SAMPLE_BYTES, get_memory_size
from stream_fs.io.inference.columns import TableMatch, match_table
from stream_fs.io.inference.names import FULL_MATCH, is_review_list_name, match_name
from stream_fs.io.options import ReadOptions
from stream_fs.io.records import MAX_NAME_LENGTH, FieldPath, JsonObject
from stream_fs.io.table import ColumnSample, sample_fields

# The keys from the root to a group of objects. None stands for any index or id.
type _GroupPath = tuple[str | None, ...]

ID_REGEX = re.compile(r"\d|^-|^[^\W_]{20,}$")
MAX_WRAPPER_DEPTH = 32
_MAX_GROUP_COUNT = 200
_MAX_LIST_FIELD_COUNT = 10
_GROUP_SAMPLE_SIZE = 200
# The numbers of top-level values, or of parts of one, after which the groups are compared.
_SEARCH_STEPS = (1, 15, 240, 744)
_MAX_TOTAL_BYTES = 8 * MAX_SAMPLE_BYTES


@dataclass
class _Group:
    """The first objects at one path, and their size."""

    objects: list[JsonObject] = field(default_factory=list)
    size: int = 0

    @property
    def is_full(self) -> bool:
        count = len(self.objects)
        return count == _GROUP_SAMPLE_SIZE or (count > 1 and self.size >= MAX_SAMPLE_BYTES)


type _Groups = dict[_GroupPath, _Group]


class ReviewFinder:
    """Learns from the first of `values` which fields a review has, and then finds such objects.

    Attributes
    ----------
    is_top_level
        Whether the top-level values are the reviews themselves.
    """

    def __init__(self, values: Iterable[Any], options: ReadOptions) -> None:
        self._path, reviews, match = _choose_group(iter(values), options)
        self.is_top_level = not self._path
        self._field_names = {name for review in reviews for name in review}
        self._field_paths: list[Any] = [
            column.key for column in (match.text, match.rating) if column
        ]
        # `predict` writes the rows, so it needs their own field names.
        is_flat = list(map(len, self._field_paths)) == [1, 1]
        can_rename = is_flat and options.requires_rating and not options.column_names
        self._role_names = tuple(path[0] for path in self._field_paths) if can_rename else ()
        # A field that occurs beside the text or the rating is not another name for it.
        self._sibling_names = [
            {name for review in reviews if role_name in review for name in review}
            for role_name in self._role_names
        ]
        # A product can have a text and a rating too, but it also has the path to its reviews.
        self._wrapper_paths = [
            path
            for path in _list_key_sequences(self._path)
            if not any(_has_field(review, path) for review in reviews)
        ]

    def find_rows(self, value: Any) -> Iterable[Any]:
        """Return the reviews in a top-level value, and the other members of their lists."""
        if self._path == (None,) and isinstance(value, list):
            return self._search_members(value, 1, has_reviews=True)
        if self.is_top_level and self._is_row(value):
            return [value]
        return self._search_members([value], 0, has_reviews=self.is_top_level)

    def _search_members(
        self, container: Any, depth: int, has_reviews: bool = False
    ) -> Iterator[Any]:
        is_list = isinstance(container, list)
        members = _get_members(container) if depth <= MAX_WRAPPER_DEPTH else ()
        has_reviews = has_reviews or any(self._is_review(member, is_list) for member in members)
        for member in members:
            if has_reviews and (self._is_row(member) or self._is_review(member, is_list)):
                yield self._rename_fields(member)
            elif rows := list(self._search_members(member, depth + 1)):
                yield from rows
            elif has_reviews and is_list and member != [] and not self._is_wrapper(member):
                yield member

    def _rename_fields(self, review: JsonObject) -> JsonObject:
        """Rename the text and the rating of a review from another store to the inferred names."""
        if all(map(review.__contains__, self._role_names)):
            return review
        names = zip(
            _find_review_names(tuple(review)), self._role_names, self._sibling_names, strict=False
        )
        renames = {
            old: new for old, new, siblings in names if not (new in review or old in siblings)
        }
        return {renames.get(name, name): value for name, value in review.items()}

    def _is_wrapper(self, value: Any) -> bool:
        return any(_has_field(value, path) for path in self._wrapper_paths)

    def _is_row(self, value: Any) -> bool:
        """Return whether `value` has the text field or the rating field."""
        for path in self._field_paths:
            if _has_field(value, path):
                return not (self._wrapper_paths and self._is_wrapper(value))
        return False

    def _is_review(self, value: Any, is_in_list: bool) -> bool:
        """Return whether `value` shows that its container is one of reviews."""
        if not isinstance(value, dict) or self._is_wrapper(value):
            return False
        has_fields = [_has_field(value, path) for path in self._field_paths]
        if has_fields and all(has_fields):
            return True
        is_similar = value.keys() <= self._field_names and (any(has_fields) or not has_fields)
        return is_in_list and (is_similar or bool(_find_review_names(tuple(value))))


def _get_members(value: Any) -> Collection[Any]:
    return value if isinstance(value, list) else value.values() if isinstance(value, dict) else ()


def _has_field(value: Any, path: FieldPath) -> bool:
    for name in path:
        if not isinstance(value, dict) or name not in value:
            return False
        value = value[name]
    return True


def _list_key_sequences(path: _GroupPath) -> list[FieldPath]:
    """Return, from each key in `path`, the keys up to the next collection."""
    return [
        tuple(filter(None, path[start : path.index(None, start)]))
        for start, key in enumerate(path)
        if key
    ]


def _find_review_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return `_match_review_names`, without keeping large names in its cache."""
    return _match_review_names(names) if sum(map(len, names)) <= MAX_NAME_LENGTH else ()


@lru_cache(maxsize=256)
def _match_review_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the names of the text and of the rating, if exactly one of `names` is each."""
    texts = [name for name in names if match_name(name).text == FULL_MATCH]
    ratings = [
        name for name in names if match_name(name).rating == FULL_MATCH and name not in texts
    ]
    return (*texts, *ratings) if len(texts) == len(ratings) == 1 else ()


def _choose_group(
    values: Iterator[Any], options: ReadOptions
) -> tuple[_GroupPath, list[JsonObject], TableMatch]:
    """Return the group of objects that is most like reviews. Read on until one clearly is."""
    groups: _Groups = {(): _Group()}
    for value_count in _SEARCH_STEPS:
        read_count = 0
        for value in islice(values, value_count):
            _collect_groups(value, (), groups, is_member=True)
            if sum(group.size for group in groups.values()) >= _MAX_TOTAL_BYTES:
                break
            read_count += 1
        matches = {
            path: match_table(_sample_shared_fields(group.objects), options)
            for path, group in groups.items()
        }
        # Between equals, a list named "reviews" wins, and then the outer one, unless that is a
        # single wrapping object.
        path = max(
            matches,
            key=lambda path: (
                matches[path].score,
                is_review_list_name(next(filter(None, reversed(path)), "")),
                min(len(groups[path].objects), 2),
                -len(path),
            ),
        )
        is_decided = matches[path].is_clear and groups[path].is_full
        if is_decided or read_count < value_count:
            break
    return path, groups[path].objects, matches[path]


def _sample_shared_fields(objects: list[JsonObject]) -> list[ColumnSample]:
    """Leave out the fields under an id that only one object has: they belong to a nested group."""
    return [
        column
        for column in sample_fields(objects)
        if not any(map(ID_REGEX.search, column.name.split(".")[:-1]))
        or column.values.count(None) < len(objects) - 1
    ]


def _collect_groups(value: Any, path: _GroupPath, groups: _Groups, is_member: bool) -> None:
    """Add to `groups` each object that is a top-level value, or a member of a collection."""
    if len(path) > MAX_WRAPPER_DEPTH:
        return
    if isinstance(value, dict):
        is_index = bool(value) and all(_is_index_entry(*item) for item in value.items())
        if is_member and not is_index and (path in groups or len(groups) < _MAX_GROUP_COUNT):
            group = groups.setdefault(path, _Group())
            if not group.is_full:
                group.objects.append(value)
                group.size += get_memory_size(value)
        if not (is_index or _is_collection(value)):
            for key, member in value.items():
                if member and isinstance(member, dict | list) and not match_name(key).is_reply:
                    _collect_groups(member, (*path, key), groups, is_member=False)
            return
    for member in islice(_get_members(value), _GROUP_SAMPLE_SIZE):
        _collect_groups(member, (*path, None), groups, is_member=True)


def _is_index_entry(key: str, member: Any) -> bool:
    return isinstance(member, dict | list) and ID_REGEX.search(key) is not None


def _is_collection(value: JsonObject) -> bool:
    """Return whether most members are alike, so that their keys are no field names."""
    objects = [member for member in value.values() if isinstance(member, dict)]
    if 2 * len(objects) > len(value):
        return len(objects) > 2 or len(set(map(frozenset, objects))) < len(objects)
    list_count = sum(isinstance(member, list) for member in value.values())
    return list_count > max(_MAX_LIST_FIELD_COUNT, len(value) / 2)
