"""A learner's counts by feature and class, and the counts expected under independence.

`counts` has one row per feature, and K columns if it was copied from a `TermTable`. Row 0 holds
each class's token total, to which a term's expected counts are proportional.

Other counts are incomplete, because a selector earlier in a pipeline passes each term for only part
of the stream. They have K more columns for the estimated weight of each class's reviews that the
term missed, and a last one for its absence: the weight learned since it occurred. In row 0, those
K columns hold the class totals at the last `update_exposure`.
"""

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IndexArray, inline, subroutine
from stream_fs.text.limits import MAX_REVIEW_SIZE

# The odds that a term was filtered out are 1 if this many occurrences were expected during its
# absence, or in a class where it has none.
_ABSENCE_MIDPOINT = 2.0
_ZERO_COUNT_MIDPOINT = 0.2
# Lower odds are ignored. Most estimates then stay 0, which keeps a model file small.
_MIN_ODDS = 0.3
# Below 1, so that a term that is specific to one class keeps a large weight.
_MAX_MISSING_PROBABILITY = 0.9
# A term still passes the selector if it occurred in this last fraction of the stream.
_RECENT_FRACTION = 0.3
_FIT_ITERATIONS = 2
_MAX_UPDATE_INTERVAL = 16_384


def get_incomplete_width(class_count: int) -> int:
    return 2 * class_count + 1 if class_count else 0


@inline
def are_counts_complete(counts: FloatMatrix, totals: FloatArray) -> bool:
    return bool(counts.shape[1] == len(totals))


@inline
def count_review(
    counts: FloatMatrix, rows: IndexArray, feature_count: int, label: int, weight: float
) -> None:
    for i in range(feature_count):
        counts[rows[i], np.uint64(label)] += weight
    counts[0, label] += weight * feature_count


@inline
def compute_expected_counts(
    counts: FloatMatrix, totals: FloatArray, row: int, out: FloatArray
) -> None:
    """Write the counts that the term of `row` would have if it were independent of the class."""
    is_complete = are_counts_complete(counts, totals)
    df = present_total = total = 0.0
    for j in range(len(out)):
        out[j] = counts[0, j]
        if not is_complete and totals[j]:
            out[j] *= max(1 - counts[row, len(out) + j] / totals[j], 0.0)
        df += counts[row, j]
        present_total += out[j] if counts[row, j] else 0.0
    for j in range(len(out)):
        if not is_complete and not counts[row, j] and present_total:
            odds = df * out[j] / (present_total * _ZERO_COUNT_MIDPOINT)
            out[j] *= 1 - _MAX_MISSING_PROBABILITY * odds / (1 + odds)
        total += out[j]
    for j in range(len(out)):
        out[j] = df * out[j] / total if total else 0.0


@inline
def _is_update_due(review_count: int, has_runs: bool) -> bool:
    """Return True 16 times each time the stream doubles, or 4 times if it has no runs."""
    interval = 16
    while 32 * interval <= review_count and interval < _MAX_UPDATE_INTERVAL:
        interval *= 2
    return review_count % (interval if has_runs else 4 * interval) == 0


@subroutine
def update_exposure(
    counts: FloatMatrix,
    totals: FloatArray,
    rows: IndexArray,
    feature_count: int,
    label: int,
    review_count: int,
    has_runs: bool,
) -> None:
    """Update incomplete counts after a review."""
    for i in range(feature_count):
        counts[rows[i], -1] = 0.0
    if _is_update_due(review_count, has_runs):
        _add_missed_reviews(counts, totals)
        if has_runs:
            _fit_token_totals(counts, totals, label)
        for j in range(len(totals)):
            counts[0, len(totals) + j] = totals[j]


@subroutine
def _add_missed_reviews(counts: FloatMatrix, totals: FloatArray) -> None:
    """Add the reviews since the last update, times the probability that a term was filtered out."""
    class_count = len(totals)
    added, total, added_total = np.empty(class_count), 0.0, 0.0
    for j in range(class_count):
        added[j] = max(totals[j] - counts[0, class_count + j], 0.0)
        total, added_total = total + totals[j], added_total + added[j]
    for row in range(1, len(counts)):
        df, exposure = 0.0, total
        for j in range(class_count):
            df += counts[row, j]
            exposure -= counts[row, class_count + j]
        if df:
            odds = (df * counts[row, -1] / (max(exposure, df) * _ABSENCE_MIDPOINT)) ** 2
            for j in range(class_count if odds > _MIN_ODDS else 0):
                counts[row, class_count + j] += added[j] * odds / (1 + odds)
            counts[row, -1] += added_total


@subroutine
def _fit_token_totals(counts: FloatMatrix, totals: FloatArray, label: int) -> None:
    """Fit row 0 to the terms that still pass the selector, by iterative scaling.

    The total of class `label` stays unchanged, on the scale of the increments to come.
    """
    class_count, max_absence = len(totals), 0.0
    for total in totals:
        max_absence += _RECENT_FRACTION * total
    # No sum exceeds this. Adding and subtracting it rounds a count to a multiple of its last digit,
    # which makes the sums exact, and so independent of the order of the rows.
    max_sum = max_absence / _RECENT_FRACTION * MAX_REVIEW_SIZE
    row_expected, observed, expected = (
        np.empty(class_count),
        np.empty(class_count),
        np.empty(class_count),
    )
    for _ in range(_FIT_ITERATIONS):
        for j in range(class_count):
            observed[j] = expected[j] = 0.0
        for row in range(1, len(counts)):
            if 0 < counts[row, -1] < max_absence:
                compute_expected_counts(counts, totals, row, row_expected)
                for j in range(class_count):
                    observed[j] += counts[row, j] + max_sum - max_sum
                    expected[j] += row_expected[j] + max_sum - max_sum
        label_ratio = (observed[label] + 1) / (expected[label] + 1)
        for j in range(class_count):
            counts[0, j] *= (observed[j] + 1) / (expected[j] + 1) / label_ratio
