"""Train a model on sources, with checkpoints that store the model and its offsets together."""

import copy
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from stream_fs.engine.deduplication import remove_duplicates
from stream_fs.engine.keys import build_message_keys
from stream_fs.errors import SourceError, StreamFSError
from stream_fs.estimators.source_offsets import SourceOffsets
from stream_fs.io.formatting import format_count, format_duplicates, format_skipped
from stream_fs.io.inference.columns import ColumnMapping
from stream_fs.io.options import ReadOptions
from stream_fs.io.records import JsonObject, make_unique_name
from stream_fs.io.reviews import MessageCallback
from stream_fs.io.source import ProgressFactory, ReadContext, Source, SourceBatch
from stream_fs.io.writers import JsonLinesWriter
from stream_fs.reviews import BATCH_SIZE
from stream_fs.selection.snapshot import Snapshot
from stream_fs.storage.lock import SHARDS_SUFFIX, acquire_write_lock, get_sidecar_path
from stream_fs.storage.permissions import Permissions
from stream_fs.training.checkpointer import Checkpointer
from stream_fs.training.models import load_or_create_rater
from stream_fs.training.shards import open_shard_writer
from stream_fs.training.signals import StopHandler
lazy from stream_fs.integrations.dask import open_client, train_on_shards, validate_shardable


@dataclass(kw_only=True)
class TrainingJob:
    """One run that creates or continues the model at `model_path`.

    Attributes
    ----------
    parameters
        The `ReviewRater` parameters to set.
    read_options
        The options for all sources. The model supplies the scale.
    checkpoint_every, checkpoint_seconds
        A checkpoint is due after this many reviews or, if anything has changed, seconds.
    permissions
        The limit that the sources set on the model file.
    rejects, changes, predictions
        The outputs for invalid messages, for snapshots, and for unrated reviews.
    stop_handler
        The caller enters it before `run`.
    worker_count, scheduler_address
        If either is set, the backlog is learned in shards on Dask.
    keep_duplicates
        Whether the known reviews of a live source are learned again.
    rater, learned_count, duplicate_count, skipped
        After `run`: the model, and this run's counts of new reviews, of duplicates and, by reason,
        of skipped rows.
    columns
        After `run`: the names of the columns in the first source.
    """

    model_path: Path
    parameters: dict[str, Any]
    read_options: ReadOptions
    checkpoint_every: int
    checkpoint_seconds: float
    permissions: Permissions
    stop_handler: StopHandler
    rejects: JsonLinesWriter
    changes: JsonLinesWriter | None = None
    predictions: JsonLinesWriter | None = None
    worker_count: int | None = None
    scheduler_address: str | None = None
    keep_duplicates: bool = False
    on_message: MessageCallback
    open_progress: ProgressFactory
    learned_count: int = field(default=0, init=False)
    duplicate_count: int = field(default=0, init=False)
    skipped: Counter[str] = field(default_factory=Counter, init=False)
    columns: JsonObject | None = field(default=None, init=False)

    def run(self, backlog: Source | None, live_source: Source | None = None) -> int | None:
        """Learn `backlog`, then `live_source`, and save the model.

        Return the number of the signal that interrupted `backlog`, if any. A signal is the normal
        end of `live_source`.
        """
        with acquire_write_lock(self.model_path), ExitStack() as stack:
            self._load_model(stack)
            initial_count, context = self.rater.n_reviews, self._create_context()
            try:
                signal_number = self._learn_backlog(backlog, context) if backlog else None
                if live_source and not signal_number:
                    self._checkpointer.live_source = live_source
                    self._learn_source(live_source, context)
                self._prepare_final_model()
            finally:
                if not self._is_ahead_of_offsets:
                    self._checkpointer.commit(is_final=True)
                    self._checkpointer.report_pending_lines()
        self.learned_count = self.rater.n_reviews - initial_count
        self._report_outcome()
        return signal_number

    def write_rejects(self, rejects: Sequence[JsonObject]) -> None:
        """Write the invalid rows that a backlog finds between its batches."""
        with self.stop_handler.set_interruptible(False):
            self.rejects.add_records(rejects)
            self._checkpointer.commit()

    @property
    def _offsets(self) -> SourceOffsets:
        return self.rater.selector.source_offsets

    def _load_model(self, stack: ExitStack) -> None:
        self.rater, needs_refresh = load_or_create_rater(
            self.model_path, self.parameters, self.on_message
        )
        self._pending_snapshots: list[Snapshot] = []
        if self.changes:
            self.rater.on_refresh = self._pending_snapshots.append
        outputs = {
            "rejects": self.rejects,
            "changes": self.changes,
            "predictions": self.predictions,
        }
        self._checkpointer = Checkpointer(
            rater=self.rater,
            path=self.model_path,
            permissions=self.permissions,
            every=self.checkpoint_every,
            seconds=self.checkpoint_seconds,
            writers={
                name: stack.enter_context(closing(writer))
                for name, writer in outputs.items()
                if writer
            },
            stop_handler=self.stop_handler,
            on_message=self.on_message,
        )
        self._is_ahead_of_offsets = False
        if needs_refresh:
            self.rater.selector.refresh()

    def _create_context(self) -> ReadContext:
        # Equal batches that add up to `checkpoint_every`. A batch of `BATCH_SIZE` reviews is
        # learned in well under a second, which bounds the delay of a deferred signal.
        batches_per_checkpoint = math.ceil(self.checkpoint_every / BATCH_SIZE)
        return ReadContext(
            replace(
                self.read_options,
                scale=self.rater.config.scale,
                requires_dates=isinstance(self.rater.half_life, timedelta),
            ),
            self.rater.engine.tokenizer.validate_text,
            self.on_message,
            self.open_progress,
            math.ceil(self.checkpoint_every / batches_per_checkpoint),
            self.stop_handler.is_stop_requested,
            self._record_columns,
            self._checkpointer.pending_file.source_state,
        )

    def _record_columns(self, mapping: ColumnMapping) -> None:
        self.columns = self.columns or mapping.to_dict()

    def _learn_backlog(self, backlog: Source, context: ReadContext) -> int | None:
        """Return the number of the signal that interrupted the backlog, if any."""
        is_sharded = self.worker_count or self.scheduler_address
        with suppress(KeyboardInterrupt), self.stop_handler.set_interruptible(True):
            if not self.stop_handler.is_stop_requested():
                (self._learn_sharded if is_sharded else self._learn_source)(backlog, context)
        return self.stop_handler.signal_number

    def _learn_source(self, source: Source, context: ReadContext) -> None:
        with closing(source.read_batches(self._offsets, context)) as batches:
            for batch in batches:
                with self.stop_handler.set_interruptible(False):
                    # If this raises, a saved part of the batch would be learned again.
                    self._is_ahead_of_offsets = source.can_replay
                    self._process_batch(batch)
                    self._checkpointer.commit()

    def _learn_sharded(self, source: Source, context: ReadContext) -> None:
        """Learn `source` on Dask. The model changes only after every shard is learned."""
        validate_shardable(self.rater)
        offsets, directory = self._offsets, get_sidecar_path(self.model_path, SHARDS_SUFFIX)
        # No worker sees all reviews, so the duplicates are removed before the reviews are split.
        keys, latest_timestamp = copy.deepcopy(self.rater.engine.keys), math.nan
        with open_client(self.worker_count, self.scheduler_address) as client:
            shard_count = self.worker_count or sum(client.nthreads().values())
            if not shard_count:
                raise StreamFSError(f"the Dask scheduler {self.scheduler_address} has no workers")
            with open_shard_writer(directory, shard_count) as writer:
                for batch in source.read_batches(offsets, context):
                    if batch.known_keys is not None:
                        keys.add(batch.known_keys)
                    reviews = remove_duplicates(keys, batch.reviews)
                    writer.write_batch(reviews)
                    if reviews.timestamps is not None:
                        latest_timestamp = np.fmax.reduce(
                            reviews.timestamps, initial=latest_timestamp
                        )
                    offsets = batch.offsets
                    self.skipped += batch.skipped
                    self.duplicate_count += (
                        batch.duplicate_count + len(batch.reviews) - len(reviews)
                    )
                sharded_rater = None
                if shards := writer.shards:
                    self.on_message(f"Learning {format_count(len(shards), 'shard')} on Dask.")
                    sharded_rater = train_on_shards(self.rater, shards, client)
        with self.stop_handler.set_interruptible(False):
            self._is_ahead_of_offsets = True
            if sharded_rater is not None:
                self.rater.merge(sharded_rater)
            self.rater.engine.keys = keys
            self.rater.engine.advance_time(float(latest_timestamp))
            self._advance_offsets(offsets)

    def _process_batch(self, batch: SourceBatch) -> None:
        """Learn `batch` and queue its outputs."""
        if batch.rejects and not self.rejects.record_count:
            reason = batch.rejects[0]["reason"]
            self.on_message(f"Invalid messages go to {self.rejects.name}. The first: {reason}")
        self.rejects.add_records(batch.rejects)
        reviews, predictions, initial_count = batch.reviews, [], self.rater.n_reviews
        if batch.known_keys is not None:
            self.rater.engine.keys.add(batch.known_keys)
        if reviews.keys is None:
            reviews.keys = build_message_keys(reviews, batch.has_time_of_day)
            reviews.skips_duplicates = not self.keep_duplicates
        if not batch.unrated:
            self.rater.learn_batch(reviews)
        elif self.predictions:
            predictions = self._learn_and_predict(batch)
        else:
            if not self.skipped["no rating"]:
                self.on_message(
                    "Reviews without a rating are skipped; --predictions FILE rates them."
                )
            self.skipped["no rating"] += len(batch.unrated)
            self.rater.learn_batch(reviews[np.flatnonzero(reviews.is_rated)])
        learned_count = self.rater.n_reviews - initial_count
        self.duplicate_count += batch.duplicate_count + int(reviews.is_rated.sum()) - learned_count
        self._advance_offsets(batch.offsets)
        self.skipped += batch.skipped
        if self.predictions:
            self.predictions.add_records(predictions)

    def _learn_and_predict(self, batch: SourceBatch) -> list[JsonObject]:
        """Learn the rated reviews, and predict each unrated one from the reviews before it."""
        ratings = []
        for is_rated, reviews in batch.reviews.split_runs(batch.reviews.is_rated):
            if is_rated:
                self.rater.learn_batch(reviews)
            else:
                ratings += self.rater.predict_many(reviews.texts)
        return [
            record
            | {make_unique_name("predicted", record): rating}
            | {make_unique_name("origin", record): origin}
            for rating, (origin, record) in zip(ratings, batch.unrated, strict=True)
        ]

    def _advance_offsets(self, offsets: SourceOffsets) -> None:
        """Record that the reviews up to `offsets` are learned, and queue their snapshots."""
        self.rater.selector.source_offsets, self._is_ahead_of_offsets = offsets, False
        if self.changes:
            self.changes.add_records(list(map(_create_change_record, self._pending_snapshots)))
            self._pending_snapshots.clear()

    def _prepare_final_model(self) -> None:
        if not (self.rater.n_reviews or self.duplicate_count):
            return
        selector = self.rater.selector
        is_stale = selector.snapshot is None or selector.snapshot.n_reviews != selector.n_reviews
        # A stopped run may be resumed, and must then end as an unbroken one would.
        if is_stale and selector.refresh_every and not self.stop_handler.is_stop_requested():
            selector.refresh()
        self._advance_offsets(self._offsets)
        self._checkpointer.mark_changed()

    def _report_outcome(self) -> None:
        if self.skipped:
            self.on_message(format_skipped(self.skipped))
        if (reject_count := self.rejects.record_count) and not self.rejects.pending_lines:
            self.on_message(
                f"Wrote {format_count(reject_count, 'invalid row')} to {self.rejects.name}."
            )
        if self.duplicate_count:
            self.on_message(format_duplicates(self.duplicate_count))
        if self.stop_handler.signal_count:  # Ctrl-C also ends the readers in a pipeline
            return
        if error := self._checkpointer.output_error:
            raise error
        if not (self.rater.n_reviews or self.duplicate_count):
            raise SourceError("no message had both a text and a rating")


def _create_change_record(snapshot: Snapshot) -> JsonObject:
    return {
        "version": snapshot.version,
        "reviews": snapshot.n_reviews,
        "method": snapshot.method,
        "selected": len(snapshot),
        "added": snapshot.added,
        "dropped": snapshot.dropped,
    }
