"""The kernels of the ordinal softmax.

The logit of class j is ln(N_j + 1) + b_j + w_j·x + s_j·(u·x) + q_j·(v·x), with s_j the class's
centred position and q_j half its centred square. The slope u shifts probability along the scale,
the quadratic coefficient v lets a term such as "okay" favour the middle classes, and the weights
w_j model class-specific effects.

Gradient descent needs mixed ratings. The more of a stream came in runs, the greater the share of
the logits that comes from `count_model.py` instead.
"""

import math
from typing import NamedTuple

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IndexArray, IntArray, inline, kernel
from stream_fs.compiled.simd import LANE_COUNT, load_vector, sqrt, store_vector
from stream_fs.counts.hash_index import EncodedBatch
from stream_fs.learners.class_counts import are_counts_complete, count_review, update_exposure
from stream_fs.learners.count_model import compute_count_share, compute_count_weights
from stream_fs.learners.error_log import ErrorLog, record_prediction
from stream_fs.learners.features import (
    ScratchBuffers,
    allocate_scratch,
    compute_features,
    get_length_normalizer,
)
from stream_fs.learners.rating_runs import (
    MIXED,
    RunDetector,
    compute_run_fractions,
    compute_training_prior,
    get_review_count,
    observe_rating,
)

# AdaGrad's learning rate, and the initial value of its sums of squared gradients.
LEARNING_RATE = 0.18
INITIAL_ACCUMULATOR = 0.1


class SoftmaxState(NamedTuple):
    """The state of an ordinal softmax with K classes."""

    rows_by_id: IndexArray
    table: FloatMatrix
    """One row per feature: w_1 to w_K, u and v in the first half; their AdaGrad accumulators and,
    last, the df in the second. Halves are zero-padded to whole vectors. Row 0 has the biases and N.
    """
    totals: FloatArray
    basis: FloatMatrix
    """s_j in row 0 and q_j in row 1; all 0 if the classes are unordered."""
    class_counts: FloatMatrix
    run_detector: RunDetector


@inline
def _compute_margins(
    table: FloatMatrix, scratch: ScratchBuffers, feature_count: int, margins: FloatArray
) -> None:
    """Write the dot product of the features in `scratch` with each weight column to `margins`."""
    rows, x, _, _ = scratch
    for start in range(0, len(margins), LANE_COUNT):
        total = load_vector(table, start) * 0.0
        for i in range(feature_count):
            total = total + x[i] * load_vector(table, rows[i] * table.shape[1] + start)
        store_vector(margins, start, total)


@inline
def _compute_logits(
    model: SoftmaxState, margins: FloatArray, normalizer: float, share: float, out: FloatArray
) -> None:
    """Write `share` times the logits of the trained weights, without the class prior."""
    slope, quadratic = margins[len(out)], margins[len(out) + 1]
    for j in range(len(out)):
        margin = margins[j] + model.basis[0, j] * slope + model.basis[1, j] * quadratic
        out[j] = share * (model.table[0, j] + margin * normalizer)


@inline
def _add_count_logits(
    model: SoftmaxState, row: int, factor: float, buffer: FloatArray, logits: FloatArray
) -> None:
    """Add `factor` times the count model's weights for the feature of `row`."""
    is_ordered = model.basis[0, 0] != 0
    compute_count_weights(model.class_counts, model.totals, row, is_ordered, buffer)
    for j in range(len(logits)):
        logits[j] += factor * buffer[j]


@inline
def _apply_softmax(logits: FloatArray, prior: FloatArray) -> None:
    max_logit = -np.inf
    for logit in logits:
        max_logit = max(max_logit, logit)
    for j in range(len(logits)):
        logits[j] = math.exp(logits[j] - max_logit) * prior[j]
    _normalise_distribution(logits)


@inline
def _convert_to_probabilities(totals: FloatArray, buffer: FloatArray, logits: FloatArray) -> None:
    """Apply the softmax under the stream's class frequencies, over the classes that occurred."""
    has_reviews = totals[_find_mode(totals)] > 0
    for j in range(len(logits)):
        buffer[j] = totals[j] + 1
        if has_reviews and totals[j] == 0:
            logits[j] = -np.inf
    _apply_softmax(logits, buffer)


@inline
def _normalise_distribution(distribution: FloatArray) -> None:
    total = 0.0
    for probability in distribution:
        total += probability
    for j in range(len(distribution)):
        distribution[j] /= total


@inline
def _compute_decision_distribution(
    probabilities: FloatArray, totals: FloatArray, macro: bool, out: FloatArray
) -> None:
    """Write the distribution whose median is predicted; if `macro`, divide out class priors."""
    for j in range(len(out)):
        out[j] = probabilities[j] / (max(totals[j], 1e-300) if macro else 1.0)
    _normalise_distribution(out)


@inline
def _find_median(distribution: FloatArray) -> int:
    j, cumulative = 0, distribution[0]
    while cumulative < 0.5 and j < len(distribution) - 1:
        j += 1
        cumulative += distribution[j]
    return j


@inline
def _find_mode(distribution: FloatArray) -> int:
    best = 0
    for j in range(len(distribution)):
        best = j if distribution[j] > distribution[best] else best
    return best


@inline
def _apply_adagrad_step(
    table: FloatMatrix,
    scratch: ScratchBuffers,
    feature_count: int,
    gradient: FloatArray,
    df_increment: FloatArray,
) -> None:
    """Update the row of each feature in `scratch`, adding `df_increment` to its second half."""
    rows, x, _, _ = scratch
    half_width = len(gradient)
    for start in range(0, half_width, LANE_COUNT):
        direction, increment = load_vector(gradient, start), load_vector(df_increment, start)
        for i in range(feature_count):
            index, step = rows[i] * 2 * half_width + start, direction * x[i]
            accumulator = load_vector(table, index + half_width) + step * step
            store_vector(table, index + half_width, accumulator + increment)
            update = step * LEARNING_RATE / sqrt(accumulator + INITIAL_ACCUMULATOR)
            store_vector(table, index, load_vector(table, index) - update)


@kernel
def predict_then_learn(
    model: SoftmaxState,
    batch: EncodedBatch,
    classes: IntArray,
    weights: FloatArray,
    macro: bool,
    error_log: ErrorLog,
) -> tuple[IntArray, FloatMatrix]:
    """Predict each review's class and probabilities, then train on it if rated with weight > 0."""
    rows_by_id, table, totals, basis, class_counts, run_detector = model
    class_count, half_width, scratch = len(totals), table.shape[1] // 2, allocate_scratch(batch)
    rows, x, _, _ = scratch
    margins = np.empty(half_width)
    gradient = np.zeros(half_width)
    df_increment = np.zeros(half_width)
    distribution, review_count = np.empty(class_count), len(batch.offsets) - 1
    buffer, predicted = np.empty(class_count), np.empty(review_count, np.int64)
    probabilities = np.empty((review_count, class_count))
    for review in range(review_count):
        feature_count, known_norm_sq, full_norm_sq = compute_features(
            rows_by_id, table, batch, review, scratch
        )
        _compute_margins(table, scratch, feature_count, margins)
        count_share = compute_count_share(run_detector)
        normalizer, output = get_length_normalizer(known_norm_sq), probabilities[review]
        _compute_logits(model, margins, normalizer, 1 - count_share, output)
        for i in range(feature_count if count_share else 0):
            _add_count_logits(model, rows[i], count_share * normalizer * x[i], buffer, output)
        _convert_to_probabilities(totals, buffer, output)
        _compute_decision_distribution(output, totals, macro, distribution)
        predicted[review] = _find_median(distribution) if basis[0, 0] else _find_mode(distribution)
        if review >= len(weights) or classes[review] == class_count or weights[review] == 0:
            continue

        label, weight = classes[review], weights[review]
        verdict = observe_rating(run_detector, label)
        record_prediction(error_log, label, predicted[review], weight, verdict)
        # Include unseen classes, or the gradient would be zero while only one class has been seen.
        normalizer = get_length_normalizer(full_norm_sq)
        _compute_logits(model, margins, normalizer, 1.0, distribution)
        compute_training_prior(run_detector, totals, buffer)
        _apply_softmax(distribution, buffer)
        gradient[class_count] = gradient[class_count + 1] = 0.0
        for j in range(class_count):
            gradient[j] = weight * (distribution[j] - (j == label))
            gradient[class_count] += basis[0, j] * gradient[j]
            gradient[class_count + 1] += basis[1, j] * gradient[j]
        for i in range(feature_count):
            x[i] *= normalizer
        rows[feature_count], x[feature_count] = 0, 1.0  # the bias is a constant feature
        df_increment[-1] = weight
        _apply_adagrad_step(table, scratch, feature_count + 1, gradient, df_increment)
        totals[label] += weight
        is_complete = are_counts_complete(class_counts, totals)
        # Each refresh copies complete counts again, so a mixed stream can skip the cache misses.
        if not is_complete or verdict != MIXED or count_share:
            count_review(class_counts, rows, feature_count, label, weight)
        if not is_complete:
            learned_count = get_review_count(run_detector)
            has_runs = compute_run_fractions(run_detector)[1] > 0
            update_exposure(
                class_counts, totals, rows, feature_count, label, learned_count, has_runs
            )
    return predicted, probabilities


@kernel
def compute_leave_one_out(
    model: SoftmaxState, batch: EncodedBatch, macro: bool
) -> tuple[IndexArray, FloatMatrix]:
    """Return one review's feature rows, and its decision distribution with each feature omitted.

    An extra, final distribution omits no feature.
    """
    rows_by_id, table, totals = model.rows_by_id, model.table, model.totals
    scratch, margins = allocate_scratch(batch), np.empty(table.shape[1] // 2)
    rows, x, _, _ = scratch
    feature_count, known_norm_sq, _ = compute_features(rows_by_id, table, batch, 0, scratch)
    _compute_margins(table, scratch, feature_count, margins)
    count_share = compute_count_share(model.run_detector)
    normalizer, ablated = get_length_normalizer(known_norm_sq), np.empty(len(margins))
    buffer, count_logits = np.empty(len(totals)), np.zeros(len(totals))
    for i in range(feature_count):
        _add_count_logits(model, rows[i], count_share * normalizer * x[i], buffer, count_logits)
    distributions = np.empty((feature_count + 1, len(totals)))
    for i in range(feature_count + 1):
        for j in range(len(margins)):
            ablated[j] = margins[j] - (x[i] * table[rows[i], j] if i < feature_count else 0.0)
        output = distributions[i]
        _compute_logits(model, ablated, normalizer, 1 - count_share, output)
        for j in range(len(output)):
            output[j] += count_logits[j]
        if i < feature_count:
            _add_count_logits(model, rows[i], -count_share * normalizer * x[i], buffer, output)
        _convert_to_probabilities(totals, buffer, output)
        _compute_decision_distribution(output, totals, macro, output)
    return rows[:feature_count], distributions


@kernel
def blend_count_weights(model: SoftmaxState, weights: FloatMatrix) -> None:
    """Give the count model its share of `weights`, which are by feature and class."""
    count_share = compute_count_share(model.run_detector)
    buffer = np.empty(weights.shape[1])
    for i in range(len(weights) if count_share else 0):
        for j in range(len(buffer)):
            weights[i, j] *= 1 - count_share
        _add_count_logits(model, i + 1, count_share, buffer, weights[i])
