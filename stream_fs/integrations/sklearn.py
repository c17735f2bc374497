"""Estimators for scikit-learn, on the same kernels as the others."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stream_fs.compiled.jit import FloatArray
from stream_fs.config import (
    ErrorLike,
    Exponent,
    MaxTerms,
    MethodLike,
    Objective,
    RefreshEvery,
    StopWords,
    document_parameters,
)
from stream_fs.containers.inputs import read_column
from stream_fs.errors import InputError, SettingError, quote_value, require_extra
from stream_fs.estimators.rater import ReviewRater
from stream_fs.estimators.selector import TermSelector
from stream_fs.io import ordering
from stream_fs.reviews import ReviewBatch
from stream_fs.scale import FIVE_STARS, Labels, ScaleLike
from stream_fs.scores import METHODS
from stream_fs.text.tokenizer import TokenizerFunction

with require_extra("sklearn", "The scikit-learn estimators"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.feature_selection import SelectorMixin
    from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data


_document_estimator = document_parameters(
    scale="""The ratings in order: numbers, names, a mapping of names to positions, or `Labels`.
    None uses the numbers in y, or the `classes` of `partial_fit`."""
)


@_document_estimator
class SelectTerms(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the k best columns of a matrix of term counts, such as `CountVectorizer` gives.

    Attributes
    ----------
    selector_
        The `TermSelector`, whose terms are the column indices.
    order_
        The selected columns, in selection order.

    Examples
    --------
    >>> X = [[1, 0, 1], [2, 0, 1], [0, 1, 1], [0, 0, 1]]
    >>> SelectTerms(k=1).fit(X, [1, 1, 5, 5]).get_support().tolist()
    [True, False, False]
    """

    def __init__(
        self,
        method: MethodLike = "rr-igor",
        k: int = 10_000,
        scale: ScaleLike | None = None,
        *,
        fraction: float | None = None,
        a: Exponent = None,
        error: ErrorLike = None,
        min_df: float = 2,
        half_life: float | None = None,
        sample_size: int | None = None,
    ) -> None:
        self.method, self.k, self.scale, self.fraction = method, k, scale, fraction
        self.a, self.error, self.min_df = a, error, min_df
        self.half_life, self.sample_size = half_life, sample_size

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Reset the counts, count X and select columns. The unsupervised methods need no y."""
        self.__dict__.pop("selector_", None)
        return self._learn(X, y, y, sample_weight)

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add X to the counts, and select again. A first y within 1 to 5 implies that scale."""
        classes = _infer_classes(y) if classes is None else classes
        return self._learn(X, y, classes, sample_weight)

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> Self:
        selector = getattr(self, "selector_", None)
        validated = validate_data(self, X, y, accept_sparse="csr", reset=selector is None)
        X, y = (validated, [None] * validated.shape[0]) if y is None else validated
        check_non_negative(X, type(self).__name__)
        if selector is None:
            parameters = self.get_params() | {
                "scale": _infer_scale(self.scale, classes, self.method)
            }
            selector = TermSelector(**parameters, max_terms=None, refresh_every=None)
        else:
            _apply_parameters(selector, self.get_params())
        selector.learn_many(X, y, _validate_weights(sample_weight))
        self.selector_, self.order_ = selector, np.array(selector.refresh().terms, dtype=np.int64)
        return self

    def _get_support_mask(self) -> Any:
        check_is_fitted(self, "order_")
        mask = np.zeros(self.n_features_in_, bool)
        mask[self.order_] = True
        return mask

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        method = METHODS.get(self.method) if isinstance(self.method, str) else None
        tags.target_tags.required = method is None or method.supervised
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def score_function(method: MethodLike = "rr-igor", **parameters: Any) -> Callable[..., FloatArray]:
    """Return a `score_func` for `SelectKBest`.

    A method with several rankings has no single score, so its columns get descending numbers in
    selection order. An ineligible column gets NaN, which `SelectKBest` ranks last.

    Parameters
    ----------
    method
        The name of a scoring method, a function from `TermStats` to scores, or a `Method`.
    **parameters
        Further parameters of `SelectTerms`.
    """
    return partial(_compute_scores, SelectTerms(method, fraction=1, **parameters).get_params())


def _compute_scores(parameters: dict[str, Any], X: Any, y: Any = None) -> FloatArray:
    fitted = SelectTerms(**parameters).fit(X, y)
    scores = np.full(fitted.n_features_in_, np.nan)
    snapshot: Any = fitted.selector_.snapshot
    has_several_rankings = fitted.selector_.engine.selections[0].config.scoring.per != "all"
    scores[fitted.order_] = (
        np.arange(len(snapshot), 0, -1) if has_several_rankings else snapshot.scores
    )
    return scores


@_document_estimator
class ReviewClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts ratings from raw texts, in one pass.

    Attributes
    ----------
    rater_
        The `ReviewRater`.
    classes_
        The scale's ratings in sorted order, as scikit-learn expects them.

    Examples
    --------
    >>> model = ReviewClassifier().fit(["Not worth it", "Lovely and soft"], [1, 5])
    >>> model.predict(["So soft"]).tolist()
    [5]
    """

    def __init__(
        self,
        method: MethodLike = "rr-igor",
        k: int = 10_000,
        scale: ScaleLike | None = None,
        ngrams: int = 2,
        *,
        objective: Objective = "macro",
        on: str | None = None,
        tokenizer: TokenizerFunction | None = None,
        fraction: float | None = None,
        a: Exponent = None,
        min_df: float = 2,
        stop_words: StopWords = "auto",
        refresh_every: RefreshEvery = "auto",
        max_terms: MaxTerms = "auto",
        half_life: float | None = None,
        emphasis: bool = True,
    ) -> None:
        self.method, self.k, self.scale, self.ngrams = method, k, scale, ngrams
        self.objective, self.on, self.tokenizer, self.emphasis = objective, on, tokenizer, emphasis
        self.fraction, self.a, self.min_df, self.stop_words = fraction, a, min_df, stop_words
        self.refresh_every, self.max_terms, self.half_life = refresh_every, max_terms, half_life

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new model. Reviews that come sorted by rating are shuffled, with a fixed seed."""
        self.__dict__.pop("rater_", None)
        texts, ratings = read_column(X, self.on), read_column(y)
        rater = self._create_rater(ratings)
        batch = ReviewBatch.from_columns(
            rater.config.scale, texts, ratings, _validate_weights(sample_weight)
        )
        if ordering.is_sorted_by_rating(batch.class_indices):
            batch = batch[np.random.default_rng(0).permutation(len(batch))]
        rater.learn_batch(batch)
        return self._set_rater(rater)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Continue learning, in the given order. A first y within 1 to 5 implies that scale."""
        weights = _validate_weights(sample_weight)
        if (rater := getattr(self, "rater_", None)) is None:
            rater = self._create_rater(_infer_classes(y) if classes is None else classes)
        else:
            _apply_parameters(rater, self.get_params())
        rater.learn_many(X, y, weights)
        return self._set_rater(rater)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the best ratings under `objective`, which need not be the most probable."""
        check_is_fitted(self, "rater_")
        return np.array(self.rater_.predict_many(read_column(X, self.on)), self.classes_.dtype)

    def predict_proba(self, X: Any) -> FloatArray:
        """Return each review's probabilities, in the order of `classes_`."""
        check_is_fitted(self, "rater_")
        rows, ratings = self.rater_.predict_proba_many(read_column(X, self.on)), self.classes_
        return np.array([[row[r] for r in ratings] for row in rows]).reshape(-1, len(ratings))

    def _create_rater(self, classes: Any) -> ReviewRater:
        return ReviewRater(
            **self.get_params() | {"scale": _infer_scale(self.scale, classes, self.method)}
        )

    def _set_rater(self, rater: ReviewRater) -> Self:
        self.rater_: ReviewRater = rater
        self.classes_ = np.sort(list(rater.scale))
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _infer_scale(declared: ScaleLike | None, classes: Any, method: MethodLike) -> ScaleLike:
    """Return the scale for the labels in `classes`. Numbers are sorted; names have no order."""
    if declared is not None or classes is None:
        return FIVE_STARS if declared is None else declared
    distinct = set(read_column(np.asarray(classes, dtype=object))) - {None}
    if len(distinct) < 2:
        raise InputError(f"y has {len(distinct)} class, but a scale needs two; pass scale=")
    if not any(isinstance(each, str) for each in distinct):
        return sorted(distinct)
    if isinstance(method, str) and method in METHODS and METHODS[method].ordinal:
        raise SettingError(
            f"{method} needs the order of {quote_value(sorted(map(str, distinct)))}; pass it as "
            'scale=, or choose a method that ignores order, such as "ig"'
        )
    return Labels(distinct)


def _infer_classes(y: Any) -> Any:
    """Return None, for the default scale, if `y` is within it: a first batch may lack ratings."""
    return None if y is None or set(np.ravel(y).tolist()) <= set(FIVE_STARS) else y


def _validate_weights(sample_weight: Any) -> Any:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight)
    if not weights.any():
        raise InputError("the sample weights are all zero, so there is nothing to learn")
    return weights if weights.ndim else weights.item()


def _apply_parameters(model: TermSelector | ReviewRater, parameters: dict[str, Any]) -> None:
    """Apply the result of `set_params` to a trained model."""
    model.mutate({name: parameters[name] for name in parameters.keys() & model.mutable_parameters})
