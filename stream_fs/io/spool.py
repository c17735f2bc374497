"""A list of strings with bounded memory."""

import mmap
import tempfile
from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import IO

import numpy as np
from numpy.typing import NDArray

from stream_fs.errors import SourceError
from stream_fs.text.joined import encode_texts

MAX_BUFFERED_CHARACTERS = 1 << 24
# The memory that a string takes besides its characters.
_STRING_OVERHEAD = 50


class StringSpool:
    """Holds strings in memory up to a limit, and then in an anonymous temporary file."""

    def __init__(self) -> None:
        self._buffer: list[str] = []
        self._file: IO[bytes] | None = None
        self._bounds, self._character_count = array("q", [0]), 0

    def __len__(self) -> int:
        return len(self._bounds) - 1 + len(self._buffer)

    def extend(self, strings: list[str]) -> None:
        self._buffer += strings
        self._character_count += sum(map(len, strings)) + _STRING_OVERHEAD * len(strings)
        if self._character_count > MAX_BUFFERED_CHARACTERS:
            self._flush_buffer()

    def take(self, rows: NDArray[np.int64]) -> list[str]:
        """Return the strings at the indices `rows`."""
        if self._file is None:
            return list(map(self._buffer.__getitem__, rows.tolist()))
        bounds, strings = np.frombuffer(self._bounds, np.int64), np.empty(len(rows), object)
        order = np.argsort(rows)
        regions = bounds[rows[order]] // MAX_BUFFERED_CHARACTERS
        # A map per region, so that the pages that were read do not stay resident.
        for indices in np.split(order, np.flatnonzero(np.diff(regions)) + 1):
            starts, stops = bounds[rows[indices]].tolist(), bounds[rows[indices] + 1].tolist()
            with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as view:
                spans = zip(starts, stops, strict=True)
                strings[indices] = [view[i:j].decode("utf-8", "surrogatepass") for i, j in spans]
        return list(strings.tolist())

    def iter_strings(self, rows: Iterable[int]) -> Iterator[str]:
        """Yield the strings at the indices `rows`, with only one in memory at a time."""
        for row in rows:
            if self._file is None:
                yield self._buffer[row]
                continue
            with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as view:
                data = view[self._bounds[row] : self._bounds[row + 1]]
            yield data.decode("utf-8", "surrogatepass")

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _flush_buffer(self) -> None:
        encoded = encode_texts(self._buffer)
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                self._bounds[0] = self._file.write(b"\0")  # an empty file cannot be mapped
            self._file.write(b"".join(encoded))
            self._file.flush()
        except OSError as error:
            raise SourceError(
                f"cannot buffer the reviews in {tempfile.gettempdir()}: {error.strerror}; set "
                "TMPDIR to a directory with space for their text"
            ) from None
        self._bounds.extend(
            islice(accumulate(map(len, encoded), initial=self._bounds[-1]), 1, None)
        )
        self._buffer = []
