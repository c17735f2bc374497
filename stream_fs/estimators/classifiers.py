"""The ordinal learners as steps of a river pipeline."""

from stream_fs.config import Config, MaxTerms, Objective, document_parameters
from stream_fs.counts.clock import HalfLife
from stream_fs.engine.architecture import Architecture
from stream_fs.engine.core import Engine
from stream_fs.estimators.base import EngineEstimator
from stream_fs.estimators.parameters import RetentionParameters
from stream_fs.estimators.prediction import RatingClassifier, SoftmaxClassifier
from stream_fs.learners.linear import LinearLearner
from stream_fs.learners.prank import ThresholdPerceptron
from stream_fs.learners.softmax import OrdinalSoftmax
from stream_fs.scale import FIVE_STARS, ScaleLike


class _CountsClassifier(RetentionParameters, EngineEstimator):
    """A classifier of term counts. It has its own vocabulary, in which every term is a feature."""

    _learner_type: type[LinearLearner]
    _reads_text = False

    def __init__(
        self,
        scale: ScaleLike = FIVE_STARS,
        objective: Objective = "macro",
        *,
        max_terms: MaxTerms = "auto",
        half_life: HalfLife = None,
    ) -> None:
        config = Config.from_arguments(locals())
        self.engine = Engine(config, Architecture(learner_type=self._learner_type))


@document_parameters()
class OrdinalClassifier(_CountsClassifier, SoftmaxClassifier):
    """Predicts a rating and its probabilities from term counts, and learns online.

    Examples
    --------
    >>> model = OrdinalClassifier(scale=("bad", "good"))
    >>> model.learn_many([{"torn": 1}, {"soft": 2}], ["bad", "good"])
    >>> model.predict_many([{"soft": 1}, {"torn": 1}])
    ['good', 'bad']
    """

    _learner_type = OrdinalSoftmax


@document_parameters(
    scale="The ratings in order: numbers, names, or a mapping of names to positions.",
    objective='"micro" is the published algorithm. "macro" takes larger steps for rarer ratings.',
)
class PRank(_CountsClassifier, RatingClassifier[ThresholdPerceptron]):
    """The ordinal perceptron of Crammer and Singer (2001), as a baseline. It has no probabilities.

    Examples
    --------
    >>> model = PRank(scale=("bad", "good"))
    >>> model.learn_many([{"torn": 1}, {"soft": 2}] * 9, ["bad", "good"] * 9)
    >>> model.predict_many([{"soft": 1}, {"torn": 1}])
    ['good', 'bad']
    """

    _learner_type = ThresholdPerceptron
