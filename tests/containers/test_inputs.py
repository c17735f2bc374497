"""Input containers: iterables, frames and matrices."""

from math import nan

import pandas as pd
import polars as pl
import pytest
from assertions import assert_rejected
from scipy import sparse

import stream_fs as sfs

TERM_COUNT_ESTIMATORS = [sfs.TermSelector, sfs.OrdinalClassifier]


MATRIX_FACTORIES = {
    "pandas": lambda frame: frame,
    "sparse pandas": lambda frame: frame.astype(pd.SparseDtype(float, 0)),
    "polars": lambda frame: pl.DataFrame({name: frame[name].to_numpy() for name in frame}),
    "numpy": lambda frame: frame.to_numpy(),
    "scipy": lambda frame: sparse.csr_array(frame.to_numpy()),
}


def test_single_pass_iterators_are_accepted(texts, ratings):
    model = sfs.ReviewRater()
    model.learn_many(iter(texts), iter(ratings))
    assert model.selector.n_reviews == len(texts)


@pytest.mark.parametrize("create_container", MATRIX_FACTORIES.values(), ids=MATRIX_FACTORIES)
def test_count_matrix_equals_list_of_dicts(create_container, bags, ratings):
    frame = pd.DataFrame(bags).fillna(0)
    frame.columns = [str(i) for i in range(frame.shape[1])]
    X, dicts = create_container(frame), frame.to_dict("records")
    selectors = [sfs.TermSelector("fsatd", k=30) for _ in range(2)]
    selectors[0].learn_many(X, ratings)
    selectors[1].learn_many(dicts, ratings)
    assert selectors[0].snapshot == selectors[1].snapshot
    transformed = selectors[0].transform_many(X), selectors[1].transform_many(dicts)
    predicted = [
        sfs.OrdinalClassifier().predict_then_learn_many(features, ratings)
        for features in transformed
    ]
    assert list(predicted[0]) == predicted[1]


@pytest.mark.parametrize("estimator_class", TERM_COUNT_ESTIMATORS)
@pytest.mark.parametrize("frame_class", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("count", [-1.0, nan, None])
def test_invalid_count_in_frame_is_rejected(estimator_class, frame_class, count):
    model = estimator_class()
    with assert_rejected(model, "index 1: the count of 'odd'"):
        model.learn_many(frame_class({"fine": [1, 0, 2], "odd": [0.0, count, 1.0]}), [1, 2, 3])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a", "b"], [1]), "2 reviews but 1 ratings"),
        ((["a"], [1], [1, 2]), "1 reviews but 2 weights"),
        (("ab", [1, 2]), "expected a batch"),
        ((["a"], None), "expected a batch"),
        ((pd.DataFrame({"a": ["x"], "b": ["y"]}), [1]), "name the text column with on="),
    ],
)
def test_invalid_batch_shape_is_rejected(arguments, message):
    model = sfs.ReviewRater()
    with assert_rejected(model, message):
        model.learn_many(*arguments)
