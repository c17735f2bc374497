"""Load the arrays of a model file, within the size that its vocabularies and scales imply.

A valid array can be arbitrarily compressible, so no compression ratio limits it. But a model has
only a few values for each term and rating, and distinct terms take space in the file.
"""

import math
import zipfile
from collections.abc import Iterable
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from stream_fs.scale import MAX_RATINGS

# The values that any file may have, and those that each of its bytes adds.
_BASE_VALUE_COUNT, _VALUES_PER_BYTE = 1 << 24, 8
# The table has 3 values for each term and class, and each of up to 12 learners has 3 or 4.
_VALUES_PER_CELL = 48
# A learner has this many values for each term besides those for the classes.
_EXTRA_CLASS_COUNT = 2


class ArrayLoader:
    """Reads `.npy` members, or raises `ValueError` before it allocates an implausible one.

    Parameters
    ----------
    file_size
        The size of `archive` in bytes.
    lengths_names
        The members with the lengths of terms, or of sampled reviews.
    totals_names
        The members with one value for each class.
    """

    def __init__(
        self,
        archive: zipfile.ZipFile,
        file_size: int,
        lengths_names: Iterable[str],
        totals_names: Iterable[str],
    ) -> None:
        self._archive = archive
        self._remaining_count = _BASE_VALUE_COUNT + _VALUES_PER_BYTE * file_size
        class_count = max((len(self.load_array(name)) for name in set(totals_names)), default=0)
        class_count = min(class_count, MAX_RATINGS) + _EXTRA_CLASS_COUNT
        row_count, total_length = class_count, 0
        for lengths in map(self.load_array, set(lengths_names)):
            row_count, total_length = row_count + len(lengths), total_length + int(lengths.sum())
        row_count = min(row_count, file_size)  # each distinct term takes at least a byte
        # A sampled review has an id and a frequency for each of its terms.
        self._remaining_count += _VALUES_PER_CELL * row_count * class_count + 2 * total_length

    def load_array(self, name: str) -> NDArray[Any]:
        """Return a member's array. It counts towards the limit each time that it is loaded."""
        with self._archive.open(name) as member:
            shape = self._read_shape(name, member)
            # An empty array can still have rows, for which a component allocates others.
            self._remaining_count -= math.prod(max(length, 1) for length in shape)
            if self._remaining_count < 0:
                raise ValueError(
                    f"array {name} has the shape {shape}, which is too large for its vocabulary"
                )
            member.seek(0)
            return npy_format.read_array(member, allow_pickle=False)

    def _read_shape(self, name: str, member: IO[bytes]) -> tuple[int, ...]:
        """zipfile verifies the CRC only at a member's end, so the array must end there too."""
        if npy_format.read_magic(member) != (1, 0):
            raise ValueError(f"array {name} must have version 1.0 of the .npy format")
        shape, _, dtype = npy_format.read_array_header_1_0(member)
        validate_dtype(name, dtype)
        size = self._archive.getinfo(name).file_size - member.tell()
        if math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"array {name} declares the shape {shape}, but has {size:,} bytes")
        return shape


def validate_dtype(name: str, dtype: np.dtype[Any]) -> None:
    """An item of any other type, such as a string, can have any size."""
    if dtype.kind not in "biuf":
        raise ValueError(f"array {name} must be numeric; got {dtype}")
