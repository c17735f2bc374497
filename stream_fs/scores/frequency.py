"""The term-frequency scores of Zhou, Guo and Wang (2016)."""

from math import comb

import numpy as np

from stream_fs.compiled.jit import FloatMatrix
from stream_fs.scores.stats import TermStats, safe_divide, safe_subtract, sum_classes


def rr_fsatd(terms: TermStats) -> FloatMatrix:
    """Equation 10: F_j = (v / v_j)·(m_j / m), with v_j floored at 1/N_j²."""
    between_variance = sum_classes(safe_subtract(terms.tf_means, terms.tf_mean) ** 2) / len(terms.n)
    with np.errstate(over="ignore"):  # the floor overflows for a near-zero class weight
        within_variance = np.maximum(terms.tf_variances, terms.classes.sizes**-2.0)
    return safe_divide(between_variance / within_variance * terms.tf_means, terms.tf_mean)


def fsatd(terms: TermStats) -> FloatMatrix:
    """Equation 11: the mean of |F_q − F_s| over the pairs of classes."""
    f = np.sort(rr_fsatd(terms), axis=0)
    # In sorted order, the difference after the i-th of K values contributes to i·(K − i) pairs.
    k, i = len(f), np.arange(1, len(f))[:, None]
    return sum_classes(safe_subtract(f[1:], f[:-1]) * (i * (k - i)))[None] / max(comb(k, 2), 1)


def t_test(terms: TermStats) -> FloatMatrix:
    """Equation 2: Σ P(j)·t_j."""
    return sum_classes(terms.classes.sizes / terms.classes.total * _compute_t_values(terms))[None]


def t_test_max(terms: TermStats) -> FloatMatrix:
    """Equation 3: the largest t_j."""
    return np.asarray(_compute_t_values(terms).max(axis=0, keepdims=True))


def _compute_t_values(terms: TermStats) -> FloatMatrix:
    """Equation 1: t_j = |m_j − m| / √((1/N_j − 1/N)·s²), with the pooled s² floored at 1/N²."""
    sizes, total = terms.classes.sizes, terms.classes.total
    pooled_variance = sum_classes(sizes * terms.tf_variances) / np.maximum(total - len(sizes), 1)
    with np.errstate(over="ignore"):  # the floor overflows for a near-zero total weight
        s = np.maximum(np.sqrt(pooled_variance), 1 / total)
    mean_differences = np.abs(safe_subtract(terms.tf_means, terms.tf_mean))
    return np.asarray(mean_differences / s * np.sqrt(safe_divide(sizes * total, total - sizes)))
