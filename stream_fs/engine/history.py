"""A bounded record of the error and of selection changes over time, for the report."""

from typing import NamedTuple

import numpy as np

from stream_fs.compiled.jit import FloatMatrix, IntArray
from stream_fs.containers.state import State
from stream_fs.counts.vocabulary import Vocabulary
from stream_fs.evaluation import compute_error_sums
from stream_fs.scale import Scale

_MAX_CHANGES = 12
_MAX_EXAMPLES = 8


class SelectionChange(NamedTuple):
    """The result of one refresh, with the first few added and dropped terms."""

    review_count: int
    added_count: int
    dropped_count: int
    added: list[str]
    dropped: list[str]


def get_history_interval(review_count: int) -> int:
    """Return the interval between error records. It doubles, so that at most 64 are kept."""
    return max((1 << review_count.bit_length()) // 64, 16)


class History:
    """Cumulative errors and recent selection changes.

    Attributes
    ----------
    errors
        The result of `compute_error_sums`, by review count.
    changes
        The latest refreshes that changed the selection.
    """

    def __init__(self, scale: Scale) -> None:
        self._scale = scale
        self.errors: dict[int, FloatMatrix] = {}
        self.changes: list[SelectionChange] = []

    def record_errors(self, review_count: int, confusion: FloatMatrix) -> None:
        if (interval := get_history_interval(review_count)) > get_history_interval(
            review_count - 1
        ):
            self.errors = {
                count: sums for count, sums in self.errors.items() if count % interval == 0
            }
        self.errors[review_count] = compute_error_sums(confusion, self._scale)

    def record_change(
        self, review_count: int, added_ids: IntArray, dropped_ids: IntArray, vocabulary: Vocabulary
    ) -> None:
        if len(added_ids) or len(dropped_ids):
            examples = (
                vocabulary.get_terms(ids[:_MAX_EXAMPLES]) for ids in (added_ids, dropped_ids)
            )
            change = SelectionChange(review_count, len(added_ids), len(dropped_ids), *examples)
            self.changes = [*self.changes, change][-_MAX_CHANGES:]

    def unlearn(self, review_count: int, vocabulary: Vocabulary) -> None:
        """Drop the errors past `review_count`, and the examples that left `vocabulary`."""
        self.errors = {count: sums for count, sums in self.errors.items() if count < review_count}
        self.changes = [
            change._replace(
                added=vocabulary.filter_known(change.added),
                dropped=vocabulary.filter_known(change.dropped),
            )
            for change in self.changes
        ]

    def get_state(self) -> State:
        return {
            "errors": tuple((count, sums.tolist()) for count, sums in self.errors.items()),
            "changes": tuple(map(tuple, self.changes)),
        }

    def set_state(self, state: State) -> None:
        shape = 2, len(self._scale)
        self.errors = {
            int(count): np.array(sums, float).reshape(shape) for count, sums in state["errors"]
        }
        self.changes = [SelectionChange(*change) for change in state["changes"]]
