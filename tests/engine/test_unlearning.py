"""Unlearning a review equals never having learned it."""

import copy
import io
import zipfile
from datetime import timedelta

import numpy as np
import pytest
import reference
import strategies
from assertions import assert_rejected
from estimator_cases import generate_reviews, parametrize_cases, serialize_model
from hypothesis import given
from hypothesis import strategies as st
from marks import mark_slow_except
from strategies import TERMS

import stream_fs as sfs

SECRET = "Zzyzx qwfpg overcharged me"


def read_members(model):
    with zipfile.ZipFile(io.BytesIO(serialize_model(model))) as archive:
        return b"".join(map(archive.read, archive.namelist()))


@pytest.mark.parametrize("method", mark_slow_except(reference.METHODS, ["rr-igor", "fsatd", "dvs"]))
@pytest.mark.parametrize("half_life", [None, timedelta(seconds=5)], ids=["no decay", "duration"])
@given(stream=strategies.streams, data=st.data())
def test_unlearning_equals_never_learning(method, half_life, stream, data):
    rows = [
        (x, None if class_index is None else class_index + 1, weight, data.draw(st.integers(0, 50)))
        for x, class_index, weight in stream
    ]
    removed = data.draw(st.lists(st.sampled_from(range(len(rows))), unique=True))
    model, expected = (sfs.TermSelector(method, min_df=0, half_life=half_life) for _ in range(2))
    for index, row in enumerate(rows):
        model.learn_one(*row)
        if index not in removed:
            expected.learn_one(*row)
    for each in (model, expected):
        each.learn_one({}, None, 0, t=50)
    model.refresh()
    assert model.unlearn_many(*([rows[i][column] for i in removed] for column in range(4))) == sum(
        rows[index][2] > 0 for index in removed
    )
    assert model.n_terms == expected.n_terms
    for term in TERMS:
        assert model.counts(term) == pytest.approx(expected.counts(term), rel=1e-9, abs=0)
        # The neighbours of laplacian depend on which of two equal reviews is removed.
        if method != "laplacian":
            scores = (np.array(each.scores(term), float) for each in (model, expected))
            np.testing.assert_allclose(*scores, rtol=1e-6, atol=1e-9)


@given(stream=strategies.streams, other=strategies.streams, half_life=st.sampled_from([None, 2]))
def test_counts_never_go_negative(stream, other, half_life):
    model = strategies.learn_stream(sfs.TermSelector(max_terms=6, half_life=half_life), stream)
    for x, class_index, weight in other + stream:
        model.unlearn_one(x, None if class_index is None else class_index + 1, weight)
        totals = model.engine.table.totals[:-1]
        for term in TERMS:
            counts = np.array(model.counts(term))
            assert (counts >= 0).all()
            assert (counts <= totals * (1 + 1e-9)).all()
    assert np.isfinite(model.refresh().scores).all()


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"half_life": 300},
        {"half_life": timedelta(minutes=3)},
        {"method": "dvs", "sample_size": 50},
        {"method": "learned"},
        {"max_terms": 400},
        {"refresh_every": None},
    ],
    ids=str,
)
def test_terms_of_review_leave_model_file_and_export(parameters, texts, ratings):
    model = sfs.ReviewRater(min_df=0, **parameters)
    model.learn_many([SECRET, SECRET], [1, 1], t=[0, 7])
    model.learn_many(texts[:200], ratings[:200], t=np.arange(200))
    assert b"zzyzx" in read_members(model)
    assert b"zzyzx" in read_members(model.export())
    assert model.unlearn_many([SECRET] * 2, [1, 1], t=[0, 7]) == 2
    assert model.n_reviews == 200
    assert b"zzyzx" not in read_members(model) + read_members(model.export())
    assert model.export().predict_many(texts) == model.predict_many(texts)


@pytest.mark.parametrize("estimator_class", [sfs.OrdinalClassifier, sfs.PRank])
@pytest.mark.parametrize("half_life", [None, 100])
def test_classifier_drops_unlearned_terms(estimator_class, half_life, bags, ratings):
    model = estimator_class(half_life=half_life)
    model.learn_many([{"zzyzx": 1, "it": 1}, *bags], [1, *ratings])
    assert model.unlearn_one({"zzyzx": 1, "it": 1}, 1)
    assert b"zzyzx" not in read_members(model)
    assert "it" in model.engine.vocabulary.filter_known(["it"])


@parametrize_cases(
    lambda case: case.supports_merge, quick_names=["rater-sample-labels", "rater-default"]
)
def test_model_continues_after_unlearning_everything(case):
    reviews = generate_reviews(150)
    model = case.train(reviews)
    model.unlearn_many(*case.convert_reviews(reviews))
    if model.max_terms > 1_000:
        assert (model.n_reviews, case.get_selector(model).n_terms) == (0, 0)
    review_count = model.n_reviews
    case.learn_many(model, reviews)
    assert copy.deepcopy(model).n_reviews == review_count + 150


def test_review_that_was_never_learned_changes_nothing(texts, ratings):
    model = sfs.ReviewRater()
    model.learn_many(texts, ratings)
    before = serialize_model(model)
    assert not model.unlearn_one(f"{texts[0]} {SECRET}", ratings[0])
    assert not model.unlearn_one("Terrible useless", 5)
    assert serialize_model(model) == before


def test_id_is_unlearned_once_and_stays_known():
    model = sfs.ReviewRater()
    model.learn_many(["good"] * 3, [5] * 3, review_id=[1, 2, 3])
    assert model.unlearn_many(["good"] * 3, [5] * 3, review_id=[1, 1, 4]) == 1
    assert not model.unlearn_one("good", 5, review_id=1)
    model.learn_many(["good"] * 2, [5] * 2, review_id=[1, 4])
    assert model.selector.counts("good") == (0, 0, 0, 0, 2)


def test_decayed_weight_is_subtracted_under_half_life_in_reviews():
    selector = sfs.TermSelector(half_life=1)
    selector.learn_many([{"own": 1, "shared": 1}, {"shared": 1}, {"shared": 1}], [1, 1, 1])
    selector.unlearn_one({"own": 1, "shared": 1}, 1)
    assert (selector.n_terms, selector.counts("shared")[0]) == (1, pytest.approx(1.5))


def test_invalid_batch_and_predictor_are_rejected(texts, ratings):
    model = sfs.ReviewRater()
    model.learn_many(texts, ratings)
    with assert_rejected(model, "index 600"):
        model.unlearn_many([*texts, None], [*ratings, 1])
    with pytest.raises(sfs.SettingError, match="export it again"):
        model.export().unlearn_one(texts[0], ratings[0])


@pytest.mark.parametrize("half_life", [timedelta(seconds=1), 1], ids=["duration", "reviews"])
@pytest.mark.parametrize("age", [40, 100, 2_000])
def test_decayed_review_leaves_no_term(half_life, age):
    selector = sfs.TermSelector(half_life=half_life)
    reviews = [{"secret": 1, "shared": 1}, *[{"other": 1}] * (age - 1), {"shared": 1}]
    selector.learn_many(reviews, [1] * len(reviews), t=range(age + 1))
    selector.unlearn_one(reviews[-1], 1, t=age)
    selector.unlearn_one(reviews[0], 1, t=0)
    assert (selector.n_terms, selector.counts("other")[0]) == (1, pytest.approx(1))
