"""Class weights derived from per-class counts, which do not depend on the order of the reviews."""

import math

from stream_fs.compiled.jit import FloatArray, FloatMatrix, inline
from stream_fs.learners.class_counts import compute_expected_counts
from stream_fs.learners.rating_runs import RunDetector, compute_run_fractions

_LOG_RATIO_FACTOR = 1.75
_PSEUDO_COUNT = 0.5
# On an ordered scale, each class borrows this fraction of its neighbours' counts.
_NEIGHBOUR_WEIGHT = 0.3
# The share of the count model rises from 0 to 1 as a run fraction goes from its minimum to that
# plus the range.
_MIN_MACRO_FRACTION, _MIN_MICRO_FRACTION, _FRACTION_RANGE = 0.1, 0.2, 0.4


@inline
def compute_count_share(run_detector: RunDetector) -> float:
    """Return the count model's share of the logits. It is 0 for a mostly mixed stream."""
    macro_fraction, micro_fraction = compute_run_fractions(run_detector)
    excess = max(macro_fraction - _MIN_MACRO_FRACTION, micro_fraction - _MIN_MICRO_FRACTION, 0.0)
    return min(excess / _FRACTION_RANGE, 1.0)


@inline
def compute_count_weights(
    counts: FloatMatrix, totals: FloatArray, row: int, is_ordered: bool, out: FloatArray
) -> None:
    """Write the smoothed log ratio of the observed to the expected count in each class."""
    compute_expected_counts(counts, totals, row, out)
    neighbour_weight = _NEIGHBOUR_WEIGHT if is_ordered and len(out) > 2 else 0.0
    previous_observed = previous_expected = 0.0
    for j in range(len(out)):
        has_next = j + 1 < len(out)
        observed = previous_observed + (counts[row, j + 1] if has_next else 0.0)
        expected = previous_expected + (out[j + 1] if has_next else 0.0)
        previous_observed, previous_expected = counts[row, j], out[j]
        out[j] = _LOG_RATIO_FACTOR * math.log(
            (counts[row, j] + neighbour_weight * observed + _PSEUDO_COUNT)
            / (out[j] + neighbour_weight * expected + _PSEUDO_COUNT)
        )
