"""Decide which rows of files a run learns, given the files that a model knows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from xxhash import xxh3_128_hexdigest

from stream_fs.compiled.jit import IntArray
from stream_fs.errors import SourceError
from stream_fs.estimators.source_offsets import FileOffset, SourceOffsets
from stream_fs.training.file_identity import BacklogFile, Gap


class FilePlan:
    """Matches `files` against `offsets`. Whole known parts are skipped; the engine finds the rest.

    A model of a release before 0.4.0 has *keyless* offsets: it knows such a file only as a whole.

    Attributes
    ----------
    offsets
        The offsets after the run.
    new_rows
        For each file, the rows to learn.
    keyless_rows
        The rows that the model has learned, but has no duplicate keys for.
    """

    def __init__(
        self, files: Sequence[BacklogFile], offsets: SourceOffsets, keeps_duplicates: bool
    ) -> None:
        self.files, self.offsets, self._keeps_duplicates = files, offsets, keeps_duplicates
        self.new_rows: list[IntArray] = []
        self.keyless_rows: IntArray = np.zeros(0, np.int64)
        self._keyless = [offset for offset in offsets.files if offset.key_digest is None]
        self._matched: set[FileOffset] = set()
        self._conflicts: list[tuple[BacklogFile, FileOffset]] = []
        for file in files:
            self._add_file(file)
        self._conflicts = [pair for pair in self._conflicts if pair[1] not in self._matched]
        # The keys of a matched part replace its offset, and `--relearn` discards a conflict.
        obsolete = self._matched | {offset for _, offset in self._conflicts}
        digests = {offset.digest for offset in obsolete}
        files_left = (
            each for each in self.offsets.files if each.key_digest or each.digest not in digests
        )
        self.offsets = replace(self.offsets, files=tuple(files_left), run=None)

    def validate_changes(self) -> None:
        """Raise `SourceError` if a file could repeat reviews that the engine cannot recognise."""
        for file, offset in self._conflicts:
            learned = f"the {offset.review_count:,} reviews that the model has learned"
            if offset.key_digest is not None:
                raise SourceError(
                    f"{file.path} has changed within {learned} from it, or other columns are "
                    "specified. Omit --keep-duplicates to learn only its new reviews; or pass "
                    "--relearn to learn all of it as new, which counts any old review in it twice"
                )
            raise SourceError(
                f"{file.path} has changed within {learned} from "
                f"{offset.path or 'a file like it'}, or reads differently than it did. The release "
                "that learned those kept no duplicate keys, so they cannot be distinguished from "
                "new ones. Pass the old file too, or train a new model; or pass --relearn to "
                "learn it anyway, which counts any old review in it twice"
            )

    def get_end_offsets(self) -> tuple[FileOffset, ...]:
        """Return the offset at the end of each file that has new rows."""
        return tuple(
            file.get_offset(len(file.rows))
            for file, rows in zip(self.files, self.new_rows, strict=True)
            if len(rows)
        )

    def get_new_gaps(self) -> Iterator[Gap]:
        """Yield the gaps that do not precede a known review, since those were reported before."""
        for file, rows in zip(self.files, self.new_rows, strict=True):
            indices = np.array([gap.review_count for gap in file.gaps], np.int64) + file.rows.start
            yield from compress(file.gaps, np.isin(indices, np.append(rows, file.rows.stop)))

    def hash_order(self, ordered_rows: IntArray) -> str:
        """Return a hash of an order of the new rows, whichever other files the backlog has."""
        content = self.files[0].backlog.hashes.content
        return xxh3_128_hexdigest(content[ordered_rows].data)

    def _add_file(self, file: BacklogFile) -> None:
        is_known = np.zeros(len(file.rows), bool)
        prefixes = file.find_prefixes(self.offsets.files, not self._keeps_duplicates)
        is_known[: max((offset.review_count for offset in prefixes), default=0)] = True
        path, suspects = file.stored_path, []
        if not any(offset.path == path for offset in prefixes):
            suspects = [
                offset
                for offset in self.offsets.files
                if offset.path == path != "" and (self._keeps_duplicates or not offset.key_digest)
            ]
        for offset, first_index in file.find_first_reviews(self._keyless).items():
            # A short first review can also occur earlier. A newest-first export ends with the old.
            for start in (first_index, max(len(file.rows) - offset.review_count, 0)):
                if file.get_part(start).find_prefixes([offset], compares_keys=False):
                    self._matched.add(offset)
                    is_known[start : start + offset.review_count] = True
                    rows = np.arange(start, start + offset.review_count) + file.rows.start
                    self.keyless_rows = np.union1d(self.keyless_rows, rows)
                    break
            if file.backlog.hashes.is_long[file.rows[first_index]] and not self._keeps_duplicates:
                suspects.append(offset)
        if not is_known.all():
            self._conflicts += ((file, offset) for offset in suspects)
        self.new_rows.append(np.flatnonzero(~is_known) + file.rows.start)
        self.offsets = self.offsets.with_file_offset(file.get_offset(len(file.rows)))
