"""The ordinal softmax over term ids. Its feature set can change without retraining."""

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IntArray
from stream_fs.compiled.simd import LANE_COUNT
from stream_fs.config import Objective
from stream_fs.counts.hash_index import EncodedBatch
from stream_fs.counts.table import TermTable
from stream_fs.counts.vocabulary import Vocabulary
from stream_fs.learners.linear import NO_LABELS, LinearLearner
from stream_fs.learners.softmax_kernels import (
    SoftmaxState,
    blend_count_weights,
    compute_leave_one_out,
    predict_then_learn,
)
from stream_fs.learners.weights import WeightTable
from stream_fs.scale import Scale
from stream_fs.scores.stats import sum_classes

# A new feature's counts are smoothed with this many pseudo-reviews at the class frequencies.
_PSEUDO_COUNT = 10.0
# The approximate amount that one review adds to a term's sum of squared gradients.
_SQUARED_GRADIENT_PER_REVIEW = 0.0125
# The precision of an untrained weight, when learners are averaged.
_PRIOR_PRECISION = 0.2


class OrdinalSoftmax(LinearLearner):
    """The model of `softmax_kernels.py`. For K classes, a feature's weights are w_1..w_K, u, v."""

    def __init__(self, scale: Scale, objective: Objective, vocabulary: Vocabulary) -> None:
        super().__init__(scale, objective, vocabulary)
        half_width = -(-(len(scale) + 3) // LANE_COUNT) * LANE_COUNT
        self.table = WeightTable(len(scale) + 2, half_width, len(scale))
        positions = scale.positions
        # Every scale is stretched to the range of 1 to 5, so that one learning rate suits all.
        linear = 4 * (positions - positions.mean()) / np.ptp(positions) * scale.ordered
        self._basis = np.array([linear, (linear**2 - np.mean(linear**2)) / 2])

    def predict_probabilities(self, encoded: EncodedBatch) -> FloatMatrix:
        return self._run_kernel(encoded, *NO_LABELS)[1]

    def compute_contributions(self, encoded: EncodedBatch) -> dict[str, float]:
        """Return each term's effect on one review's expected position, largest first.

        For classes without order, it is the effect on the predicted class's probability.
        """
        is_macro = self.objective == "macro"
        rows, distributions = compute_leave_one_out(self._get_kernel_state(), encoded, is_macro)
        deltas = distributions[-1] - distributions[:-1]
        if self.scale.ordered:
            contributions = (deltas * self.scale.positions).sum(axis=1)
        else:
            contributions = deltas[:, distributions[-1].argmax()]
        indices, term_ids = rows.astype(np.int64) - 1, self.table.term_ids
        terms = self.vocabulary.get_terms(indices if term_ids is None else term_ids[indices])
        pairs = zip(terms, contributions.tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: (-abs(pair[1]), pair[0])))

    def compute_effects(self) -> tuple[IntArray, FloatMatrix]:
        """Return the feature ids and, by class and term, what one occurrence adds to the logit."""
        ids, class_count = self.get_feature_ids(), len(self.scale)
        weights, df = self.table.weights[1 : len(ids) + 1].T, self.table.df[: len(ids) + 1]
        idf = np.maximum(np.log((df[0] + 2) / (df[1:] + 1)), 0)
        linear, quadratic = self._basis[:, :, None]
        logits = weights[:class_count] + linear * weights[-2] + quadratic * weights[-1]
        blend_count_weights(self._get_kernel_state(), logits := logits.T.copy())
        return ids, np.ascontiguousarray(logits.T) * np.sqrt(idf)

    def set_features(
        self, ids: IntArray, counts: TermTable, teacher: OrdinalSoftmax | None
    ) -> None:
        """Make `ids` the features.

        A term that stays keeps its weights. A new one starts from its row in `teacher`, which has
        all of `ids`, or else from its `counts`.
        """
        rows, class_counts = self.table.reindex(ids), counts.get_counts(ids)
        self.table.class_counts[0] = class_counts.sum(axis=1)
        self.table.class_counts[1:] = class_counts.T
        if teacher is None:
            self._initialize_rows(rows, class_counts.take(rows - 1, axis=1))
        else:
            self.table.values[rows] = teacher.table.values[teacher.table.row_indices[ids[rows - 1]]]

    def merge(self, other: OrdinalSoftmax, id_map: IntArray) -> None:
        """Average with the learner of another shard, whose term i has the id `id_map[i]` here.

        Each weight counts by its precision: the prior's plus its sum of squared gradients. The
        result counts the prior once, so that many weak learners add up to a confident one.
        The class counts are zero until the next `set_features`.
        """
        table = self.table
        parts = [
            (ids, part.weights, part.squared_gradients, part.df)
            for ids, part in (
                (self.get_feature_ids(), table),
                (id_map[other.get_feature_ids()], other.table),
            )
        ]
        table.allocate(np.union1d(parts[0][0], parts[1][0]))
        for ids, weights, squared_gradients, df in parts:
            rows, used = np.append(0, table.row_indices[ids]), slice(len(ids) + 1)
            table.weights[rows] += weights[used] * (_PRIOR_PRECISION + squared_gradients[used])
            table.squared_gradients[rows] += squared_gradients[used]
            table.df[rows] += df[used]
        table.weights[:] /= _PRIOR_PRECISION + table.squared_gradients
        self.run_detector.merge(other.run_detector)
        self.error_log.merge(other.error_log)

    def copy_frequencies(self, counts: TermTable) -> None:
        """Replace the class totals and the features' df with those of `counts`."""
        self.totals = counts.totals[:-1]
        df = np.append(self.totals.sum(), counts.get_df(self.get_feature_ids(), rated_only=True))
        self.table.df[: len(df)] = df

    def _get_kernel_state(self) -> SoftmaxState:
        table = self.table
        return SoftmaxState(
            table.row_indices,
            table.values,
            self.totals,
            self._basis,
            table.class_counts,
            self.run_detector,
        )

    def _predict_then_learn(
        self, encoded: EncodedBatch, class_indices: IntArray, weights: FloatArray
    ) -> IntArray:
        return self._run_kernel(encoded, class_indices, weights)[0]

    def _run_kernel(
        self, encoded: EncodedBatch, class_indices: IntArray, weights: FloatArray
    ) -> tuple[IntArray, FloatMatrix]:
        state, is_macro = self._get_kernel_state(), self.objective == "macro"
        return predict_then_learn(state, encoded, class_indices, weights, is_macro, self.error_log)

    def _initialize_rows(self, rows: IntArray, counts: FloatMatrix) -> None:
        prior, df = (self.totals / (self.totals.sum() or 1))[:, None], sum_classes(counts)
        class_weights = (counts - df * prior) / (df + _PSEUDO_COUNT)
        slopes = sum_classes(class_weights * self._basis[0, :, None])
        variances = np.vstack([prior * (1 - prior), 1, 0.25])
        self.table.weights[rows, :-1] = np.vstack([class_weights, slopes]).T
        self.table.squared_gradients[rows] = (variances * _SQUARED_GRADIENT_PER_REVIEW * df).T
        self.table.df[rows] = df
