"""Subtracting reviews from a learner's counts."""

import numpy as np
import pytest

import stream_fs as sfs
from stream_fs.text.term_counts import convert_from_dicts


def unlearn(model, bags, class_indices, weights):
    encoded = model.engine.vocabulary.encode(convert_from_dicts(bags))
    model.learner.unlearn(encoded, np.array(class_indices), np.array(weights, float))


@pytest.mark.parametrize("estimator_class", [sfs.OrdinalClassifier, sfs.PRank])
def test_unlearn_subtracts_counts_and_keeps_weights_and_errors(estimator_class):
    model = estimator_class()
    model.learn_many([{"a": 1, "b": 3}, {"b": 1, "c": 1}], [1, 5], [2, 1])
    old_state = model.learner.get_state()
    # The second review is unrated, and the third has weight 0.
    unlearn(model, [{"a": 1, "b": 3, "unknown": 1}, {"c": 1}, {"c": 1}], [0, 5, 4], [2, 1, 0])
    state = model.learner.get_state()
    assert state["totals"].tolist() == state["run_counts"][0].tolist() == [0, 0, 0, 0, 1]
    assert state["df"].tolist() == [1, 0, 1, 1]
    for key in ("weights", "squared_gradients", "confusion", "window_classes"):
        np.testing.assert_equal(state[key], old_state[key])
    assert model.predict_one({"a": 1}) == 5


def test_unlearn_leaves_no_negative_count_or_rounding_residue():
    model = sfs.OrdinalClassifier()
    model.learn_many([{"a": 1}, {"a": 1}, {"b": 1}], [1, 1, 5], [0.1, 0.2, 1])
    unlearn(model, [{"a": 1}, {"b": 1}], [0, 4], [0.3, 7])
    state = model.learner.get_state()
    assert not any(state[key].any() for key in ("totals", "df", "class_counts"))
    assert model.predict_one({"a": 1}) in range(1, 6)


def test_unlearn_skips_unselected_terms():
    model = sfs.ReviewRater(k=1, ngrams=1)
    model.learn_many(["torn coat", "coat"] * 3, [1, 5] * 3)
    assert model.selector.refresh().terms == ("torn",)
    unlearn(model, [{"torn": 1, "coat": 1}], [0], [1])
    assert model.learner.table.df.tolist() == [5, 2]
    assert model.learner.table.class_counts.tolist() == [[2, 0, 0, 0, 0]] * 2
