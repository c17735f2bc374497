"""Snapshots are immutable and record the added and dropped terms."""

import dataclasses
import itertools

import pytest
from review_generators import generate_zipf_reviews

import stream_fs as sfs


def test_lazy_snapshot_is_unaffected_by_later_evictions():
    eager_snapshots, lazy_snapshots = [], []
    for callback in (
        lambda snapshot: eager_snapshots.append(dataclasses.astuple(snapshot)),
        lazy_snapshots.append,
    ):
        selector = sfs.TermSelector(k=20, max_terms=100, on_refresh=callback)
        selector.learn_many(*generate_zipf_reviews(0))
    assert selector.n_evicted > 0
    assert list(map(dataclasses.astuple, lazy_snapshots)) == eager_snapshots
    for before, after in itertools.pairwise(lazy_snapshots):
        assert after.dropped == tuple(term for term in before if term not in after)


def test_snapshots_record_turnover_and_are_immutable(bags, ratings):
    snapshots = []
    selector = sfs.TermSelector(k=10, refresh_every=100, on_refresh=snapshots.append)
    selector.learn_many(bags, ratings)
    assert [(snapshot.version, snapshot.n_reviews) for snapshot in snapshots] == [
        (i, 100 * i) for i in range(1, 7)
    ]
    assert (snapshots[0].added, snapshots[0].dropped) == (snapshots[0].terms, ())
    for before, after in itertools.pairwise(snapshots):
        assert set(after.added) == set(after) - set(before)
        assert set(after.dropped) == set(before) - set(after)
    last = selector.snapshot
    for term, score, ranking in zip(last.terms, last.scores, last.rankings, strict=True):
        assert selector.scores(term)[selector.rankings.index(ranking)] == score
    with pytest.raises(dataclasses.FrozenInstanceError):
        last.terms = ()
