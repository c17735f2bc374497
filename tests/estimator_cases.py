"""The registry of estimator configurations, with one adapter interface over all of them.

A test that must hold for every estimator takes a `case` argument::

    @parametrize_cases(lambda case: case.is_trainable)
    def test_training_is_deterministic(case):
        reviews = generate_reviews(100)
        assert case.get_state(case.train(reviews)) == case.get_state(case.train(reviews))
"""

import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest
from marks import mark_slow_except
from review_generators import generate_reviews_with_unique_terms
lazy import sklearn.base

import stream_fs as sfs
lazy from stream_fs.integrations.sklearn import ReviewClassifier, SelectTerms

RATINGS = (1, 2, 3, 4, 5)
HASHED_COLUMN_COUNT = 64


class Review(NamedTuple):
    text: str
    rating: int | None
    weight: float = 1.0


@cache
def generate_reviews(review_count, seed=0):
    """Return reviews with fractional weights and a unique term each. Every ninth is unrated."""
    texts, ratings = generate_reviews_with_unique_terms(review_count, seed)
    return tuple(
        Review(text, rating if index % 9 else None, 0.3 + index % 3)
        for index, (text, rating) in enumerate(zip(texts, ratings, strict=True))
    )


PROBE_TEXTS = ("", "Excellent, it is perfect", "Terrible and useless", "It is okay. Good. a b")


def serialize_model(model):
    """Return the content of the model file that `save` writes for `model`."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "model.sfs"
        sfs.save(model, path)
        return path.read_bytes()


@dataclass(frozen=True)
class EstimatorCase:
    """An estimator configuration and its adapter. The defaults fit a classifier of raw text.

    Attributes
    ----------
    name
        The test id.
    create
        Returns a new model.
    is_trainable
        Whether `learn_many` changes the model.
    is_batch_invariant
        Whether the trained model is independent of the batch boundaries.
    supports_predict, supports_save, supports_merge, supports_clone
        Whether the estimator has the operation. A transformer's prediction is its transform.
    """

    name: str
    create: Callable[[], Any]
    is_trainable: bool = True
    is_batch_invariant: bool = True
    supports_predict: bool = True
    supports_save: bool = True
    supports_merge: bool = False
    supports_clone: bool = True

    def convert_texts(self, texts):
        """Return `texts` as the estimator's X."""
        return list(texts)

    def convert_reviews(self, reviews):
        """Return `reviews` as the estimator's (X, y, w)."""
        return (
            self.convert_texts([review.text for review in reviews]),
            [review.rating for review in reviews],
            [review.weight for review in reviews],
        )

    def train(self, reviews):
        """Return a new model that has learned `reviews` in one call."""
        model = self.create()
        self.learn_many(model, reviews)
        return model

    def learn_many(self, model, reviews):
        model.learn_many(*self.convert_reviews(reviews))

    def process_one(self, model, review):
        """Learn `review` by the single-review API. Return `process_many`'s result for it."""
        [x] = self.convert_texts([review.text])
        prediction = model.predict_one(x)
        model.learn_one(x, review.rating, w=review.weight)
        return [prediction]

    def process_many(self, model, reviews):
        """Learn `reviews`. Return the prediction made before each, or [] if there are none."""
        return model.predict_then_learn_many(*self.convert_reviews(reviews))

    def predict_one(self, model, text):
        """Return the complete output for `text`: the rating and any probabilities."""
        [x] = self.convert_texts([text])
        return model.predict_one(x), model.predict_proba_one(x)

    def predict_many(self, model, texts):
        """Return `predict_one`'s result for each text, computed by the batch API."""
        X = self.convert_texts(texts)
        return list(zip(model.predict_many(X), model.predict_proba_many(X), strict=True))

    def get_state(self, model):
        """Return a value that is equal for two models if their parameters and state are equal."""
        # The predictions detect state that the model file omits.
        return {
            "repr": repr(model),
            "predictions": self.predict_many(model, PROBE_TEXTS),
            "model_file": serialize_model(model),
        }

    def clone(self, model):
        """Return an untrained model with the parameters of `model`."""
        return model.clone()


class RaterCase(EstimatorCase):
    def get_selector(self, model):
        return model.selector


class TermCountsCase(EstimatorCase):
    """The adapter for estimators whose input is term counts."""

    def convert_texts(self, texts):
        return sfs.BagOfTerms().transform_many(list(texts))


class RatingOnlyMixin(EstimatorCase):
    """For classifiers without probabilities."""

    def predict_one(self, model, text):
        return model.predict_one(*self.convert_texts([text]))

    def predict_many(self, model, texts):
        return model.predict_many(self.convert_texts(texts))


class TransformerMixin(EstimatorCase):
    """For estimators whose output is term counts."""

    def predict_one(self, model, text):
        return model.transform_one(*self.convert_texts([text]))

    def predict_many(self, model, texts):
        return model.transform_many(self.convert_texts(texts))


class LearnOnlyMixin(EstimatorCase):
    """For estimators without `predict_then_learn_many`."""

    def process_one(self, model, review):
        self.learn_many(model, [review])
        return []

    def process_many(self, model, reviews):
        self.learn_many(model, reviews)
        return []


class PRankCase(RatingOnlyMixin, TermCountsCase):
    pass


class SelectorCase(LearnOnlyMixin, TransformerMixin, TermCountsCase):
    def process_one(self, model, review):
        model.learn_one(*self.convert_texts([review.text]), review.rating, review.weight)
        return []

    def get_selector(self, model):
        return model


class PredictorCase(EstimatorCase):
    """The adapter for estimators that do not learn: processing a review only predicts it."""

    def learn_many(self, model, reviews):
        pass

    def process_one(self, model, review):
        return [self.predict_one(model, review.text)]

    def process_many(self, model, reviews):
        return self.predict_many(model, [review.text for review in reviews])


class BagCase(TransformerMixin, PredictorCase):
    pass


class PipelineCase(LearnOnlyMixin):
    def learn_many(self, model, reviews):
        X, y, w = self.convert_reviews(reviews)
        model.learn_many(X, y, w=w)

    def process_one(self, model, review):
        model.learn_one(review.text, review.rating, w=review.weight)
        return []


class PRankPipelineCase(RatingOnlyMixin, PipelineCase):
    pass


class ComparisonCase(LearnOnlyMixin):
    def get_state(self, model):
        confusions = {
            (method, k): evaluation.confusion.tolist()
            for method, evaluations in model.results.items()
            for k, evaluation in evaluations.items()
        }
        return {"reviews": model.n_reviews, "terms": model.n_terms, "confusions": confusions}


class SklearnCase(LearnOnlyMixin):
    def learn_many(self, model, reviews):
        # By scikit-learn's convention, an empty batch or an all-zero sample_weight is an error.
        if weighted_reviews := [review for review in reviews if review.weight]:
            X, y, w = self.convert_reviews(weighted_reviews)
            model.partial_fit(X, y, classes=RATINGS, sample_weight=w)

    def predict_one(self, model, text):
        return self.predict_many(model, [text])[0]

    def clone(self, model):
        return sklearn.base.clone(model)


class SelectTermsCase(SklearnCase):
    def convert_texts(self, texts):
        """Hash the words, because `partial_fit` requires the same columns in every call."""
        X = np.zeros((len(texts), HASHED_COLUMN_COUNT))
        for row_index, text in enumerate(texts):
            for word in text.split():
                X[row_index, zlib.crc32(word.encode()) % HASHED_COLUMN_COUNT] += 1
        return X

    def predict_many(self, model, texts):
        return model.transform(self.convert_texts(texts)).tolist()

    def get_state(self, model):
        state = {"parameters": model.get_params()}
        if hasattr(model, "selector_"):
            # Each `partial_fit` refreshes, so the snapshot's version depends on the call count.
            selector = model.selector_
            state |= {
                "reviews": selector.n_reviews,
                "order": model.order_.tolist(),
                "scores": selector.snapshot.scores,
                "counts": [selector.counts(column) for column in range(HASHED_COLUMN_COUNT)],
            }
        return state


class ReviewClassifierCase(SklearnCase):
    def predict_many(self, model, texts):
        X = self.convert_texts(texts)
        return list(zip(model.predict(X).tolist(), model.predict_proba(X).tolist(), strict=True))

    def get_state(self, model):
        state = {"parameters": model.get_params()}
        if hasattr(model, "rater_"):
            state |= {
                "predictions": self.predict_many(model, PROBE_TEXTS),
                "model_file": serialize_model(model.rater_),
            }
        return state


def compute_squared_error(true_position, predicted_position):
    return (true_position - predicted_position) ** 2


def create_predictor():
    rater = sfs.ReviewRater(k=40, ngrams=3, objective="micro")
    rater.learn_many(*generate_reviews_with_unique_terms(100))
    return rater.export()


def create_rater_case(name, *args, **kwargs):
    factory = partial(sfs.ReviewRater, *args, **kwargs)
    return RaterCase(f"rater-{name}", factory, supports_merge=True)


def create_selector_case(name, *args, **kwargs):
    factory = partial(sfs.TermSelector, *args, **kwargs)
    return SelectorCase(f"selector-{name}", factory, supports_merge=True)


CASES = (
    BagCase("bag", partial(sfs.BagOfTerms, 3), is_trainable=False),
    create_selector_case("frequent_refresh", "fsatd", 4, refresh_every=3),
    create_selector_case("max_terms", k=1, max_terms=4),
    create_selector_case("max_terms-half_life", k=1, max_terms=4, half_life=3),
    TermCountsCase("classifier", sfs.OrdinalClassifier),
    TermCountsCase(
        "classifier-max_terms-half_life",
        partial(sfs.OrdinalClassifier, max_terms=150, half_life=70),
    ),
    PRankCase("prank-max_terms", partial(sfs.PRank, max_terms=150)),
    create_rater_case("default"),
    create_rater_case("frequent_refresh", k=4, refresh_every=3),
    create_rater_case("micro", "rr-fsatd", np.int64(25), objective="micro", stop_words={"it"}),
    create_rater_case("manual_refresh", refresh_every=None, scale={r: r * r for r in RATINGS}),
    create_rater_case("max_terms", k=20, max_terms=150),
    create_rater_case("half_life", refresh_every=None, max_terms=150, half_life=1.5),
    create_rater_case("auxiliary_pool", "learned", 9),
    create_rater_case("auxiliary_pool-max_terms", "learned", 20, max_terms=150),
    create_rater_case(
        "auxiliary_rank_merge", "rr-rankmerge-w", 9, a="auto", error=compute_squared_error
    ),
    create_rater_case(
        "auxiliary_exponent-half_life", "rr-ac-idf", 20, a="auto", max_terms=150, half_life=70
    ),
    create_rater_case("sample-labels", "dvs", 25, sfs.Labels(RATINGS), sample_size=100),
    create_rater_case("sample-half_life", "dvs", 20, max_terms=150, half_life=20, sample_size=30),
    PredictorCase("predictor", create_predictor, is_trainable=False),
    ComparisonCase(
        "comparison",
        partial(sfs.Comparison, ["rr-igor", "learned"], [5, 20], max_terms=150),
        supports_predict=False,
        supports_save=False,
        supports_clone=False,
    ),
    PipelineCase("pipeline", lambda: sfs.BagOfTerms() | sfs.OrdinalClassifier()),
    # river's `Pipeline.learn_many` transforms a whole batch before the selector learns it.
    PipelineCase(
        "pipeline-selector",
        lambda: sfs.BagOfTerms(3) | sfs.TermSelector("fsatd", 25) | sfs.OrdinalClassifier(),
        is_batch_invariant=False,
    ),
    PRankPipelineCase(
        "pipeline-selector-prank",
        lambda: sfs.BagOfTerms() | sfs.TermSelector("laplacian", 25) | sfs.PRank(),
        is_batch_invariant=False,
    ),
    SelectTermsCase("sklearn-selector", lambda: SelectTerms(k=20), supports_save=False),
    ReviewClassifierCase("sklearn-classifier", lambda: ReviewClassifier(k=50), supports_save=False),
)
CASES_BY_NAME = {case.name: case for case in CASES}


def parametrize_cases(predicate=lambda case: True, *, quick_names=None):
    """Parametrize a test's `case` argument over the cases that satisfy `predicate`.

    If `quick_names` is given, all other cases are marked slow.
    """
    cases = [case for case in CASES if predicate(case)]
    assert cases, "predicate matches no case"
    if quick_names is not None:
        cases = mark_slow_except(cases, [CASES_BY_NAME[name] for name in quick_names])
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)
