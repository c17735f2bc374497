"""`Comparison` gives the errors of separately trained raters."""

import pytest
from marks import mark_slow_except
from review_generators import generate_reviews_with_unique_terms

import stream_fs as sfs
from stream_fs.scores import METHODS


@pytest.fixture(scope="module")
def results(texts, ratings):
    comparison = sfs.Comparison(k=[40, 6])
    for start in range(0, len(texts), 250):
        comparison.learn_many(texts[start : start + 250], ratings[start : start + 250])
    return comparison.results


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("k", mark_slow_except([6, 40], [6]))
def test_result_matches_separate_rater(method, k, results, texts, ratings):
    model = sfs.ReviewRater(method, k)
    model.learn_many(texts, ratings)
    assert results[method][k].confusion.tolist() == model.evaluation.confusion.tolist()


def test_named_variants_match_raters_with_weights_and_unrated_reviews(texts, ratings):
    variants = {
        "auto": {"method": "var-idf", "a": "auto"},
        "no_stop_words": {"method": "df", "stop_words": None},
    }
    y, w = [r if i % 7 else None for i, r in enumerate(ratings)], [i % 3 for i in range(600)]
    comparison = sfs.Comparison(variants, 10, ngrams=1, objective="micro")
    comparison.learn_many(texts, y, w)
    for name, parameters in variants.items():
        model = sfs.ReviewRater(k=10, ngrams=1, objective="micro", **parameters)
        model.learn_many(texts, y, w)
        assert comparison.results[name][10].to_dict() == model.evaluation.to_dict()


def test_comparison_respects_max_terms():
    X, y = generate_reviews_with_unique_terms(3_000)
    comparison = sfs.Comparison(["rr-igor", "df"], [10, 30], ngrams=1, max_terms=400)
    comparison.learn_many(X, y)
    model = sfs.ReviewRater(k=30, ngrams=1)
    model.learn_many(X, y)
    assert comparison.n_terms <= 400
    assert comparison.results["rr-igor"][30].macro_mae == model.evaluation.macro_mae


def test_labels_exclude_ordinal_methods():
    names = set(sfs.Comparison(scale=sfs.Labels(["a", "b"])).results)
    assert {"ig", "fsatd", "dvs", "learned"} < names < set(METHODS) - {"rr-igor", "prp"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": []}, "at least one method"),
        ({"k": []}, "one k"),
        ({"k": [10, 0]}, "k must be"),
        ({"methods": "typo"}, "unknown method 'typo'"),
        ({"methods": {"x": {"method": "ig", "k": 3}}}, "must map to a dict"),
        ({"methods": [lambda t: t.df, lambda t: -t.df]}, "two methods are called <lambda>"),
    ],
)
def test_invalid_parameters_are_rejected(arguments, message):
    with pytest.raises(sfs.SettingError, match=message):
        sfs.Comparison(**arguments)


def test_views_show_every_method_and_budget(texts, ratings):
    comparison = sfs.Comparison(
        {"<df>": {"method": "df"}, "igor": {"method": "rr-igor"}}, [5, 1_000]
    )
    comparison.learn_many(texts, ratings)
    errors = {
        (name, k): evaluation.macro_mae
        for name, evaluations in comparison.results.items()
        for k, evaluation in evaluations.items()
    }
    assert comparison.to_frame().set_index(["method", "k"])["macro_mae"].to_dict() == errors
    assert [line.split() for line in repr(comparison).splitlines()[1:]] == [
        ["method", "k=5", "k=1,000"],
        *(
            [name, f"{errors[name, 5]:.3f}", f"{errors[name, 1_000]:.3f}"]
            for name in ("igor", "<df>")
        ),
    ]
    assert f"<td>&lt;df&gt;</td><td>{errors['<df>', 5]:.3f}</td>" in comparison._repr_html_()
