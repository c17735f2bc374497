"""Files as a source of their new reviews, in an order that a resumed run reproduces."""

import json
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from stream_fs.compiled.jit import IntArray
from stream_fs.containers.sizes import batch_by_size
from stream_fs.errors import SourceError
from stream_fs.estimators.source_offsets import RunOffset, SourceOffsets
from stream_fs.io import ordering
from stream_fs.io.backlog import Backlog
from stream_fs.io.files import open_table
from stream_fs.io.formatting import format_count, format_skip_reasons
from stream_fs.io.records import JsonObject
from stream_fs.io.reviews import ReviewParser, SkippedRows
from stream_fs.io.source import ReadContext, SourceBatch
from stream_fs.io.spool import StringSpool
from stream_fs.reviews import BATCH_SIZE, ReviewBatch, ReviewRun, concatenate_runs
from stream_fs.training.file_identity import BacklogFile, Gap
from stream_fs.training.file_plan import FilePlan


@dataclass
class FileSource:
    """The reviews in `paths`, which are read whole first. One `read_batches` call runs at a time.

    Attributes
    ----------
    keep_order
        Whether to keep the files' order, instead of sorting by date or shuffling.
    keep_duplicates
        Whether the engine learns a review whose key it knows.
    relearn
        Whether a changed file is learned even if its old reviews would count twice.
    on_rejects
        Receives the invalid rows. If it is None, an invalid row raises `RowError`.
    """

    paths: Sequence[Path]
    keep_order: bool = False
    keep_duplicates: bool = False
    relearn: bool = False
    on_rejects: Callable[[list[JsonObject]], None] | None = None
    can_replay = True

    def read_batches(self, offsets: SourceOffsets, context: ReadContext) -> Generator[SourceBatch]:
        """Yield the reviews after `offsets`. The last batch's offsets mark the run as complete."""
        self._context = context
        with (
            Backlog(context.scale) as backlog,
            closing(StringSpool()) as self._rejects,
            context.open_progress(self.paths) as self._progress,
        ):
            self._backlog = backlog
            files = list(map(self._read_file, self.paths))
            backlog.finish()
            for batch in self._read_new_batches(files, offsets):
                yield batch
                if context.is_stop_requested():
                    return
                self._progress.add_reviews(len(batch.reviews))

    def _read_file(self, path: Path) -> BacklogFile:
        context = self._context
        skipped_rows = SkippedRows(self._rejects if self.on_rejects else None)
        gaps: list[Gap] = []
        with open_table(path, context.options) as table:
            parser = ReviewParser(table, context.options, context.on_message, context.validate_text)
            context.on_columns(parser.mapping)
            runs = _record_gaps(parser.parse_reviews(skipped_rows), skipped_rows, gaps)
            parts = self._progress.track_rows(concatenate_runs(runs), table.get_bytes_read, 1)
            rows = self._backlog.add_file(parts)
        if parser.date_problem and not self.keep_order:
            context.on_message(f"Keeping the order of {path}: {parser.date_problem}")
        return BacklogFile(path, self._backlog, rows, not parser.date_problem, gaps)

    def _read_new_batches(
        self, all_files: list[BacklogFile], offsets: SourceOffsets
    ) -> Iterator[SourceBatch]:
        files = [file for file in all_files if file.rows]
        skipped = self._flush_gaps(gap for file in all_files if not file.rows for gap in file.gaps)
        if not files:
            reasons = f" ({format_skip_reasons(skipped)})" if skipped else ""
            raise SourceError(f"no row has both a text and a rating{reasons}")
        empty, known_count = ReviewBatch.from_columns(self._context.scale), 0
        if (run := offsets.run) and (resumed := self._find_unfinished_run(files, offsets, run)):
            self._context.on_message(f"Resuming after {format_count(run.position, 'review')}.")
            yield from self._read_rows(*resumed, offsets, run)
            offsets = resumed[0].offsets
            yield SourceBatch(empty, offsets)
        plan = FilePlan(files, offsets, self.keep_duplicates)
        if not self.relearn:
            plan.validate_changes()
        if not (run and resumed):
            known_count = self._report_known_reviews(plan)
        skipped += self._flush_gaps(plan.get_new_gaps())
        rows, message = self._order_rows(plan)
        if message:
            self._context.on_message(message)
        run = RunOffset(plan.get_end_offsets(), 0, plan.hash_order(rows))
        yield from self._read_rows(plan, rows, offsets, run)
        duplicate_count = 0 if self.keep_duplicates else known_count
        yield SourceBatch(empty, plan.offsets, skipped=skipped, duplicate_count=duplicate_count)

    def _find_unfinished_run(
        self, files: list[BacklogFile], offsets: SourceOffsets, run: RunOffset
    ) -> tuple[FilePlan, IntArray] | None:
        """Return the plan and the ordered rows of `run`, if `files` begin with its reviews."""
        parts = [
            file.get_part(0, end.review_count)
            for end in run.files
            for file in islice((each for each in files if each.find_prefixes([end], True)), 1)
        ]
        if len(parts) == len(run.files):
            plan = FilePlan(parts, offsets, self.keep_duplicates)
            if run.order_digest is None:
                return plan, ordering.shuffle_rows(np.concatenate(plan.new_rows))
            if plan.hash_order(rows := self._order_rows(plan)[0]) == run.order_digest:
                return plan, rows
        if self.relearn or (run.order_digest and not self.keep_duplicates):
            return None
        raise SourceError(
            f"the last run stopped within {', '.join(end.path or 'a pipe' for end in run.files)}. "
            "Pass the same reviews and options again to finish it. Or pass --relearn to abandon "
            f"it, after which its first {run.position:,} reviews can count twice"
        )

    def _order_rows(self, plan: FilePlan) -> tuple[IntArray, str | None]:
        rows = np.concatenate(plan.new_rows)
        if self.keep_order:
            return rows, None
        return ordering.order_rows(
            self._backlog, rows, [(file.rows, file.uses_dates) for file in plan.files]
        )

    def _read_rows(
        self, plan: FilePlan, rows: IntArray, offsets: SourceOffsets, run: RunOffset
    ) -> Iterator[SourceBatch]:
        """Yield the keys of the learned rows that have none, then `rows` from `run.position`."""
        backlog, empty = self._backlog, ReviewBatch.from_columns(self._context.scale)
        keyless_rows = np.append(plan.keyless_rows, rows[: 0 if run.order_digest else run.position])
        for part in backlog.split_rows(keyless_rows, BATCH_SIZE):
            yield SourceBatch(empty, offsets, known_keys=backlog.hashes.build_keys(part))
        self._progress.start_reviews(len(rows) - run.position)
        for part in backlog.split_rows(rows[run.position :], self._context.batch_size):
            batch = backlog.get_batch(part)
            batch.keys = backlog.hashes.build_keys(part)
            batch.skips_duplicates = not self.keep_duplicates
            run = replace(run, position=run.position + len(part))
            yield SourceBatch(batch, replace(offsets, run=run))

    def _report_known_reviews(self, plan: FilePlan) -> int:
        """Report what the model knows of the files, and return the number of reviews."""
        total_count, on_message = 0, self._context.on_message
        for file, rows in zip(plan.files, plan.new_rows, strict=True):
            if known_count := len(file.rows) - len(rows):
                total_count += known_count
                reviews = format_count(known_count, "review")
                on_message(f"The model has already learned {reviews} of {file.path}.")
        paths = [each.path or "a file" for each in plan.offsets.files if not each.key_digest]
        if paths and not self.keep_duplicates:
            on_message(
                f"An earlier release kept no duplicate keys for {', '.join(dict.fromkeys(paths))}. "
                "Pass each once more, so that its reviews are recognised in other files."
            )
        return total_count

    def _flush_gaps(self, gaps: Iterable[Gap]) -> Counter[str]:
        """Write the invalid rows of `gaps`, and return the number of other rows, by reason."""
        skipped: Counter[str] = Counter()
        reject_rows: list[range] = []
        for gap in gaps:
            skipped.update(gap.blank_counts)
            reject_rows.append(gap.reject_rows)
        if self.on_rejects:
            lines = self._rejects.iter_strings(chain.from_iterable(reject_rows))
            for batch in batch_by_size(lines, len, BATCH_SIZE):
                self.on_rejects(list(map(json.loads, batch)))
        return skipped


def _record_gaps(
    runs: Iterable[ReviewRun], skipped_rows: SkippedRows, gaps: list[Gap]
) -> Iterator[ReviewRun]:
    """Yield `runs`, and move the rows that are skipped between them to `gaps`."""
    review_count = 0
    for run in chain(runs, [None]):
        if skipped_rows.blank_counts or skipped_rows.reject_count:
            stop = len(skipped_rows.rejects or ())
            reject_rows = range(stop - skipped_rows.reject_count, stop)
            gaps.append(Gap(review_count, dict(skipped_rows.blank_counts), reject_rows))
            skipped_rows.clear()
        if run is not None:
            review_count += len(run.texts)
            yield run
