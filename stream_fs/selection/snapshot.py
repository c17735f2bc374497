"""The immutable result of one refresh."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from typing import Any, Self

import numpy as np

from stream_fs.containers.outputs import Backend, DataFrame, create_frame
from stream_fs.containers.state import State, read_array
from stream_fs.display.tables import format_html_table

_MAX_DISPLAYED_ROWS = 20


class _LazyTuple[T]:
    """A tuple that is built on first access. Most snapshots are replaced without being read."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, snapshot: Snapshot | None, owner: type) -> tuple[T, ...]:
        if snapshot is None:
            raise AttributeError(self._name)  # so that the dataclass field has no default
        if callable(items := vars(snapshot)[self._name]):
            items = vars(snapshot)[self._name] = tuple(items())
        return tuple(items)

    def __set__(self, snapshot: Snapshot, items: tuple[T, ...] | Callable[[], Iterable[T]]) -> None:
        vars(snapshot)[self._name] = items


@dataclass(frozen=True, repr=False)
class Snapshot:
    """The terms that one refresh selected. It is immutable, and supports `len`, `in` and iteration.

    Parameters
    ----------
    version
        1 for a selector's first snapshot, 2 for its second, and so on.
    n_reviews
        The number of reviews learned at the time of the refresh.
    method
        The name of the scoring method.
    terms
        The selected terms, in selection order.
    scores
        Each term's score in the ranking that selected it.
    rankings
        The name of the ranking that selected each term.
    added
        The terms that the previous snapshot lacks, in selection order.
    dropped
        The terms of the previous snapshot that this one lacks, in their former order.

    Examples
    --------
    >>> import stream_fs as sfs
    >>> model = sfs.ReviewRater(k=2, ngrams=1)
    >>> model.learn_many(["The seam tore", "The wool is soft"] * 2, [1, 5] * 2)
    >>> snapshot = model.selector.refresh()
    >>> snapshot
    <Snapshot 1 after 4 reviews: 2 terms (+2 -0) ['is', 'seam']>
    >>> "seam" in snapshot
    True
    """

    version: int
    n_reviews: int
    method: str
    terms: _LazyTuple[str] = _LazyTuple()
    scores: _LazyTuple[float] = _LazyTuple()
    rankings: _LazyTuple[str] = _LazyTuple()
    added: _LazyTuple[str] = _LazyTuple()
    dropped: _LazyTuple[str] = _LazyTuple()

    @cached_property
    def term_set(self) -> frozenset[str]:
        return frozenset(self.terms)

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[str]:
        return iter(self.terms)

    def __contains__(self, term: object) -> bool:
        return term in self.term_set

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the columns term, score, ranking and added, with one row per term."""
        added = set(self.added)
        return {
            "term": list(self.terms),
            "score": list(self.scores),
            "ranking": list(self.rankings),
            "added": [term in added for term in self.terms],
        }

    def to_frame(self, backend: Backend = "pandas") -> DataFrame:
        """Return the columns of `to_dict` as a table of "pandas", "polars" or "pyarrow"."""
        return create_frame(self.to_dict(), backend)

    def filter_terms(self, filter_known: Callable[[Sequence[str]], list[str]]) -> Snapshot:
        """Return the next version, with only the terms that `filter_known` keeps; or else this."""
        terms, dropped = filter_known(self.terms), filter_known(self.dropped)
        if len(terms) + len(dropped) == len(self) + len(self.dropped):
            return self
        is_kept = list(map(set(terms).__contains__, self.terms))
        return Snapshot(
            self.version + 1,
            self.n_reviews,
            self.method,
            tuple(terms),
            tuple(compress(self.scores, is_kept)),
            tuple(compress(self.rankings, is_kept)),
            tuple(filter_known(self.added)),
            tuple(dropped),
        )

    def get_state(self) -> State:
        """Return the fields as a model file stores them."""
        return {
            "version": self.version,
            "review_count": self.n_reviews,
            "method": self.method,
            "scores": np.array(self.scores, np.float64),
            **{key: getattr(self, key) for key in ("terms", "rankings", "added", "dropped")},
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Return the snapshot that `get_state` described."""
        scores = read_array(state, "scores", np.float64, len(state["terms"]), is_signed=True)
        sequences = (
            state["terms"],
            scores.tolist(),
            state["rankings"],
            state["added"],
            state["dropped"],
        )
        return cls(state["version"], state["review_count"], state["method"], *map(tuple, sequences))

    def _repr_html_(self) -> str:
        displayed = islice(zip(*self.to_dict().values(), strict=True), _MAX_DISPLAYED_ROWS)
        rows = [["term", "score", "ranking", ""]] + [
            [term, f"{score:#.3g}", ranking, "new" * is_added]
            for term, score, ranking, is_added in displayed
        ]
        if len(self) > _MAX_DISPLAYED_ROWS:
            rows.append([f"and {len(self) - _MAX_DISPLAYED_ROWS:,} more"])
        caption = (
            f"Snapshot {self.version} by {self.method} after {self.n_reviews:,} reviews: "
            f"{len(self):,} terms, {len(self.added):,} added and {len(self.dropped):,} dropped."
        )
        return format_html_table(caption, rows)

    def __repr__(self) -> str:
        preview = ", ".join(map(repr, self.terms[:5])) + (", ..." if len(self) > 5 else "")
        return (
            f"<Snapshot {self.version} after {self.n_reviews:,} reviews: {len(self):,} terms "
            f"(+{len(self.added):,} -{len(self.dropped):,}) [{preview}]>"
        )
