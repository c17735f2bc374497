"""The prediction methods that the classifiers, the rater and the predictor share."""

from collections.abc import Callable, Iterable
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray
from river import base

from stream_fs.compiled.jit import IntArray
from stream_fs.config import Objective
from stream_fs.containers.outputs import (
    DataFrame,
    Series,
    Tabular,
    format_probabilities,
    format_ratings,
)
from stream_fs.counts.hash_index import EncodedBatch
from stream_fs.estimators import conformance
from stream_fs.estimators.base import EngineEstimator, LabelColumn, Ratings, Timestamps, Weights
from stream_fs.estimators.parameters import Parameter, ScaleParameter
from stream_fs.evaluation import Evaluation
from stream_fs.learners.linear import LinearLearner
from stream_fs.learners.softmax import OrdinalSoftmax
from stream_fs.scale import Rating

type Predictions = list[Rating] | NDArray[Any] | Series
type Probabilities = list[dict[Rating, float]] | NDArray[np.float64] | DataFrame


class RatingClassifier[L: LinearLearner](ScaleParameter, EngineEstimator, base.Classifier):
    """Predicts ratings. A batch's results come in the kind of container that it came in."""

    objective = Parameter[Objective]()

    @property
    def learner(self) -> L:
        """The internal learner."""
        return self.engine.learner  # type: ignore[return-value]

    @property
    def evaluation(self) -> Evaluation:
        """The error over all reviews learned, each predicted just before it was learned."""
        with self.engine.lock:
            return self.learner.get_evaluation()

    @property
    def rolling_evaluation(self) -> Evaluation:
        """Like `evaluation`, over the last 3,000 reviews."""
        with self.engine.lock:
            return self.learner.get_rolling_evaluation()

    def predict_one(self, x: Any, **kwargs: Any) -> Rating:  # type: ignore[override]
        """Return the rating that minimises the expected error under `objective`."""
        learner = self.learner
        return learner.scale.ratings[
            self.engine.query(learner.predict, self._tokenize_one(x)).item()
        ]

    @overload
    def predict_many(self, X: NDArray[Any]) -> NDArray[Any]: ...
    @overload
    def predict_many(self, X: Tabular) -> Series: ...
    @overload
    def predict_many(self, X: Iterable[Any]) -> list[Rating]: ...
    def predict_many(self, X: Any) -> Predictions:
        """Return each review's rating."""
        return self._format_ratings(X, self._query_many(self.learner.predict, X))

    @overload
    def predict_then_learn_many(
        self, X: NDArray[Any], y: Ratings, w: Weights = None, **metadata: Any
    ) -> NDArray[Any]: ...
    @overload
    def predict_then_learn_many(
        self, X: Tabular, y: Ratings, w: Weights = None, **metadata: Any
    ) -> Series: ...
    @overload
    def predict_then_learn_many(
        self, X: Iterable[Any], y: Ratings, w: Weights = None, **metadata: Any
    ) -> list[Rating]: ...
    def predict_then_learn_many(  # type: ignore[misc]
        self,
        X: Any,
        y: Ratings,
        w: Weights = None,
        t: Timestamps = None,
        review_id: LabelColumn = None,
        group: LabelColumn = None,
    ) -> Predictions:
        """Learn as `learn_many` does, and return the rating predicted just before each review.

        A duplicate is predicted too, but not learned.
        """
        batch, engine = self._read_batch(X, y, w, t, review_id, group), self.engine
        if batch.keys is None:
            return self._format_ratings(X, self.learn_batch(batch))
        parts: list[IntArray] = []
        for is_duplicate, reviews in batch.split_runs(engine.keys.find_duplicates(batch.keys)):
            if is_duplicate:
                parts += (
                    engine.query(self.learner.predict, each) for each in engine.tokenize(reviews)
                )
            parts += self.learn_batch(reviews)
        return self._format_ratings(X, parts)

    def _query_many[T](self, function: Callable[[EncodedBatch], T], X: Any) -> list[T]:
        return [self.engine.query(function, chunk) for chunk in self._tokenize_many(X)]

    def _format_ratings(self, X: Any, parts: list[IntArray]) -> Predictions:
        return format_ratings(X, self.config.scale, np.concatenate([np.zeros(0, np.int64), *parts]))

    @property
    def _multiclass(self) -> bool:
        return len(self.config.scale) > 2

    def _unit_test_skips(self) -> set[str]:
        if not self.config.scale.accepts_bools:
            return {*conformance.NUMERIC_DATA_CHECKS, *conformance.CONSTANT_LABEL_CHECKS}
        return set(conformance.NUMERIC_DATA_CHECKS if self._reads_text else ())


class SoftmaxClassifier(RatingClassifier[OrdinalSoftmax]):
    """A rating classifier that also gives probabilities and explanations."""

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Rating, float]:  # type: ignore[override]
        """Return each rating's probability, under the class frequencies of the stream."""
        learner = self.learner
        [row] = self.engine.query(learner.predict_probabilities, self._tokenize_one(x)).tolist()
        return dict(zip(learner.scale.ratings, row, strict=True))

    @overload
    def predict_proba_many(self, X: NDArray[Any]) -> NDArray[np.float64]: ...
    @overload
    def predict_proba_many(self, X: Tabular) -> DataFrame: ...
    @overload
    def predict_proba_many(self, X: Iterable[Any]) -> list[dict[Rating, float]]: ...
    def predict_proba_many(self, X: Any) -> Probabilities:
        """Return each review's probabilities: dicts for a list, or else one column per rating."""
        scale, parts = self.config.scale, self._query_many(self.learner.predict_probabilities, X)
        return format_probabilities(X, scale, np.concatenate([np.zeros((0, len(scale))), *parts]))

    def explain_one(self, x: Any) -> dict[str, float]:
        """Return the contribution of each known, selected term, the largest magnitude first.

        A contribution is the change in the expected rating, in the scale's units, when the term's
        weights are added to those of the review's other terms.
        """
        return self.engine.query(self.learner.compute_contributions, self._tokenize_one(x))
