"""One method's current feature set, with the learners that use it."""

from collections.abc import Sequence

import numpy as np

from stream_fs.compiled.jit import FloatArray, IntArray
from stream_fs.config import SelectionConfig
from stream_fs.containers.state import State
from stream_fs.counts.eviction import remap_term_ids
from stream_fs.counts.hash_index import EncodedBatch
from stream_fs.counts.sample import ReviewSample
from stream_fs.counts.table import TermTable
from stream_fs.counts.term_order import TermOrder
from stream_fs.engine.history import History
from stream_fs.engine.trigger import RefreshTrigger, Surges
from stream_fs.engine.tuning import Tuner
from stream_fs.errors import SettingError
from stream_fs.learners.softmax import OrdinalSoftmax
from stream_fs.reviews import ReviewBatch
from stream_fs.selection.ranker import Ranker
from stream_fs.selection.round_robin import SelectedTerms
from stream_fs.selection.snapshot import Snapshot


class Selection:
    """Selects terms from a shared table, which it only reads.

    `budgets` has one item per learner: the length of the prefix of the selection that it uses, or
    None for all of it. `history` describes the learner of the whole selection.

    Attributes
    ----------
    lacks_classes
        Whether the last selection was empty while only one class had reviews, as at the start of a
        sorted stream. The learners then have the most frequent terms, so that they keep learning.
    """

    def __init__(
        self, table: TermTable, config: SelectionConfig, budgets: Sequence[int | None]
    ) -> None:
        self.table, self.config = table, config
        self._ensure_sample(config)
        self.learners = {
            budget: OrdinalSoftmax(config.scale, config.objective, table.vocabulary)
            for budget in budgets
        }
        self.triggers = {budget: RefreshTrigger() for budget in budgets or [None]}
        self.tuner, self.history = Tuner(table, config), History(config.scale)
        self.snapshot: Snapshot | None = None
        self.term_ids: IntArray = np.zeros(0, np.int64)
        self.lacks_classes = False
        self._depth: int | None = None
        self._ranker: Ranker | None = None

    @property
    def is_refreshed(self) -> bool:
        """Whether terms have been selected. A `Comparison` publishes no snapshots."""
        learners = self.learners.values()
        return self.snapshot is not None or any(
            each.table.term_ids is not None for each in learners
        )

    def get_ranker(self) -> Ranker:
        """Return a ranker that is cached until the next change, since some score all terms."""
        self._ranker = self._ranker or Ranker(self.table, self.config, self.tuner.get_tuning())
        return self._ranker

    def select_terms(self, budgets: Sequence[int | None] = ()) -> tuple[Ranker, SelectedTerms]:
        """Select terms from the current counts, for the learners of `budgets` or else for all."""
        ranker = Ranker(self.table, self.config, self.tuner.get_tuning())
        selected = ranker.select_terms(self._depth)
        is_full = len(selected.ids) == self.config.get_budget(len(self.table.vocabulary))
        self._depth = selected.depth if is_full else None
        ids, teacher, self.lacks_classes = self._choose_features(selected)
        for budget in budgets or self.triggers:
            self.triggers[budget].cutoffs = ranker.get_cutoffs(selected, budget)
            if (learner := self.learners.get(budget)) is not None:
                learner.set_features(ids[:budget], self.table, teacher)
            if budget in (None, self.config.k):
                self.term_ids = ids
        return ranker, selected

    def export_learner(self) -> OrdinalSoftmax:
        """Return a copy of the learner, without the terms below `min_df` and the per-review logs.

        If it has every term, the copy has those that a refresh would select. Nothing is changed.
        """
        learner = self.learners[None].copy_without_logs()
        ranker = Ranker(self.table, self.config, self.tuner.get_tuning())
        if learner.table.term_ids is None:
            ids, teacher, _ = self._choose_features(ranker.select_terms())
            learner.set_features(ids, self.table, teacher)
        learner.table.keep_features(np.flatnonzero(ranker.has_min_df(learner.get_feature_ids())))
        return learner

    def refresh_if_triggered(self, surges: Surges) -> None:
        """Refresh the budgets that are likely to gain a surging term."""
        self._ranker, budgets, review_count = None, [], self.table.clock.review_count
        for budget, trigger in self.triggers.items():
            ids = self.term_ids if budget is None else self.learners[budget].get_feature_ids()
            if trigger.should_refresh(surges, ids, self.config, self.get_ranker, review_count):
                budgets.append(budget)
        if budgets and self.tuner.teacher is not None:  # only a term in the pool has a score
            self.tuner.refresh()
        self._ranker = None
        if None in budgets:
            self.refresh()
        elif budgets:
            self.select_terms(budgets)

    def refresh(self) -> Snapshot:
        """Select terms, and publish them as a snapshot."""
        old_ids = self.term_ids if self.snapshot else self.term_ids[:0]
        ranker, selected = self.select_terms()
        vocabulary, review_count = self.table.vocabulary, self.table.clock.review_count
        added_ids = selected.ids[~np.isin(selected.ids, old_ids, kind="table")]
        dropped_ids = old_ids[~np.isin(old_ids, selected.ids, kind="table")]
        if None in self.learners:
            self.history.record_change(review_count, added_ids, dropped_ids, vocabulary)
        self.snapshot = Snapshot(
            1 if self.snapshot is None else self.snapshot.version + 1,
            review_count,
            self.config.scoring.name,
            vocabulary.defer_terms(selected.ids),
            selected.scores.tolist,
            ranker.get_ranking_names(selected).tolist,
            vocabulary.defer_terms(added_ids),
            vocabulary.defer_terms(dropped_ids),
        )
        return self.snapshot

    def record_errors(self) -> None:
        confusion = self.learners[None].error_log.get_confusion()[:, :-1]
        self.history.record_errors(self.table.clock.review_count, confusion)

    def update(self, encoded: EncodedBatch, batch: ReviewBatch) -> IntArray | None:
        """Train every learner. Return the predictions of the last one that is not auxiliary."""
        self._ranker = predictions = None
        for learner in self.learners.values():
            predictions = learner.update(encoded, batch)
        for learner in self.tuner.learners.values():
            learner.update(encoded, batch)
        return predictions

    def unlearn(self, encoded: EncodedBatch, class_indices: IntArray, weights: FloatArray) -> None:
        self._ranker = None
        for learner in self.get_all_learners():
            learner.unlearn(encoded, class_indices, weights)

    def remove_unknown_terms(self) -> None:
        """Remove unlearned terms from the snapshot and the history, which hold them as text."""
        vocabulary = self.table.vocabulary
        self.history.unlearn(self.table.clock.review_count, vocabulary)
        if self.snapshot is not None:
            self.snapshot = self.snapshot.filter_terms(vocabulary.filter_known)

    def apply_decay(self, factor: float) -> None:
        for learner in self.get_all_learners():
            learner.apply_decay(factor)
        for learner in self.tuner.learners.values():
            learner.error_log.apply_decay(factor)  # tuning follows the recent error

    def remap_ids(self, kept_ids: IntArray) -> None:
        self.term_ids = remap_term_ids(self.term_ids, kept_ids)[1]
        for learner in self.get_all_learners():
            learner.remap_ids(kept_ids)

    def merge(self, other: Selection, id_map: IntArray) -> None:
        """Average the learners after the tables were merged, and refresh."""
        self._ranker = None
        for budget in self.learners.keys() & other.learners.keys():
            self.learners[budget].merge(other.learners[budget], id_map)
        for trial in self.tuner.learners.keys() & other.tuner.learners.keys():
            self.tuner.learners[trial].merge(other.tuner.learners[trial], id_map)
        for learner in self.get_all_learners():
            learner.copy_frequencies(self.table)
        self.history.errors.clear()  # two streams have no common time axis
        self.tuner.refresh()
        self.refresh()

    def reconfigure(self, config: SelectionConfig) -> None:
        """Apply `config`. Refresh only if the selection no longer fits under `max_terms`."""
        self._ensure_sample(config)
        for trigger in self.triggers.values():
            trigger.reconfigure(self.config, config)
        self.config, self._ranker = config, None
        self.tuner.reconfigure(config)
        if len(self.term_ids) > config.max_selected:
            self.refresh()

    def validate_config(self, config: SelectionConfig) -> None:
        table = self.table
        if config.scoring.needs == "sample" and table.sample is None and table.clock.review_count:
            raise SettingError(
                f"{config.scoring.name} compares whole reviews, and this model has kept none; "
                "start a new model with that method, or with a sample_size"
            )

    def get_state(self, order: TermOrder) -> State:
        return {
            "snapshot": None if self.snapshot is None else self.snapshot.get_state(),
            "learners": [learner.get_state(order) for learner in self.learners.values()],
            "auxiliary_learners": self.tuner.get_state(order),
            "lacks_classes": self.lacks_classes,
            "history": self.history.get_state(),
            "triggers": [trigger.get_state() for trigger in self.triggers.values()],
        }

    def set_state(self, state: State) -> None:
        if state["snapshot"] is not None:
            self.snapshot = Snapshot.from_state(state["snapshot"])
            self.term_ids = self.table.vocabulary.get_ids(self.snapshot.terms)
        for learner, learner_state in zip(self.learners.values(), state["learners"], strict=True):
            learner.set_state(learner_state)
            if learner.table.term_ids is not None:  # the last has the largest budget
                self.term_ids = learner.table.term_ids
        self.tuner.set_state(state["auxiliary_learners"])
        self.history.set_state(state["history"])
        self.lacks_classes = bool(state["lacks_classes"])
        if state["triggers"] is not None:
            for trigger, saved in zip(self.triggers.values(), state["triggers"], strict=True):
                trigger.set_state(saved, self.config)

    def get_all_learners(self) -> list[OrdinalSoftmax]:
        return [*self.learners.values(), *self.tuner.learners.values()]

    def _choose_features(
        self, selected: SelectedTerms
    ) -> tuple[IntArray, OrdinalSoftmax | None, bool]:
        """Return the learners' term ids, their teacher, and the value of `lacks_classes`."""
        lacks_classes = not len(selected.ids) and int(np.count_nonzero(self.table.totals[:-1])) == 1
        if lacks_classes and self.learners:
            config = self.config.replace(method="df", a=None, error=None)
            return Ranker(self.table, config).select_terms().ids, None, lacks_classes
        return selected.ids, self.tuner.teacher, lacks_classes

    def _ensure_sample(self, config: SelectionConfig) -> None:
        if self.table.sample is None and (config.sample_size or config.scoring.needs == "sample"):
            self.table.sample = ReviewSample(config.sample_size)
