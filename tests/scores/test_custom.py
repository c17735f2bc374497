"""User-defined scoring functions and error measures."""

import numpy as np
import pytest
import reference
import strategies
from hypothesis import given
from strategies import learn_stream

import stream_fs as sfs


def test_custom_function_matches_equivalent_built_in_method(texts, ratings):
    custom, built_in = (
        sfs.ReviewRater(lambda terms: terms.df, 20),
        sfs.ReviewRater("df", 20, stop_words=None),
    )
    assert custom.predict_then_learn_many(texts, ratings) == built_in.predict_then_learn_many(
        texts, ratings
    )
    assert custom.selector.snapshot.terms == built_in.selector.snapshot.terms


def test_custom_function_receives_all_terms_and_nan_excludes():
    def compute_df_fraction(terms):
        return np.where(
            [term.startswith("9") for term in terms.terms], np.nan, terms.df / terms.df.sum()
        )

    selector = sfs.TermSelector(compute_df_fraction, k=10**6, min_df=1)
    selector.learn_one(dict.fromkeys(range(20_000), 1), 3)
    assert (selector.scores("7"), selector.scores("9")) == ((1 / 20_000,), (None,))
    assert (len(selector.refresh()), selector.snapshot.method) == (
        20_000 - 1_111,
        "compute_df_fraction",
    )


def test_custom_method_supports_per_class_rankings():
    selector = sfs.TermSelector(sfs.Method("custom", lambda terms: terms.n, per="class"), min_df=1)
    selector.learn_many([{"a": 1, "b": 1}, {"b": 1}, {"c": 1}], [2, 2, 5])
    assert selector.scores("b") == (None, 2, None, None, 0)
    assert selector.refresh().terms == ("b", "c", "a")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda terms: terms.n, r"here \(1, 2\)"),
        (lambda terms: None, "must return numbers"),
        (lambda terms: terms.terms, "must return numbers"),
        (lambda terms: [1, np.inf], "'b' an infinite score"),
    ],
)
def test_invalid_custom_scores_are_rejected(function, message):
    selector = sfs.TermSelector(function)
    selector.learn_many([{"a": 1, "b": 1}] * 2, [1, 5])
    with pytest.raises(sfs.SettingError, match=message):
        selector.refresh()
    assert selector.snapshot is None


def test_load_requires_custom_function(tmp_path, texts, ratings):
    model = sfs.ReviewRater(lambda terms: terms.tf_mean, 10)
    model.learn_many(texts, ratings)
    sfs.save(model, tmp_path / "m")
    with pytest.raises(sfs.ModelFileError, match=r"load\(path, method=that_function\)"):
        sfs.load(tmp_path / "m")
    loaded = sfs.load(tmp_path / "m", method=model.method)
    assert loaded.selector.refresh() == model.selector.refresh()


def compute_asymmetric_error(true, predicted):
    return (predicted - true) ** 2 * (3 if predicted > true else 1)


@given(stream=strategies.streams, scale=strategies.positions)
def test_ac_idf_accepts_custom_error_measure(stream, scale):
    table = [[compute_asymmetric_error(true, predicted) for predicted in scale] for true in scale]
    for error in (compute_asymmetric_error, table, np.array(table)):
        selector = learn_stream(
            sfs.TermSelector("rr-ac-idf", 5, scale, error=error, min_df=0), stream, scale
        )
        for term in reference.get_eligible_terms("rr-ac-idf", stream):
            expected = reference.compute_scores(
                "rr-ac-idf", term, stream, scale, error=compute_asymmetric_error
            )
            actual = [score for score in selector.scores(term) if score is not None]
            assert actual == pytest.approx(expected, rel=1e-9, abs=1e-14)
