"""The model's time, and exponential decay at constant cost per review.

Stored counts are not decayed. Each new review is stored with a larger weight instead. Time is the
review count or, if the half-life is a duration, the latest timestamp.
"""

import math
import sys
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from stream_fs.compiled.jit import FloatArray, kernel
from stream_fs.containers.state import State
from stream_fs.reviews import ReviewBatch

type HalfLife = float | timedelta | None

# Stored counts are rescaled after this many half-lives, long before their squares could overflow.
_MAX_AGE_IN_HALF_LIVES = 400
# Under a duration, what does not decay for each review decays at the start of each period.
_PERIODS_PER_HALF_LIFE = 4


@dataclass(slots=True)
class Clock:
    """Counts reviews and time, and converts between stored and effective weights.

    Attributes
    ----------
    half_life_reviews, half_life_seconds
        The half-life. At most one is set.
    review_count
        The number of reviews learned, whatever their weight or rating.
    age, origin
        Stored and effective weights were last equal `age` reviews ago, at the timestamp `origin`.
    latest_timestamp
        NaN until a review has a timestamp.
    expired_count
        The part of `review_count` that decay by time has removed.
    """

    half_life_reviews: float | None = None
    half_life_seconds: float | None = None
    review_count: int = 0
    age: int = 0
    origin: float = math.nan
    latest_timestamp: float = math.nan
    expired_count: int = 0

    @property
    def unit(self) -> float:
        """The effective weight of a stored weight of 1."""
        return self.get_unit_at(self.latest_timestamp)

    @property
    def reviews_until_rescale(self) -> int:
        if not self.half_life_reviews:
            return sys.maxsize
        return int(_MAX_AGE_IN_HALF_LIVES * self.half_life_reviews) - self.age

    @property
    def exceeds_max_age(self) -> bool:
        return self.unit < 0.5**_MAX_AGE_IN_HALF_LIVES

    def set_half_life(self, half_life: HalfLife) -> None:
        if isinstance(half_life, timedelta):
            self.half_life_reviews, self.half_life_seconds = None, half_life.total_seconds()
        else:
            self.half_life_reviews, self.half_life_seconds, self.expired_count = half_life, None, 0

    def get_unit_at(self, timestamp: float) -> float:
        """Return what `unit` will be when `timestamp` is the latest."""
        if self.half_life_seconds and timestamp > self.origin:
            return math.exp2((self.origin - timestamp) / self.half_life_seconds)
        return math.exp2(-self.age / self.half_life_reviews) if self.half_life_reviews else 1.0

    def get_stored_weights(self, batch: ReviewBatch, review_count: int) -> FloatArray:
        """Return the stored weights of the next reviews, which are the first of `batch`."""
        weights = batch.weights[:review_count]
        if self.half_life_reviews:
            ages = np.arange(self.age + 1, self.age + 1 + review_count)
            return _apply_exponents(weights, ages / self.half_life_reviews)
        if self.half_life_seconds and not math.isnan(self.origin):
            timestamps = self._fill_timestamps(batch, review_count)[0]
            return _apply_exponents(weights, (timestamps - self.origin) / self.half_life_seconds)
        return weights

    def get_arrival_weights(self, batch: ReviewBatch, review_count: int) -> FloatArray:
        """Return the weights that the next reviews have on arrival. A late one has decayed."""
        weights = batch.weights[:review_count]
        if not self.half_life_seconds or math.isnan(self.origin):
            return weights
        timestamps, latest = self._fill_timestamps(batch, review_count)
        return _apply_exponents(weights, (timestamps - latest) / self.half_life_seconds)

    def get_current_weights(self, batch: ReviewBatch) -> FloatArray:
        """Return the effective weights of learned reviews, as far as their timestamps show."""
        if not self.half_life_seconds or batch.timestamps is None:
            return batch.weights
        exponents = np.fmin(batch.timestamps - self.latest_timestamp, 0) / self.half_life_seconds
        return _apply_exponents(batch.weights, exponents)

    def count_current_reviews(self, timestamps: FloatArray) -> int:
        """Return the number of leading `timestamps` that start no new period."""
        is_later = ~np.isnan(timestamps)
        if not math.isnan(self.latest_timestamp):
            is_later = self._get_period(timestamps) > self._get_period(self.latest_timestamp)
        return int(is_later.argmax()) if is_later.any() else len(timestamps)

    def advance(self, review_count: int) -> None:
        self.review_count += review_count
        if self.half_life_reviews:
            self.age += review_count

    def advance_time(self, timestamp: float) -> float:
        """Make `timestamp` the latest, if it is later. Return the decay of the elapsed periods."""
        factor = 1.0
        if math.isnan(self.latest_timestamp):
            self.origin = self.latest_timestamp = timestamp
        elif timestamp > self.latest_timestamp:
            if self.half_life_seconds:
                elapsed = self._get_period(timestamp) - self._get_period(self.latest_timestamp)
                factor = 0.5 ** float(elapsed / _PERIODS_PER_HALF_LIFE)
                self.expired_count += int((self.review_count - self.expired_count) * (1 - factor))
            self.latest_timestamp = timestamp
        return factor

    def reset_origin(self) -> None:
        """Make `unit` 1, after the stored counts were multiplied by it."""
        self.age, self.origin = 0, self.latest_timestamp

    def get_state(self) -> State:
        has_time = not math.isnan(self.latest_timestamp)
        return {
            "review_count": self.review_count,
            "age": self.age,
            "origin": self.origin if has_time and self.half_life_seconds else None,
            "latest_timestamp": self.latest_timestamp if has_time else None,
            "expired_count": self.expired_count,
        }

    def set_state(self, state: State) -> None:
        self.review_count, self.age = int(state["review_count"]), int(state["age"])
        self.expired_count = int(state["expired_count"])
        if min(self.review_count, self.age, self.reviews_until_rescale, self.expired_count) < 0:
            raise ValueError(f"review_count {self.review_count} or age {self.age} is out of range")
        if (latest := state["latest_timestamp"]) is not None:
            origin = latest if state["origin"] is None else state["origin"]
            self.origin, self.latest_timestamp = float(origin), float(latest)
            if not -math.inf < self.origin <= self.latest_timestamp < math.inf:
                raise ValueError(f"origin {origin} or latest_timestamp {latest} is out of range")

    def _get_period(self, timestamps: FloatArray | float) -> FloatArray:
        assert self.half_life_seconds
        return np.floor(timestamps / (self.half_life_seconds / _PERIODS_PER_HALF_LIFE))

    def _fill_timestamps(self, batch: ReviewBatch, count: int) -> tuple[FloatArray, FloatArray]:
        """Return each review's timestamp, or else the latest; and the latest at each review."""
        timestamps = (
            np.full(count, np.nan) if batch.timestamps is None else batch.timestamps[:count]
        )
        latest = np.fmax(np.fmax.accumulate(timestamps), self.latest_timestamp)
        return np.where(np.isnan(timestamps), latest, timestamps), latest


@kernel
def _apply_exponents(weights: FloatArray, exponents: FloatArray) -> FloatArray:
    """A scalar loop: with SIMD, the rounding could depend on a review's index in the batch."""
    scaled = np.empty(len(weights))
    for review in range(len(weights)):
        scaled[review] = weights[review] * 2.0 ** exponents[review]
    return scaled
