"""Half-life decay."""

import numpy as np
import pytest
import reference
import strategies
from hypothesis import given
from hypothesis import strategies as st
from marks import mark_slow_except
from strategies import TERMS, learn_stream

import stream_fs as sfs
from stream_fs.scores import METHODS


def apply_decay(stream, half_life):
    """Return `stream` with each weight multiplied by 0.5 ** (age / half_life)."""
    last_index = len(stream) - 1
    return [
        (term_counts, class_index, weight * 0.5 ** ((last_index - index) / half_life))
        for index, (term_counts, class_index, weight) in enumerate(stream)
    ]


@pytest.mark.parametrize("method", mark_slow_except(reference.METHODS, ["rr-igor", "fsatd", "dvs"]))
@given(stream=strategies.streams, half_life=st.sampled_from([1, 2.5, 1_000]))
def test_decayed_scores_match_weighted_reference(method, stream, half_life):
    selector = learn_stream(sfs.TermSelector(method, min_df=0, half_life=half_life), stream)
    table = reference.compute_score_table(method, apply_decay(stream, half_life), range(1, 6))
    for term in TERMS:
        actual = [score for score in selector.scores(term) if score is not None]
        expected = [float(score) for score in table.get(term, []) if score is not None]
        assert actual == pytest.approx(expected, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    "method", mark_slow_except(METHODS, ["rr-igor", "fsatd", "learned", "dvs"])
)
def test_no_overflow_after_thousands_of_half_lives(method, texts, ratings):
    model = sfs.ReviewRater(method, 20, ngrams=1, min_df=0, half_life=1, sample_size=20)
    model.learn_many(texts, ratings)
    model.learn_many(["always good", "always fine"] * 2_000, [4, 5] * 2_000)
    assert model.selector.counts("always") == pytest.approx((0, 0, 0, 2 / 3, 4 / 3))
    assert np.isfinite(model.selector.refresh().scores).all()
    assert sum(model.predict_proba_one(texts[0]).values()) == pytest.approx(1)


def test_review_count_can_exceed_32_bits(texts, ratings):
    new_model, long_running_model = (sfs.ReviewRater(k=40, half_life=100) for _ in range(2))
    long_running_model.engine.clock.review_count = 1 << 42
    assert new_model.predict_then_learn_many(
        texts, ratings
    ) == long_running_model.predict_then_learn_many(texts, ratings)


def test_latest_review_is_not_decayed():
    selector = sfs.TermSelector("df", min_df=1, half_life=7.3)
    for index in range(100):
        selector.learn_one({str(index): 1}, 1)
        assert selector.refresh().terms == (str(index),)


@pytest.mark.parametrize(
    "accepts_text", mark_slow_except([True, False], [True]), ids=["rater", "classifier"]
)
def test_drift_recovery_is_independent_of_model_age(accepts_text):
    X, y = map(list, zip(*sfs.simulated_reviews(20_000), strict=True))
    X, y = X[:10_000] * 7, y[:10_000] * 7
    X = X if accepts_text else sfs.BagOfTerms().transform_many(X[:10_000]) * 7
    reversed_ratings = 6 - np.array(y[:4_000])

    def compute_drift_error(age, half_life):
        model = (sfs.ReviewRater if accepts_text else sfs.OrdinalClassifier)(half_life=half_life)
        model.learn_many(X[:age], y[:age])
        return np.abs(
            model.predict_then_learn_many(X[:4_000], reversed_ratings) - reversed_ratings
        ).mean()

    old_model_error = compute_drift_error(70_000, 500)
    assert old_model_error < 1.1 * compute_drift_error(4_000, 500)
    assert old_model_error < 0.6 * compute_drift_error(70_000, None)


def test_fully_decayed_rating_is_not_predicted(texts, ratings):
    model = sfs.ReviewRater(half_life=100)
    model.learn_many(texts, ratings)
    model.learn_many(["good", "excellent"] * 5_000, [4, 5] * 5_000)
    assert model.predict_many(["good", "excellent"]) == [4, 5]


def test_half_life_change_applies_to_later_reviews():
    selector = sfs.TermSelector()
    for half_life, term in ((None, "a"), (1, "b"), (None, "c"), (2, "d")):
        selector.half_life = half_life
        selector.learn_many([{term: 1}, {}], [1, 1])
    assert [selector.counts(term)[0] for term in "abcd"] == pytest.approx(
        [1 / 8, 1 / 4, 1 / 2, 0.5**0.5]
    )
