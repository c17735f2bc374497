"""Detect runs: parts of a stream whose ratings are far more predictable than mixing allows.

A CUSUM test adds ln q − 0.6·ln p per review, where q and p are the frequencies of its rating among
the recent reviews and among all. It ignores sample weights, which are unrelated to order.

A second test finds shifts of the class frequencies that are too weak to be runs. They only change
the class prior of the gradient.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IntArray, inline
from stream_fs.containers.state import State, read_array

# The verdicts on a review. The next other verdict also applies to the UNDECIDED reviews before it.
MIXED, UNDECIDED, IN_RUN = range(3)

_ALL, _IN_RUNS, _PENDING, _RECENT, _SMOOTHED = range(5)
_EVIDENCE, _VERDICT, _REVIEW_COUNT, _SHIFT_EVIDENCE, _IS_SHIFTED = range(5)

_THRESHOLD = 10.0
# Below 1, so that a gradual drift of the class frequencies is no run.
_SURPRISAL_FACTOR = 0.6
# Otherwise mixed reviews would count as a run after a long run, which made their ratings rare.
_MAX_SURPRISAL = 1.8
# A run continues across a change of rating, which costs at most this much evidence per review.
_MAX_EVIDENCE_LOSS = 2.0
# While only one rating has occurred, p is 1. This detects a run after 100 reviews.
_FIRST_RATING_EVIDENCE = 0.1
_RECENT_DECAY, _SMOOTHED_DECAY = 7 / 8, 63 / 64
# The Kullback-Leibler divergence, in nats, above which the class frequencies have shifted.
_MIN_SHIFT_DIVERGENCE = 0.1
_MIXED_PSEUDO_COUNT = 100.0
# On a fine ordered scale, ratings within 1/12 of the range that has occurred count as equal.
_SCALE_RESOLUTION = 12


class RunDetector(NamedTuple):
    """The state of the test. Its arrays are only modified in place."""

    class_counts: FloatMatrix
    """By class: all reviews, those in runs, the undecided, and a fast and a slow moving sum."""
    status: FloatArray
    """The evidence for a run, the latest verdict, the number of reviews observed, the evidence for
    a shift, and whether one is in progress.
    """
    is_ordered: bool

    @classmethod
    def create(cls, class_count: int, is_ordered: bool) -> Self:
        return cls(np.zeros((5, class_count)), np.zeros(5), is_ordered)

    def apply_decay(self, factor: float) -> None:
        self.class_counts[:_RECENT] *= factor

    def merge(self, other: RunDetector) -> None:
        self.class_counts[:_PENDING] += other.class_counts[:_PENDING]
        self.status[_REVIEW_COUNT] += other.status[_REVIEW_COUNT]

    def unlearn(self, class_indices: IntArray) -> None:
        """Subtract reviews, keeping each class's fraction of reviews in runs."""
        counts = self.class_counts
        remaining = np.maximum(counts[_ALL] - np.bincount(class_indices, None, counts.shape[1]), 0)
        counts[_IN_RUNS:_RECENT] *= remaining / np.maximum(counts[_ALL], 1e-300)
        counts[_ALL] = remaining

    def copy_totals(self) -> Self:
        """Return a copy without the moving sums, from which the latest ratings can be decoded."""
        counts, status = np.zeros_like(self.class_counts), np.zeros_like(self.status)
        counts[:_PENDING] = self.class_counts[:_PENDING]
        status[_REVIEW_COUNT] = self.status[_REVIEW_COUNT]
        return self._replace(class_counts=counts, status=status)

    def get_state(self) -> State:
        return {"run_counts": self.class_counts.copy(), "run_status": self.status.copy()}

    def set_state(self, state: State) -> None:
        self.class_counts[:] = read_array(state, "run_counts", np.float64, *self.class_counts.shape)
        self.status[:] = read_array(state, "run_status", np.float64, len(self.status))


@inline
def _compute_evidence(detector: RunDetector, label: int) -> tuple[float, float]:
    """Return what a review of class `label` adds to the evidence for a run, and for a shift."""
    counts, _, is_ordered = detector
    lowest = highest = label
    total = run_total = recent_total = smoothed_total = 0.0
    count = run_count = recent_count = smoothed_count = 0.0
    for j in range(counts.shape[1]):
        total += counts[_ALL, j]
        run_total += counts[_IN_RUNS, j]
        recent_total += counts[_RECENT, j]
        smoothed_total += counts[_SMOOTHED, j]
        if counts[_ALL, j] > 0:
            lowest, highest = min(lowest, j), max(highest, j)
    radius = (highest - lowest + 1) // _SCALE_RESOLUTION * is_ordered
    for j in range(max(label - radius, 0), min(label + radius + 1, counts.shape[1])):
        count += counts[_ALL, j]
        run_count += counts[_IN_RUNS, j]
        recent_count += counts[_RECENT, j]
        smoothed_count += counts[_SMOOTHED, j]
    if count == total:
        return _FIRST_RATING_EVIDENCE, 0.0
    # After a run, the earlier class frequencies are as good a sign of mixing as the overall ones.
    mixed_frequency = (count - run_count) / (total - run_total + _MIXED_PSEUDO_COUNT)
    frequency = max(count / total, mixed_frequency, math.exp(-_MAX_SURPRISAL))
    recent_frequency = (recent_count + frequency / 4) / (recent_total + 1 / 4)
    evidence = math.log(recent_frequency) - _SURPRISAL_FACTOR * math.log(frequency)
    prior = (count - run_count + 1) / (total - run_total + 1)
    shift_evidence = math.log((smoothed_count / prior + 1) / (smoothed_total + 1))
    return max(evidence, -_MAX_EVIDENCE_LOSS), shift_evidence - _MIN_SHIFT_DIVERGENCE


@inline
def _advance_test(evidence: float, was_positive: bool) -> tuple[float, bool]:
    """Clip `evidence`. A test is positive from reaching the threshold until it falls to 0."""
    is_positive = evidence >= _THRESHOLD or (was_positive and evidence > 0)
    return min(max(evidence, 0.0), _THRESHOLD), is_positive


@inline
def observe_rating(detector: RunDetector, label: int) -> int:
    """Count a review of class `label`, and return the verdict on it."""
    counts, status, _ = detector
    run_evidence, shift_evidence = _compute_evidence(detector, label)
    status[_EVIDENCE], is_in_run = _advance_test(
        status[_EVIDENCE] + run_evidence, status[_VERDICT] == IN_RUN
    )
    status[_SHIFT_EVIDENCE], status[_IS_SHIFTED] = _advance_test(
        status[_SHIFT_EVIDENCE] + shift_evidence, status[_IS_SHIFTED] != 0
    )
    verdict = IN_RUN if is_in_run else UNDECIDED if status[_EVIDENCE] else MIXED
    status[_VERDICT] = verdict
    status[_REVIEW_COUNT] += 1
    counts[_ALL, label] += 1
    counts[_PENDING, label] += 1
    for j in range(counts.shape[1]):
        increment = 1.0 if j == label else 1e-30  # 0 would lead to slow subnormal numbers
        counts[_RECENT, j] = counts[_RECENT, j] * _RECENT_DECAY + increment
        counts[_SMOOTHED, j] = counts[_SMOOTHED, j] * _SMOOTHED_DECAY + increment
        if verdict == IN_RUN:
            counts[_IN_RUNS, j] += counts[_PENDING, j]
        if verdict != UNDECIDED:
            counts[_PENDING, j] = 0.0
    return verdict


@inline
def get_review_count(detector: RunDetector) -> int:
    return int(detector.status[_REVIEW_COUNT])


@inline
def _get_run_fraction(counts: FloatMatrix, j: int) -> float:
    return min(counts[_IN_RUNS, j] / counts[_ALL, j], 1.0) if counts[_IN_RUNS, j] else 0.0


@inline
def compute_run_fractions(detector: RunDetector) -> tuple[float, float]:
    """Return the fraction of the reviews that came in runs: its mean over the classes, and overall.

    The mean omits the class with the highest fraction, so a burst of one rating gives 0.
    """
    counts = detector.class_counts
    fraction_sum = max_fraction = seen_count = run_count = count = 0.0
    for j in range(counts.shape[1]):
        fraction = _get_run_fraction(counts, j)
        fraction_sum, max_fraction = fraction_sum + fraction, max(max_fraction, fraction)
        seen_count += counts[_ALL, j] > 0
        run_count, count = run_count + counts[_IN_RUNS, j], count + counts[_ALL, j]
    return (fraction_sum - max_fraction) / max(seen_count - 1, 1), run_count / max(count, 1)


@inline
def compute_training_prior(detector: RunDetector, totals: FloatArray, out: FloatArray) -> None:
    """Write the unnormalised class frequencies that the latest review was drawn from."""
    counts, status, _ = detector
    is_in_run = status[_VERDICT] == IN_RUN
    for j in range(len(out)):
        if is_in_run or status[_IS_SHIFTED]:
            mean_weight = (totals[j] + 1) / (counts[_ALL, j] + 1)
            out[j] = counts[_RECENT if is_in_run else _SMOOTHED, j] * mean_weight + 1e-12
        else:
            out[j] = totals[j] * (1 - _get_run_fraction(counts, j)) + 1
