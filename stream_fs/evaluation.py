"""Ordinal error measures, computed from a confusion matrix."""

import math
from dataclasses import dataclass, replace

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix
from stream_fs.containers.outputs import Backend, DataFrame, create_frame
from stream_fs.display.tables import Rows, format_html_table, format_text_table
from stream_fs.scale import Scale

_MAX_DISPLAYED_CLASSES = 21
_MAX_EXCLUDED_FRACTION = 0.95


def compute_error_sums(confusion: FloatMatrix, scale: Scale) -> FloatMatrix:
    """Return two rows: each true class's total weight, and its sum of absolute errors."""
    return np.array([confusion.sum(axis=1), (confusion * scale.distances).sum(axis=1)])


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The errors of a model's predictions, as its `evaluation` property returns them.

    Each measure is 0 before the first review. `Labels` are all 1 apart, so their MAE is the error
    rate and their kappa is Cohen's unweighted one.

    Predictions inside a run of ratings, as in a sorted stream, are excluded. If too few remain,
    `is_valid` is False and each measure is NaN.

    Parameters
    ----------
    confusion
        The total weight of the reviews by true rating (rows) and predicted rating (columns), in
        scale order.
    scale
        The scale that labels the rows and columns.
    excluded
        The total weight, by true rating, of the reviews in runs, which `confusion` omits.

    Examples
    --------
    >>> import stream_fs as sfs
    >>> model = sfs.ReviewRater(scale=("bad", "good"))
    >>> model.learn_many(["Torn at once", "Soft and warm"] * 5, ["bad", "good"] * 5)
    >>> model.evaluation
    macro MAE 0.100, micro MAE 0.100, quadratic kappa 0.800
    true \\ predicted  bad  good
    bad                 5     0
    good                1     4
    """

    confusion: FloatMatrix
    scale: Scale
    excluded: FloatArray | None = None

    @property
    def is_valid(self) -> bool:
        """Whether enough of the reviews came in mixed order for the measures to be meaningful.

        It is False if over 95% of the weight is excluded, or over half of it in total and in each
        of two or more ratings.
        """
        if self.excluded is None:
            return True
        is_sorted = np.count_nonzero(self.excluded > self.confusion.sum(axis=1)) > 1
        return self.excluded_fraction <= (0.5 if is_sorted else _MAX_EXCLUDED_FRACTION)

    @property
    def micro_mae(self) -> float:
        """The mean distance between the predicted and the true position."""
        distance = (self.confusion * self.scale.distances).sum()
        return self._mask_invalid(distance / (self.confusion.sum() or 1))

    @property
    def macro_mae(self) -> float:
        """The mean, over the ratings that occur, of the mean distance within each."""
        sizes, distances = compute_error_sums(self.confusion, self.scale)
        errors = distances[sizes > 0] / sizes[sizes > 0]
        return self._mask_invalid(errors.sum() / max(len(errors), 1))

    @property
    def quadratic_kappa(self) -> float:
        """Cohen's kappa with squared distances as weights: 1 is perfect, 0 is chance."""
        joint, penalties = self.confusion / (self.confusion.sum() or 1), self.scale.distances**2
        expected = (np.outer(joint.sum(axis=1), joint.sum(axis=0)) * penalties).sum()
        return self._mask_invalid(1 - (joint * penalties).sum() / expected if expected else 0.0)

    def to_dict(self) -> dict[str, float | None]:
        """Return `macro_mae`, `micro_mae` and `quadratic_kappa` by name; None unless `is_valid`."""
        names = "macro_mae", "micro_mae", "quadratic_kappa"
        return {name: getattr(self, name) if self.is_valid else None for name in names}

    def to_frame(self, backend: Backend = "pandas") -> DataFrame:
        """Return the confusion matrix, with one row per true and one column per predicted rating.

        pandas labels the rows in its index. "polars" and "pyarrow" get a first column of labels.
        """
        ratings = self.scale.ratings
        if backend != "pandas":
            labels = list(map(str, ratings))
            columns = {f"predicted_{label}": self.confusion[:, j] for j, label in enumerate(labels)}
            return create_frame({"true": labels} | columns, backend)
        frame = create_frame(dict(zip(ratings, self.confusion.T, strict=True)), backend)
        return frame.set_axis(ratings).rename_axis(index="true", columns="predicted")  # type: ignore[union-attr]

    def get_constant_baseline(self) -> Evaluation:
        """Return the evaluation of the constant prediction that has the lowest macro MAE."""
        sizes = self.confusion.sum(axis=1)
        confusion = np.zeros_like(self.confusion)
        confusion[:, self.scale.distances[sizes > 0].sum(axis=0).argmin()] = sizes
        return replace(self, confusion=confusion)

    @property
    def excluded_fraction(self) -> float:
        """The fraction of the total weight that came in runs, and is left out."""
        weight = 0.0 if self.excluded is None else self.excluded.sum()
        return float(weight / (weight + self.confusion.sum() or 1))

    def _mask_invalid(self, measure: float) -> float:
        return float(measure) if self.is_valid else math.nan

    def _get_table(self) -> tuple[str, Rows]:
        name = self.scale.error_name
        caption = (
            f"macro {name} {self.macro_mae:.3f}, micro {name} {self.micro_mae:.3f}, "
            f"quadratic kappa {self.quadratic_kappa:.3f}"
        )
        if fraction := self.excluded_fraction:
            runs = f"{fraction:.1%} of the reviews came in runs of ratings"
            caption = (
                f"{caption}; {runs} and are excluded"
                if self.is_valid
                else f"not valid: {runs}, as in a stream sorted by rating"
            )
        ratings = self.scale.ratings[:_MAX_DISPLAYED_CLASSES]
        if len(ratings) < len(self.scale):
            caption += f"; the first {len(ratings)} of {len(self.scale):,} classes"
        number_format = ",.3f" if (self.confusion % 1).any() else ",.0f"
        rows = (
            [rating, *(format(weight, number_format) for weight in row[: len(ratings)])]
            for rating, row in zip(ratings, self.confusion, strict=False)
        )
        return caption, [["true \\ predicted", *ratings], *rows]

    def __repr__(self) -> str:
        return format_text_table(*self._get_table())

    def _repr_html_(self) -> str:
        return format_html_table(*self._get_table())
