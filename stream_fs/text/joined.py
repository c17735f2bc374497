"""The tokenizer's input: the UTF-8 of several reviews in one buffer, each with an end marker.

Unlike `pack_strings`, this creates no NumPy array, which costs more than scanning a short review.
"""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Annotated

import numpy as np
from numba.core import types

from stream_fs.compiled.jit import ONE, ByteArray, IntArray, subroutine
from stream_fs.compiled.simd import VECTOR_BYTES, compare_equal, count_trailing_zeros, load_vector
from stream_fs.text.spans import PADDING_BYTES

JoinedTexts = Annotated[bytearray, types.ByteArray(types.uint8, 1, "C")]

END_MARKER = 0xFF  # never occurs in UTF-8
_SEPARATOR = bytearray([END_MARKER])
_PADDING = bytes(PADDING_BYTES)


def iter_encoded(texts: Iterable[str]) -> Iterator[bytes]:
    """Like `encode_texts`, for a batch of any size. It is slower for a single text."""
    return map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass"))


def encode_texts(texts: Iterable[str]) -> list[bytes]:
    return [text.encode("utf-8", "surrogatepass") for text in texts]


def join_encoded(parts: list[bytes]) -> JoinedTexts:
    """Return each of `parts` followed by `END_MARKER`, and then `PADDING_BYTES` zeros."""
    return _SEPARATOR.join([*parts, _PADDING])


@subroutine
def find_review_stops(text: ByteArray, review_count: int) -> IntArray:
    """Return the index of each review's end marker."""
    stops, review = np.empty(review_count, np.int64), 0
    for start in range(0, len(text) - PADDING_BYTES, VECTOR_BYTES):
        mask = compare_equal(load_vector(text, start), END_MARKER)
        while mask:
            stops[review] = start + np.int64(count_trailing_zeros(mask))
            review += 1
            mask &= mask - ONE
    return stops
