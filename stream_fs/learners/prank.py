"""PRank (Crammer and Singer, 2001) over term ids: one score, split into classes by thresholds."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IndexArray, IntArray, inline, kernel
from stream_fs.config import Objective
from stream_fs.containers.state import State, read_array
from stream_fs.counts.hash_index import EncodedBatch
from stream_fs.counts.term_order import TermOrder
from stream_fs.counts.vocabulary import Vocabulary
from stream_fs.errors import SettingError
from stream_fs.learners.error_log import ErrorLog, record_prediction
from stream_fs.learners.features import allocate_scratch, compute_features, get_length_normalizer
from stream_fs.learners.linear import WEIGHT_DECAY_RATE, LinearLearner
from stream_fs.learners.rating_runs import RunDetector, observe_rating
from stream_fs.learners.weights import WeightTable
from stream_fs.scale import Scale

_WEIGHT, _DF = range(2)


class _PerceptronState(NamedTuple):
    row_indices: IndexArray
    table: FloatMatrix
    totals: FloatArray
    thresholds: FloatArray


class ThresholdPerceptron(LinearLearner):
    """After a misprediction, the score and each violated threshold move in opposite directions."""

    def __init__(self, scale: Scale, objective: Objective, vocabulary: Vocabulary) -> None:
        if not scale.ordered:
            raise SettingError("PRank needs ratings in order; for labels, use OrdinalClassifier")
        super().__init__(scale, objective, vocabulary)
        self.table = WeightTable(1, 1)
        self.thresholds: FloatArray = np.zeros(len(scale) - 1)

    def apply_decay(self, factor: float) -> None:
        super().apply_decay(factor)
        self.thresholds *= factor**WEIGHT_DECAY_RATE

    def get_state(self, order: TermOrder | None = None) -> State:
        return super().get_state(order) | {"thresholds": self.thresholds.copy()}

    def set_state(self, state: State) -> None:
        super().set_state(state)
        size = len(self.thresholds)
        self.thresholds[:] = read_array(state, "thresholds", np.float64, size, is_signed=True)

    def _predict_then_learn(
        self, encoded: EncodedBatch, class_indices: IntArray, weights: FloatArray
    ) -> IntArray:
        table, is_macro = self.table, self.objective == "macro"
        state = _PerceptronState(table.row_indices, table.values, self.totals, self.thresholds)
        return _run_perceptron(
            state, encoded, class_indices, weights, is_macro, self.run_detector, self.error_log
        )


@inline
def _get_rank(score: float, thresholds: FloatArray) -> int:
    rank = 0
    for threshold in thresholds:
        rank += score >= threshold
    return rank


@inline
def _find_nearest_seen_class(rank: int, totals: FloatArray) -> int:
    nearest = -1
    for j in range(len(totals)):
        if totals[j] > 0 and (nearest < 0 or abs(j - rank) < abs(nearest - rank)):
            nearest = j
    return nearest if nearest >= 0 else (len(totals) - 1) // 2


@kernel
def _run_perceptron(
    state: _PerceptronState,
    encoded: EncodedBatch,
    class_indices: IntArray,
    weights: FloatArray,
    is_macro: bool,
    run_detector: RunDetector,
    error_log: ErrorLog,
) -> IntArray:
    row_indices, table, totals, thresholds = state
    scratch, predicted = allocate_scratch(encoded), np.empty(len(encoded.offsets) - 1, np.int64)
    rows, x, _, _ = scratch
    for review in range(len(predicted)):
        feature_count, trained_norm, full_norm = compute_features(
            row_indices, table, encoded, review, scratch
        )
        score = 0.0
        for i in range(feature_count):
            score += x[i] * table[rows[i], _WEIGHT]
        score *= get_length_normalizer(trained_norm)
        rank = _get_rank(score, thresholds)
        predicted[review] = _find_nearest_seen_class(rank, totals)
        if review >= len(weights) or class_indices[review] == len(totals) or weights[review] == 0:
            continue

        y, weight = class_indices[review], weights[review]
        record_prediction(error_log, y, predicted[review], weight, observe_rating(run_detector, y))
        totals[y] += weight
        table[0, _DF] += weight
        # For the macro objective, the steps of every class have about the same sum.
        step = weight / totals[y] * table[0, _DF] / len(totals) if is_macro else weight
        update = 0.0
        for cut in range(len(thresholds) if rank != y else 0):
            sign = 1.0 if y > cut else -1.0
            if (score - thresholds[cut]) * sign <= 0:
                thresholds[cut] -= sign * step
                update += sign * step
        update *= get_length_normalizer(full_norm)
        for i in range(feature_count):
            table[rows[i], _WEIGHT] += update * x[i]
            table[rows[i], _DF] += weight
    return predicted
