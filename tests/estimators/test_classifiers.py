"""Behaviour common to the classifiers, and `OrdinalClassifier`'s input values."""

import pickle

import pytest
import strategies
from estimator_cases import CASES_BY_NAME
from hypothesis import given
from strategies import learn_stream

import stream_fs as sfs


def convert_to_text(term_counts):
    return ". ".join(term for term, count in term_counts.items() for _ in range(int(count)))


@pytest.mark.parametrize(
    ("case_name", "convert_input"),
    [
        ("rater-frequent_refresh", convert_to_text),
        ("rater-default", convert_to_text),
        ("classifier", dict),
    ],
)
@given(stream=strategies.streams, query=strategies.term_counts)
def test_prediction_is_read_only_distribution_over_seen_ratings(
    case_name, convert_input, stream, query
):
    model, x = CASES_BY_NAME[case_name].create(), convert_input(query | {"unknown": 1})
    term_counts, class_indices, weights = zip(*stream, strict=True)
    ratings = [None if index is None else index + 1 for index in class_indices]
    model.learn_many(map(convert_input, term_counts), ratings, weights)
    state_before = pickle.dumps(model)
    probabilities = model.predict_proba_one(x)
    assert model.predict_proba_many([x]) == [probabilities]
    assert model.predict_many([x]) == [model.predict_one(x)]
    assert "unknown" not in model.explain_one(x)
    assert pickle.dumps(model) == state_before
    assert sum(probabilities.values()) == pytest.approx(1)
    seen_ratings = {
        rating for rating, weight in zip(ratings, weights, strict=True) if rating and weight
    }
    possible_ratings = {rating for rating, probability in probabilities.items() if probability > 0}
    assert possible_ratings == (seen_ratings or {1, 2, 3, 4, 5})
    assert model.predict_one(x) in (seen_ratings or {3})


@pytest.mark.parametrize("case_name", ["classifier", "selector-frequent_refresh"])
@given(stream=strategies.streams)
def test_fractional_and_zero_counts_are_batch_invariant(case_name, stream):
    """The contract suite derives term counts from text, so all of its counts are integers >= 1."""
    case = CASES_BY_NAME[case_name]
    term_counts, class_indices, weights = zip(*stream, strict=True)
    batched_model = case.create()
    ratings = [None if index is None else index + 1 for index in class_indices]
    batched_model.learn_many(term_counts, ratings, weights)
    assert case.get_state(batched_model) == case.get_state(learn_stream(case.create(), stream))


def test_weight_scales_gradient():
    model = sfs.OrdinalClassifier(objective="micro")
    model.learn_many([{"t": 1}] * 200, [1, 5] * 100, [3, 1] * 100)
    assert model.predict_proba_one({"t": 1})[1] == pytest.approx(0.75, abs=0.03)


def test_fractional_count_preserves_contribution_sign():
    model = sfs.OrdinalClassifier()
    model.learn_many([{"good": 0.1}, {"bad": 0.1}] * 50, [5, 1] * 50)
    assert model.explain_one({"good": 0.1})["good"] > 0
    assert model.explain_one({"good": 2})["good"] > 0
