"""Mixins that expose the fields of an estimator's config as typed attributes."""

from collections.abc import Callable
from typing import Any

from stream_fs.config import (
    PARAMETERS,
    ErrorLike,
    Exponent,
    MaxTerms,
    MethodLike,
    RefreshEvery,
    StopWords,
)
from stream_fs.counts.clock import HalfLife
from stream_fs.scale import Rating, Scale
from stream_fs.selection.snapshot import Snapshot
from stream_fs.text.tokenizer import TokenizerFunction

type OnRefresh = Callable[[Snapshot], object] | None


class Parameter[T]:
    """Reads a field of `estimator.config`. Assignment goes through `estimator.mutate`."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name
        self.__doc__ = PARAMETERS[name].metadata["description"]

    def __get__(self, estimator: Any, owner: type) -> T:
        value: Any = self if estimator is None else getattr(estimator.config, self._name)
        return value.declared if isinstance(value, Scale) else value  # type: ignore[return-value]

    def __set__(self, estimator: Any, value: T) -> None:
        estimator.mutate({self._name: value})


class MaxTermsParameter(Parameter[MaxTerms]):
    """Reads the number that "auto" currently stands for."""

    def __get__(self, estimator: Any, owner: type) -> int | None:
        return self if estimator is None else estimator.engine.max_terms  # type: ignore[return-value]


class ScaleParameter:
    scale = Parameter[tuple[Rating, ...] | dict[Rating, float]]()


class TextParameters:
    ngrams = Parameter[int]()
    on = Parameter[str | None]()
    tokenizer = Parameter[TokenizerFunction | None]()


class RetentionParameters:
    max_terms = MaxTermsParameter()
    half_life = Parameter[HalfLife]()


class SelectionParameters(RetentionParameters):
    method = Parameter[MethodLike]()
    k = Parameter[int]()
    fraction = Parameter[float | None]()
    a = Parameter[Exponent]()
    error = Parameter[ErrorLike]()
    min_df = Parameter[float]()
    stop_words = Parameter[StopWords]()
    refresh_every = Parameter[RefreshEvery]()
    on_refresh = Parameter[OnRefresh]()
    sample_size = Parameter[int | None]()
