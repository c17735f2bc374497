"""The unsupervised scores of Wang and Hong (2015)."""

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix
from stream_fs.scores.pairs import SampleMatrix
from stream_fs.scores.stats import ClassStats, TermStats, align_scores, safe_subtract, sum_classes

NEIGHBOUR_COUNT = 5
# The Laplacian Score is at most 2. A constant term, for which it is 0/0, gets this worst value.
_MAX_LAPLACIAN = 2.0


def df(terms: TermStats) -> FloatMatrix:
    """Section 2.2.1: the number of reviews that contain the term."""
    return terms.df[None]


def compute_df_bound(classes: ClassStats, df: FloatArray) -> FloatMatrix:
    return df[None]


def variance(terms: TermStats) -> FloatMatrix:
    """Section 2.2.2: the variance of the term's frequency, within and between the classes."""
    squares = terms.tf_variances + safe_subtract(terms.tf_means, terms.tf_mean) ** 2
    return sum_classes(terms.classes.sizes / terms.classes.total * squares)[None]


def dvs(terms: TermStats) -> FloatMatrix:
    """Section 3.2: the variance times Σ |tf_a − tf_b| / ‖a − b‖₁ over pairs of reviews."""
    sample = SampleMatrix(terms)
    scores = align_scores(terms, sample.ids, sample.compute_distance_ratios())
    sampled_columns = np.flatnonzero(~np.isnan(scores[0]))
    scores[:, sampled_columns] *= variance(terms.select_columns(sampled_columns))
    return scores


def laplacian(terms: TermStats) -> FloatMatrix:
    """Section 2.2.3: −Σ S_ab·(tf_a − tf_b)² / Σ D_a·(tf_a − mean)², on a graph of neighbours.

    An edge has the weight S_ab = exp(−‖a − b‖² / t), where t is the mean of ‖a − b‖² over the
    edges. D_a is the weighted degree of review a.
    """
    sample = SampleMatrix(terms)
    a, b = sample.find_neighbour_pairs(NEIGHBOUR_COUNT)
    distances, _ = sample.compute_squared_differences(a, b, np.zeros(len(a)))
    bandwidth = distances.sum() / max(len(a), 1) or 1.0
    edge_weights = np.exp(-distances / bandwidth) * sample.weights[a] * sample.weights[b]
    edge_weights /= 2 * edge_weights.sum() or 1.0  # so that the degrees sum to 1
    degrees = np.bincount(
        np.append(a, b), np.append(edge_weights, edge_weights), len(sample.weights)
    )
    variances = safe_subtract(degrees @ sample.tf.power(2), (degrees @ sample.tf) ** 2)
    scores = np.full(len(variances), _MAX_LAPLACIAN)
    _, roughness = sample.compute_squared_differences(a, b, edge_weights)
    np.divide(roughness, variances, out=scores, where=variances > 0)
    return align_scores(terms, sample.ids, 0 - scores)
