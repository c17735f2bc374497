"""Classic scores based on per-class document frequency, as listed by Wang and Hong (2015)."""

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix
from stream_fs.scores.stats import ClassStats, TermStats, safe_divide, safe_subtract, sum_classes


def mi(terms: TermStats) -> FloatMatrix:
    """Section 2.1.2: max_j log₂(P(j|t) / P(j))."""
    return np.asarray(_compute_log_lifts(terms).max(axis=0, keepdims=True))


def gini(terms: TermStats) -> FloatMatrix:
    """Section 2.1.3: Σ P(t|j)²·P(j|t)²."""
    return sum_classes((terms.n / terms.classes.sizes * (terms.n / terms.df)) ** 2)[None]


def ece(terms: TermStats) -> FloatMatrix:
    """Section 2.1.4: P(t)·Σ P(j|t)·log₂(P(j|t) / P(j))."""
    return sum_classes(terms.n / terms.classes.total * _compute_log_lifts(terms))[None]


def chi2(terms: TermStats) -> FloatMatrix:
    """Pearson's statistic of the whole 2 × K table: Σ N_j·(P(t|j) − P(t))² / (P(t)·P(not t))."""
    sizes, total = terms.classes.sizes, terms.classes.total
    present, absent = terms.df / total, sum_classes(sizes - terms.n) / total
    squares = sum_classes(sizes * safe_subtract(terms.n / sizes, present) ** 2)
    return safe_divide(squares, present * absent)[None]


# Upper bounds: for a given df, each score is maximal when the term occurs only in the smallest
# class.


def compute_gini_bound(classes: ClassStats, df: FloatArray) -> FloatMatrix:
    min_size = classes.sizes.min()
    return np.asarray((np.minimum(df, min_size) / min_size)[None] ** 2)


def compute_ece_bound(classes: ClassStats, df: FloatArray) -> FloatMatrix:
    max_log_lift = np.log2(classes.total) - np.log2(classes.sizes.min())
    return np.asarray(df[None] / classes.total * max_log_lift)


def compute_chi2_bound(classes: ClassStats, df: FloatArray) -> FloatMatrix:
    min_size, total = classes.sizes.min(), classes.total
    single_class_score = (
        total * (np.minimum(df, min_size) / min_size) * safe_divide(total - min_size, total - df)
    )
    return np.where(df < min_size, single_class_score, np.inf)[None]


def _compute_log_lifts(terms: TermStats) -> FloatMatrix:
    """Return log₂(P(j|t) / P(j)), or 0 where n_j = 0. The maximum over j is never negative."""
    is_present = terms.n > 0
    log_class_rate = np.log2(np.where(is_present, terms.n, 1)) - np.log2(terms.classes.sizes)
    log_lifts = log_class_rate - (np.log2(terms.df) - np.log2(terms.classes.total))
    # A magnitude below 1e-12 is rounding error.
    return np.asarray(log_lifts * (is_present & (np.abs(log_lifts) > 1e-12)) + 0.0)
