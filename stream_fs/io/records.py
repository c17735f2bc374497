"""The fields of JSON objects, and the limits of a record."""

import gc
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

# Fits the longest valid review with every character escaped.
MAX_LINE_LENGTH = 16_000_000
LINE_TOO_LONG_MESSAGE = f"a line must be under {MAX_LINE_LENGTH:,} characters"
MAX_DEPTH = 100
TOO_DEEP_MESSAGE = f"a record can be nested at most {MAX_DEPTH} levels deep"
MAX_COLUMN_COUNT = 20_000
MAX_NAME_LENGTH = 10_000
_MAX_FIELD_DEPTH = 16
MAX_FIELD_COUNT = 1_000

type FieldPath = tuple[str, ...]
type JsonObject = dict[str, Any]


def exceeds_max_depth(*values: Any) -> bool:
    """Return whether any JSON value has more than `MAX_DEPTH` levels of arrays and objects."""
    # `get_referents` lists the members of all the containers of one level in a single call.
    members, depth = gc.get_referents(*values), 1
    while members and depth < MAX_DEPTH:
        members, depth = gc.get_referents(*members), depth + 1
    return bool(members) and any(isinstance(member, dict | list) for member in members)


def list_fields(records: Iterable[JsonObject]) -> list[FieldPath]:
    """Return the paths of the fields in `records`, nested ones too; of many, the most frequent."""
    counts = Counter(path for record in records for path in _iter_paths(record, ()))
    if len(counts) <= MAX_FIELD_COUNT:
        return list(counts)
    ranked = sorted(counts, key=lambda path: (-counts[path], len(path)))
    return list(filter(set(ranked[:MAX_FIELD_COUNT]).__contains__, counts))


def _iter_paths(record: JsonObject, parent_path: FieldPath) -> Iterator[FieldPath]:
    for name, value in record.items():
        if len(name) > MAX_NAME_LENGTH:
            continue
        if isinstance(value, dict) and value and len(parent_path) < _MAX_FIELD_DEPTH:
            yield from _iter_paths(value, (*parent_path, name))
        else:
            yield *parent_path, name


def get_field_values(records: Sequence[Any], path: FieldPath) -> Sequence[Any]:
    """Return each record's value at `path`, or None if it is absent."""
    for name in path:
        records = [record.get(name) if type(record) is dict else None for record in records]
    return records


def make_unique_name(name: str, existing_names: Container[str]) -> str:
    """Append underscores to `name` until it is not in `existing_names`."""
    while name in existing_names:
        name += "_"
    return name
