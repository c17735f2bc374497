"""Subtract reviews from the cells of `cells.py`."""

import numpy as np

from stream_fs.compiled.jit import ByteArray, FloatArray, FloatTensor, IntArray, inline, kernel
from stream_fs.counts.cells import COUNT, MEAN, SQUARES
from stream_fs.counts.hash_index import EncodedBatch

# A remainder below this fraction of the value before the subtraction is rounding error.
_RELATIVE_TOLERANCE = 1e-9


@inline
def _subtract_amount(value: float, amount: float, tolerance: float) -> float:
    remainder = value - amount
    return remainder if remainder > _RELATIVE_TOLERANCE * value + tolerance else 0.0


@inline
def _subtract_from_cell(cell: FloatArray, tf: float, weight: float, tolerance: float) -> None:
    """Reverse Welford's weighted update."""
    count, deviation = _subtract_amount(cell[COUNT], weight, tolerance), tf - cell[MEAN]
    mean = cell[MEAN] - deviation * weight / count if count else 0.0
    if abs(mean - round(mean)) < _RELATIVE_TOLERANCE * mean:
        mean = float(round(mean))
    cell[COUNT] = count
    if not count:
        cell[MEAN] = cell[SQUARES] = 0.0
    elif mean > 0:  # otherwise the cell did not hold this frequency
        cell[MEAN] = mean
        cell[SQUARES] = _subtract_amount(cell[SQUARES], weight * deviation * (tf - mean), 0.0)


@kernel
def subtract_reviews(
    cells: FloatTensor,
    totals: FloatArray,
    undercounts: FloatArray,
    encoded: EncodedBatch,
    class_indices: IntArray,
    weights: FloatArray,
    is_learned: ByteArray,
    tolerance: float,
) -> FloatArray:
    """Subtract each review, and return the weights with which they were subtracted.

    A review cannot weigh more than the count of its rarest term, so its weight is limited to that.
    This gives 0 for a review that was never learned, and the decayed weight of one that has a term
    of its own. Terms with `undercounts` set no limit, and neither do absent terms of a review that
    `is_learned` for certain. A count below `tolerance` is rounding error.
    """
    entries, offsets, _ = encoded
    subtracted = np.zeros(len(weights))
    for review in range(len(weights)):
        class_index = class_indices[review]
        weight = min(weights[review], totals[class_index])
        for entry in entries[offsets[review] : offsets[review + 1]]:
            count = cells[class_index, entry["id"], COUNT]
            if not undercounts[entry["id"]] and (count or not is_learned[review]):
                weight = min(weight, count)
        if weight:
            for entry in entries[offsets[review] : offsets[review + 1]]:
                _subtract_from_cell(cells[class_index, entry["id"]], entry["tf"], weight, tolerance)
            totals[class_index] = _subtract_amount(totals[class_index], weight, tolerance)
            subtracted[review] = weight
    return subtracted
