"""Assertions that a rejected call leaves the model unchanged."""

import pickle
from contextlib import contextmanager

import pytest

import stream_fs as sfs

VALID_INPUTS = {
    sfs.ReviewRater: "new words",
    sfs.TermSelector: {"new": 1},
    sfs.OrdinalClassifier: {"new": 1},
}


@contextmanager
def assert_rejected(model, message, error_type=sfs.InputError):
    """Assert that the block raises `error_type` matching `message` and does not modify `model`."""
    state_before = pickle.dumps(model)
    with pytest.raises(error_type, match=message):
        yield
    assert pickle.dumps(model) == state_before


def assert_review_rejected(estimator_class, message, **invalid_arguments):
    """Assert that `learn_one` and `learn_many` reject a review with an invalid x, y or w."""
    model = estimator_class()
    valid_review = {"x": VALID_INPUTS[estimator_class], "y": 4, "w": 1}
    invalid_review = valid_review | invalid_arguments
    model.learn_one(**valid_review)
    with assert_rejected(model, message):
        model.learn_one(**invalid_review)
    batch = [valid_review] * 700 + [invalid_review, valid_review]
    with assert_rejected(model, f"index 700: .*{message}"):
        model.learn_many(*([review[name] for review in batch] for name in "xyw"))
