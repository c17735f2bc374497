"""Partition reviews into shard files, which a worker can read again after a failure.

The files are encrypted with a key that is only in memory, so those left by a kill are unreadable.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

lazy from cryptography.fernet import Fernet

from stream_fs.errors import SourceError, require_extra
from stream_fs.io.reviews import RatedText
from stream_fs.reviews import ReviewBatch


@dataclass(frozen=True)
class Shard:
    """An iterable of (text, rating) pairs, stored as one encrypted line of JSON per batch."""

    path: Path
    key: bytes = field(repr=False)

    def __iter__(self) -> Iterator[RatedText]:
        if not self.path.exists():
            raise SourceError(
                f"a worker cannot access {self.path.parent}; keep the model file in a directory "
                "that all workers share under that path"
            )
        with self.path.open("rb") as lines:
            for line in lines:
                yield from zip(*json.loads(Fernet(self.key).decrypt(line.rstrip())), strict=True)


class ShardWriter:
    """Assigns reviews to shards round-robin, so that each shard spans the whole stream."""

    def __init__(self, directory: Path, shard_count: int) -> None:
        with require_extra("dask", "Learning on several workers"):
            key = Fernet.generate_key()
        self._shards = [Shard(directory / f"{index}.shard", key) for index in range(shard_count)]
        self._review_count = 0

    @property
    def shards(self) -> list[Shard]:
        """The non-empty shards."""
        return self._shards[: self._review_count]

    def write_batch(self, reviews: ReviewBatch) -> None:
        shard_count, columns = len(self._shards), (reviews.texts, reviews.ratings)
        for index in range(min(shard_count, len(reviews))):
            shard = self._shards[(self._review_count + index) % shard_count]
            content = json.dumps([column[index::shard_count] for column in columns])
            with shard.path.open("ab") as file:
                file.write(Fernet(shard.key).encrypt(content.encode()) + b"\n")
        self._review_count += len(reviews)


@contextmanager
def open_shard_writer(directory: Path, shard_count: int) -> Iterator[ShardWriter]:
    """Create `directory`, and remove it on exit."""
    directory.mkdir(0o700)
    try:
        yield ShardWriter(directory, shard_count)
    finally:
        shutil.rmtree(directory)
