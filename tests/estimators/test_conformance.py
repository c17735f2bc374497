"""river's estimator checks."""

import functools

import pytest
from river import checks

import stream_fs as sfs

BINARY_SCALE = (False, True)
ESTIMATORS = [
    sfs.BagOfTerms(),
    sfs.TermSelector(),
    sfs.TermSelector("fsatd", scale=("bad", "good")),
    sfs.OrdinalClassifier(),
    sfs.OrdinalClassifier(BINARY_SCALE),
    sfs.PRank(),
    sfs.PRank(BINARY_SCALE),
    sfs.TermSelector("dvs", scale=sfs.Labels([1, 0])),
    sfs.TermSelector("rr-rankmerge-w", a="auto"),
    sfs.ReviewRater("learned"),
    sfs.ReviewRater(),
    sfs.ReviewRater(scale=BINARY_SCALE),
]


@pytest.mark.parametrize("model", ESTIMATORS, ids=str)
def test_estimator_passes_river_checks(model):
    checks.check_estimator(model)


def test_pipeline_passes_river_checks(reviews):
    pipeline = sfs.BagOfTerms() | sfs.TermSelector() | sfs.OrdinalClassifier()
    checks.check_estimator(pipeline)
    checks.common.check_debug_one(pipeline, reviews)  # only a pipeline gets this check


def test_binary_classifier_skips_no_checks():
    assert not sfs.OrdinalClassifier(BINARY_SCALE)._unit_test_skips()


def generate_rated_rows(model, reviews):
    """Yield dicts with identical keys, as river's checks require, rated on `model.scale`."""
    scale = getattr(model, "scale", range(5))
    bag, words = sfs.BagOfTerms(ngrams=1), ("it", "is", "good", "okay", "useless", "perfect")
    for text, rating in reviews[:200]:
        counts = bag.transform_one(text)
        x = {word: counts.get(word, 0) for word in words}
        yield x, scale[(rating - 1) * len(scale) // 5]


def convert_row_to_text(x):
    """Return a text in which each key of `x` occurs `x[key]` times."""
    return ". ".join(word for word in sorted(x) for _ in range(int(x[word])))


class RowInputRater(sfs.ReviewRater):
    """Accepts numeric rows, because river's checks shuffle, drop and tabulate features."""

    def learn_one(self, x, y, w=1.0):
        super().learn_one(convert_row_to_text(x), y, w)

    def learn_many(self, X, y, w=None):
        super().learn_many(list(map(convert_row_to_text, X.to_dict("records"))), y, w)

    def _tokenize_one(self, x):
        return super()._tokenize_one(convert_row_to_text(x))

    def _tokenize_many(self, X):
        return super()._tokenize_many(list(map(convert_row_to_text, X.to_dict("records"))))


def iter_skipped_checks():
    for model in ESTIMATORS:
        checks_by_name = {check.__name__: check for check in checks.yield_checks(model)}
        for name in sorted(
            checks_by_name.keys() & model._unit_test_skips() - {"check_learn_one_constant"}
        ):
            yield pytest.param(model, checks_by_name[name], id=f"{model}-{len(model.scale)}-{name}")


@pytest.mark.parametrize(("model", "check"), list(iter_skipped_checks()))
def test_skipped_check_passes_on_rated_data(model, check, reviews):
    if isinstance(model, sfs.ReviewRater):
        model = RowInputRater(**model._get_params())
    assert isinstance(check, functools.partial)
    check.func(model.clone(), list(generate_rated_rows(model, reviews)))


@pytest.mark.parametrize("model", ESTIMATORS[1:], ids=str)
def test_learning_constant_review_is_stable(model):
    """river's check_learn_one_constant, with a label that is on the scale."""
    model, rating = model.clone(), model.scale[-1]
    x = "a repeated document" if isinstance(model, sfs.ReviewRater) else {"a": 1, "b": 2}
    for _ in range(1_024):
        model.learn_one(x, rating)
    if isinstance(model, sfs.TermSelector):
        assert model.counts("a")[-1] == 1_024
    elif isinstance(model, sfs.PRank):
        assert model.predict_one(x) == rating
    else:
        assert model.predict_proba_one(x)[rating] == 1
