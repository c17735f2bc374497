"""The table of term counts by rating."""

import pytest

import stream_fs as sfs


def test_weight_equals_repetition_and_zero_weight_is_ignored():
    weighted, repeated = sfs.TermSelector("fsatd"), sfs.TermSelector("fsatd")
    weighted.learn_many([{"t": 2}, {"t": 1}, {}, {"ignored": 1}], [1, 1, 5, 3], [3, 1, 2, 0])
    repeated.learn_many([{"t": 2}] * 3 + [{"t": 1}, {}, {}], [1, 1, 1, 1, 5, 5])
    assert weighted.scores("t") == pytest.approx(repeated.scores("t"))
    assert weighted.n_terms == 1


def test_unrated_reviews_are_counted_separately():
    selector = sfs.TermSelector()
    selector.learn_one({"t": 3}, None, w=2)
    assert (selector.n_reviews, selector.counts("t")) == (1, (0,) * 5)
    assert selector.engine.table.cells[-1, 0].tolist() == [2, 3, 0]


def test_prefaulting_preserves_counts():
    selector, words = sfs.TermSelector(refresh_every=None), [f"w{i}" for i in range(200_000)]
    selector.learn_many(
        [dict.fromkeys(words[i : i + 100], 3) for i in range(0, 200_000, 100)], [4] * 2_000
    )
    table = selector.engine.table
    assert table._prefault_threshold > len(words)
    assert (table.cells[3, : len(words)] == [1, 3, 0]).all()
    assert table.df.sum() == table.cells.sum() / 4 == len(words)
