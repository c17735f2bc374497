"""Parameter validation at construction and on a trained model."""

import inspect
from math import nan

import pytest
from assertions import assert_rejected

import stream_fs as sfs
from stream_fs.config import PARAMETERS
from stream_fs.integrations.sklearn import ReviewClassifier, SelectTerms

INVALID_PARAMETERS = [
    ("method", "igor", "unknown method 'igor'; choose from var-idf"),
    *(("k", k, "k must be an integer") for k in (0, -1, 2.5, nan, "9", None, True)),
    *(("fraction", fraction, "fraction must be") for fraction in (0, 1.5, nan)),
    *(("refresh_every", interval, "refresh_every must be") for interval in (0, 1.5, "often")),
    ("min_df", -1, "min_df must be"),
    ("a", nan, "a must be"),
    ("stop_words", "the", "stop_words must be"),
    ("on_refresh", 3, "on_refresh must be"),
    ("objective", "best", "objective must be"),
]


@pytest.mark.parametrize(("name", "value", "message"), INVALID_PARAMETERS)
def test_invalid_parameter_is_rejected(name, value, message):
    with pytest.raises(sfs.SettingError, match=message):
        sfs.ReviewRater(**{name: value})
    model = sfs.ReviewRater()
    with assert_rejected(model, message, sfs.SettingError):
        model.mutate({"min_df": 5, "objective": "micro", name: value})
    with assert_rejected(model, message, sfs.SettingError):
        setattr(model, name, value)


@pytest.mark.parametrize("name", ["scale", "ngrams", "typo"])
def test_mutate_rejects_immutable_or_unknown_parameter(name):
    model = sfs.ReviewRater()
    with assert_rejected(model, f"'{name}' is not a mutable parameter", sfs.SettingError):
        model.mutate({"k": 5, name: 1})


@pytest.mark.parametrize(
    "estimator_class", [sfs.TermSelector, sfs.ReviewRater, sfs.OrdinalClassifier]
)
def test_max_terms_has_default_and_is_validated(estimator_class):
    assert estimator_class().max_terms == 1_000_000
    for max_terms in (1, True, 2.5, "many"):
        with pytest.raises(sfs.SettingError, match="max_terms must be an integer"):
            estimator_class(max_terms=max_terms)


@pytest.mark.parametrize("half_life", [0, 0.5, -1, float("nan"), float("inf"), "long", True])
def test_invalid_half_life_is_rejected(half_life):
    with pytest.raises(sfs.SettingError, match="half_life must be a number of reviews"):
        sfs.ReviewRater(half_life=half_life)


@pytest.mark.parametrize("error", [3, "squared", [[0, 1], [1, 0]], lambda a, b: a - b, [[0], []]])
def test_invalid_error_measure_is_rejected(error):
    with pytest.raises(sfs.SettingError, match="error must give a finite number, 0 or more"):
        sfs.TermSelector("rr-ac-idf", error=error)


RIVER_ESTIMATORS = [
    *(sfs.ReviewRater, sfs.TermSelector, sfs.BagOfTerms),
    *(sfs.OrdinalClassifier, sfs.PRank, sfs.Predictor),
]
NON_DEFAULT_VALUES = {
    "scale": (1, 2, 3),
    "ngrams": 3,
    "on": "body",
    "tokenizer": str.split,
    "emphasis": False,
    "objective": "micro",
    "max_terms": 77,
    "half_life": 8,
    "timestamp_column": "date",
    "method": "ig",
    "k": 5,
    "fraction": 0.5,
    "a": 3,
    "error": [[0, 1, 4], [1, 0, 1], [4, 1, 0]],
    "min_df": 9,
    "stop_words": ["the"],
    "refresh_every": 11,
    "on_refresh": print,
    "sample_size": 13,
}


@pytest.mark.parametrize("estimator_class", [*RIVER_ESTIMATORS, SelectTerms, ReviewClassifier])
def test_constructor_defaults_match_config(estimator_class):
    expected_differences = {
        sfs.TermSelector: {"stop_words": None},
        SelectTerms: {"scale": None},
        ReviewClassifier: {"scale": None},
    }
    differences = {
        name: parameter.default
        for name, parameter in inspect.signature(estimator_class).parameters.items()
        if parameter.default != PARAMETERS[name].default
    }
    assert differences == expected_differences.get(estimator_class, {})


def test_rater_has_every_parameter():
    assert inspect.signature(sfs.ReviewRater).parameters.keys() == PARAMETERS.keys()


@pytest.mark.parametrize("estimator_class", RIVER_ESTIMATORS)
def test_every_argument_reaches_config(estimator_class):
    names = inspect.signature(estimator_class).parameters
    arguments = {name: NON_DEFAULT_VALUES[name] for name in names}
    assert estimator_class(**arguments).get_parameters() == arguments


@pytest.mark.parametrize("estimator_class", [sfs.OrdinalClassifier, sfs.PRank])
def test_classifier_applies_new_max_terms_and_half_life(estimator_class, bags, ratings):
    model = estimator_class()
    model.mutate({"max_terms": 50, "half_life": 40})
    expected = estimator_class(max_terms=50, half_life=40).predict_then_learn_many(bags, ratings)
    assert model.predict_then_learn_many(bags, ratings) == expected
    model.max_terms = 10
    assert len(model.engine.vocabulary) <= 10


def test_subclass_with_own_constructor_can_be_mutated():
    class SmallRater(sfs.ReviewRater):
        def __init__(self):
            super().__init__(k=5)

    model = SmallRater()
    model.k = 7
    assert model.selector.k == 7
