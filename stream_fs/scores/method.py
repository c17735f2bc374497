"""A scoring function and the metadata that the selector needs to apply it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IntArray
from stream_fs.scale import Scale
from stream_fs.scores.stats import ClassStats, TermStats

# An assignment, not a `type` statement, because `get_args(Per)` must return the values.
Per = Literal["all", "class", "cut"]


@dataclass(frozen=True)
class Method:
    """A scoring method: a function that scores terms, and how the selector applies it.

    Pass an instance as the `method` of an estimator. A function that returns a single ranking can
    be passed directly.

    Parameters
    ----------
    name
        The name shown in snapshots, reports and error messages.
    score
        A function from `TermStats` to an array of shape (ranking count, term count). Higher is
        better, and NaN excludes a term from that ranking. A single ranking may be one-dimensional.
    per
        The rankings that `score` returns: one in total (`"all"`), one per seen class (`"class"`),
        or one per cut between consecutive seen classes (`"cut"`). Terms are selected from the
        rankings in round-robin order.
    ceiling
        An optional function from `ClassStats` and an array of document frequencies to an upper
        bound, by ranking and df, on the score of any term with at most that df. If `termwise`, a
        refresh uses it to skip rare terms without changing the result.
    termwise
        Whether a term's score is independent of the other terms passed to `score`. If False,
        `score` receives all eligible terms in one call.
    offset
        A constant added to the scores after sorting, so that rounding does not affect the order.
    exponents
        The default IDF exponent of each IDF-based score that the method uses, by method name.
    needs
        The input required besides the counts: a sample of reviews (`"sample"`), the errors of one
        auxiliary learner per entry of `exponents` (`"errors"`), or the weights of an auxiliary
        learner trained on a larger pool of terms (`"pool"`).
    ordinal
        Whether the score depends on the order of the classes. If True, `Labels` are rejected.
    supervised
        Whether the score depends on the classes. If False, unrated reviews count as one more class.
    favours_common
        Whether the score ranks very frequent terms, such as "the", first. If True,
        `stop_words="auto"` excludes English stop words.

    Examples
    --------
    Rank terms by the fraction of each class's reviews that contain them:

    >>> import stream_fs as sfs
    >>> def compute_class_rates(terms):
    ...     return terms.n / terms.classes.sizes
    >>> method = sfs.Method("class-rate", compute_class_rates, per="class")
    >>> selector = sfs.TermSelector(method, k=2, scale=(1, 2), min_df=1)
    >>> reviews = [{"bad": 1, "room": 1}, {"bad": 1}, {"good": 1, "room": 1}, {"good": 1}]
    >>> selector.learn_many(reviews, [1, 1, 2, 2])
    >>> selector.scores("room")
    (0.5, 0.5)
    >>> list(selector.refresh())
    ['bad', 'good']
    """

    name: str
    score: Callable[[TermStats], Any]
    per: Per = "all"
    ceiling: Callable[[ClassStats, FloatArray], FloatMatrix] | None = None
    termwise: bool = False
    offset: float = 0.0
    exponents: dict[str, float] = field(default_factory=dict)
    needs: Literal["sample", "errors", "pool"] | None = None
    ordinal: bool = False
    supervised: bool = True
    favours_common: bool = False

    def get_ranking_names(self, scale: Scale) -> tuple[str, ...]:
        """Return the names of all rankings, including those of classes not yet seen."""
        if self.per == "all":
            return ("all",)
        if self.per == "class":
            return tuple(map(str, scale.ratings))
        return tuple(f"{low}|{high}" for low, high in pairwise(scale.ratings))

    def get_active_rankings(self, seen: IntArray) -> list[int]:
        """Return the indices of the rankings that exist, given the `seen` class indices."""
        classes: list[int] = seen.tolist()
        return {"all": [0] if classes else [], "class": classes, "cut": classes[:-1]}[self.per]
