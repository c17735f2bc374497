"""A cache of conversions between a review's dict and its `TokenizedBatch`.

A river pipeline passes a review between steps as a dict, first to predict and then to learn.
Caching the most recent dicts with their batches avoids most conversions. A modified dict is a cache
miss.
"""

import operator
from collections import deque
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from stream_fs.text import term_counts
from stream_fs.text.tokenized import TokenizedBatch


@dataclass(slots=True)
class _CacheEntry:
    """One review in both forms, in the same term order. Callers receive only copies of `counts`."""

    counts: dict[str, int]
    batch: TokenizedBatch
    filtered: tuple[frozenset[str], _CacheEntry] | None = None


_CACHE: deque[_CacheEntry] = deque(maxlen=2)  # a review, and its filtered version


def convert_to_dict(batch: TokenizedBatch) -> dict[str, int]:
    """Return the term counts of a single-review `batch`."""
    entry = next((cached for cached in tuple(_CACHE) if cached.batch is batch), None)
    if entry is None:
        _CACHE.append(entry := _CacheEntry(term_counts.convert_to_dicts(batch)[0], batch))
    return entry.counts.copy()


def convert_from_dict(x: Any) -> TokenizedBatch:
    """Validate and convert the term counts of one review."""
    entry = _find_entry(x)
    return term_counts.convert_from_dicts([x]) if entry is None else entry.batch


def filter_terms(x: Any, terms: frozenset[str]) -> dict[Any, Any]:
    """Return the items of `x` whose term is in `terms`."""
    if (entry := _find_entry(x)) is None:
        return dict(compress(x.items(), map(terms.__contains__, term_counts.get_terms(x))))
    if (filtered := entry.filtered) is None or filtered[0] is not terms:
        mask = bytes(map(terms.__contains__, x))
        spans = entry.batch.terms.compress(np.frombuffer(mask, bool))
        batch = entry.batch._replace(terms=spans, offsets=np.array([0, len(spans)]))
        filtered = entry.filtered = terms, _CacheEntry(dict(compress(x.items(), mask)), batch)
        _CACHE.extend([entry, filtered[1]])
    return filtered[1].counts.copy()


def _find_entry(x: Any) -> _CacheEntry | None:
    """Return the entry whose keys and values match those of `x` by identity and order, or None."""
    size = len(term_counts.validate_mapping(x))
    for entry in tuple(_CACHE):
        counts = entry.counts
        # The lengths are equal, and the `strict` keyword would slow this hot path.
        has_same_keys = len(counts) == size and all(map(operator.is_, counts, x))  # noqa: B912
        if has_same_keys and all(map(operator.is_, counts.values(), x.values())):  # noqa: B912
            return entry
    return None
