"""The statistics in which the scoring formulas are written.

Arrays are indexed by class, then by term, and contain only the classes that have a review.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IndexArray, IntArray, kernel
from stream_fs.counts.cells import COUNT, MEAN, SQUARES
from stream_fs.counts.sample import ReviewSample
from stream_fs.counts.table import TermTable
from stream_fs.scale import Scale


@dataclass(frozen=True, eq=False)
class Tuning:
    """The inputs of a method besides the counts. Auxiliary learners can supply each.

    Attributes
    ----------
    exponents
        The exponent of IDF in each score that the method uses.
    shares
        The weights of a rank merge's two scores, which sum to 1.
    pool, effects
        The term ids of an auxiliary learner, and what each adds to its logits, by class and term.
    """

    exponents: tuple[float, ...]
    shares: tuple[float, ...] = (0.5, 0.5)
    pool: IntArray = field(default_factory=lambda: np.zeros(0, np.int64), repr=False)
    effects: FloatMatrix = field(default_factory=lambda: np.zeros((0, 0)), repr=False)


class ClassStats:
    """Per-class statistics. For an unsupervised method, the unrated reviews are one more class.

    Attributes
    ----------
    seen
        The index of each class that has a review.
    sizes, total
        N_j as a column, and N.
    """

    def __init__(
        self,
        table: TermTable,
        scale: Scale,
        tuning: Tuning,
        errors: FloatMatrix | None,
        rated_only: bool,
    ) -> None:
        self.seen: IntArray = np.flatnonzero(table.totals[:-1] if rated_only else table.totals)
        self.sizes: FloatMatrix = table.totals[self.seen, None]
        self.total: FloatArray = sum_classes(self.sizes)
        self.tuning = tuning
        self._scale, self._errors = scale, errors

    @cached_property
    def r(self) -> FloatMatrix:
        """r_j, the positions, as a column."""
        return self._scale.positions[self.seen, None]

    @cached_property
    def errors(self) -> FloatMatrix:
        """E(r_i, r_j), by true class i and predicted class j."""
        errors = self._scale.distances if self._errors is None else self._errors
        return errors[np.ix_(self.seen, self.seen)]


class TermStats:
    """The statistics of the terms to score. A selector creates it, and passes it to the method.

    Each array has one column per term. Those whose symbol has a j also have one row per class that
    has a review.

    Parameters
    ----------
    table
        The model's internal counts.
    classes
        The statistics that all terms share: `total` is the number of reviews N, and the columns
        `sizes` and `r` have each class's number of reviews N_j and its position.
    ids
        The internal ids of the terms.

    Examples
    --------
    >>> import stream_fs as sfs
    >>> def score_complaints(terms: sfs.TermStats):
    ...     return terms.classes.r.max() - terms.mean_position
    >>> model = sfs.ReviewRater(score_complaints, k=1, ngrams=1)
    >>> model.learn_many(["Seam tore", "Seam held"] * 2, [1, 5] * 2)
    >>> model.selector.refresh().terms
    ('tore',)
    """

    def __init__(self, table: TermTable, classes: ClassStats, ids: IntArray) -> None:
        self.classes, self.ids = classes, ids
        self._table = table

    def select_columns(self, columns: IntArray) -> TermStats:
        """Return the statistics of a subset of the terms."""
        return TermStats(self._table, self.classes, self.ids[columns])

    def sort_ids(self, ids: IntArray) -> IntArray:
        """Return internal ids in code point order of their terms."""
        return self._table.vocabulary.sort_ids(ids)

    @property
    def sample(self) -> tuple[IndexArray, FloatArray, IntArray, FloatArray]:
        """The sampled reviews: their concatenated ids and frequencies, lengths and weights."""
        ids, tf, lengths, weights = (self._table.sample or ReviewSample()).get_packed()
        return ids, tf, lengths, weights * self._table.clock.unit

    @cached_property
    def terms(self) -> list[str]:
        """The terms, as strings."""
        return self._table.vocabulary.get_terms(self.ids)

    @cached_property
    def n(self) -> FloatMatrix:
        """n_j, the number of reviews of the class that contain the term."""
        return self._table.get_field(COUNT, self.ids, self.classes.seen)

    @cached_property
    def _nonzero_means(self) -> FloatMatrix:
        return self._table.get_field(MEAN, self.ids, self.classes.seen)

    @cached_property
    def df(self) -> FloatArray:
        """The number of reviews that contain the term."""
        return sum_classes(self.n)

    @cached_property
    def mean_position(self) -> FloatArray:
        """μ, the mean position of the reviews that contain the term."""
        return sum_classes(self.n * self.classes.r) / self.df

    @cached_property
    def tf_means(self) -> FloatMatrix:
        """m_j, the mean frequency over all reviews of the class, zeros included."""
        return np.asarray(self._nonzero_means * (self.n / self.classes.sizes))

    @cached_property
    def tf_mean(self) -> FloatArray:
        """m, the mean frequency over all reviews."""
        return sum_classes(self._nonzero_means * self.n) / self.classes.total

    @cached_property
    def tf_variances(self) -> FloatMatrix:
        """v_j, the variance of the frequency over all reviews of the class, zeros included."""
        # Chan's formula combines the non-zero frequencies with the zeros.
        between = self._nonzero_means * self.tf_means * (self.classes.sizes - self.n)
        within = self._table.get_field(SQUARES, self.ids, self.classes.seen)
        return np.asarray((within + between) / self.classes.sizes)


def sum_classes(values: FloatMatrix) -> FloatArray:
    """Sum the rows in order, whatever the shape, so that equal counts give identical results."""
    total = np.zeros(values.shape[1:])
    for row in values:
        total += row
    return total


@kernel
def mix_classes(counts: FloatMatrix, weights: FloatMatrix) -> FloatMatrix:
    """Return Σ_i counts_i·weights[i, j] for each j. Unlike BLAS, it sums in class order."""
    mixed = np.zeros((weights.shape[1], counts.shape[1]))
    for i in range(len(counts)):
        for j in range(len(mixed)):
            weight, source, target = weights[i, j], counts[i], mixed[j]
            for term in range(len(source) if weight else 0):
                target[term] += weight * source[term]
    return mixed


def safe_divide(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    """Divide, with the result 0 where `denominator` is 0."""
    return np.asarray(numerator / np.where(denominator == 0, np.inf, denominator))


def safe_subtract(left: FloatArray, right: FloatArray) -> FloatArray:
    """Subtract, with the result 0 for a difference within rounding error, so that ties remain."""
    difference = left - right
    return np.asarray(difference * (np.abs(difference) > 1e-12 * np.abs(left)))


def align_scores(terms: TermStats, ids: IntArray, scores: FloatArray) -> FloatMatrix:
    """Return one ranking of `terms`, with `scores` for those in `ids` and NaN for the rest."""
    scores_by_id = np.full(ids.max(initial=-1) + 2, np.nan)
    scores_by_id[ids] = scores
    return scores_by_id.take(terms.ids, mode="clip")[None]
