"""Merged scores, accuracy and compatibility. The contract suite has the general contract."""

import pickle

import numpy as np
import pytest
import reference
import strategies
from hypothesis import given
from hypothesis import strategies as st
from marks import mark_slow_except
from strategies import TERMS, learn_stream

import stream_fs as sfs


@pytest.mark.parametrize(
    "method",
    mark_slow_except(sorted(set(reference.METHODS) - {"rr-rankmerge-w"}), ["fsatd", "dvs"]),
)
@given(shards=st.lists(strategies.streams, min_size=2, max_size=3))
def test_merged_scores_match_single_pass(method, shards):
    single_pass, merged = (sfs.TermSelector(method, min_df=0) for _ in range(2))
    for shard in shards:
        learn_stream(single_pass, shard)
        merged.merge(learn_stream(merged.clone(), shard))
    assert (merged.n_reviews, merged.n_terms) == (single_pass.n_reviews, single_pass.n_terms)
    for term in TERMS:
        assert merged.counts(term) == single_pass.counts(term)
        actual, expected = (
            np.array(selector.scores(term), float) for selector in (merged, single_pass)
        )
        np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-13)


def compute_total_error(model, texts, ratings):
    return np.abs(np.array(model.predict_then_learn_many(texts, ratings)) - ratings).sum()


@pytest.mark.parametrize(
    "parameters",
    [{}, {"method": "learned"}, {"method": "dvs", "sample_size": 99}, {"refresh_every": None}],
    ids=str,
)
def test_merged_rater_is_about_as_accurate_as_single_pass(parameters):
    X, y = zip(*sfs.simulated_reviews(6_000), strict=True)
    single_pass, merged, other = (sfs.ReviewRater(k=150, **parameters) for _ in range(3))
    single_pass.learn_many(X[0::3] + X[1::3], y[0::3] + y[1::3])
    merged.learn_many(X[0::3], y[0::3])
    other.learn_many(X[1::3], y[1::3])
    merged.merge(other)
    assert merged.evaluation.confusion.sum() == merged.selector.n_reviews == 4_000
    held_out = X[2::3], y[2::3]
    assert compute_total_error(merged, *held_out) < 1.11 * compute_total_error(
        single_pass, *held_out
    )


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"scale": range(1, 11)}, "differ in their scale"),
        ({"scale": {r: r * r for r in range(1, 6)}}, "positions"),
        ({"scale": sfs.Labels(range(1, 6)), "method": "ig"}, "labels"),
        ({"ngrams": 1}, "ngrams: 2 and 1"),
        ({"tokenizer": str.split}, "tokenizer"),
        ({"half_life": 9}, "half_life"),
        ({"sample_size": 9}, "sample_size"),
        ({}, "keeps no sample"),
    ],
)
def test_incompatible_models_are_rejected(parameters, message):
    model = sfs.ReviewRater(sample_size=5)
    model.learn_one("fine", 3)
    state_before = pickle.dumps(model)
    for target, source in (
        (model, other := sfs.ReviewRater(**parameters)),
        (model.selector, other.selector),
    ):
        with pytest.raises(sfs.SettingError, match=message):
            target.merge(source)
    assert pickle.dumps(model) == state_before
