"""The offset of a model in each of its sources. The offsets are saved with the model."""

from dataclasses import dataclass, field, replace
from typing import Self

from stream_fs.containers.state import State
from stream_fs.errors import SettingError


@dataclass(frozen=True)
class FileOffset:
    """The learned prefix of a file.

    Attributes
    ----------
    path
        The resolved path; empty for a pipe, or after another file has replaced it.
    review_count
        The length of the prefix.
    first_digest, digest
        SHA-256 over the texts and ratings of the first review, and of the whole prefix.
    key_digest
        A hash of the prefix's ids or times. None if the model has no duplicate keys for it.
    """

    path: str
    review_count: int
    first_digest: str
    digest: str
    key_digest: str | None = None

    def get_state(self) -> State:
        return {
            "path": self.path,
            "review_count": self.review_count,
            "first_digest": self.first_digest,
            "digest": self.digest,
            "key_digest": self.key_digest,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        digests = (state[key] for key in ("first_digest", "digest", "key_digest"))
        return cls(state["path"], int(state["review_count"]), *digests)


@dataclass(frozen=True)
class RunOffset:
    """The progress of an unfinished run over files.

    Attributes
    ----------
    files
        The end of each file's range. The range starts at the file's offset in
        `SourceOffsets.files`, which advances only when the run is complete.
    position
        The number of reviews consumed, in the run's order.
    order_digest
        A hash of that order. None for a shuffle that stored no duplicate keys.
    """

    files: tuple[FileOffset, ...]
    position: int
    order_digest: str | None = None

    def get_state(self) -> State:
        return {
            "files": [file.get_state() for file in self.files],
            "position": self.position,
            "order_digest": self.order_digest,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        files = tuple(map(FileOffset.from_state, state["files"]))
        return cls(files, int(state["position"]), state["order_digest"])


@dataclass(frozen=True)
class PartitionOffset:
    """The consumed prefix of a Kafka partition.

    Attributes
    ----------
    next_offset
        The offset of the next message to read.
    digests
        The offset and a 32-bit digest of each of the last few messages, oldest first.
    """

    next_offset: int
    digests: tuple[tuple[int, int], ...] = ()

    def get_state(self) -> State:
        return {"next_offset": self.next_offset, "digests": list(map(list, self.digests))}

    @classmethod
    def from_state(cls, state: State) -> Self:
        digests = tuple((int(offset), int(digest)) for offset, digest in state["digests"])
        return cls(int(state["next_offset"]), digests)


@dataclass(frozen=True)
class TopicOffsets:
    """The consumed prefix of a Kafka topic.

    Attributes
    ----------
    topic_id
        None if the broker has no topic ids, or the model file is older than version 4.
    generation
        The number of times that the topic was found to be recreated.
    """

    partitions: dict[int, PartitionOffset] = field(default_factory=dict)
    topic_id: str | None = None
    generation: int = 0

    def get_state(self) -> State:
        return {
            "partitions": {
                index: offset.get_state() for index, offset in sorted(self.partitions.items())
            },
            "topic_id": self.topic_id,
            "generation": self.generation,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        partitions = {
            int(index): PartitionOffset.from_state(offset)
            for index, offset in state["partitions"].items()
        }
        return cls(partitions, state["topic_id"], int(state["generation"]))


@dataclass(frozen=True)
class SourceOffsets:
    """The state from which a training job resumes.

    Attributes
    ----------
    files
        The learned prefix of each known file.
    run
        The progress of an unfinished run over files.
    topics
        The consumed prefix of each Kafka topic, by its name and its cluster's id.
    """

    files: tuple[FileOffset, ...] = ()
    run: RunOffset | None = None
    topics: dict[str, TopicOffsets] = field(default_factory=dict)

    def with_file_offset(self, offset: FileOffset) -> Self:
        """Return a copy in which one file is read up to `offset`."""
        others = (
            replace(file, path="") if file.path == offset.path else file
            for file in self.files
            if (file.path, file.first_digest) != (offset.path, offset.first_digest)
        )
        return replace(self, files=(*others, offset))

    def union(self, other: SourceOffsets) -> SourceOffsets:
        """Return the offsets of a merged model. Raise `SettingError` if a source is in both."""
        if any(run and run.order_digest is None for run in (self.run, other.run)):
            raise SettingError("cannot merge a model with an unfinished shuffle; finish it first")
        shared = [*self.topics.keys() & other.topics.keys()] + [
            left.path or right.path or "a file"
            for left in self._list_files()
            for right in other._list_files()
            if _is_same_file(left, right)
        ]
        if shared:
            raise SettingError(f"both models have learned {shared[0]}, which would count twice")
        return SourceOffsets(self.files + other.files, topics=self.topics | other.topics)

    def get_state(self) -> State:
        return {
            "files": [file.get_state() for file in self.files],
            "run": self.run and self.run.get_state(),
            "topics": {key: topic.get_state() for key, topic in self.topics.items()},
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            tuple(map(FileOffset.from_state, state["files"])),
            state["run"] and RunOffset.from_state(state["run"]),
            {key: TopicOffsets.from_state(topic) for key, topic in state["topics"].items()},
        )

    def _list_files(self) -> tuple[FileOffset, ...]:
        return self.files + (self.run.files if self.run else ())


def _is_same_file(left: FileOffset, right: FileOffset) -> bool:
    return left.digest == right.digest or (
        left.path != "" and (left.path, left.first_digest) == (right.path, right.first_digest)
    )
