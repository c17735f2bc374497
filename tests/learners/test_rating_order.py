"""Learning and evaluation on streams whose ratings are not mixed."""

import pickle
from operator import itemgetter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stream_fs as sfs

REVIEWS = list(sfs.simulated_reviews(4_500))
MIXED, HELD_OUT = REVIEWS[:1_500], REVIEWS[1_500:2_500]
BURST = [review for review in sfs.simulated_reviews(6_000, seed=1) if review[1] == 1][:300]
ASCENDING = sorted(MIXED, key=itemgetter(1))
SORTED_STREAMS = {
    "ascending": ASCENDING,
    "descending": ASCENDING[::-1],
    "mixed-then-ascending": MIXED[:400] + sorted(MIXED[400:], key=itemgetter(1)),
}


def train(model, reviews):
    texts, ratings = zip(*reviews, strict=True)
    return model.predict_then_learn_many(texts, ratings)


def create_rater(reviews, **parameters):
    train(model := sfs.ReviewRater(**parameters), reviews)
    return model


def create_pipeline(reviews):
    model = sfs.BagOfTerms() | sfs.TermSelector() | sfs.OrdinalClassifier()
    for text, rating in reviews:
        model.learn_one(text, rating)
    return model


def measure_error(model):
    metric = sfs.metrics.MacroMAE()
    for text, rating in HELD_OUT:
        metric.update(rating, model.predict_one(text))
    return metric.get()


def evaluate_ratings(ratings, weights=None, scale=range(1, 6)):
    model = sfs.OrdinalClassifier(scale)
    model.learn_many([{"term": 1}] * len(ratings), ratings, weights)
    return model.evaluation


@pytest.mark.parametrize(
    ("create_model", "max_ratio"), [(create_rater, 1.25), (create_pipeline, 1.35)]
)
@pytest.mark.parametrize("order", SORTED_STREAMS)
def test_error_after_sorted_stream_is_near_that_of_mixed(create_model, max_ratio, order):
    mixed_error = measure_error(create_model(MIXED))
    assert measure_error(create_model(SORTED_STREAMS[order])) < max_ratio * mixed_error


@pytest.mark.parametrize("create_model", [create_rater, create_pipeline])
def test_burst_keeps_held_out_error(create_model):
    assert measure_error(create_model(MIXED + BURST)) < 1.1 * measure_error(create_model(MIXED))


def test_burst_among_other_reviews_keeps_held_out_error():
    interleaved = [review for pair in zip(BURST, REVIEWS[-300:], strict=True) for review in pair]
    error = measure_error(create_rater(MIXED + interleaved))
    assert error < 1.1 * measure_error(create_rater(MIXED))


def test_sorted_labels_are_learned():
    scale = sfs.Labels(["food", "room", "staff"])
    reviews = [(f"the {label} was {i % 7}", label) for label in scale for i in range(150)]
    model = create_rater(reviews, scale=scale, method="ig")
    assert model.predict_many(["the food", "the room", "the staff"]) == list(scale)
    assert not model.evaluation.is_valid


def test_second_rating_is_learned_before_next_refresh():
    model = create_rater([("fine coat", 5)] * 260 + [("fine dust", 5)] * 2 + [("coat", 1)] * 40)
    assert model.selector.snapshot.terms == ()
    assert model.predict_many(["coat", "fine"]) == [1, 5]
    assert model.selector.refresh().dropped == ()


@pytest.mark.parametrize("order", SORTED_STREAMS)
def test_sorted_stream_invalidates_both_evaluations(order):
    learner = create_rater(SORTED_STREAMS[order]).learner
    assert not learner.get_evaluation().is_valid
    assert not learner.get_rolling_evaluation().is_valid


def test_burst_is_excluded_from_evaluation():
    evaluation = create_rater(MIXED + BURST).evaluation
    assert evaluation.macro_mae == pytest.approx(create_rater(MIXED).evaluation.macro_mae, abs=0.01)
    assert evaluation.excluded == pytest.approx([300, 0, 0, 0, 0], abs=5)
    assert evaluation.excluded.sum() + evaluation.confusion.sum() == 1_800


@pytest.mark.parametrize("top_frequency", [0.2, 0.6, 0.9])
def test_mixed_ratings_are_not_excluded_under_balancing_weights(top_frequency):
    frequencies = np.array([*[(1 - top_frequency) / 4] * 4, top_frequency])
    classes = np.random.default_rng(0).choice(5, 20_000, p=frequencies)
    assert evaluate_ratings(classes + 1, 1 / frequencies[classes]).excluded.sum() == 0


@pytest.mark.parametrize(
    ("ratings", "is_valid"),
    [
        ([5] * 50, True),
        ([1] * 10 + [5] * 10, True),
        ([5] * 200, False),
        ([1] * 40 + [5] * 400, False),
    ],
)
def test_short_runs_are_valid(ratings, is_valid):
    assert evaluate_ratings(ratings).is_valid == is_valid


@pytest.mark.parametrize(("low", "high"), [(0, 1_000), (1, 6), (900, 950)])
def test_fine_scale_is_valid_unless_sorted(low, high):
    ratings = np.random.default_rng(0).integers(low, high, 600)
    assert evaluate_ratings(ratings, scale=range(1_000)).excluded.sum() == 0
    assert not evaluate_ratings(np.sort(ratings), scale=range(1_000)).is_valid


@settings(max_examples=8)
@given(
    st.sampled_from([sfs.ReviewRater, sfs.OrdinalClassifier, sfs.PRank]),
    st.sampled_from([{}, {"max_terms": 300, "half_life": 400}]),
    st.sets(st.integers(1, 1_499), max_size=4),
)
def test_batch_sizes_and_pickling_change_nothing(estimator_class, parameters, boundaries):
    texts, ratings = zip(*SORTED_STREAMS["mixed-then-ascending"], strict=True)
    if estimator_class is sfs.ReviewRater:
        inputs, parameters = texts, parameters | {"k": 100}
    else:
        inputs = sfs.BagOfTerms().transform_many(texts)
    unbroken, resumed, predicted = estimator_class(**parameters), estimator_class(**parameters), []
    starts = [0, *sorted(boundaries)]
    for batch in map(slice, starts, [*starts[1:], None], strict=True):
        resumed = pickle.loads(pickle.dumps(resumed))
        predicted += resumed.predict_then_learn_many(inputs[batch], ratings[batch])
    assert predicted == unbroken.predict_then_learn_many(inputs, ratings)
    np.testing.assert_equal(resumed.get_state(), unbroken.get_state())


@pytest.mark.parametrize("refresh_every", ["auto", None])
def test_export_and_explanations_include_count_model(refresh_every):
    model = create_rater(ASCENDING, refresh_every=refresh_every)
    text = "Terrible. Excellent"
    contributions, predictor = model.explain_one(text), model.export()
    assert contributions["terrible"] < -0.2 < 0.2 < contributions["excellent"]
    if refresh_every is None:
        model.selector.refresh()
    assert predictor.predict_proba_one(text) == model.predict_proba_one(text)


def test_merge_of_single_rating_shards_is_within_25_percent_of_mixed():
    model, *others = (
        create_rater(
            [review for review in REVIEWS[:1_500] + REVIEWS[2_500:] if review[1] == rating]
        )
        for rating in range(1, 6)
    )
    for other in others:
        model.merge(other)
    assert measure_error(model) < 1.25 * measure_error(create_rater(MIXED))
    assert not model.evaluation.is_valid


def test_comparison_equals_rater_on_sorted_stream():
    comparison = sfs.Comparison(["rr-igor", "learned"], k=[50])
    comparison.learn_many(*zip(*ASCENDING, strict=True))
    for index, method in enumerate(["rr-igor", "learned"]):
        assert not comparison.results[method][50].is_valid
        np.testing.assert_equal(
            comparison.engine.selections[index].learners[50].table.weights,
            create_rater(ASCENDING, method=method, k=50).learner.table.weights,
        )


def test_tuning_stays_finite_on_sorted_stream():
    shares = create_rater(ASCENDING, method="rr-rankmerge-w", k=50).selector.tuning.shares
    assert sum(shares) == pytest.approx(1)
