"""The cell of one term in one class: its count and Welford moments, updated, merged and stored."""

import numpy as np

from stream_fs.compiled.jit import (
    ONE,
    ByteArray,
    FloatArray,
    FloatMatrix,
    FloatTensor,
    IntArray,
    kernel,
)
from stream_fs.compiled.simd import PREFETCH_DISTANCE, prefetch
from stream_fs.containers.state import State, read_array
from stream_fs.counts.hash_index import EncodedBatch

# The fields of a cell: the weight of the class's reviews that contain the term, and the mean and
# the sum of squared deviations of the term's frequency in those reviews.
COUNT, MEAN, SQUARES = range(3)
# A mention is one term in one review, packed as `term id << CLASS_BITS | class index`.
CLASS_BITS = 16
CLASS_MASK = (1 << CLASS_BITS) - 1
# A term's mentions are logged while its df is at most this number plus this fraction of N.
_MAX_LOGGED_DF, _MAX_LOGGED_RATE = 32, 1 / 256


@kernel
def update_cells(
    cells: FloatTensor,
    df: FloatArray,
    totals: FloatArray,
    encoded: EncodedBatch,
    class_indices: IntArray,
    weights: FloatArray,
    mention_log: IntArray,
) -> None:
    """Apply Welford's weighted update, over non-zero frequencies only.

    The mentions of infrequent terms are appended to `mention_log` until it is full. Its first item
    is their number.
    """
    entries, offsets, _ = encoded
    fields = cells.reshape(-1)
    addresses = np.zeros(len(entries) + np.int64(PREFETCH_DISTANCE), np.uint64)
    for review in range(len(weights)):
        for entry in range(np.uint64(offsets[review]), np.uint64(offsets[review + 1])):
            addresses[entry] = 3 * (class_indices[review] * cells.shape[1] + entries[entry]["id"])
    log_index = np.uint64(mention_log[0]) + ONE
    for review in range(len(weights)):
        class_index, weight = class_indices[review], weights[review]
        if weight == 0:
            continue
        totals[class_index] += weight
        rated_weight = weight if class_index < len(totals) - 1 else 0.0
        max_logged_df = _MAX_LOGGED_DF * weight
        for rated_class in range(len(totals) - 1):
            max_logged_df += totals[rated_class] * _MAX_LOGGED_RATE
        for entry in range(np.uint64(offsets[review]), np.uint64(offsets[review + 1])):
            upcoming = entry + PREFETCH_DISTANCE
            prefetch(fields, addresses[upcoming])
            prefetch(fields, addresses[upcoming] + np.uint64(SQUARES))
            prefetch(df, entries[min(upcoming, np.uint64(len(entries) - 1))]["id"])
            count = addresses[entry]
            mean, squares = count + np.uint64(MEAN), count + np.uint64(SQUARES)
            old_count, deviation = fields[count], entries[entry]["tf"] - fields[mean]
            fraction = weight / (old_count + weight)
            fields[count] = old_count + weight
            fields[mean] += deviation * fraction
            fields[squares] += deviation * deviation * fraction * old_count
            term = entries[entry]["id"]
            if log_index < len(mention_log):  # advancing conditionally avoids a branch
                mention_log[log_index] = np.int64(term) << CLASS_BITS | class_index
                log_index += np.uint64(df[term] <= max_logged_df)
            df[term] += rated_weight
    mention_log[0] = log_index - ONE


@kernel
def gather_field(
    cells: FloatTensor, field: int, ids: IntArray, class_indices: IntArray, unit: float
) -> FloatMatrix:
    """Return one field times `unit`, by class and term."""
    values = np.empty((len(class_indices), len(ids)))
    for row in range(len(class_indices)):
        class_cells = cells[class_indices[row]]
        for i in range(len(ids)):
            upcoming = min(i + int(np.int64(PREFETCH_DISTANCE)), len(ids) - 1)
            prefetch(class_cells, 3 * ids[upcoming] + field)
            values[row, i] = class_cells[np.uint64(ids[i]), np.uint64(field)] * unit
    return values


@kernel
def merge_cells(cells: FloatMatrix, others: FloatMatrix, id_map: IntArray, unit: float) -> None:
    """Combine the moments of two groups by Chan's formula."""
    for other in range(len(id_map)):
        term, added = id_map[other], others[other, COUNT] * unit
        if added > 0:
            old_count = cells[term, COUNT]
            fraction, delta = added / (old_count + added), others[other, MEAN] - cells[term, MEAN]
            cells[term, COUNT] = old_count + added
            cells[term, MEAN] += delta * fraction
            cells[term, SQUARES] += (
                others[other, SQUARES] * unit + delta * delta * fraction * old_count
            )


def pack_cells(cells: FloatMatrix, ids: IntArray) -> State:
    """Return one class's cells of `ids` in sparse form. Most are empty, or else have tf = 1."""
    is_present, counts, has_moments, moments = _gather_cells(cells, ids)
    return {
        "is_present": np.packbits(is_present),
        "counts": counts,
        "has_moments": np.packbits(has_moments),
        "moments": moments,
    }


def unpack_cells(state: State, cells: FloatMatrix) -> None:
    """Write the result of `pack_cells` into zeroed `cells`."""

    def read_mask(name: str, size: int) -> IntArray:
        bits = read_array(state, name, np.uint8, (size + 7) // 8)
        return np.flatnonzero(np.unpackbits(bits, count=size).view(bool))

    present_ids = read_mask("is_present", len(cells))
    moment_ids = present_ids[read_mask("has_moments", len(present_ids))]
    counts = read_array(state, "counts", np.float64, len(present_ids))
    _scatter_counts(cells, present_ids, np.require(counts, requirements=["C", "A", "W"]))
    cells[moment_ids, MEAN:] = read_array(state, "moments", np.float64, len(moment_ids), 2)


@kernel
def _gather_cells(
    cells: FloatMatrix, ids: IntArray
) -> tuple[ByteArray, FloatArray, ByteArray, FloatMatrix]:
    """Write every cell and advance conditionally, which avoids unpredictable branches."""
    is_present, has_moments = np.empty(len(ids), np.uint8), np.empty(len(ids), np.uint8)
    counts, moments = np.empty(len(ids)), np.empty((len(ids), 2))
    present_count = moment_count = 0
    for index, term in enumerate(ids):
        upcoming = ids[min(index + 2 * int(np.int64(PREFETCH_DISTANCE)), len(ids) - 1)]
        prefetch(cells, 3 * upcoming)
        prefetch(cells, 3 * upcoming + SQUARES)
        count, mean, squares = cells[term, COUNT], cells[term, MEAN], cells[term, SQUARES]
        is_present[index], counts[present_count] = count > 0, count
        has_moments[present_count] = (count > 0) & ((mean != 1) | (squares != 0))
        moments[moment_count, 0], moments[moment_count, 1] = mean, squares
        moment_count += has_moments[present_count]
        present_count += is_present[index]
    return is_present, counts[:present_count], has_moments[:present_count], moments[:moment_count]


@kernel
def _scatter_counts(cells: FloatMatrix, ids: IntArray, counts: FloatArray) -> None:
    for index in range(len(ids)):
        cells[ids[index], COUNT], cells[ids[index], MEAN] = counts[index], 1.0
