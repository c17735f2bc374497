"""What the estimators share: parameters that live in a config, and learning through an engine."""

import copy
from collections.abc import Iterable
from datetime import date
from typing import Any, ClassVar, Self
from uuid import UUID

import numpy as np
from river import base

from stream_fs.compiled.jit import IntArray
from stream_fs.config import PARAMETERS, Config
from stream_fs.containers.inputs import read_column, wrap_frame
from stream_fs.containers.metadata import read_timestamp_field
from stream_fs.containers.outputs import Tabular
from stream_fs.containers.state import State
from stream_fs.engine.core import Engine
from stream_fs.engine.keys import build_id_keys, hash_encoded
from stream_fs.engine.unlearning import unlearn_batch
from stream_fs.errors import SettingError, quote_value
from stream_fs.reviews import ReviewBatch
from stream_fs.scale import Rating
from stream_fs.text import conversion_cache
from stream_fs.text.joined import iter_encoded
from stream_fs.text.term_counts import read_count_batch
from stream_fs.text.tokenized import TokenizedBatch

type Ratings = Iterable[Rating | None] | Tabular
type Weights = float | Iterable[float] | Tabular | None
type Timestamp = date | np.datetime64 | float | str | None
type Timestamps = Timestamp | Iterable[Timestamp] | Tabular
type Label = str | float | UUID | None
type LabelColumn = Label | Iterable[Label] | Tabular


class Trainable:
    """Passes reviews to `engine`. A call that raises `InputError` has changed nothing."""

    engine: Engine
    # Whether a review is a text, or else a mapping of terms to counts.
    _reads_text: ClassVar[bool] = True

    @property
    def config(self) -> Config:
        """The validated parameters."""
        return self.engine.config

    @property
    def n_reviews(self) -> int:
        """The number of reviews learned and not unlearned, whatever their weight or rating."""
        return self.engine.clock.review_count

    def learn_one(
        self,
        x: Any,
        y: Any,
        w: float = 1.0,
        t: Timestamp = None,
        review_id: Label = None,
        group: Label = None,
    ) -> None:
        """Learn the review `x` with the rating `y`, None if unrated, and the weight `w`.

        `t` is its timestamp: a datetime, a date, an ISO 8601 string or Unix seconds. A review whose
        `review_id`, content and rating are known is skipped. `group` is a label such as a version.
        """
        self.learn_batch(self._read_review(x, y, w, t, review_id, group))

    def learn_many(
        self,
        X: Any,
        y: Ratings,
        w: Weights = None,
        t: Timestamps = None,
        review_id: LabelColumn = None,
        group: LabelColumn = None,
    ) -> None:
        """Learn reviews in order, with the same result as `learn_one` on each.

        The arguments are lists, arrays, or pandas or polars objects. `w`, `t` and `group` may be
        one value for all reviews.
        """
        self.learn_batch(self._read_batch(X, y, w, t, review_id, group))

    def unlearn_one(
        self, x: Any, y: Any, w: float = 1.0, t: Timestamp = None, review_id: Label = None
    ) -> bool:
        """Subtract a review, given as it was learned. Return False if the model does not hold it.

        Terms that no other review holds are removed. The `review_id` stays known.
        """
        return bool(self.unlearn_batch(self._read_review(x, y, w, t, review_id, None)))

    def unlearn_many(
        self,
        X: Any,
        y: Ratings,
        w: Weights = None,
        t: Timestamps = None,
        review_id: LabelColumn = None,
    ) -> int:
        """Subtract reviews as `unlearn_one` does, but faster. Return the number subtracted."""
        return self.unlearn_batch(self._read_batch(X, y, w, t, review_id, None))

    def learn_batch(self, batch: ReviewBatch) -> list[IntArray]:
        """Learn an internal `ReviewBatch`, and return the predicted class indices in parts."""
        return self.engine.learn(batch)

    def unlearn_batch(self, batch: ReviewBatch) -> int:
        """Unlearn an internal `ReviewBatch`, and return the number of reviews subtracted."""
        return unlearn_batch(self.engine, batch)

    def _read_review(
        self, x: Any, y: Any, w: float, t: Timestamp, review_id: Label, group: Label
    ) -> ReviewBatch:
        config = self.engine.config
        batch = ReviewBatch.from_review(config.scale, x, y, w)
        if not self._reads_text:
            batch.term_counts = conversion_cache.convert_from_dict(x)
        if t is None and config.timestamp_column is not None:
            [t] = read_timestamp_field([x], config.timestamp_column)
        if t is not None or review_id is not None or group is not None:
            columns = (None if value is None else [value] for value in (t, review_id, group))
            self._add_metadata(batch, *columns)
        return batch

    def _read_batch(
        self, X: Any, y: Ratings, w: Weights, t: Any, review_id: Any, group: Any
    ) -> ReviewBatch:
        config = self.config
        if self._reads_text:
            batch = ReviewBatch.from_columns(config.scale, read_column(X, config.on), y, w)
        else:
            term_counts = read_count_batch(X)
            batch = ReviewBatch.from_columns(config.scale, [None] * term_counts.review_count, y, w)
            batch.term_counts = term_counts
        if t is None and config.timestamp_column is not None:
            t = read_timestamp_field(
                X if wrap_frame(X) is not None else batch.texts, config.timestamp_column
            )
        self._add_metadata(batch, t, review_id, group)
        return batch

    def _add_metadata(self, batch: ReviewBatch, t: Any, review_id: Any, group: Any) -> None:
        batch.read_metadata(t, review_id, group)
        if batch.review_ids is not None:
            if batch.term_counts is None:
                batch.texts = self.engine.tokenizer.read_texts(batch.texts)[0]
                content = hash_encoded(iter_encoded(batch.texts), batch.class_indices)
            else:
                content = batch.term_counts.hash_reviews() + batch.class_indices.view(np.uint64)
            batch.keys = build_id_keys(content, batch.review_ids)

    def _tokenize_one(self, x: Any) -> TokenizedBatch:
        if self._reads_text:
            return self.engine.tokenizer.tokenize_one(x)
        return conversion_cache.convert_from_dict(x)

    def _tokenize_many(self, X: Any) -> Iterable[TokenizedBatch]:
        if self._reads_text:
            return self.engine.tokenizer.tokenize_many(read_column(X, self.config.on))
        return read_count_batch(X).iter_chunks()


class EngineEstimator(Trainable, base.Estimator):
    """A river estimator whose parameters and state are those of its engine."""

    @property
    def mutable_parameters(self) -> set[str]:
        """The names of the parameters that `mutate` accepts."""
        names = (name for name in PARAMETERS if hasattr(type(self), name))
        return {name for name in names if PARAMETERS[name].metadata["mutable"]}

    def get_parameters(self) -> dict[str, Any]:
        """Return the constructor's arguments, as they are now."""
        return self._get_params()

    def mutate(self, new_attrs: dict[str, Any]) -> None:
        """Change parameters of a trained model: all of them or, if one is invalid, none.

        The selected terms follow at the next refresh.
        """
        for name in new_attrs.keys() - self.mutable_parameters:
            raise SettingError(
                f"{quote_value(name)} is not a mutable parameter of {type(self).__name__}; those "
                f"are {', '.join(sorted(self.mutable_parameters))}"
            )
        engine = self.engine
        engine.run_atomically(
            engine.lock, lambda: engine.reconfigure(engine.config.replace(**new_attrs))
        )

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """Return an estimator with the same parameters, and with `include_attributes` state."""
        if not include_attributes:
            return super().clone(new_params)
        # river would copy each attribute separately, and give a rater's selector another engine.
        duplicate = copy.deepcopy(self)
        duplicate.mutate(new_params or {})
        return duplicate

    def get_state(self) -> State:
        """Return the learned state, as a model file stores it."""
        return self.engine.get_state()

    def set_state(self, state: State) -> None:
        """Load the result of `get_state` into a new estimator with the same parameters."""
        self.engine.set_state(state)

    def _get_params(self) -> dict[str, Any]:
        """Keep `max_terms="auto"`, so that a clone with another scale gets its own limit."""
        parameters = super()._get_params()
        if "max_terms" in parameters:
            parameters["max_terms"] = self.config.max_terms
        return parameters

    @property
    def _mutable_attributes(self) -> set[str]:
        return self.mutable_parameters

    def _more_tags(self) -> set[str]:
        return {base.tags.TEXT_INPUT if self._reads_text else base.tags.POSITIVE_INPUT}
