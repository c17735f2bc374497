"""Ordered scales and `Labels`."""

from math import nan

import numpy as np
import pandas as pd
import pytest
from assertions import VALID_INPUTS, assert_review_rejected

import stream_fs as sfs
from stream_fs.scores import METHODS

TOPICS = sfs.Labels(["sport", "food", "art"])


TOPIC_TEXTS = ["a late goal won the match", "salt the soup", "oil on canvas"] * 40


@pytest.mark.parametrize("estimator_class", VALID_INPUTS)
@pytest.mark.parametrize("rating", [0, 6, 4.5, "4", nan, True, [4], pd.NA], ids=repr)
def test_rating_outside_scale_is_rejected(estimator_class, rating):
    assert_review_rejected(estimator_class, "is not on the scale 1, 2, 3, 4, 5", y=rating)


@pytest.mark.parametrize(
    "scale",
    [
        5,
        "12345",
        {1, 2},
        (1,),
        (1, 1.0),
        (1, 3, 2),
        (1, "b"),
        (1, nan),
        {"a": 1, "b": 1},
        (None, 1),
        range(10**9),
    ],
    ids=repr,
)
def test_invalid_scale_is_rejected(scale):
    with pytest.raises(sfs.SettingError, match="scale"):
        sfs.TermSelector(scale=scale)


def test_equal_numbers_of_any_type_are_one_rating():
    selector = sfs.TermSelector(scale=np.arange(1, 6))
    selector.learn_many([{"t": np.float32(1)}] * 4, [4, 4.0, np.int8(4), np.float32(4)])
    assert selector.counts("t") == (0, 0, 0, 4, 0)


def test_predictions_are_invariant_to_scale_units(texts, ratings):
    five_star_model, percent_model = sfs.ReviewRater(), sfs.ReviewRater(scale=range(20, 101, 20))
    predicted = percent_model.predict_then_learn_many(texts, [20 * rating for rating in ratings])
    assert predicted == [
        20 * rating for rating in five_star_model.predict_then_learn_many(texts, ratings)
    ]


@pytest.mark.parametrize("method", METHODS)
def test_labels_require_non_ordinal_method(method):
    if METHODS[method].ordinal:
        with pytest.raises(sfs.SettingError, match="needs ratings in order; for labels, choose"):
            sfs.ReviewRater(method, scale=TOPICS)
        return
    probabilities = []
    for labels in (TOPICS, sfs.Labels(["food", "art", "sport"])):
        model = sfs.ReviewRater(method, scale=labels)
        model.learn_many(TOPIC_TEXTS, TOPICS * 40)
        assert model.predict_many(["late goal", "soup", "canvas"]) == list(TOPICS)
        probabilities.append(model.predict_proba_one("salt goal soup"))
    assert probabilities[0] == pytest.approx(probabilities[1])


def test_label_prediction_ignores_declaration_order():
    model = sfs.ReviewRater("ig", scale=TOPICS)
    model.learn_many(
        ["x"] * 100, ["sport", "art", "food", "sport", "art"] * 20, [9, 9, 1, 9, 9] * 20
    )
    model.objective = "micro"
    assert model.predict_one("x") != "food"


def test_label_contributions_are_relative_to_predicted_class():
    model = sfs.ReviewRater("ig", scale=TOPICS)
    model.learn_many(TOPIC_TEXTS, TOPICS * 40)
    contributions = model.explain_one("late goal. soup")
    assert contributions["goal"] > 0 > contributions["soup"]
