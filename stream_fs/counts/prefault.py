"""Prefault newly allocated memory on a background thread.

The first write to a page causes a page fault. In a virtual machine these faults can take a third of
the run time, so they are moved to another core.
"""

import threading
from collections.abc import Iterable

import numpy as np

from stream_fs.compiled.jit import UInt64Array, kernel
from stream_fs.compiled.simd import add_atomically

_WORDS_PER_PAGE = 512


def prefault_pages(arrays: Iterable[UInt64Array]) -> None:
    """Touch each page of `arrays` in the background, preserving concurrent writes."""
    threading.Thread(target=list, args=[(_touch_pages(array, 0) for array in arrays)]).start()


@kernel
def _touch_pages(words: UInt64Array, zero: int) -> None:
    # `zero` is a parameter because the compiler would eliminate the addition of a constant 0.
    for index in range(0, len(words), _WORDS_PER_PAGE):
        add_atomically(words, index, np.uint64(zero))
