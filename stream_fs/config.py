"""Every estimator parameter, with its default, its validation and its description."""

import dataclasses
import inspect
import math
import re
import sys
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np

from stream_fs.compiled.jit import FloatMatrix
from stream_fs.counts.clock import HalfLife
from stream_fs.counts.eviction import get_max_selected
from stream_fs.errors import SettingError, quote_value
from stream_fs.scale import FIVE_STARS, Scale
from stream_fs.scores import METHODS
from stream_fs.scores.custom import wrap_custom_method
from stream_fs.scores.method import Method
from stream_fs.scores.stats import TermStats
from stream_fs.text.stop_words import ENGLISH_STOP_WORDS
from stream_fs.text.tokenizer import MAX_NGRAMS, TokenizerFunction

type MethodLike = str | Method | Callable[[TermStats], Any]
type Exponent = float | Literal["auto"] | None
type ErrorLike = Callable[[float, float], float] | Sequence[Sequence[float]] | FloatMatrix | None
type StopWords = Literal["auto", "english"] | Collection[str] | None
type RefreshEvery = int | Literal["auto"] | None
type Objective = Literal["macro", "micro"]
type MaxTerms = int | Literal["auto"] | None

_MAX_ERROR = 1e100


@dataclass(frozen=True)
class _Rule:
    """The valid values of a parameter: one of `literals`, or one that `accepts` is true for."""

    expected: str
    accepts: Callable[[Any], bool] = lambda _: False
    literals: tuple[str | None, ...] = ()
    convert: Callable[[Any], Any] = lambda value: value

    def validate(self, name: str, value: Any) -> Any:
        """Return `value` as a plain Python object."""
        if isinstance(value, str | None) and value in self.literals:
            return value
        if not self.accepts(value):
            raise SettingError(f"{name} must be {self.expected}; got {quote_value(value)}")
        return self.convert(value)


def _create_number_rule(
    number_type: type, minimum: float, maximum: float, expected: str, *literals: str | None
) -> _Rule:
    def accepts(value: Any) -> bool:
        is_number = isinstance(value, number_type) and not isinstance(value, bool)
        return is_number and bool(minimum <= value <= maximum) and value != math.inf

    def convert(value: Any) -> float:
        return int(value) if isinstance(value, Integral) else float(value)

    return _Rule(expected, accepts, literals, convert)


def _is_term_collection(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(term, str) for term in value)


def _is_optional_string(value: Any) -> bool:
    return isinstance(value, str | None)


def _declare(default: Any, rule: _Rule | None, description: str, *, mutable: bool = True) -> Any:
    """Return a config field. A parameter without a `rule` is validated in `__post_init__`."""
    metadata = {"rule": rule, "description": " ".join(description.split()), "mutable": mutable}
    return dataclasses.field(default=default, metadata=metadata)


_OPTIONAL_FUNCTION = _Rule("a function or None", callable, (None,))


@dataclass(frozen=True, kw_only=True)
class Config:
    """The validated parameters of an estimator that selects no terms."""

    scale: Scale = _declare(
        FIVE_STARS,
        None,
        """The ratings in order: numbers, names, or a mapping of names to positions. `Labels`
        declares classes without order. A scale has from 2 to 1,000 ratings.""",
        mutable=False,
    )
    ngrams: int = _declare(
        2,
        _create_number_rule(Integral, 1, MAX_NGRAMS, f"from 1 to {MAX_NGRAMS}"),
        "The maximum number of words in a term: 1 for single words, 2 adds pairs, 3 adds triples.",
        mutable=False,
    )
    on: str | None = _declare(
        None,
        _Rule("the name of the text field, or None", _is_optional_string),
        "The field that contains the text, when reviews are dicts or rows of a data frame.",
        mutable=False,
    )
    tokenizer: TokenizerFunction | None = _declare(
        None,
        _OPTIONAL_FUNCTION,
        """A function from a text to its words, used instead of the built-in tokenizer. `ngrams`
        still applies.""",
        mutable=False,
    )
    emphasis: bool = _declare(
        True,
        _Rule("True or False", lambda value: isinstance(value, bool | np.bool_), convert=bool),
        """Whether the learner gives more weight to words at the start and end of a review and in
        short sentences. Counts and scores do not depend on it.""",
    )
    objective: Objective = _declare(
        "macro",
        _Rule('"macro" or "micro"', literals=("macro", "micro")),
        """The error that predictions minimise. "macro" is the mean absolute error (MAE) averaged
        over the ratings, so a rare rating counts as much as a common one. "micro" is the MAE over
        all reviews.""",
    )
    max_terms: MaxTerms = _declare(
        "auto",
        _create_number_rule(
            Integral, 2, 1e9, 'an integer from 2 to 1,000,000,000, "auto" or None', "auto", None
        ),
        """The maximum size of the vocabulary, or None for no limit. Above it, the rarest terms are
        evicted; a selected term never is. "auto" is 1,000,000, or less on a scale of over 11
        ratings. The attribute returns the current number.""",
    )
    half_life: HalfLife = _declare(
        None,
        None,
        """The age at which a review has half its weight: a `timedelta` of a second or more, which
        is measured from the latest timestamp; or a number of later reviews, 1 or more. None
        disables decay.""",
    )
    timestamp_column: str | None = _declare(
        None,
        _Rule("the name of the timestamp field, or None", _is_optional_string),
        """The field that contains the timestamp, when reviews are dicts or rows of a data frame.
        It is read unless `t` is passed.""",
    )

    def __post_init__(self) -> None:
        if not isinstance(self.scale, Scale):
            vars(self)["scale"] = Scale(self.scale)
        vars(self)["half_life"] = _validate_half_life(self.half_life)
        for field in dataclasses.fields(self):
            if rule := field.metadata["rule"]:
                vars(self)[field.name] = rule.validate(field.name, getattr(self, field.name))

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> Self:
        """Return the config for the `locals()` of a constructor, ignoring the other names."""
        return cls(**{name: value for name, value in arguments.items() if name in PARAMETERS})

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy. Setting `k` clears `fraction`, unless that is set too."""
        implied: dict[str, Any] = {"fraction": None} if "k" in changes else {}
        return dataclasses.replace(self, **implied | changes)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the cached properties."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


@dataclass(frozen=True, kw_only=True)
class SelectionConfig(Config):
    """The validated parameters of an estimator that selects terms."""

    method: MethodLike = _declare(
        "rr-igor",
        None,
        f"""The scoring method: a function from `TermStats` to scores, a `Method`, or one of
        {", ".join(METHODS)}.""",
    )
    k: int = _declare(
        10_000,
        _create_number_rule(Integral, 1, math.inf, "an integer, 1 or more"),
        "The number of terms to select.",
    )
    fraction: float | None = _declare(
        None,
        _create_number_rule(Real, math.ulp(0), 1, "above 0 and at most 1, or None", None),
        """The fraction of the vocabulary to select, instead of `k` terms. Changing `k` later
        clears it.""",
    )
    a: Exponent = _declare(
        None,
        _create_number_rule(Real, 0, 50, 'a number from 0 to 50, "auto" or None', "auto", None),
        """The exponent of IDF, from 0 to 50, in the methods that have one. None uses the paper's
        value, and "auto" tunes it on the stream with auxiliary learners.""",
    )
    error: ErrorLike = _declare(
        None,
        None,
        """The error measure of AC*IDF: a function of the true and the predicted position, or a
        square table with one row per true rating. None uses the distance.""",
    )
    min_df: float = _declare(
        2,
        _create_number_rule(Real, 0, math.inf, "a finite number, 0 or more"),
        "The minimum number of reviews, by weight, that must contain a term for it to be selected.",
    )
    stop_words: StopWords = _declare(
        "auto",
        _Rule(
            'a list of terms, "english", "auto" or None',
            _is_term_collection,
            ("auto", "english", None),
            lambda terms: sorted(set(map(str, terms))),  # river cannot clone an empty tuple
        ),
        """The terms that are never selected: a list (compared exactly), "english", None, or "auto".
        "auto" is "english" for the methods that favour common words: the IDF methods, the rank
        merges, df, variance and dvs.""",
    )
    refresh_every: RefreshEvery = _declare(
        "auto",
        _create_number_rule(
            Integral, 1, math.inf, 'a positive integer, "auto" or None', "auto", None
        ),
        """The number of reviews between refreshes of the selection. "auto" starts at 32 and grows
        to 16,384, and also refreshes when an unselected term surges. With None,
        only a call of `refresh` selects terms.""",
    )
    on_refresh: Callable[[Any], object] | None = _declare(
        None, _OPTIONAL_FUNCTION, "A function that is called with each new `Snapshot`."
    )
    sample_size: int | None = _declare(
        None,
        # The pairwise methods take time quadratic in the size.
        _create_number_rule(Integral, 2, 20_000, "from 2 to 20,000, or None", None),
        """The number of reviews, from 2 to 20,000, to sample for laplacian and dvs. None samples
        2,000 if the model starts with one of these methods, and otherwise none.""",
        mutable=False,
    )

    def __post_init__(self) -> None:
        if isinstance(self.stop_words, Iterable) and not isinstance(self.stop_words, str):
            vars(self)["stop_words"] = list(self.stop_words)  # an iterator can be read only once
        super().__post_init__()
        if self.scoring.ordinal and not self.scale.ordered:
            others = ", ".join(name for name, method in METHODS.items() if not method.ordinal)
            raise SettingError(
                f"{self.scoring.name} needs ratings in order; for labels, choose from {others}"
            )
        if self.error is not None:
            vars(self)["error"] = _tabulate_error(self.error, self.scale)

    @cached_property
    def scoring(self) -> Method:
        """The `Method` that `method` stands for."""
        if isinstance(self.method, Method) or callable(self.method):
            return wrap_custom_method(self.method)
        if not isinstance(self.method, str) or self.method not in METHODS:
            raise SettingError(
                f"unknown method {quote_value(self.method)}; choose from {', '.join(METHODS)}"
            )
        return METHODS[self.method]

    @property
    def max_selected(self) -> int:
        """The largest selection that `max_terms` allows."""
        return get_max_selected(self.max_terms) if isinstance(self.max_terms, int) else sys.maxsize

    @property
    def exponents(self) -> tuple[float, ...]:
        """The exponent of each of the method's IDF scores, before tuning."""
        defaults = tuple(self.scoring.exponents.values())
        return (self.a,) * len(defaults) if isinstance(self.a, int | float) else defaults

    @property
    def excluded_terms(self) -> Collection[str]:
        """The terms that `stop_words` stands for."""
        if self.stop_words == "auto":
            return ENGLISH_STOP_WORDS if self.scoring.favours_common else ()
        return ENGLISH_STOP_WORDS if self.stop_words == "english" else self.stop_words or ()

    def get_budget(self, term_count: int) -> int:
        """Return the number of terms to select from a vocabulary of `term_count` terms."""
        requested = self.k if self.fraction is None else round(self.fraction * term_count)
        return max(1, min(requested, term_count, self.max_selected))


PARAMETERS = frozendict({field.name: field for field in dataclasses.fields(SelectionConfig)})


def document_parameters[T: type](**descriptions: str) -> Callable[[T], T]:
    """Return a class decorator that writes the docstring's Parameters section from `PARAMETERS`.

    `descriptions` replaces or adds those of single parameters.
    """

    def decorate(cls: T) -> T:
        section = "Parameters\n----------\n"
        for name in inspect.signature(cls).parameters:
            text = " ".join(
                (descriptions.get(name) or PARAMETERS[name].metadata["description"]).split()
            )
            lines = textwrap.wrap(text, 84, break_on_hyphens=False)
            section += name + "".join(f"\n    {line}" for line in lines) + "\n"
        first_heading = re.compile(r"^(?=\w+\n-+$)", re.MULTILINE)
        cls.__doc__ = first_heading.sub(lambda _: f"{section}\n", cls.__doc__ or "", count=1)
        return cls

    return decorate


def _validate_half_life(value: Any) -> HalfLife:
    if isinstance(value, np.timedelta64):
        value = value.astype("timedelta64[us]").item()
    if isinstance(value, timedelta) and value.total_seconds() >= 1:
        return timedelta(seconds=value.total_seconds())
    expected = "a number of reviews from 1 to 1e15, a timedelta of a second or more, or None"
    half_life: HalfLife = _create_number_rule(Real, 1, 1e15, expected, None).validate(
        "half_life", value
    )
    return half_life


def _tabulate_error(error: Any, scale: Scale) -> list[list[float]]:
    """Return an error measure as a table, which a model file can store."""
    positions = scale.positions.tolist()
    if callable(error):
        error = [[error(true, predicted) for predicted in positions] for true in positions]
    table = np.array(error, dtype=object)
    if table.shape != (len(scale), len(scale)) or not all(
        isinstance(value, Real) and 0 <= float(value) <= _MAX_ERROR for value in table.flat
    ):
        raise SettingError(
            "error must give a finite number, 0 or more, for each true and predicted rating: as a "
            f"function of the two, or as {len(scale)} rows of {len(scale)}; got "
            f"{quote_value(error)}"
        )
    return list(table.astype(np.float64).tolist())
