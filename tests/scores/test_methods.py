import itertools
import math

import pytest
import reference
import strategies
from hypothesis import given
from hypothesis import strategies as st
from marks import mark_slow_except
from strategies import TERMS, learn_stream

import stream_fs as sfs
from stream_fs.scores import METHODS

QUICK_METHODS = ["rr-igor", "rr-ac-idf", "rr-fsatd", "ig", "dvs"]
parametrize_methods = pytest.mark.parametrize("method", mark_slow_except(METHODS, QUICK_METHODS))


def drop_none(scores):
    return [score for score in scores if score is not None]


def test_every_method_has_reference_implementation():
    assert set(METHODS) == {*reference.METHODS, "learned"}


def test_variance_matches_paper_example():
    selector = sfs.TermSelector("var-idf", a=0)
    for rating in (4, 5, 1):
        selector.learn_one({"term": 1}, rating)
    for _ in range(7):
        selector.learn_one({}, 3)
    assert -selector.scores("term")[0] - 0.1 == pytest.approx(4.33, abs=0.005)


@pytest.mark.parametrize("method", mark_slow_except(reference.METHODS, QUICK_METHODS))
@given(stream=strategies.streams, scale=strategies.positions)
def test_scores_match_reference_after_every_update(method, stream, scale):
    selector = sfs.TermSelector(method, scale=scale, min_df=0)
    for review_count in range(1, len(stream) + 1):
        learn_stream(selector, stream[review_count - 1 : review_count], scale)
        table = reference.compute_score_table(method, stream[:review_count], scale)
        for term in TERMS:
            counts = [
                sum(w for x, i, w in stream[:review_count] if i == j and x.get(term))
                for j in range(5)
            ]
            assert selector.counts(term) == tuple(counts)
            exact_scores = table.get(term, [])
            expected = pytest.approx(
                [float(s) for s in drop_none(exact_scores)], rel=1e-9, abs=1e-14
            )
            assert drop_none(selector.scores(term)) == expected


@parametrize_methods
@given(stream=strategies.streams)
def test_reversed_scale_reverses_rankings(method, stream):
    names = ("v", "w", "x", "y", "z")
    forward = learn_stream(sfs.TermSelector(method, scale=names, min_df=0), stream, names)
    backward = learn_stream(sfs.TermSelector(method, scale=names[::-1], min_df=0), stream, names)
    seen = sorted({j for _, j, w in stream if j is not None and w})
    midpoints = [(a + b) / 2 for a, b in itertools.pairwise(seen)]
    for term in TERMS:
        scores, reversed_scores = forward.scores(term), backward.scores(term)[::-1]
        counts = forward.counts(term)
        mean = sum(j * n for j, n in enumerate(counts)) / (sum(counts) or 1)
        # A cut is named after the class before it, so unseen classes shift its index.
        if (method in ("rr-var", "rr-var-idf") and mean in midpoints) or (
            method == "rr-igor" and len(seen) < 5
        ):
            scores, reversed_scores = drop_none(scores), drop_none(reversed_scores)
        assert [s is None for s in scores] == [s is None for s in reversed_scores]
        assert drop_none(scores) == pytest.approx(drop_none(reversed_scores), rel=1e-9, abs=1e-14)


def test_midpoint_term_is_assigned_to_earlier_class():
    selector = sfs.TermSelector("rr-var-idf", scale=(0.1, 0.2, 0.3))
    selector.learn_many([{"t": 1}, {"t": 1}, {}], [0.1, 0.2, 0.3])
    assert [score is not None for score in selector.scores("t")] == [True, False, False]


def test_unseen_class_has_no_ranking():
    selector = sfs.TermSelector(min_df=1)
    selector.learn_many([{"t": 1}, {}], [2, 5])
    assert dict(zip(selector.rankings, selector.scores("t"), strict=True)) == {
        "1|2": None,
        "2|3": 1.0,
        "3|4": None,
        "4|5": None,
    }


def test_unknown_rare_and_stop_words_are_unranked():
    selector = sfs.TermSelector("fsatd", stop_words=["the"])
    selector.learn_many([{"the": 1, "rare": 1, "t": 1}, {"the": 1, "t": 3}], [1, 5])
    assert [selector.scores(term) for term in ("unknown", "rare", "the")] == [(None,)] * 3
    assert selector.scores("t")[0] > 0


extreme_values = st.sampled_from([5e-324, 1e-200, 1e-9, 1, 1e15])


@parametrize_methods
@given(
    st.lists(st.tuples(extreme_values, st.integers(1, 5), extreme_values), min_size=1, max_size=6)
)
def test_scores_are_finite_for_extreme_inputs(method, stream):
    selector = sfs.TermSelector(method, min_df=0)
    for n, (tf, rating, w) in enumerate(stream):
        selector.learn_one({"always": tf, "sometimes": tf * (n % 2)}, rating, w)
        scores = [*selector.scores("always"), *selector.scores("sometimes")]
        assert all(map(math.isfinite, [*drop_none(scores), *selector.refresh().scores]))


def test_moments_are_stable_for_large_mean_and_small_variance():
    stream = [({"t": 1e9 + i % 3 + 5 * (i % 2)}, 4 * (i % 2), 1) for i in range(60)]
    scores = learn_stream(sfs.TermSelector("rr-fsatd"), stream).scores("t")
    expected = reference.compute_scores("rr-fsatd", "t", stream, range(5))
    assert drop_none(scores) == pytest.approx([float(s) for s in expected], rel=1e-6)
