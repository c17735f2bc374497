"""Raw text to rating in one estimator."""

import numpy as np

from stream_fs.config import (
    ErrorLike,
    Exponent,
    MaxTerms,
    MethodLike,
    Objective,
    RefreshEvery,
    SelectionConfig,
    StopWords,
    document_parameters,
)
from stream_fs.containers.state import State
from stream_fs.counts.clock import HalfLife
from stream_fs.engine.architecture import Architecture
from stream_fs.engine.core import Engine
from stream_fs.errors import SettingError
from stream_fs.estimators.parameters import (
    OnRefresh,
    Parameter,
    SelectionParameters,
    TextParameters,
)
from stream_fs.estimators.prediction import SoftmaxClassifier
from stream_fs.estimators.predictor import Predictor
from stream_fs.estimators.selector import TermSelector
from stream_fs.scale import FIVE_STARS, ScaleLike
from stream_fs.text.spans import pack_strings
from stream_fs.text.tokenizer import TokenizerFunction


@document_parameters()
class ReviewRater(TextParameters, SelectionParameters, SoftmaxClassifier):
    """Tokenizes reviews, keeps the best terms selected, and predicts ratings from them.

    It does the work of `BagOfTerms | TermSelector | OrdinalClassifier`, faster and with a lower
    error. `mutate` changes any parameter of a trained model except `scale`, `ngrams`, `on`,
    `tokenizer` and `sample_size`.

    Examples
    --------
    >>> model = ReviewRater()
    >>> model.learn_one("Not worth the money", 1)
    >>> model.learn_one("Lovely, soft and warm", 5)
    >>> model.predict_many(["So soft", "Not worth it"])
    [5, 1]
    """

    emphasis = Parameter[bool]()
    timestamp_column = Parameter[str | None]()

    def __init__(
        self,
        method: MethodLike = "rr-igor",
        k: int = 10_000,
        scale: ScaleLike = FIVE_STARS,
        ngrams: int = 2,
        *,
        objective: Objective = "macro",
        on: str | None = None,
        tokenizer: TokenizerFunction | None = None,
        fraction: float | None = None,
        a: Exponent = None,
        error: ErrorLike = None,
        min_df: float = 2,
        stop_words: StopWords = "auto",
        refresh_every: RefreshEvery = "auto",
        on_refresh: OnRefresh = None,
        max_terms: MaxTerms = "auto",
        half_life: HalfLife = None,
        sample_size: int | None = None,
        emphasis: bool = True,
        timestamp_column: str | None = None,
    ) -> None:
        self.engine = Engine(SelectionConfig.from_arguments(locals()), Architecture([({}, [None])]))
        self._selector = TermSelector.from_engine(self.engine)

    @property
    def selector(self) -> TermSelector:
        """The model's selector. It shares the model's counts, snapshots and parameters."""
        return self._selector

    def merge(self, other: ReviewRater) -> None:
        """Add the counts and errors of a rater of other reviews, and average the weights."""
        if not isinstance(other, ReviewRater) or other is self:
            raise SettingError("a ReviewRater can be merged with another ReviewRater only")
        self.selector.merge(other.selector)

    def export(self) -> Predictor:
        """Return a small model with the selected terms that are at or above `min_df` now.

        Without a snapshot, it has the terms that a refresh would select; this model is unchanged.
        """
        with self.engine.lock:
            names = "scale", "ngrams", "objective", "on", "tokenizer", "emphasis"
            parameters = {name: getattr(self, name) for name in names}
            learner = self.engine.selections[0].export_learner()
            terms = self.engine.vocabulary.get_terms(learner.get_feature_ids())
            learner_state, review_count = learner.get_state(), self.n_reviews
        predictor = Predictor(**parameters)
        predictor.engine.clock.advance(review_count)
        predictor.engine.vocabulary.add_packed(*pack_strings(terms))
        predictor.learner.set_state(learner_state | {"term_ids": np.arange(len(terms))})
        return predictor

    def get_state(self) -> State:
        """Return the learned state, as a model file stores it."""
        return self.selector.get_state()

    def set_state(self, state: State) -> None:
        """Load the result of `get_state` into a new rater with the same parameters."""
        self.selector.set_state(state)
