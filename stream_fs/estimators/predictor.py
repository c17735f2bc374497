"""A small model that only predicts."""

from typing import NoReturn

from stream_fs.config import Config, Objective, document_parameters
from stream_fs.engine.architecture import Architecture
from stream_fs.engine.core import Engine
from stream_fs.errors import SettingError
from stream_fs.estimators.parameters import Parameter, TextParameters
from stream_fs.estimators.prediction import SoftmaxClassifier
from stream_fs.learners.softmax import OrdinalSoftmax
from stream_fs.reviews import ReviewBatch
from stream_fs.scale import FIVE_STARS, ScaleLike
from stream_fs.text.tokenizer import TokenizerFunction


@document_parameters()
class Predictor(TextParameters, SoftmaxClassifier):
    """The selected terms and their weights, as `ReviewRater.export` returns them.

    It has no term below the rater's `min_df`. Otherwise it predicts and explains as the rater did
    at the time of the export, after a first refresh if it had none. It cannot learn.

    Examples
    --------
    >>> import stream_fs as sfs
    >>> model = sfs.ReviewRater()
    >>> model.learn_many(["Not worth the money", "Lovely, soft and warm"] * 2, [1, 5] * 2)
    >>> model.export().predict_one("So soft")
    5
    """

    emphasis = Parameter[bool]()

    def __init__(
        self,
        scale: ScaleLike = FIVE_STARS,
        ngrams: int = 2,
        *,
        objective: Objective = "macro",
        on: str | None = None,
        tokenizer: TokenizerFunction | None = None,
        emphasis: bool = True,
    ) -> None:
        config = Config.from_arguments(locals() | {"max_terms": None})
        self.engine = Engine(config, Architecture(learner_type=OrdinalSoftmax, is_frozen=True))

    @property
    def mutable_parameters(self) -> set[str]:
        """The names of the parameters that `mutate` accepts."""
        return {"objective"}

    def learn_batch(self, batch: ReviewBatch) -> NoReturn:
        """Raise `SettingError`, as every learning method of a predictor does."""
        raise SettingError("an exported model only predicts; learn with the model it came from")

    def unlearn_batch(self, batch: ReviewBatch) -> NoReturn:
        """Raise `SettingError`, since a predictor has no counts to subtract from."""
        raise SettingError("unlearn with the model that this one came from, and export it again")
