"""A learner's prequential errors: a confusion matrix of all, and a ring buffer of the latest.

A prediction inside a run of ratings is excluded: it is recorded as the extra class K. It stays
pending in the buffer, outside the matrix, until the run detector has decided on its review.
"""

from typing import NamedTuple, Self

import numpy as np

from stream_fs.compiled.jit import FloatMatrix, IntArray, inline, kernel
from stream_fs.containers.state import State, read_array
from stream_fs.learners.rating_runs import IN_RUN, UNDECIDED

WINDOW_SIZE = 3_000

_LABEL, _PREDICTED, _WEIGHT = range(3)
_RECORD_COUNT, _PENDING_COUNT = range(2)


class ErrorLog(NamedTuple):
    """The recorded predictions. The arrays are only modified in place."""

    confusion: FloatMatrix
    """K × (K + 1): the weight of the decided reviews, by true and predicted class."""
    window: FloatMatrix
    """Record i, at index i % WINDOW_SIZE, has a true class, a predicted class and a weight."""
    counters: IntArray
    """The number of records written, and how many of the latest are pending."""

    @classmethod
    def create(cls, class_count: int) -> Self:
        confusion = np.zeros((class_count, class_count + 1))
        return cls(confusion, np.zeros((WINDOW_SIZE, 3)), np.zeros(2, np.int64))

    def get_confusion(self) -> FloatMatrix:
        """Return the matrix of all predictions, with the pending ones as they were made."""
        _add_latest_records(self, self.counters[_PENDING_COUNT], result := self.confusion.copy())
        return result

    def get_rolling_confusion(self) -> FloatMatrix:
        _add_latest_records(self, WINDOW_SIZE, result := np.zeros_like(self.confusion))
        return result

    def apply_decay(self, factor: float) -> None:
        self.confusion[:] *= factor
        self.window[:, _WEIGHT] *= factor

    def merge(self, other: ErrorLog) -> None:
        """Add the matrices, and interleave the windows, aligned at their latest records."""
        self.confusion[:] = self.get_confusion() + other.get_confusion()
        parts = self._get_records(), other._get_records()
        offsets = np.concatenate([np.arange(-len(part), 0) for part in parts])
        self._set_records(np.vstack(parts)[np.argsort(offsets, stable=True)][-WINDOW_SIZE:], 0)

    def get_state(self) -> State:
        records = self._get_records()
        return {
            "confusion": self.confusion.copy(),
            "window_classes": records[:, :_WEIGHT].astype(np.uint16),
            "window_weights": records[:, _WEIGHT].copy(),
            "pending_count": int(self.counters[_PENDING_COUNT]),
        }

    def set_state(self, state: State) -> None:
        classes = read_array(state, "window_classes", np.uint16, None, 2)
        weights = read_array(state, "window_weights", np.float64, len(classes))
        pending_count, shape = int(state["pending_count"]), self.confusion.shape
        if (classes >= shape).any() or not 0 <= pending_count <= len(classes) <= WINDOW_SIZE:
            raise ValueError(f"window_classes or pending_count {pending_count} is out of range")
        self.confusion[:] = read_array(state, "confusion", np.float64, *shape)
        self._set_records(np.column_stack([classes, weights]), pending_count)

    def _get_records(self) -> FloatMatrix:
        """Return the latest records, oldest first."""
        stop = self.counters[_RECORD_COUNT]
        return self.window.take(np.arange(max(stop - WINDOW_SIZE, 0), stop) % WINDOW_SIZE, axis=0)

    def _set_records(self, records: FloatMatrix, pending_count: int) -> None:
        self.window[: len(records)] = records
        self.counters[:] = len(records), pending_count


@inline
def _add_record(window: FloatMatrix, index: int, confusion: FloatMatrix) -> None:
    confusion[int(window[index, _LABEL]), int(window[index, _PREDICTED])] += window[index, _WEIGHT]


@kernel
def _add_latest_records(log: ErrorLog, max_count: int, confusion: FloatMatrix) -> None:
    stop = log.counters[_RECORD_COUNT]
    for record in range(max(stop - max_count, 0), stop):
        _add_record(log.window, record % WINDOW_SIZE, confusion)


@inline
def record_prediction(
    log: ErrorLog, label: int, predicted: int, weight: float, verdict: int
) -> None:
    """Append a record. Unless `verdict` is UNDECIDED, apply it to all pending records."""
    confusion, window, counters = log
    index = counters[_RECORD_COUNT] % WINDOW_SIZE
    window[index, _LABEL], window[index, _PREDICTED] = label, predicted
    window[index, _WEIGHT] = weight
    counters[_RECORD_COUNT] += 1
    counters[_PENDING_COUNT] += 1
    if verdict == UNDECIDED and counters[_PENDING_COUNT] < WINDOW_SIZE:
        return
    stop = counters[_RECORD_COUNT]
    for record in range(stop - counters[_PENDING_COUNT], stop):
        index = record % WINDOW_SIZE
        if verdict == IN_RUN:
            window[index, _PREDICTED] = len(confusion)
        _add_record(window, index, confusion)
    counters[_PENDING_COUNT] = 0
