"""Ordinal metrics for river's evaluator."""

from typing import Any

import numpy as np
from river import metrics

from stream_fs.config import document_parameters
from stream_fs.containers.inputs import validate_weight
from stream_fs.evaluation import Evaluation
from stream_fs.scale import FIVE_STARS, Scale, ScaleLike

__all__ = ["MacroMAE", "MicroMAE", "QuadraticKappa"]

_document_metric = document_parameters(
    cm="A river `ConfusionMatrix` to share with other metrics. None creates a new one."
)


class _OrdinalMetric(metrics.base.MultiClassMetric):
    """A metric over river's confusion matrix. A pair that contains None is ignored."""

    _fmt = ".4f"

    def __init__(
        self, scale: ScaleLike = FIVE_STARS, cm: metrics.ConfusionMatrix | None = None
    ) -> None:
        super().__init__(cm)
        self._scale = Scale(scale)
        self.scale = self._scale.declared
        self._max_reverted_weight = 0.0

    def update(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        if self._is_rated_pair(y_true, y_pred):
            super().update(y_true, y_pred, validate_weight(w))

    def revert(self, y_true: Any, y_pred: Any, w: float = 1.0) -> None:
        if self._is_rated_pair(y_true, y_pred):
            super().revert(y_true, y_pred, validate_weight(w))
            self._max_reverted_weight = max(self._max_reverted_weight, float(w))

    def _is_rated_pair(self, y_true: Any, y_pred: Any) -> bool:
        return max(self._scale.get_class_index(y_true), self._scale.get_class_index(y_pred)) < len(
            self._scale
        )

    def _get_evaluation(self) -> Evaluation:
        ratings, cells = self._scale.ratings, self.cm.data
        rows: list[dict[Any, float]] = [cells.get(true) or {} for true in ratings]
        confusion = np.array([[row.get(predicted, 0.0) for predicted in ratings] for row in rows])
        # Reverting fractional weights leaves rounding residue, which would keep a rating that has
        # left a rolling window in the macro average.
        confusion[confusion < 1e-10 * self._max_reverted_weight] = 0
        return Evaluation(confusion, self._scale)

    @property
    def bigger_is_better(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"{type(self).__name__}: {self.get():{self._fmt}}"


@_document_metric
class MacroMAE(_OrdinalMetric):
    """The mean absolute error within each true rating, averaged over the ratings that occur.

    Examples
    --------
    >>> metric = MacroMAE()
    >>> for rating in (1, 2, 3, 4, 5, 5, 5):
    ...     metric.update(rating, 3)
    >>> metric
    MacroMAE: 1.2000
    """

    def get(self) -> float:
        return self._get_evaluation().macro_mae


@_document_metric
class MicroMAE(_OrdinalMetric):
    """The mean absolute distance between the predicted and the true rating.

    Examples
    --------
    >>> metric = MicroMAE()
    >>> for rating in (1, 2, 3, 4, 5, 5, 5):
    ...     metric.update(rating, 3)
    >>> metric
    MicroMAE: 1.4286
    """

    def get(self) -> float:
        return self._get_evaluation().micro_mae


@_document_metric
class QuadraticKappa(_OrdinalMetric):
    """Cohen's kappa with squared distances as weights: 1 is perfect, 0 is chance.

    Examples
    --------
    >>> metric = QuadraticKappa()
    >>> for rating, predicted in ((1, 1), (3, 4), (5, 5)):
    ...     metric.update(rating, predicted)
    >>> metric
    QuadraticKappa: 0.9412
    """

    def get(self) -> float:
        return self._get_evaluation().quadratic_kappa

    @property
    def bigger_is_better(self) -> bool:
        return True
