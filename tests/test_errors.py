"""An invalid review raises `InputError` with its index and leaves the model unchanged."""

from math import inf, nan

import pandas as pd
import pytest
from assertions import VALID_INPUTS, assert_rejected, assert_review_rejected

import stream_fs as sfs

TERM_COUNT_ESTIMATORS = [sfs.TermSelector, sfs.OrdinalClassifier]


@pytest.mark.parametrize("estimator_class", VALID_INPUTS)
@pytest.mark.parametrize("weight", [-1, nan, inf, 10**400, "1", None], ids=range(6))
def test_invalid_weight_is_rejected(estimator_class, weight):
    assert_review_rejected(estimator_class, "a weight must be a number from 0", w=weight)


@pytest.mark.parametrize("estimator_class", TERM_COUNT_ESTIMATORS)
@pytest.mark.parametrize("count", [-1, nan, inf, 10**400, "1", None, [1]], ids=range(7))
def test_invalid_count_is_rejected(estimator_class, count):
    assert_review_rejected(
        estimator_class, "the count of 'odd' must be", x={"fine": 1, "odd": count}
    )


@pytest.mark.parametrize("text", [None, nan, b"bytes", 5, pd.NA, {"title": "x"}], ids=repr)
def test_missing_text_is_rejected(text):
    assert_review_rejected(sfs.ReviewRater, "the text is missing", x=text)


@pytest.mark.parametrize("estimator_class", TERM_COUNT_ESTIMATORS)
def test_text_instead_of_term_counts_is_rejected(estimator_class):
    assert_review_rejected(estimator_class, "put BagOfTerms first", x="raw text")


def tokenize_or_return_none(text):
    return None if text == "bad" else text.split()


def test_tokenizer_failure_rejects_whole_batch():
    model = sfs.ReviewRater(tokenizer=tokenize_or_return_none)
    with assert_rejected(model, "the tokenizer must return a list of strings"):
        model.learn_many(["word " * 50_000, "fine", "bad"], [1, 2, 3])
