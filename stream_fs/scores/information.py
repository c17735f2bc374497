"""Information gain: plain, and in the ordinal forms of Baccianella, Esuli and Sebastiani (2014)."""

import math

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, inline, kernel
from stream_fs.scores.stats import ClassStats, TermStats, mix_classes

# Most terms are rare, so many have equal counts. Gains are cached for integer counts below this.
_CACHE_COUNT_LIMIT = 64


def ig(terms: TermStats) -> FloatMatrix:
    """The information gain between the term's presence and the class."""
    return _compute_class_gains(terms.n, terms.classes.sizes)


def prp(terms: TermStats) -> FloatMatrix:
    """Section 2.1: `ig`, after part of each review's weight is moved to the adjacent classes."""
    seen = terms.classes.seen
    smoothing = np.maximum(1 - np.abs(seen[:, None] - seen) / 2, 0)
    smoothing /= smoothing.sum(axis=1, keepdims=True)
    return _compute_class_gains(
        mix_classes(terms.n, smoothing), mix_classes(terms.classes.sizes, smoothing)
    )


def compute_ig_bound(classes: ClassStats, df: FloatArray) -> FloatMatrix:
    """The gain is maximal with all of `df` in the smallest class. Smoothing can only lower it."""
    sizes = np.sort(classes.sizes, axis=0)
    counts = np.zeros((len(sizes), len(df)))
    counts[0] = np.minimum(df, sizes[0])
    return np.where(df <= sizes[0], _compute_class_gains(counts, sizes), np.inf)


def rr_igor(terms: TermStats) -> FloatMatrix:
    """Equation 3.2: the information gain between the term's presence and "class ≤ j"."""
    return _compute_cut_gains(*_split_counts(terms.n), *_split_counts(terms.classes.sizes))


def compute_igor_bound(classes: ClassStats, df: FloatArray) -> FloatMatrix:
    """The gain is convex in the counts, so it is maximal with all of `df` on one side of a cut."""
    low_size, high_size = _split_counts(classes.sizes)
    zeros = np.zeros((len(low_size), len(df)))
    all_low = _compute_cut_gains(np.minimum(df, low_size), zeros, low_size, high_size)
    all_high = _compute_cut_gains(zeros, np.minimum(df, high_size), low_size, high_size)
    return np.where(df <= np.minimum(low_size, high_size), np.maximum(all_low, all_high), np.inf)


def _split_counts(counts: FloatMatrix) -> tuple[FloatMatrix, FloatMatrix]:
    """Return, for each cut j, the sums of `counts` over the classes ≤ j and the classes > j."""
    low, high = counts[:-1].copy(), counts[1:].copy()
    for cut in range(1, len(low)):
        low[cut] += low[cut - 1]
        high[-cut - 1] += high[-cut]
    return low, high


@inline
def _compute_cell_gain(count: float, class_size: float, marginal: float) -> float:
    """Return N·P(t, y)·log₂(P(t, y) / (P(t)·P(y))), where `marginal` is P(t)."""
    conditional = count / class_size if count > 0 else 0.0
    if conditional == 0 or marginal == 0:
        return 0.0
    return count * math.log2(min(conditional / marginal, 1e300))  # tiny weights can overflow


@inline
def _compute_cut_gain(low_df: float, high_df: float, low_size: float, high_size: float) -> float:
    total = low_size + high_size
    present = (low_df + high_df) / total
    absent = ((low_size - low_df) + (high_size - high_df)) / total
    present_gain = _compute_cell_gain(low_df, low_size, present)
    present_gain += _compute_cell_gain(high_df, high_size, present)
    absent_gain = _compute_cell_gain(low_size - low_df, low_size, absent)
    absent_gain += _compute_cell_gain(high_size - high_df, high_size, absent)
    return _normalise_gain(present_gain + absent_gain, total)


@inline
def _normalise_gain(gain: float, total: float) -> float:
    # A gain below this threshold is rounding error: the term is independent of the class.
    return gain / total if gain > 1e-15 * total else 0.0


@kernel
def _compute_class_gains(counts: FloatMatrix, sizes: FloatMatrix) -> FloatMatrix:
    gains = np.empty((1, counts.shape[1]))
    for term in range(counts.shape[1]):
        total = present = absent = gain = 0.0
        for j in range(len(sizes)):
            total += sizes[j, 0]
            present += counts[j, term]
            absent += sizes[j, 0] - counts[j, term]
        for j in range(len(sizes)):
            gain += _compute_cell_gain(counts[j, term], sizes[j, 0], present / total)
            gain += _compute_cell_gain(sizes[j, 0] - counts[j, term], sizes[j, 0], absent / total)
        gains[0, term] = _normalise_gain(gain, total)
    return gains


@kernel
def _compute_cut_gains(
    low_df: FloatMatrix, high_df: FloatMatrix, low_size: FloatMatrix, high_size: FloatMatrix
) -> FloatMatrix:
    gains = np.empty(low_df.shape)
    for cut in range(len(gains)):
        cache = np.zeros(_CACHE_COUNT_LIMIT * _CACHE_COUNT_LIMIT)
        for term in range(low_df.shape[1]):
            low, high = low_df[cut, term], high_df[cut, term]
            is_cacheable = (
                max(low, high) < _CACHE_COUNT_LIMIT and low == int(low) and high == int(high)
            )
            key = int(low) * _CACHE_COUNT_LIMIT + int(high) if is_cacheable else 0
            if key == 0 or cache[key] == 0:
                cache[key] = _compute_cut_gain(low, high, low_size[cut, 0], high_size[cut, 0])
            gains[cut, term] = cache[key]
    return gains
