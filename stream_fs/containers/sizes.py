"""Bound samples and batches by their size, as well as by their number of rows."""

from collections.abc import Callable, Collection, Iterable, Iterator
from operator import length_hint
from typing import Any

MAX_BATCH_BYTES = 1 << 23
# The number of leading records, or lines, from which a file's layout is inferred, and their size.
SAMPLE_SIZE, MAX_SAMPLE_BYTES = 1_000, 1 << 24
# What a value takes besides its characters: a reference, and part of an object.
_VALUE_BYTES = 16


def get_memory_size(value: Any) -> int:
    """Estimate the bytes that a cell, a row or a JSON value takes, with all that it contains."""
    size, values = 0, [value]
    for member in values:
        if (kind := type(member)) is str or kind is bytes:
            size += len(member)
        elif kind is list or kind is tuple:
            values += member
        elif kind is dict:
            size += sum(map(len, member))
            values += member.values()
    return size + _VALUE_BYTES * len(values)


def get_cells_size(cells: Collection[Any]) -> int:
    """Return `get_memory_size` of values that contain no others, several times faster."""
    return sum(map(length_hint, cells)) + _VALUE_BYTES * len(cells)


def batch_by_size[T](
    items: Iterable[T],
    get_size: Callable[[T], int],
    max_count: int,
    max_size: int = MAX_BATCH_BYTES,
) -> Iterator[list[T]]:
    """Yield lists of consecutive items. A list ends with the item that reaches either limit."""
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        if (size := size + get_size(item)) >= max_size or len(batch) == max_count:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
