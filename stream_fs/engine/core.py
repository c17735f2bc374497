"""The training loop of every estimator.

Reviews move one way: validate, deduplicate, tokenize, split at the next scheduled event, count,
predict and learn, evict, run the scheduled tasks.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from stream_fs.compiled.jit import FloatArray, IntArray
from stream_fs.concurrency.locks import create_lock
from stream_fs.concurrency.signals import SignalDeferral
from stream_fs.config import Config, SelectionConfig
from stream_fs.containers.state import State
from stream_fs.counts.clock import Clock
from stream_fs.counts.hash_index import EncodedBatch
from stream_fs.counts.table import TermTable
from stream_fs.counts.term_order import TermOrder
from stream_fs.counts.vocabulary import NO_WEIGHTS, Vocabulary
from stream_fs.engine.architecture import Architecture, VocabularyLimits
from stream_fs.engine.deduplication import DuplicateFilter, KeyStore
from stream_fs.engine.history import get_history_interval
from stream_fs.engine.parallel import SelectionQueue
from stream_fs.engine.scheduler import Task, get_auto_interval, get_decay_interval, get_next_event
from stream_fs.engine.selection import Selection
from stream_fs.engine.trigger import CHECK_INTERVAL, SurgeDetector
from stream_fs.learners.linear import LinearLearner
from stream_fs.reviews import ReviewBatch
from stream_fs.selection.snapshot import Snapshot
from stream_fs.text.tokenized import CHUNK_SIZE, TokenizedBatch
from stream_fs.text.tokenizer import Tokenizer


class Engine:
    """Holds a model's state, and changes it in atomic steps.

    Readers hold `lock`. `reconfigure` and `merge` must be called through `run_atomically`.

    Attributes
    ----------
    learner
        The learner that predicts, if there is exactly one.
    """

    def __init__(self, config: Config, architecture: Architecture) -> None:
        limits, selection_configs = architecture.resolve_config(config)
        self._architecture, self.lock = architecture, create_lock()
        self.clock, self.vocabulary, self.keys = Clock(), Vocabulary(), KeyStore()
        self.table: TermTable | None = None
        self.detector: SurgeDetector | None = None
        self.learner: LinearLearner | None = None
        self.selections: list[Selection] = []
        self.components: Sequence[Selection | LinearLearner] = self.selections
        if architecture.learner_type is not None:
            self.learner = architecture.learner_type(
                config.scale, config.objective, self.vocabulary
            )
            self.components = [self.learner]
        else:
            self.table = TermTable(len(config.scale), self.vocabulary, self.clock)
            self.detector = SurgeDetector(self.table)
            for selection_config, (_, budgets) in zip(
                selection_configs, architecture.selections, strict=True
            ):
                self.selections.append(Selection(self.table, selection_config, budgets))
            self.learner = self.selections[0].learners.get(None)
        self._queue = SelectionQueue(self.selections) if len(self.selections) > 1 else None
        self._set_config(config, limits)

    @property
    def snapshot(self) -> Snapshot | None:
        return self.selections[0].snapshot if self.selections else None

    @property
    def max_terms(self) -> int | None:
        """The current vocabulary limit."""
        is_refreshed = self.selections and self.selections[0].is_refreshed
        return self._limits.final if is_refreshed else self._limits.initial

    def learn(self, batch: ReviewBatch) -> list[IntArray]:
        """Learn the new reviews in order. Return, in parts, the class predicted before each."""
        predictions: list[IntArray] = []
        offset, duplicates = 0, None
        if batch.keys is not None:
            duplicates = DuplicateFilter(self.keys, batch)
            if not len(batch := duplicates.reviews):
                self.run_atomically(self.lock, duplicates.store_keys, 0)
                return predictions
        chunks = self.tokenize(batch)
        if len(batch) > CHUNK_SIZE:  # no step reads the texts, and a range is faster to slice
            batch = replace(batch, texts=range(len(batch)))
        for tokenized in chunks:
            start, stop = offset, offset + tokenized.review_count
            while offset < stop:
                if self._queue is not None:
                    with self.lock:
                        self._queue.run_jobs()
                step = tokenized.get_slice(offset - start, CHUNK_SIZE)
                reviews = batch[offset : offset + CHUNK_SIZE] if offset else batch
                offset += self.run_atomically(
                    self.lock, self._train_step, step, reviews, duplicates, predictions
                )
        self.flush_queue()
        return predictions

    def tokenize(self, batch: ReviewBatch) -> Iterable[TokenizedBatch]:
        if batch.term_counts is not None:
            return [batch.term_counts]
        return self.tokenizer.tokenize_many(batch.texts)

    def query[T](self, function: Callable[[EncodedBatch], T], tokenized: TokenizedBatch) -> T:
        """Apply `function` to encoded reviews, before an eviction can renumber their terms."""
        with self.lock:
            return function(self.vocabulary.encode(tokenized))

    def run_atomically[T](
        self, lock: AbstractContextManager[object], operation: Callable[..., T], *arguments: Any
    ) -> T:
        """Run `operation` under `lock` with signals deferred, then report a new snapshot.

        `on_refresh` may block, so it runs after the lock is released. It also runs if a deferred
        handler raises, so that it misses no snapshot.
        """
        old_snapshot = new_snapshot = None
        try:
            with lock, SignalDeferral():
                old_snapshot = self.snapshot
                result = operation(*arguments)
                new_snapshot = self.snapshot
        finally:
            is_refreshed = new_snapshot is not None and new_snapshot is not old_snapshot
            if is_refreshed and (on_refresh := self.selections[0].config.on_refresh) is not None:
                on_refresh(new_snapshot)
        return result

    def flush_queue(self) -> None:
        """Bring the learners of several selections up to date. Call it before reading them."""
        if self._queue is not None:
            with self.lock:
                self._queue.flush()

    def reconfigure(self, config: Config) -> None:
        """Apply `config`. A lower `max_terms` takes effect immediately."""
        limits, selection_configs = self._architecture.resolve_config(config)
        for selection, selection_config in zip(self.selections, selection_configs, strict=True):
            selection.validate_config(selection_config)
        if config.half_life != self.config.half_life:
            self._rescale_counts()
        self._set_config(config, limits)
        for selection, selection_config in zip(self.selections, selection_configs, strict=True):
            selection.reconfigure(selection_config)
        self._evict_if_needed()

    def merge(self, other: Engine) -> None:
        """Add the state of an engine with the same architecture that learned other reviews."""
        self.advance_time(other.clock.latest_timestamp)
        self._rescale_counts()
        unit = other.clock.get_unit_at(self.clock.latest_timestamp)
        id_map = self.vocabulary.merge(other.vocabulary, unit)
        self.keys.merge(other.keys)
        self.clock.review_count += other.clock.review_count
        self.clock.expired_count += other.clock.expired_count
        self._next_event = 0
        if self.table is not None and other.table is not None:
            self.table.merge(other.table, id_map, unit)
        for selection, other_selection in zip(self.selections, other.selections, strict=True):
            selection.merge(other_selection, id_map)
        self.vocabulary.max_terms = self.max_terms
        self._evict_if_needed()

    def advance_time(self, timestamp: float) -> None:
        """Move the clock to `timestamp`, if that is later, and apply the decay that is then due."""
        if (factor := self.clock.advance_time(timestamp)) < 1:
            self._apply_decay(factor)
            self._next_event = 0
            if self.clock.exceeds_max_age:
                self._rescale_counts()

    def remove_terms(self, ids: IntArray) -> None:
        """Remove terms from every store, after unlearning has changed the counts."""
        term_count, self._next_event = len(self.vocabulary), 0
        if len(ids):
            kept_ids = np.delete(np.arange(term_count), ids)
            self.vocabulary.compact(kept_ids)
            self.vocabulary.evictions.remap_ids(kept_ids)
            self._remap_ids(kept_ids, term_count)
        for selection in self.selections:
            selection.remove_unknown_terms()

    def get_state(self) -> State:
        with self.lock:
            self.flush_queue()
            order = self._get_storage_order()
            return {
                "clock": self.clock.get_state(),
                "vocabulary": self.vocabulary.get_state(order),
                "keys": self.keys.get_state(),
                "table": self.table and self.table.get_state(order),
                "surges": self.detector and self.detector.get_state(order),
                "components": [component.get_state(order) for component in self.components],
            }

    def set_state(self, state: State) -> None:
        """Load `state` into a new engine."""
        self.clock.set_state(state["clock"])
        self.vocabulary.set_state(state["vocabulary"])
        self.keys.set_state(state["keys"])
        if self.table is not None:
            self.table.set_state(state["table"])
        if self.detector is not None and state["surges"] is not None:
            self.detector.set_state(state["surges"])
        for component, component_state in zip(self.components, state["components"], strict=True):
            component.set_state(component_state)
        self.vocabulary.max_terms = self.max_terms
        if self.config.max_terms == "auto" and self.vocabulary.exceeds_limit:
            # An earlier release had a higher default. This limit keeps and protects every term.
            self.reconfigure(self.config.replace(max_terms=len(self.vocabulary) * 10 // 9 + 1))

    def __getstate__(self) -> tuple[Config, Architecture, State]:
        with self.lock:
            return self.config, self._architecture, self.get_state()

    def __setstate__(self, pickled: tuple[Config, Architecture, State]) -> None:
        config, architecture, state = pickled
        Engine.__init__(self, config, architecture)
        self.set_state(state)

    def _set_config(self, config: Config, limits: VocabularyLimits) -> None:
        self.config, self._limits, self._next_event = config, limits, 0
        self.tokenizer = Tokenizer(config.ngrams, config.on, config.tokenizer, config.emphasis)
        self.clock.set_half_life(config.half_life)
        self.vocabulary.max_terms = self.max_terms
        self.vocabulary.has_ceiling = config.max_terms == "auto"
        if self.learner is not None:
            self.learner.objective = config.objective
        if self.detector is not None and isinstance(config, SelectionConfig):
            self.detector.set_enabled(config.refresh_every == "auto")

    def _train_step(
        self,
        tokenized: TokenizedBatch,
        batch: ReviewBatch,
        duplicates: DuplicateFilter | None,
        predictions: list[IntArray],
    ) -> int:
        """Train until the next scheduled event or eviction, run it, and return the consumed count.

        `batch` starts with the reviews of `tokenized`, and may be longer.
        """
        clock, timestamps = self.clock, batch.timestamps
        if timestamps is not None and clock.half_life_seconds:
            self.advance_time(timestamps.item(0))
            current_count = clock.count_current_reviews(timestamps[: tokenized.review_count])
            tokenized = tokenized.get_slice(0, current_count)
        if self._next_event <= clock.review_count:
            self._schedule_next_event()
        tokenized = tokenized.get_slice(0, self._next_event - clock.review_count)
        encoded = self._add_terms(tokenized, batch)
        if self.table is not None:
            self.table.update(encoded, batch)
        if timestamps is not None and clock.half_life_seconds:
            batch = replace(batch, weights=clock.get_arrival_weights(batch, encoded.review_count))
        if self._queue is not None:
            self._queue.add_step(encoded, batch)
        elif (predicted := self.components[0].update(encoded, batch)) is not None:
            predictions.append(predicted)
        clock.advance(consumed_count := encoded.review_count)
        if timestamps is not None:
            self.advance_time(float(np.fmax.reduce(timestamps[:consumed_count])))
        if duplicates is None:
            self.keys.has_all_ids = False
        else:
            duplicates.store_keys(consumed_count)
        self._evict_if_needed()
        if clock.review_count == self._next_event:
            for task in self._get_tasks(clock.review_count - 1):
                if clock.review_count % task.interval == 0:
                    task.run()
        return consumed_count

    def _add_terms(self, tokenized: TokenizedBatch, batch: ReviewBatch) -> EncodedBatch:
        """Add the reviews' terms. Those for which the vocabulary has no room count as evicted."""
        vocabulary = self.vocabulary
        if vocabulary.max_terms != self._limits.final:
            vocabulary.max_terms = self.max_terms
        encoded = vocabulary.add(tokenized, weights := self._get_admission_weights(batch))
        if vocabulary.exceeds_limit:
            last = encoded.review_count - 1
            skipped_count = np.diff(tokenized.offsets)[last] - np.diff(encoded.offsets)[last]
            if self.table is not None:
                weights = self.clock.get_stored_weights(batch, last + 1)
            if skipped_count:
                vocabulary.evictions.add_skipped(
                    int(skipped_count), weights.item(last), len(vocabulary)
                )
        return encoded

    def _get_admission_weights(self, batch: ReviewBatch) -> FloatArray:
        """Return a weight per review. The terms of those with weight 0 stay unknown."""
        if self.table is not None:
            return batch.weights
        if self._architecture.is_frozen:
            return NO_WEIGHTS
        # A learner ignores unrated reviews. Only a table counts them.
        return batch.weights * batch.is_rated

    def _schedule_next_event(self) -> None:
        clock = self.clock
        if not clock.reviews_until_rescale:
            self._rescale_counts()
        next_task = get_next_event(self._get_tasks(clock.review_count), clock.review_count)
        self._next_event = min(next_task, clock.review_count + clock.reviews_until_rescale)

    def _get_tasks(self, review_count: int) -> list[Task]:
        """Return the periodic tasks in running order, with their intervals at `review_count`."""
        tasks, half_life, selections = [], self.clock.half_life_reviews, self.selections
        auto_interval = get_auto_interval(
            max(review_count - self.clock.expired_count, 0), half_life
        )
        if selections and self.learner is not None:
            tasks.append(Task(get_history_interval(review_count), selections[0].record_errors))
        if half_life is not None:
            interval = get_decay_interval(half_life)
            tasks.append(Task(interval, partial(self._apply_decay, 0.5 ** (interval / half_life))))
        if self._queue is not None:
            tasks.append(Task(auto_interval, partial(self._queue.submit_jobs, needs_refresh=True)))
        elif selections:
            [selection] = selections
            if selection.tuner.learners:
                tasks.append(Task(auto_interval, selection.tuner.refresh))
            if (every := selection.config.refresh_every) is not None:
                tasks.append(Task(auto_interval if every == "auto" else every, selection.refresh))
        if (detector := self.detector) is not None and detector.is_enabled:
            tasks.append(Task(CHECK_INTERVAL, partial(self._check_surges, detector, auto_interval)))
        return tasks

    def _check_surges(self, detector: SurgeDetector, auto_interval: int) -> None:
        surges = detector.find_surges()
        if len(surges.ids) and self.clock.review_count % auto_interval:  # else just refreshed
            if self._queue is not None:
                self._queue.submit_jobs(needs_refresh=False, surges=surges)
            else:
                self.selections[0].refresh_if_triggered(surges)

    def _apply_decay(self, factor: float) -> None:
        for component in self.components:
            component.apply_decay(factor)
        if self.table is None:  # the bounds then refer to the learner's df
            self.vocabulary.evictions.rescale(factor)

    def _rescale_counts(self) -> None:
        """Multiply stored counts by `clock.unit`, which then becomes 1."""
        if self.table is not None and (unit := self.clock.unit) != 1:
            self.table.rescale(unit)
            self.vocabulary.evictions.rescale(unit)
        self.clock.reset_origin()

    def _evict_if_needed(self) -> None:
        if not self.vocabulary.exceeds_limit:
            return
        self.flush_queue()
        term_count, selected_ids = len(self.vocabulary), [each.term_ids for each in self.selections]
        protected_ids = np.sort(np.concatenate([np.zeros(0, np.int64), *selected_ids]))
        protected_ids = protected_ids[np.diff(protected_ids, prepend=-1) > 0]  # np.unique is slower
        self._remap_ids(self.vocabulary.evict(self._get_df(), protected_ids), term_count)

    def _get_df(self) -> FloatArray:
        """Return the stored count of every term: the table's, or else the learner's."""
        term_count = len(self.vocabulary)
        if self.table is not None:
            return self.table.get_stored_df(slice(term_count), rated_only=False)
        assert self.learner is not None
        return self.learner.table.df[1 : term_count + 1].copy()

    def _get_storage_order(self) -> TermOrder:
        """An export's ids are in selection order. Other ids are in word order, and must change."""
        if self.table is None and self.learner and self.learner.table.term_ids is not None:
            return TermOrder.from_ids(np.arange(len(self.vocabulary)))
        return self.vocabulary.get_storage_order(self._get_df())

    def _remap_ids(self, kept_ids: IntArray, old_term_count: int) -> None:
        if self.table is not None:
            self.table.remap_ids(kept_ids, old_term_count)
        if self.detector is not None:
            self.detector.remap_ids(kept_ids)
        for component in self.components:
            component.remap_ids(kept_ids)
