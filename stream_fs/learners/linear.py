"""The base class of the linear learners over term ids."""

import abc
import copy
from typing import Self

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IntArray
from stream_fs.config import Objective
from stream_fs.containers.state import State, read_array
from stream_fs.counts.hash_index import EncodedBatch
from stream_fs.counts.term_order import TermOrder
from stream_fs.counts.vocabulary import NO_WEIGHTS, Vocabulary
from stream_fs.evaluation import Evaluation
from stream_fs.learners.error_log import ErrorLog
from stream_fs.learners.rating_runs import RunDetector
from stream_fs.learners.weights import WeightTable, subtract_counts
from stream_fs.reviews import ReviewBatch
from stream_fs.scale import Scale

# Weights decay at this fraction of the counts' rate. Without decay they would grow with the
# model's age, and adapt to drift ever more slowly.
WEIGHT_DECAY_RATE = 0.1
NO_LABELS = np.zeros(0, np.int64), NO_WEIGHTS


class LinearLearner(abc.ABC):
    """Uses every term of `vocabulary` as a feature, until its `table` is given a subset.

    Attributes
    ----------
    totals
        The total weight of each class's reviews.
    run_detector
        Decides which reviews came in runs of ratings.
    error_log
        The predictions, each made before its review was learned.
    """

    table: WeightTable

    def __init__(self, scale: Scale, objective: Objective, vocabulary: Vocabulary) -> None:
        self.scale, self.objective, self.vocabulary = scale, objective, vocabulary
        self.totals: FloatArray = np.zeros(len(scale))
        self.run_detector = RunDetector.create(len(scale), scale.ordered)
        self.error_log = ErrorLog.create(len(scale))

    @abc.abstractmethod
    def _predict_then_learn(
        self, encoded: EncodedBatch, class_indices: IntArray, weights: FloatArray
    ) -> IntArray:
        """Predict each review's class index, then learn it if it has a rating and a weight."""

    def predict(self, encoded: EncodedBatch) -> IntArray:
        """Return each review's class index."""
        return self._predict_then_learn(encoded, *NO_LABELS)

    def update(self, encoded: EncodedBatch, batch: ReviewBatch) -> IntArray:
        """Learn the reviews in `encoded`, the first of `batch`. Return the prior predictions."""
        self.table.reserve(encoded.term_count, self.vocabulary.max_terms)
        return self._predict_then_learn(encoded, batch.class_indices, batch.weights)

    def unlearn(self, encoded: EncodedBatch, class_indices: IntArray, weights: FloatArray) -> None:
        """Subtract reviews from every count, down to 0. The weights and the errors stay."""
        is_learned = (class_indices < len(self.scale)) & (weights > 0)
        reviews = np.flatnonzero(is_learned[: encoded.review_count])
        for review in reviews:
            entries = encoded.entries[encoded.offsets[review] : encoded.offsets[review + 1]]
            self.table.unlearn(
                entries["id"].astype(np.int64), class_indices[review], weights[review]
            )
        amounts = np.bincount(class_indices[reviews], weights[reviews], len(self.scale))
        self.totals = subtract_counts(self.totals, amounts.astype(np.float64))
        self.run_detector.unlearn(class_indices[reviews])

    def apply_decay(self, factor: float) -> None:
        """Discount the past, so that step sizes stay large and frequencies stay recent."""
        self.table.rescale(factor**WEIGHT_DECAY_RATE, factor)
        self.run_detector.apply_decay(factor)
        # The macro rule divides by the totals, so it would favour a class that decayed to 0.
        self.totals = np.maximum(self.totals * factor, np.minimum(self.totals, 1))

    def remap_ids(self, kept_ids: IntArray) -> None:
        self.table.remap_ids(kept_ids)

    def get_feature_ids(self) -> IntArray:
        return self.table.get_feature_ids(len(self.vocabulary))

    def get_evaluation(self) -> Evaluation:
        return self._create_evaluation(self.error_log.get_confusion())

    def get_rolling_evaluation(self) -> Evaluation:
        """Return the evaluation of the last `WINDOW_SIZE` reviews learned."""
        return self._create_evaluation(self.error_log.get_rolling_confusion())

    def copy_without_logs(self) -> Self:
        """Return a shallow copy that predicts the same, without the order of the latest ratings.

        Its `table` shares the arrays until its features are replaced.
        """
        learner = copy.copy(self)
        learner.table, learner.run_detector = copy.copy(self.table), self.run_detector.copy_totals()
        learner.error_log = ErrorLog.create(len(self.scale))
        learner.error_log.confusion[:] = self.error_log.get_confusion()
        return learner

    def get_state(self, order: TermOrder | None = None) -> State:
        """Return the state with the ids of `order`, or else with the ids in memory."""
        self.table.reserve(term_count := len(self.vocabulary), self.vocabulary.max_terms)
        return {
            **self.table.get_state(order or TermOrder.from_ids(np.arange(term_count))),
            "totals": self.totals.copy(),
            **self.run_detector.get_state(),
            **self.error_log.get_state(),
        }

    def set_state(self, state: State) -> None:
        self.table.set_state(state, len(self.vocabulary))
        self.table.reserve(len(self.vocabulary), self.vocabulary.max_terms)
        self.totals[:] = read_array(state, "totals", np.float64, *self.totals.shape)
        self.run_detector.set_state(state)
        self.error_log.set_state(state)

    def _create_evaluation(self, confusion: FloatMatrix) -> Evaluation:
        return Evaluation(confusion[:, :-1].copy(), self.scale, confusion[:, -1].copy())
