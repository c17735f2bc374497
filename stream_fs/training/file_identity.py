"""Find the part of a file that a model has learned.

A file is identified by its reviews, not by its bytes, so renaming, compressing or exporting it
again does not change its identity.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_128_hexdigest

from stream_fs.estimators.source_offsets import FileOffset
from stream_fs.io.backlog import Backlog
from stream_fs.reviews import BATCH_SIZE
from stream_fs.scale import Rating


class Gap(NamedTuple):
    """The rows without a review after the first `review_count` reviews of a file.

    `reject_rows` has the indices of the invalid ones in the spool of rejects.
    """

    review_count: int
    blank_counts: dict[str, int]
    reject_rows: range


@dataclass
class BacklogFile:
    """One file in a backlog.

    Attributes
    ----------
    rows
        Its rows in `backlog`.
    uses_dates
        Whether its dates may order its reviews.
    """

    path: Path
    backlog: Backlog
    rows: range
    uses_dates: bool
    gaps: Sequence[Gap] = ()
    _digests: dict[int, str] = field(default_factory=dict)

    @property
    def stored_path(self) -> str:
        return str(self.path.resolve()) if can_reread(self.path) else ""

    def get_offset(self, review_count: int) -> FileOffset:
        """Return the offset after the first `review_count` reviews."""
        self._compute_digests([1, review_count])
        rows = slice(self.rows.start, self.rows.start + review_count)
        hashes = self.backlog.hashes
        identities = np.where(hashes.by_id[rows], hashes.by_id[rows], hashes.by_time[rows])
        digests = self._digests[1], self._digests[review_count], xxh3_128_hexdigest(identities.data)
        return FileOffset(self.stored_path, review_count, *digests)

    def find_prefixes(self, offsets: Sequence[FileOffset], compares_keys: bool) -> list[FileOffset]:
        """Return those of `offsets` that the file begins with.

        With `compares_keys`, equal texts under other ids or times are other reviews.
        """
        first_digest = self.get_offset(1).first_digest
        candidates = [
            offset
            for offset in offsets
            if offset.first_digest == first_digest and offset.review_count <= len(self.rows)
        ]
        self._compute_digests([len(self.rows), *(offset.review_count for offset in candidates)])
        return [
            offset
            for offset in candidates
            if (own := self.get_offset(offset.review_count)).digest == offset.digest
            and (not compares_keys or offset.key_digest in (None, own.key_digest))
        ]

    def find_first_reviews(self, offsets: Sequence[FileOffset]) -> dict[FileOffset, int]:
        """Return the first index at which the file has the first review of each of `offsets`."""
        indices: dict[str, int] = {}
        digests, index = {offset.first_digest for offset in offsets}, 0
        for reviews in self._encode_reviews(0, len(self.rows) if offsets else 0):
            for review in reviews:
                if (digest := hashlib.sha256(review).hexdigest()) in digests:
                    indices.setdefault(digest, index)
                index += 1
        return {
            each: indices[each.first_digest] for each in offsets if each.first_digest in indices
        }

    def get_part(self, start: int, stop: int | None = None) -> BacklogFile:
        """Return a file of the reviews from index `start` to `stop`."""
        digests = {} if start else self._digests
        return replace(self, rows=self.rows[start:stop], gaps=(), _digests=digests)

    def _compute_digests(self, review_counts: Iterable[int]) -> None:
        """Hash the prefixes of these lengths in one pass."""
        running_hash, start = hashlib.sha256(), 0
        for stop in sorted(set(review_counts) - self._digests.keys()):
            for reviews in self._encode_reviews(start, stop):
                running_hash.update(b"".join(reviews))
            self._digests[stop], start = running_hash.hexdigest(), stop

    def _encode_reviews(self, start: int, stop: int) -> Iterable[list[bytes]]:
        all_rows = np.arange(self.rows.start + start, self.rows.start + stop)
        for rows in self.backlog.split_rows(all_rows, BATCH_SIZE):
            batch = self.backlog.get_batch(rows)
            yield list(map(_encode_review, batch.texts, batch.ratings, strict=True))


def can_reread(path: Path) -> bool:
    """Return whether `path` is a file or a directory, as opposed to a pipe."""
    return path.is_file() or path.is_dir()


def _encode_review(text: str, rating: Rating | None) -> bytes:
    """Return the bytes to hash. Model files store the digests, so this format must not change."""
    return f"{rating!r} {len(text)} {text}".encode("utf-8", "surrogatepass")
