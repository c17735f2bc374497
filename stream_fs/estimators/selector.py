"""The online term selector."""

import warnings
from collections.abc import Hashable, Mapping
from typing import Any, Self

from river import base

from stream_fs.compiled.jit import IntArray
from stream_fs.concurrency.locks import acquire_locks
from stream_fs.config import (
    ErrorLike,
    Exponent,
    MaxTerms,
    MethodLike,
    RefreshEvery,
    SelectionConfig,
    StopWords,
    document_parameters,
)
from stream_fs.containers.inputs import read_column
from stream_fs.containers.state import State
from stream_fs.counts.clock import HalfLife
from stream_fs.engine.architecture import Architecture
from stream_fs.engine.core import Engine
from stream_fs.engine.selection import Selection
from stream_fs.errors import SettingError, map_reviews, quote_value
from stream_fs.estimators import conformance
from stream_fs.estimators.base import EngineEstimator
from stream_fs.estimators.parameters import OnRefresh, ScaleParameter, SelectionParameters
from stream_fs.estimators.source_offsets import SourceOffsets
from stream_fs.scale import FIVE_STARS, ScaleLike
from stream_fs.scores.stats import Tuning
from stream_fs.selection.snapshot import Snapshot
from stream_fs.text import conversion_cache, term_counts


@document_parameters()
class TermSelector(ScaleParameter, SelectionParameters, EngineEstimator, base.Transformer):
    """Counts terms by rating, and filters term counts down to the currently best terms.

    `mutate` changes any parameter of a trained selector except `scale` and `sample_size`.

    Examples
    --------
    >>> selector = TermSelector(k=1)
    >>> for _ in range(2):
    ...     selector.learn_one({"cheap": 2, "fabric": 1}, 1)
    ...     selector.learn_one({"fabric": 1}, 5)
    >>> selector.refresh().terms
    ('cheap',)
    >>> selector.transform_one({"cheap": 1, "fabric": 3})
    {'cheap': 1}
    """

    _reads_text = False
    # How far the command line has read its sources. It is saved and merged with the counts.
    source_offsets = SourceOffsets()

    def __init__(
        self,
        method: MethodLike = "rr-igor",
        k: int = 10_000,
        scale: ScaleLike = FIVE_STARS,
        *,
        fraction: float | None = None,
        a: Exponent = None,
        error: ErrorLike = None,
        min_df: float = 2,
        stop_words: StopWords = None,
        refresh_every: RefreshEvery = "auto",
        on_refresh: OnRefresh = None,
        max_terms: MaxTerms = "auto",
        half_life: HalfLife = None,
        sample_size: int | None = None,
    ) -> None:
        self.engine = Engine(SelectionConfig.from_arguments(locals()), Architecture([({}, [])]))

    @classmethod
    def from_engine(cls, engine: Engine) -> Self:
        """Return a selector that shares the engine of a rater."""
        selector = cls.__new__(cls)
        selector.engine = engine
        return selector

    @property
    def snapshot(self) -> Snapshot | None:
        """The latest snapshot. Before the first refresh it is None, and every term passes."""
        return self.engine.snapshot

    @property
    def tuning(self) -> Tuning:
        """The current IDF `exponents` and, for a rank merge, the `shares` of its two scores."""
        with self.engine.lock:
            return self._selection.tuner.get_tuning()

    @property
    def n_terms(self) -> int:
        """The size of the vocabulary."""
        with self.engine.lock:
            return len(self.engine.vocabulary)

    @property
    def n_evicted(self) -> int:
        """The number of term evictions. While it is 0, every count is exact."""
        return self.engine.vocabulary.evictions.count

    @property
    def max_missed(self) -> float:
        """An upper bound on the undercount that evictions have caused for any term."""
        with self.engine.lock:
            return self.engine.vocabulary.evictions.bound * self.engine.clock.unit

    @property
    def rankings(self) -> tuple[str, ...]:
        """The names of the method's rankings, in the order of `scores`."""
        return self._selection.config.scoring.get_ranking_names(self.config.scale)

    def counts(self, term: Hashable) -> tuple[float, ...]:
        """Return, for each rating, the total weight of the reviews that contain `term`."""
        with self.engine.lock:
            return tuple(self._selection.table.get_counts(self._get_ids(term)).sum(axis=1).tolist())

    def missed(self, term: Hashable) -> float:
        """Return an upper bound on the undercount of `term`, summed over the ratings."""
        engine = self.engine
        with engine.lock:
            return (
                engine.vocabulary.evictions.get_undercount(self._get_ids(term)) * engine.clock.unit
            )

    def scores(self, term: Hashable) -> tuple[float | None, ...]:
        """Return the current score of `term` in each ranking, or None where it is not ranked."""
        with self.engine.lock:
            return self._selection.get_ranker().get_term_scores(term_counts.get_term(term))

    def transform_one[K, V](self, x: Mapping[K, V]) -> dict[K, V]:
        """Return the entries of `x` whose terms are in the current snapshot.

        Every term passes before the first refresh, and after one that selected nothing because
        only one rating had occurred.
        """
        selection = self.engine.selections[0]
        if (snapshot := selection.snapshot) is None or selection.lacks_classes:
            return dict(term_counts.validate_mapping(x))
        return conversion_cache.filter_terms(x, snapshot.term_set)

    def transform_many[T](self, X: T) -> T:
        """Return the columns of a frame, or the entries of each dict in a list, that are selected.

        A matrix has no column names, so its unselected columns are set to zero.
        """
        result: Any
        if (names := term_counts.get_feature_names(X)) is None:
            result = map_reviews(self.transform_one, read_column(X))
        else:
            selected = self.transform_one(dict.fromkeys(names))
            result = term_counts.filter_columns(X, [name in selected for name in names])
        return result  # type: ignore[no-any-return]

    def refresh(self) -> Snapshot:
        """Select terms from the current counts. No review is read again."""
        return self.engine.run_atomically(self.engine.lock, self._selection.refresh)

    def merge(self, other: TermSelector) -> None:
        """Add the counts of a selector that learned other reviews, and refresh."""
        if not isinstance(other, TermSelector) or other is self:
            raise SettingError("a TermSelector can be merged with another TermSelector only")

        def merge_state() -> None:
            _validate_merge(self._selection, other.engine.selections[0])
            source_offsets = self.source_offsets.union(other.source_offsets)
            if shared_count := self.engine.keys.count_shared(other.engine.keys):
                message = f"both models have learned about {shared_count:,} of the reviews"
                warnings.warn(f"{message}, which now count twice", stacklevel=4)
            self.source_offsets = source_offsets
            self.engine.merge(other.engine)

        locks = acquire_locks([self.engine.lock, other.engine.lock])
        self.engine.run_atomically(locks, merge_state)

    def get_state(self) -> State:
        """Return the learned state, as a model file stores it."""
        with self.engine.lock:
            return super().get_state() | {"source_offsets": self.source_offsets.get_state()}

    def set_state(self, state: State) -> None:
        """Load the result of `get_state` into a new selector with the same parameters."""
        super().set_state(state)
        self.source_offsets = SourceOffsets.from_state(state["source_offsets"])

    @property
    def _selection(self) -> Selection:
        return self.engine.selections[0]

    def _get_ids(self, term: Hashable) -> IntArray:
        return self.engine.vocabulary.get_ids([term_counts.get_term(term)])

    @property
    def _supervised(self) -> bool:
        return True

    def _unit_test_skips(self) -> set[str]:
        needs_label = () if 1 in self.config.scale.ratings else conformance.CONSTANT_LABEL_CHECKS
        return {*conformance.NUMERIC_DATA_CHECKS, *needs_label}


def _validate_merge(selection: Selection, other: Selection) -> None:
    """Raise `SettingError` unless the counts of both selections have the same meaning."""
    values, other_values = _get_merge_invariants(selection), _get_merge_invariants(other)
    for name, value in values.items():
        if value != other_values.get(name, value):
            raise SettingError(
                f"cannot merge models that differ in their {name}: {quote_value(value)} and "
                f"{quote_value(other_values[name])}"
            )
    if selection.table.sample is not None and other.table.sample is None:
        raise SettingError("cannot merge a model that keeps no sample into one that does")


def _get_merge_invariants(selection: Selection) -> dict[str, Any]:
    config, scale = selection.config, selection.config.scale
    values: dict[str, Any] = {
        "scale": scale.ratings,
        "scale's positions": scale.positions.tolist() if scale.ordered else "labels",
        "half_life": config.half_life,
    }
    if selection.learners:  # a rater, which reads text
        values |= {"ngrams": config.ngrams, "tokenizer": config.tokenizer}
    if selection.table.sample is not None:
        values["sample_size"] = selection.table.sample.size
    return values
