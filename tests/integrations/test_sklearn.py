"""The scikit-learn estimators. The contract suite covers `partial_fit` and pickling."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import stream_fs as sfs
from stream_fs.integrations.sklearn import ReviewClassifier, SelectTerms, score_function


@pytest.fixture(scope="module")
def count_matrix(texts):
    """The simulated texts as (sparse matrix, feature names)."""
    vectorizer = CountVectorizer()
    return vectorizer.fit_transform(texts), vectorizer.get_feature_names_out()


@estimator_checks.parametrize_with_checks([SelectTerms(k=2), SelectTerms("df", 2)])
def test_selector_passes_sklearn_checks(estimator, check):
    check(estimator)


# scikit-learn's other checks feed matrices of numbers, and so skip an estimator that reads text.
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_mixin_order",
        "check_valid_tag_types",
        "check_estimators_unfitted",
    ],
)
def test_classifier_passes_data_independent_sklearn_checks(check):
    getattr(estimator_checks, check)("ReviewClassifier", ReviewClassifier())


def test_selector_matches_term_selector_after_set_params(count_matrix, ratings):
    X, names = count_matrix
    online = sfs.TermSelector(k=20)
    online.learn_many(X, ratings)
    fitted, incremental = SelectTerms(k=20).fit(X, ratings), SelectTerms(k=3)
    for indices in np.array_split(np.arange(600), 7):
        incremental.partial_fit(X[indices], np.array(ratings)[indices]).set_params(k=20)
    assert list(fitted.order_) == list(incremental.order_) == list(map(int, online.refresh()))
    assert list(fitted.get_feature_names_out(names)) == list(names[np.sort(fitted.order_)])
    assert (fitted.transform(X) != X[:, fitted.get_support()]).nnz == 0


@pytest.mark.parametrize("method", ["rr-igor", "ig", "rr-var-idf", "dvs"])
def test_select_k_best_matches_selector(method, count_matrix, ratings):
    k_best = SelectKBest(pickle.loads(pickle.dumps(score_function(method))), k=12)
    selector = SelectTerms(method, 12).fit(count_matrix[0], ratings)
    assert list(k_best.fit(count_matrix[0], ratings).get_support()) == list(selector.get_support())


def test_ig_equals_mutual_information(count_matrix, ratings):
    expected = mutual_info_classif(count_matrix[0] > 0, ratings) / np.log(2)
    assert score_function("ig")(count_matrix[0], ratings) == pytest.approx(expected)


def test_refitted_classifier_matches_rater(texts, ratings):
    rater = sfs.ReviewRater(k=50)
    rater.learn_many(texts, ratings)
    refitted = ReviewClassifier(k=50).fit(texts[:9], [1, 2, 3] * 3)
    refitted.fit(pd.Series(texts), np.array(ratings))
    # Without `classes`, the first call must infer the five-star scale from a single rating.
    incremental = ReviewClassifier(k=50).partial_fit(texts[:1], ratings[:1])
    incremental.partial_fit(texts[1:], ratings[1:])
    expected_probabilities = list(rater.predict_proba_one(texts[0]).values())
    for model in (refitted, incremental):
        assert model.predict(texts).tolist() == rater.predict_many(texts)
        assert model.predict_proba(texts[:1]).tolist() == [expected_probabilities]


def test_string_ratings_require_scale_and_probabilities_follow_classes():
    X, y = ["torn", "soft", "okay"] * 30, ["poor", "great", "fine"] * 30
    with pytest.raises(sfs.SettingError, match="needs the order of"):
        ReviewClassifier().fit(X, y)
    for model in (ReviewClassifier(scale=["poor", "fine", "great"]), ReviewClassifier("ig")):
        most_probable = model.fit(X, y).classes_[model.predict_proba(X[:3]).argmax(axis=1)]
        assert list(most_probable) == list(model.predict(X[:3])) == y[:3]


def test_fit_shuffles_reviews_sorted_by_rating(texts, ratings):
    sorted_indices = np.argsort(ratings)
    model = ReviewClassifier().fit(
        np.array(texts)[sorted_indices], np.array(ratings)[sorted_indices]
    )
    assert model.score(texts, ratings) > 0.95 * ReviewClassifier().fit(texts, ratings).score(
        texts, ratings
    )


def test_estimators_work_in_grid_search(texts, ratings):
    selector_pipeline = make_pipeline(CountVectorizer(), SelectTerms(), LogisticRegression())
    for model, parameter_name in (
        (selector_pipeline, "selectterms__k"),
        (make_pipeline(ReviewClassifier()), "reviewclassifier__k"),
    ):
        search = GridSearchCV(
            model, {parameter_name: [2, 60]}, scoring="neg_mean_absolute_error", cv=3
        )
        assert search.fit(texts, ratings).best_params_ == {parameter_name: 60}
