"""Compiled extraction of a review's feature vector, shared by the learners.

A learner's `table` has one row per feature, with the weights first and the df in the last column.
The last column of row 0 is the review count N. `rows_by_id` maps a term id to its row, or to 0 if
the term is not a feature. Its last element is 0, and larger ids are clipped to it.
"""

import math
from typing import NamedTuple

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IndexArray, inline, subroutine
from stream_fs.compiled.simd import (
    LANE_COUNT,
    PREFETCH_DISTANCE,
    Vector,
    bitcast,
    load_vector,
    maximum,
    minimum,
    prefetch,
    sqrt,
    store_vector,
)
from stream_fs.counts.hash_index import EncodedBatch

# Added to a review's squared norm, so that a very short review is not scaled up to unit norm.
LENGTH_PRIOR = 20.0

_SQRT_HALF_BITS, _ONE_BITS, _TWO_POW_52_BITS = np.array([math.sqrt(0.5), 1, 2**52]).view(np.uint64)
_MANTISSA_MASK = np.uint64(2**52 - 1)


class ScratchBuffers(NamedTuple):
    """Reusable buffers for the features of one review."""

    rows: IndexArray
    x: FloatArray
    emphasis: FloatArray
    df: FloatArray


@inline
def compute_log(x: Vector) -> Vector:
    """Return ln x to eleven digits, as e·ln 2 + 2·artanh z, where x = 2^e·(1 + z)/(1 − z)."""
    bits = bitcast(x) + (_ONE_BITS - _SQRT_HALF_BITS)
    exponent = bitcast(bits >> 52 | _TWO_POW_52_BITS) - (2.0**52 + 1023)
    mantissa = bitcast((bits & _MANTISSA_MASK) + _SQRT_HALF_BITS)
    z = (mantissa - 1) / (mantissa + 1)
    z2 = z * z
    series = 2 + z2 * (
        2 / 3 + z2 * (2 / 5 + z2 * (2 / 7 + z2 * (2 / 9 + z2 * (2 / 11 + z2 * (2 / 13)))))
    )
    return exponent * math.log(2) + z * series


@inline
def compute_features(
    rows_by_id: IndexArray,
    table: FloatMatrix,
    batch: EncodedBatch,
    review: int,
    scratch: ScratchBuffers,
) -> tuple[int, float, float]:
    """Write a review's rows and unnormalised x = (1 + ln tf)·√IDF·(mean weight) to `scratch`.

    Returns the feature count, the squared norm of the features with df > 0, and that of all
    features.
    """
    entries, offsets, _ = batch
    rows, x, emphasis, df = scratch
    write_index, last_id, width = np.uint64(0), np.uint64(len(rows_by_id) - 1), table.shape[1]
    for index in range(np.uint64(offsets[review]), np.uint64(offsets[review + 1])):
        prefetch(
            rows_by_id, entries[min(index + PREFETCH_DISTANCE, np.uint64(len(entries) - 1))]["id"]
        )
        entry = entries[index]
        row = rows_by_id[min(np.uint64(entry["id"]), last_id)]
        rows[write_index] = row
        x[write_index] = entry["tf"]
        emphasis[write_index] = entry["emphasis"]
        write_index += np.uint64(row != 0)

    feature_count = int(np.int64(write_index))
    for i in range(feature_count):
        prefetch(table, rows[i] * width)
        df[i] = table[rows[i], np.uint64(width - 1)]
        emphasis[i] *= df[i] > 0  # or the weights of a review's new terms would show their order
    for i in range(0, feature_count, LANE_COUNT):
        tf = load_vector(x, i)
        idf = compute_log(maximum((table[0, width - 1] + 2) / (load_vector(df, i) + 1), 1))
        weight = 1 + load_vector(emphasis, i) / tf
        store_vector(x, i, (minimum(tf, 1) + compute_log(maximum(tf, 1))) * sqrt(idf) * weight)
    known_norm_sq = full_norm_sq = 0.0
    for i in range(feature_count):
        full_norm_sq += x[i] * x[i]
        known_norm_sq += x[i] * x[i] if df[i] > 0 else 0.0
    return feature_count, known_norm_sq, full_norm_sq


@inline
def get_length_normalizer(squared_norm: float) -> float:
    return 1 / math.sqrt(squared_norm + LENGTH_PRIOR)


@subroutine
def allocate_scratch(batch: EncodedBatch) -> ScratchBuffers:
    capacity = LANE_COUNT
    for review in range(len(batch.offsets) - 1):
        capacity = max(capacity, batch.offsets[review + 1] - batch.offsets[review] + LANE_COUNT)
    return ScratchBuffers(
        np.empty(capacity, np.uint32), np.ones(capacity), np.ones(capacity), np.ones(capacity)
    )
