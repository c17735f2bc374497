"""The rating scale: which ratings exist, their order and their positions."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_fs.errors import InputError, SettingError, map_reviews, quote_value

type Rating = int | float | str
type ScaleLike = Iterable[Rating] | Mapping[Any, float]

FIVE_STARS = (1, 2, 3, 4, 5)
MAX_RATINGS = 1_000
MAX_POSITION = 1e15


class Labels(tuple[Rating, ...]):
    """Classes that have no order, such as topics. Pass them as `scale`.

    Every misclassification has an error of 1. The method must ignore order, as "ig" does.

    Parameters
    ----------
    labels
        From 2 to 1,000 distinct names or numbers. A set is sorted.

    Examples
    --------
    >>> import stream_fs as sfs
    >>> model = sfs.ReviewRater("ig", scale=sfs.Labels(["sport", "food"]))
    >>> model.learn_many(["A late goal", "A fine soup"], ["sport", "food"])
    >>> model.predict_one("Soup of the day")
    'food'
    """

    def __new__(cls, labels: Iterable[Rating]) -> Labels:
        if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
            raise SettingError(f"Labels takes a list of the classes; got {quote_value(labels)}")
        # The iteration order of a set varies between processes, and would change how ties break.
        ordered_labels = sorted(labels, key=str) if isinstance(labels, Set) else labels
        return super().__new__(cls, islice(ordered_labels, MAX_RATINGS + 1))

    def __repr__(self) -> str:
        return f"Labels({list(self)!r})"


class Scale:
    """Ratings in their declared order. A rating's index in that order is its class index.

    Parameters
    ----------
    declared
        Numbers, which are their own positions; names, which get the positions 1, 2, 3 and so on; a
        mapping of ratings to positions; or `Labels`, which are all 1 apart.

    Examples
    --------
    >>> scale = Scale(["poor", "fine", "great"])
    >>> scale.get_class_index("fine"), scale.positions.tolist()
    (1, [1.0, 2.0, 3.0])
    """

    def __init__(self, declared: ScaleLike) -> None:
        if isinstance(declared, str | bytes | Set) or not isinstance(declared, Iterable):
            raise SettingError(
                "scale must list the ratings in order, such as (1, 2, 3, 4, 5), or map them to "
                f"positions, or be Labels([...]) for classes without order; got "
                f"{quote_value(declared)}"
            )
        self.ordered = not isinstance(declared, Labels)
        self.ratings: tuple[Rating, ...] = tuple(
            map(_convert_numpy_scalar, islice(declared, MAX_RATINGS + 1))
        )
        if len(self.ratings) > MAX_RATINGS:
            raise SettingError(f"a scale can have at most {MAX_RATINGS:,} ratings")
        self.declared: tuple[Rating, ...] | dict[Rating, float] = self.ratings
        positions: Sequence[Any] = self.ratings
        if not self.ordered:
            self.declared, positions = Labels(self.ratings), range(len(self.ratings))
        elif isinstance(declared, Mapping):
            positions = [_convert_numpy_scalar(position) for position in declared.values()]
            self.declared = dict(zip(self.ratings, positions, strict=True))
        elif all(isinstance(rating, str) for rating in self.ratings):
            positions = range(1, len(self.ratings) + 1)
        _validate_scale(self.ratings, positions)
        self.positions = np.array(positions, dtype=np.float64)
        differences = np.abs(self.positions[:, None] - self.positions)
        self.distances: NDArray[np.float64] = differences if self.ordered else np.sign(differences)
        self._class_indices = {rating: j for j, rating in enumerate(self.ratings)}
        # True == 1 in Python, so a boolean is a valid rating only on a binary scale.
        self.accepts_bools = set(self.ratings) == {False, True}

    def __len__(self) -> int:
        return len(self.ratings)

    def __str__(self) -> str:
        return ", ".join(map(repr, self.ratings))

    @property
    def error_name(self) -> str:
        """The name of the mean distance on this scale."""
        return "MAE" if self.ordered else "error rate"

    def get_class_index(self, rating: Any) -> int:
        """Return the class index of `rating`; `len(self)` for None, an unrated review."""
        if rating is None:
            return len(self.ratings)
        if self.accepts_bools or not isinstance(rating, _BOOL_TYPES):
            try:
                return self._class_indices[rating]
            except KeyError, TypeError:
                pass
        message = (
            f"the rating {quote_value(_convert_numpy_scalar(rating))} is not on the scale {self}"
        )
        if isinstance(rating, float) and math.isnan(rating):
            message += " (pass None for a review without a rating)"
        raise InputError(message)

    def get_class_indices(self, ratings: Sequence[Any]) -> NDArray[np.int64]:
        """Return the class index of each rating."""
        if (
            set(map(type, ratings)) <= {int, float, str}
            and set(ratings) <= self._class_indices.keys()
        ):
            return np.fromiter(map(self._class_indices.get, ratings), np.int64, len(ratings))
        return np.array(map_reviews(self.get_class_index, ratings), np.int64)


_BOOL_TYPES = (bool, np.bool_)


def _convert_numpy_scalar(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _validate_scale(ratings: Sequence[Rating], positions: Sequence[Any]) -> None:
    quoted = quote_value(ratings)
    if not all(isinstance(rating, int | float | str) for rating in ratings):
        raise SettingError(f"the ratings of a scale must be numbers or names; got {quoted}")
    if len(ratings) < 2 or len(set(ratings)) < len(ratings):
        raise SettingError(f"a scale needs two or more ratings, each listed once; got {quoted}")
    if not all(isinstance(p, int | float) and abs(p) <= MAX_POSITION for p in positions):
        raise SettingError(
            f"a scale is all names, or has a number within ±{MAX_POSITION:g} as each rating's "
            f"position; got {quote_value(positions)}"
        )
    if {(b > a) - (b < a) for a, b in pairwise(map(float, positions))} not in ({1}, {-1}):
        raise SettingError(
            f"the positions of a scale must be strictly increasing or decreasing; got "
            f"{quote_value(positions)}"
        )
