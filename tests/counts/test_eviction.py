"""`max_terms` and Space-Saving eviction."""

import pickle
from collections import Counter

import numpy as np
import pytest
import strategies
from estimator_cases import Review, parametrize_cases
from hypothesis import given
from hypothesis import strategies as st
from review_generators import generate_reviews_with_unique_terms
from strategies import TERMS, learn_stream

import stream_fs as sfs


@given(
    stream=strategies.streams,
    max_terms=st.integers(2, 9),
    half_life=st.sampled_from([None, 2]),
    method=st.sampled_from(["rr-igor", "dvs", "learned"]),
)
def test_max_terms_and_error_bound_hold_after_every_review(stream, max_terms, half_life, method):
    parameters = {"half_life": half_life, "refresh_every": 3, "min_df": 0}
    capped = sfs.TermSelector(method, 2, max_terms=max_terms, **parameters)
    exact = sfs.TermSelector(max_terms=None, **parameters)
    for review in stream:
        selected = capped.snapshot or ()
        missed_before = {term: capped.missed(term) for term in selected}
        learn_stream(capped, [review])
        learn_stream(exact, [review])
        assert capped.n_terms <= max_terms
        assert (capped.n_evicted > 0) == (exact.n_terms > max_terms)
        assert all(capped.missed(term) <= before for term, before in missed_before.items())
        for term in TERMS:
            undercount = sum(exact.counts(term)) - sum(capped.counts(term))
            assert -1e-9 < undercount < capped.missed(term) + 1e-9 <= capped.max_missed + 1e-9


def test_selected_term_is_never_evicted():
    selector = sfs.TermSelector(k=1, max_terms=10, refresh_every=None, min_df=1)
    selector.learn_many([{"rare": 1}, {}], [1, 5])
    selector.refresh()
    selector.learn_many([{f"t{i // 5}": 1} for i in range(500)], [3] * 500)
    assert selector.counts("rare") == (1, 0, 0, 0, 0)
    assert selector.n_evicted > 80


@pytest.mark.parametrize("k", [5, 10_000])
def test_late_frequent_term_is_selected(k):
    selector = sfs.TermSelector(k=k, max_terms=200)
    early_reviews = [{f"old{(i + j) % 200}": 1 for j in range(21)} for i in range(4_000)]
    selector.learn_many(early_reviews, [1, 5] * 2_000)
    late_reviews = [{f"new{i}": 1, "late": int(i % 4 == 0)} for i in range(6_000)]
    selector.learn_many(late_reviews, [1, 5] * 3_000)
    assert selector.refresh().terms[0] == "late"


def test_reused_term_id_has_no_stale_state():
    model = sfs.ReviewRater(ngrams=1, max_terms=4, refresh_every=None)
    model.learn_many([f"a{i} a{i} b{i}" for i in range(30)], [1] * 30)
    model.learn_one("fresh", 5)
    assert model.selector.counts("fresh") == (0, 0, 0, 0, 1)
    assert model.selector.counts("a0") == (0, 0, 0, 0, 0)
    assert model.learner.table.df[1 + model.engine.vocabulary.get_ids(["fresh"])[0]] == 1


@parametrize_cases(
    lambda case: case.supports_save and getattr(case.create(), "max_terms", 0) == 150,
    quick_names=["rater-max_terms", "classifier-max_terms-half_life"],
)
def test_model_size_is_bounded(case):
    model, sizes = case.create(), []
    for seed in range(6):
        texts, ratings = generate_reviews_with_unique_terms(1_000, seed)
        case.learn_many(model, list(map(Review, texts, ratings, strict=True)))
        sizes.append(len(pickled := pickle.dumps(model)))
    assert max(sizes[3:]) < 1.5 * sizes[2]  # the rolling evaluation is full after 3,000 reviews
    assert b"order5x0" not in pickled


def test_eviction_preserves_weights_of_selected_terms():
    X, y = generate_reviews_with_unique_terms(3_000)
    capped, uncapped = (
        sfs.ReviewRater(k=30, ngrams=1, max_terms=max_terms) for max_terms in (400, None)
    )
    assert capped.predict_then_learn_many(X, y) == uncapped.predict_then_learn_many(X, y)
    assert capped.selector.n_evicted > 2_000


def test_lowering_max_terms_evicts_immediately():
    model = sfs.ReviewRater()
    model.learn_many(*generate_reviews_with_unique_terms(600))
    model.max_terms = 100
    assert len(model.selector.snapshot) == 90 <= model.selector.n_terms <= 100
    assert model.predict_one("Excellent, perfect") >= 4


def test_error_bound_is_small_on_zipf_stream():
    words = np.random.default_rng(0).zipf(1.3, (5_000, 10)).astype(str).tolist()
    selector = sfs.TermSelector(k=50, max_terms=1_000)
    selector.learn_many([dict.fromkeys(row, 1) for row in words], [1, 5] * 2_500)
    assert 0 < selector.max_missed < 50_000 / 750
    for word, expected_count in Counter(word for row in words for word in set(row)).most_common(50):
        assert sum(selector.counts(word)) == expected_count
