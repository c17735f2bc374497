"""The dispersion-based ordinal scores of Baccianella, Esuli and Sebastiani (2014)."""

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix
from stream_fs.scores.stats import (
    ClassStats,
    TermStats,
    mix_classes,
    safe_divide,
    safe_subtract,
    sum_classes,
)

EPSILON = 0.1


def var(terms: TermStats) -> FloatMatrix:
    """Section 2.1: −Var, the sample variance of the ratings of reviews that contain the term."""
    positions = terms.classes.r
    # The mean of equal positions can have rounding error, which would break the tie at 0.
    squares = sum_classes(terms.n * safe_subtract(positions, terms.mean_position) ** 2)
    return np.asarray(0 - squares[None] / np.maximum(terms.df - 1, 1))


def rr_var(terms: TermStats) -> FloatMatrix:
    """Section 2.1: −Var, ranked only in the class nearest to the term's mean position."""
    return _assign_to_nearest_class(var(terms), terms)


def var_idf(terms: TermStats) -> FloatMatrix:
    """Equation 3.1: −(Var + ε)·IDF^a."""
    return _apply_idf_penalty(
        -var(terms), terms.classes, terms.df, terms.classes.tuning.exponents[0]
    )


def rr_var_idf(terms: TermStats) -> FloatMatrix:
    """Section 3.2: equation 3.1, ranked only in the class nearest to the term's mean position."""
    return _assign_to_nearest_class(var_idf(terms), terms)


def rr_ac_idf(terms: TermStats) -> FloatMatrix:
    """Equations 3.3 and 3.4: −(AC_j + ε)·IDF^a, with AC_j the mean error of predicting class j."""
    anticorrelation = mix_classes(terms.n, terms.classes.errors) / terms.df
    return _apply_idf_penalty(
        anticorrelation, terms.classes, terms.df, terms.classes.tuning.exponents[-1]
    )


def rr_rankmerge(terms: TermStats) -> FloatMatrix:
    """Equations 3.5 and 3.6, minus 1: the weighted mean of two scores scaled to [0, 1].

    The best terms all score within 1e-6 of 1, so only the difference from 1 is precise enough to
    sort them.
    """
    var_weight, ac_weight = terms.classes.tuning.shares
    return var_weight * _scale_min_max(var_idf(terms)) + ac_weight * _scale_min_max(
        rr_ac_idf(terms)
    )


def compute_idf_bound(classes: ClassStats, df: FloatArray) -> FloatMatrix:
    """The score is maximal at zero dispersion, and a lower `df` only increases the IDF penalty."""
    return _apply_idf_penalty(np.zeros((1, 1)), classes, df, classes.tuning.exponents[0])


def _apply_idf_penalty(
    dispersion: FloatMatrix, classes: ClassStats, df: FloatArray, exponent: float
) -> FloatMatrix:
    idf = np.maximum(np.log(classes.total) - np.log(df), 0)
    return np.asarray((dispersion + EPSILON) * -(idf**exponent))


def _assign_to_nearest_class(scores: FloatMatrix, terms: TermStats) -> FloatMatrix:
    positions = terms.classes.r
    # A mean within rounding error of a midpoint is assigned to the earlier class.
    is_past_midpoint = (terms.mean_position - positions[:-1]) / np.diff(
        positions, axis=0
    ) > 0.5 + 1e-11
    return np.where(
        np.arange(len(positions))[:, None] == is_past_midpoint.sum(axis=0), scores, np.nan
    )


def _scale_min_max(scores: FloatMatrix) -> FloatMatrix:
    """Scale each ranking to [−1, 0]. If all of its scores are equal, they become −1."""
    best = scores.max(axis=1, keepdims=True)
    score_range = safe_subtract(best, scores.min(axis=1, keepdims=True))
    return np.asarray(safe_divide(safe_subtract(scores, best), score_range) - (score_range == 0))
