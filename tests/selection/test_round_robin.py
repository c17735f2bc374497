"""The order in which terms are selected from the rankings."""

import random

import numpy as np
import pytest
import reference
import strategies
from hypothesis import given
from hypothesis import strategies as st
from marks import mark_slow_except
from strategies import learn_stream

import stream_fs as sfs
from stream_fs.selection.round_robin import select_round_robin


@pytest.mark.parametrize(
    "method",
    mark_slow_except(
        reference.METHODS, ["rr-igor", "rr-var-idf", "rr-rankmerge-u", "ig", "laplacian"]
    ),
)
@given(strategies.streams, st.integers(1, 10), st.integers(0, 2), st.randoms())
def test_selection_matches_reference_in_any_arrival_order(method, stream, k, min_df, rng):
    expected = reference.select_terms(method, stream, range(1, 6), k, min_df)
    # laplacian breaks distance ties by arrival order, so its stream is not shuffled.
    shuffled = stream if method == "laplacian" else rng.sample(stream, len(stream))
    assert (
        learn_stream(sfs.TermSelector(method, k, min_df=min_df), shuffled).refresh().terms
        == expected
    )


def test_ties_are_ordered_by_code_point():
    terms = ["", "\0", "a\0b", "a", "B", "é", "\uffff", "😀", "\ud800", *map(str, range(300))]
    terms += [f"1 shared start{suffix}" for suffix in ("", "\0", "b", "a")]
    random.Random(0).shuffle(terms)
    selector = sfs.TermSelector(k=305, min_df=1)
    selector.learn_many([dict.fromkeys(terms, 1), {}], [1, 5])
    assert selector.refresh().terms == tuple(sorted(terms)[:305])


@pytest.mark.parametrize("count", [1_000, 2**19 + 1])
def test_scores_of_both_signs_are_sorted_with_or_without_packed_indices(count):
    scores, ids = np.random.default_rng(0).permutation(count) - 500.0, np.arange(count)
    packed = np.zeros(count, np.uint8), np.arange(count + 1)
    selected = select_round_robin(scores[None], ids, count, count, *packed)
    np.testing.assert_array_equal(selected.scores, np.sort(scores)[::-1])
