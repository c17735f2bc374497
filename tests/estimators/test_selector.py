"""`TermSelector`'s transform and parameter changes."""

import copy

import pytest

import stream_fs as sfs
from stream_fs.scores import METHODS


def test_transform_keeps_all_terms_until_first_snapshot(bags, ratings):
    selector = sfs.TermSelector(k=3, refresh_every=None)
    selector.learn_many(bags, ratings)
    assert selector.snapshot is None
    assert selector.transform_one({"new": 2}) == {"new": 2}
    best_term = selector.refresh().terms[0]
    assert selector.transform_one({"new": 2, best_term: 0.5}) == {best_term: 0.5}


@pytest.mark.parametrize(
    "method", [name for name in METHODS if METHODS[name].needs in (None, "sample")]
)
def test_mutating_method_and_k_equals_constructing_with_them(method, bags, ratings):
    mutated, constructed = (
        sfs.TermSelector(fraction=0.5, sample_size=2_000),
        sfs.TermSelector(method, 7),
    )
    mutated.learn_many(bags, ratings)
    constructed.learn_many(bags, ratings)
    mutated.mutate({"method": method, "k": 7})
    assert mutated.refresh().terms == constructed.refresh().terms
    assert len(mutated.snapshot) == 7


def test_tuple_keys_are_terms_and_are_preserved():
    selector = sfs.TermSelector(k=1)
    selector.learn_many([{("not", "good"): 1}, {"not good": 1}, {}], [1, 1, 5])
    assert selector.refresh().terms == ("not good",)
    assert selector.transform_one({("not", "good"): 2, "x": 1}) == {("not", "good"): 2}
    assert selector.counts(("not", "good"))[0] == 2


@pytest.mark.parametrize(("ratings", "expected"), [([1, 1], {"a": 1}), ([1, 5], {})])
def test_empty_snapshot_passes_terms_only_after_one_rating(ratings, expected):
    selector = sfs.TermSelector(min_df=3)
    selector.learn_many([{"a": 1}] * 2, ratings)
    assert not selector.refresh()
    assert copy.deepcopy(selector).transform_one({"a": 1}) == expected
