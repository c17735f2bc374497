"""The exceptions that stream_fs raises, and helpers for their messages."""

import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any


class StreamFSError(ValueError):
    """The base class of the exceptions that stream_fs raises."""


class SettingError(StreamFSError):
    """A parameter, such as `method`, `k` or `scale`, is invalid."""


class InputError(StreamFSError):
    """A text, term count, rating or weight is invalid. The model is unchanged."""


class SourceError(StreamFSError):
    """A source of reviews cannot be read."""


class ModelFileError(StreamFSError):
    """A model cannot be saved or loaded."""


class MissingExtraError(StreamFSError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def require_extra(extra: str, purpose: str) -> Iterator[None]:
    """Convert a failed import into an error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{purpose} needs {error.name}; in the clone of stream_fs, run pip install ".[{extra}]"'
        ) from error


def quote_value(value: object) -> str:
    """Return the `repr` of a user's value, truncated for an error message."""
    return reprlib.Repr(maxstring=60, maxother=60).repr(value)


def add_review_index(error: InputError, index: int, batch_size: int) -> InputError:
    """Return `error` prefixed with the index of the review that caused it."""
    return InputError(f"review at index {index}: {error}") if batch_size > 1 else error


def map_reviews[T](
    function: Callable[[Any], T], batch: Sequence[Any], indices: Iterable[int] | None = None
) -> list[T]:
    """Apply `function` to each item, or to those at `indices`. An error names the index."""
    results, index = [], 0
    try:
        for index in range(len(batch)) if indices is None else indices:
            results.append(function(batch[index]))
    except InputError as error:
        raise add_review_index(error, index, len(batch)) from None
    return results
