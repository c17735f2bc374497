"""The refresh schedule."""

import numpy as np

import stream_fs as sfs


def test_auto_refresh_interval_grows_to_maximum():
    review_counts = []
    selector = sfs.TermSelector(
        on_refresh=lambda snapshot: review_counts.append(snapshot.n_reviews)
    )
    selector.learn_many([{}] * 120_000, [3] * 120_000)
    intervals = np.diff([0, *review_counts]).tolist()
    assert intervals == sorted(intervals)
    assert (intervals[0], intervals[-3:]) == (32, [16_384] * 3)


def test_half_life_limits_auto_refresh_interval():
    review_counts = []
    selector = sfs.TermSelector(
        half_life=1_000, on_refresh=lambda snapshot: review_counts.append(snapshot.n_reviews)
    )
    selector.learn_many([{"a": 1}] * 40_000, [1] * 40_000)
    assert np.diff(review_counts).max() == 256
