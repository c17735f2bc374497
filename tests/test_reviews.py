"""The columnar review batch."""

import numpy as np
import pytest

from stream_fs import reviews
from stream_fs.reviews import ReviewBatch, batch_reviews
from stream_fs.scale import Scale

SCALE = Scale(("bad", "fine", "good"))


@pytest.mark.parametrize("rows", [slice(None, None, -2), np.array([2, 0])], ids=["slice", "array"])
def test_row_selection_keeps_columns_aligned(rows):
    batch = ReviewBatch.from_columns(SCALE, ["a", "b", "c"], ["good", "bad", None], [1, 2, 3])[rows]
    assert (batch.texts, batch.ratings, batch.weights.tolist()) == (
        ["c", "a"],
        [None, "good"],
        [3, 1],
    )


def test_stream_is_split_by_row_and_character_count(monkeypatch):
    monkeypatch.setattr(reviews, "MAX_BATCH_BYTES", 10)
    pairs = [(text, "fine") for text in ("a", "b", "c", "d" * 10, "e")]
    assert list(map(len, batch_reviews(pairs, SCALE, size=3))) == [3, 1, 1]
