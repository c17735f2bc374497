"""The refreshes that a surging term triggers under `refresh_every="auto"`."""

import copy
import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from review_generators import generate_reviews_with_unique_terms

import stream_fs as sfs
from stream_fs.engine.scheduler import get_auto_interval

# No refresh is scheduled for almost 2,000 reviews after this age.
AGE = 4_200
TEXTS, RATINGS = (column[:8_000] for column in zip(*sfs.simulated_reviews(16_000), strict=True))


def get_reviews(start, stop, word=None, interval=25, ratings=(1,), texts=TEXTS):
    """Return a part of a steady stream, with `word` and the next of `ratings` every `interval`."""
    texts, all_ratings = list(texts[start:stop]), list(RATINGS[start:stop])
    for count, index in enumerate(range(0, len(texts), interval) if word else ()):
        texts[index], all_ratings[index] = word, ratings[count % len(ratings)]
    return texts, all_ratings


def train_rater(*arguments, age=AGE, **parameters):
    model = sfs.ReviewRater(*arguments, **parameters)
    model.learn_many(*get_reviews(0, age))
    return model


def count_mentions_until_selected(model, word, texts=TEXTS):
    """Learn `word` in one review of 25. Return None if 30 mentions do not select it."""
    for count in range(1, 31):
        model.learn_many(*get_reviews(model.n_reviews, model.n_reviews + 25, word, texts=texts))
        if word in model.selector.snapshot:
            return count
    return None


def get_triggered_counts(model, texts, ratings):
    """Learn the reviews, and return the review counts of the refreshes that were not scheduled."""
    counts = []
    model.on_refresh = lambda snapshot: counts.append(snapshot.n_reviews)
    model.learn_many(texts, ratings)
    model.on_refresh = None
    return [count for count in counts if count % get_auto_interval(count - 1)]


def score_complaints(terms):
    return terms.classes.r.max() - terms.mean_position


@pytest.mark.parametrize("age", [100, 700, 1_030, 2_100, 4_097, 4_160, 6_200])
def test_new_word_is_selected_within_15_mentions_at_any_age(age):
    assert count_mentions_until_selected(train_rater(age=age), "mould") <= 15


@pytest.mark.parametrize(
    "parameters",
    [
        {"k": 300},
        {"fraction": 0.7},
        {"half_life": 4_096},
        {"method": "chi2", "k": 300},
        {"method": "rr-ac-idf", "a": "auto", "k": 300},
        {"method": "rr-rankmerge-w", "k": 300},
        {"method": "learned"},
        {"method": score_complaints, "k": 20},
        {"method": sfs.Method("complaints", score_complaints, termwise=True, offset=-9), "k": 20},
    ],
)
def test_trigger_applies_to_any_method_and_budget(parameters):
    model = train_rater(**parameters)
    assert count_mentions_until_selected(model, "mould") == 7
    assert model.selector.snapshot.n_reviews == 4_352


def test_selector_is_triggered_like_rater():
    selector, (texts, ratings) = sfs.TermSelector(), get_reviews(AGE, 4_500, "mould")
    selector.learn_many(sfs.BagOfTerms().transform_many(TEXTS[:AGE]), RATINGS[:AGE])
    assert get_triggered_counts(selector, sfs.BagOfTerms().transform_many(texts), ratings) == [
        4_352
    ]
    assert "mould" in selector.snapshot.added


def test_consecutive_new_words_are_selected_without_backoff():
    model = train_rater(k=300)
    counts = [count_mentions_until_selected(model, word) for word in ("mould", "rust", "smoke")]
    assert counts == [7, 10, 10]


def test_rare_known_word_that_surges_is_selected():
    model = sfs.ReviewRater(k=220)
    model.learn_many(*get_reviews(0, AGE, "mould", interval=800, ratings=(5, 4, 3, 2, 1)))
    assert "mould" not in model.selector.snapshot
    assert count_mentions_until_selected(model, "mould") <= 15


def test_small_budget_is_refreshed_only_once_the_word_reaches_the_cutoff():
    model, reviews = train_rater(k=100), get_reviews(AGE, 6_100, "mould")
    reference = copy.deepcopy(model)
    [triggered_count] = get_triggered_counts(model, *reviews)
    assert "mould" in model.selector.snapshot
    reference.learn_many(*(column[: triggered_count - AGE - 256] for column in reviews))
    assert "mould" not in reference.selector.refresh()


def test_new_word_is_selected_between_evictions():
    texts = [f"{text} x{index} y{index}" for index, text in enumerate(TEXTS)]
    model = sfs.ReviewRater(k=300, max_terms=900)
    model.learn_many(texts[:AGE], RATINGS[:AGE])
    evicted_count = model.selector.n_evicted
    assert count_mentions_until_selected(model, "mould", texts) == 7
    assert model.selector.n_evicted > evicted_count + 400


@pytest.mark.parametrize("k", [20, 300, 10_000])
def test_steady_stream_triggers_no_refresh(k):
    assert get_triggered_counts(sfs.ReviewRater(k=k), TEXTS, RATINGS) == []


@pytest.mark.parametrize(
    ("parameters", "ratings"),
    [
        ({}, (5, 4, 5, 3, 4, 1, 5, 2)),
        ({"stop_words": ["mould"]}, (1,)),
        ({"stop_words": ["mould"], "method": score_complaints}, (1,)),
        ({"min_df": 100}, (1,)),
        ({"k": 5}, (1,)),
        ({"refresh_every": 4_096}, (1,)),
        ({"refresh_every": None}, (1,)),
    ],
)
def test_surge_triggers_no_refresh_if_neutral_or_not_selectable(parameters, ratings):
    reviews = get_reviews(AGE, 5_200, "mould", ratings=ratings)
    assert get_triggered_counts(train_rater(**parameters), *reviews) == []


def test_method_that_is_not_termwise_is_retried_when_mentions_double():
    model = train_rater(lambda terms: terms.df, k=5)
    assert get_triggered_counts(model, *get_reviews(AGE, 6_100, "mould")) == [4_352, 4_608, 5_120]


def test_token_bucket_limits_refresh_rate():
    indices = range(8_192)
    texts = [f"fault{index // 128}" if index % 8 == 0 else "fine" for index in indices]
    ratings = [1 if index % 8 == 0 else 5 for index in indices]
    counts = get_triggered_counts(train_rater(age=4_096), texts, ratings)
    assert counts == [*range(4_224, 5_121, 128), 6_272, 8_320, 10_368]


def test_mutate_enables_trigger_and_discards_cutoffs():
    model = train_rater(k=5, refresh_every=4_096)
    model.mutate({"k": 300, "refresh_every": "auto"})
    assert count_mentions_until_selected(model, "mould") == 7


def test_trigger_works_after_merge_and_manual_refresh():
    model = train_rater(k=300, age=2_100)
    model.merge(train_rater(k=300, age=2_100))
    model.selector.refresh()
    assert count_mentions_until_selected(model, "mould") == 7


@settings(max_examples=10)
@given(
    st.lists(st.integers(0, 2_400), max_size=6),
    st.sampled_from([{}, {"max_terms": 700}, {"half_life": 1_500}, {"method": score_complaints}]),
)
def test_batch_sizes_and_pickling_change_no_result(cuts, parameters):
    texts, ratings = generate_reviews_with_unique_terms(2_400)
    weights = np.resize([1, 0.5, 0, 2], len(texts))
    expected, model = (sfs.ReviewRater(k=150, **parameters) for _ in range(2))
    expected_predictions, predictions = (
        expected.predict_then_learn_many(texts, ratings, weights),
        [],
    )
    for start, stop in pairwise(sorted([0, *cuts, *range(1_405, 1_411), len(texts)])):
        columns = (column[start:stop] for column in (texts, ratings, weights))
        predictions += model.predict_then_learn_many(*columns)
        model = pickle.loads(pickle.dumps(model))
    assert 1_408 in [change.review_count for change in model.engine.selections[0].history.changes]
    assert predictions == expected_predictions
    np.testing.assert_equal(model.get_state(), expected.get_state())


def test_model_saved_during_surge_continues_exactly(tmp_path):
    model, (texts, ratings) = train_rater(k=300), get_reviews(AGE, 4_500, "mould")
    model.learn_many(texts[:130], ratings[:130])
    sfs.save(model, tmp_path / "model.sfs")
    for each in (model, loaded := sfs.load(tmp_path / "model.sfs")):
        assert get_triggered_counts(each, texts[130:], ratings[130:]) == [4_352]
    np.testing.assert_equal(loaded.get_state(), model.get_state())


@pytest.mark.parametrize("key", ["mention_ids", "mention_classes"])
def test_state_with_mention_outside_table_is_rejected(key):
    state = train_rater(age=100).get_state()
    state["surges"][key][0] = 10**6
    with pytest.raises(ValueError, match="do not match the table"):
        sfs.ReviewRater().set_state(state)


def test_mentions_beyond_log_capacity_are_counted_but_not_logged():
    selector = sfs.TermSelector()
    selector.learn_many([{f"w{index}": 1 for index in range(9_000)}] * 30, [1] * 30)
    assert len(selector.get_state()["surges"]["mention_ids"]) == 262_144
    assert selector.counts("w8999") == (30, 0, 0, 0, 0)


@pytest.mark.parametrize("methods", [["rr-igor"], ["rr-igor", "rr-rankmerge-w", "learned", "chi2"]])
def test_comparison_equals_raters_when_budgets_trigger_at_different_counts(methods):
    texts, ratings = map(list, zip(*sfs.simulated_reviews(4_400), strict=True))
    comparison, triggered_counts = sfs.Comparison(methods, k=[10, 60, 1_000]), set()
    comparison.learn_many(texts[:2_500], ratings[:2_500])
    comparison = pickle.loads(pickle.dumps(comparison))
    comparison.learn_many(texts[2_500:], ratings[2_500:])
    for method, evaluations in comparison.results.items():
        for k, evaluation in evaluations.items():
            model = sfs.ReviewRater(method, k)
            triggered_counts.add(tuple(get_triggered_counts(model, texts, ratings)))
            assert evaluation.to_dict() == model.evaluation.to_dict()
    assert len(triggered_counts) >= 3


def test_error_after_vocabulary_shift_is_close_to_that_of_frequent_refreshes():
    texts, ratings = zip(*sfs.simulated_reviews(9_000), strict=True)
    errors = {}
    for refresh_every in ("auto", 128, 2_048):
        model = sfs.ReviewRater(refresh_every=refresh_every)
        model.learn_many(texts, ratings)
        errors[refresh_every] = model.evaluation.macro_mae
    assert errors["auto"] == pytest.approx(errors[128], abs=0.005)
    assert errors["auto"] < errors[2_048] - 0.05
