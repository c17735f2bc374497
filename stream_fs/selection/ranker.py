"""Score and select terms from the current counts."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IntArray
from stream_fs.concurrency.threads import map_in_parallel
from stream_fs.config import SelectionConfig
from stream_fs.counts.table import TermTable
from stream_fs.scores.stats import ClassStats, TermStats, Tuning
from stream_fs.selection.round_robin import SelectedTerms, get_kth_scores, select_round_robin

# The number of terms scored per call, small enough for the temporary arrays to stay in the cache.
_BLOCK_SIZE = 8_192
# With many classes a block has fewer terms, so that an array has at most this many items.
_MAX_BLOCK_CELLS = 32 * _BLOCK_SIZE
# The first pass scores this many of the most frequent terms per term to select.
_FIRST_PASS_FACTOR = 4
_DEPTH_MARGIN = 1.15


class Ranker:
    """Computes one method's rankings from a table. It is valid until the table changes."""

    def __init__(
        self, table: TermTable, config: SelectionConfig, tuning: Tuning | None = None
    ) -> None:
        self._table, self._config = table, config
        self._method = method = config.scoring
        tuning = tuning or Tuning(config.exponents)
        errors = None if config.error is None else np.array(config.error)
        self._classes = ClassStats(table, config.scale, tuning, errors, method.supervised)
        self._ranking_names = method.get_ranking_names(config.scale)
        self._active_rankings = method.get_active_rankings(self._classes.seen)
        self._min_df = max(config.min_df, np.nextafter(0, 1))
        if config.half_life is not None:
            # The latest review weighs 1 only to within rounding, and the oldest underflow.
            self._min_df = max(config.min_df * (1 - 1e-12), 1e-150)

    def get_term_scores(self, term: str) -> tuple[float | None, ...]:
        """Return the score of `term` in each ranking, or None where it is not ranked."""
        scores: list[float | None] = [None] * len(self._ranking_names)
        ids = self._drop_ineligible(self._table.vocabulary.get_ids([term]))
        if len(ids):
            if self._method.termwise:
                column = self._compute_scores(ids)[:, 0]
            else:
                column = self._eligible_scores[:, (self._eligible_ids == ids[0]).argmax()]
            for ranking, score in zip(self._active_rankings, column.tolist(), strict=True):
                scores[ranking] = None if np.isnan(score) else score + self._method.offset
        return tuple(scores)

    def has_min_df(self, ids: IntArray | slice) -> NDArray[np.bool_]:
        return np.asarray(self._get_df(ids) >= self._min_df)

    def get_ranking_names(self, selected: SelectedTerms) -> NDArray[np.object_]:
        """Return the name of the ranking that selected each term."""
        return np.array(self._ranking_names, object)[self._active_rankings][selected.rankings]

    def get_cutoffs(self, selected: SelectedTerms, budget: int | None) -> FloatArray | None:
        """Return each ranking's lowest score in the first `budget` terms of `selected`.

        It is the largest float if the ranking selected none. The result is None if there are fewer
        terms than the budget allows.
        """
        k = self._config.get_budget(len(self._table.vocabulary))
        if len(selected.ids) < (k := min(k, budget or k)) or k == len(self._table.vocabulary):
            return None
        cutoffs = np.full(len(self._ranking_names), np.finfo(float).max)
        rankings = np.array(self._active_rankings)[selected.rankings[:k]]
        np.minimum.at(cutoffs, rankings, selected.scores[:k])
        return cutoffs

    def can_select_any(self, ids: IntArray, cutoffs: FloatArray | None) -> bool:
        """Return whether one of `ids` is eligible and, for a termwise method, above a cutoff."""
        ids = self._drop_ineligible(np.sort(ids))
        if not self._method.termwise:
            return len(ids) > 0
        thresholds = -np.inf if cutoffs is None else cutoffs[self._active_rankings, None]
        return bool((self._compute_scores(ids) + self._method.offset > thresholds).any())

    def select_terms(self, expected_depth: int | None = None) -> SelectedTerms:
        """Return the selection over all eligible terms, scoring only those that can enter it.

        `expected_depth`, such as the `depth` of the previous selection, affects only the speed.
        """
        vocabulary = self._table.vocabulary
        k = self._config.get_budget(len(vocabulary))
        is_pruned = self._method.termwise and len(self._eligible_ids) > _FIRST_PASS_FACTOR * k
        guessed_depth = min(int(_DEPTH_MARGIN * (expected_depth or k)), k)
        for depth in sorted({guessed_depth, k}):
            if is_pruned:
                ids, scores = self._find_candidates(depth)
            else:
                ids, scores = self._eligible_ids, self._eligible_scores
            selected = select_round_robin(scores, ids, k, depth, *vocabulary.get_packed())
            if len(selected.ids) == k and selected.depth <= depth:
                break
        return selected._replace(scores=selected.scores + self._method.offset)

    def _find_candidates(self, k: int) -> tuple[IntArray, FloatMatrix]:
        """Return the ids and scores of a superset of each ranking's best `k` terms.

        The k-th score among the most frequent terms is a threshold that a rarer one must reach.
        """
        eligible_ids, df = self._eligible_ids, self._get_df(self._eligible_ids)
        step = len(df) // _BLOCK_SIZE + 1  # any split gives the same result, so a sample suffices
        frequent_df = np.sort(df[::step])[-max(_FIRST_PASS_FACTOR * k // step, 1)]
        frequent_ids = eligible_ids[np.flatnonzero(df >= frequent_df)]
        frequent_scores = self._compute_scores(frequent_ids)
        thresholds = get_kth_scores(frequent_scores, k)[:, None]
        thresholds *= 1 - 1e-8 * np.sign(thresholds)  # a margin for rounding
        pruned_df = self._get_pruning_threshold(df.min(), frequent_df, thresholds)
        rare_ids = eligible_ids[np.flatnonzero((df > pruned_df) & (df < frequent_df))]

        def filter_candidates(ids: IntArray, scores: FloatMatrix) -> tuple[IntArray, FloatMatrix]:
            columns = np.flatnonzero((scores >= thresholds).any(axis=0))
            return ids[columns], scores.take(columns, axis=1)

        parts = [filter_candidates(frequent_ids, frequent_scores)]
        parts += self._map_blocks(filter_candidates, rare_ids)
        return np.concatenate([ids for ids, _ in parts]), np.hstack([scores for _, scores in parts])

    def _get_df(self, ids: IntArray | slice) -> FloatArray:
        return self._table.get_df(ids, self._method.supervised)

    def _drop_ineligible(self, ids: IntArray) -> IntArray:
        ids = ids[self.has_min_df(ids)]
        if excluded_terms := self._config.excluded_terms:
            terms = self._table.vocabulary.get_terms(ids)
            ids = np.compress([term not in excluded_terms for term in terms], ids)
        return ids

    @cached_property
    def _eligible_ids(self) -> IntArray:
        vocabulary = self._table.vocabulary
        is_eligible = self.has_min_df(slice(len(vocabulary)))
        if excluded_terms := self._config.excluded_terms:
            is_eligible[vocabulary.get_ids(list(excluded_terms))] = False
        ids = np.flatnonzero(is_eligible)
        # A custom score may depend on the order of the terms, if only in the rounding of a sum.
        is_order_free = self._method.termwise or isinstance(self._config.method, str)
        return ids if is_order_free else vocabulary.sort_ids(ids)

    @cached_property
    def _eligible_scores(self) -> FloatMatrix:
        return self._compute_scores(self._eligible_ids)

    def _compute_scores(self, ids: IntArray) -> FloatMatrix:
        blocks = self._map_blocks(lambda _, scores: scores, ids)
        return np.hstack([np.empty((len(self._active_rankings), 0)), *blocks])

    def _map_blocks[T](
        self, function: Callable[[IntArray, FloatMatrix], T], ids: IntArray
    ) -> list[T]:
        """Score `ids` in blocks, and apply `function` to each block's ids and scores."""

        def score_block(block: IntArray) -> T:
            scores = np.empty((len(self._active_rankings), len(block)))
            if self._active_rankings:
                scores[:] = self._method.score(TermStats(self._table, self._classes, block))
            return function(block, scores)

        block_size = min(_BLOCK_SIZE, _MAX_BLOCK_CELLS // max(len(self._classes.seen), 1))
        block_size = block_size if self._method.termwise else max(len(ids), 1)
        blocks = [ids[start : start + block_size] for start in range(0, len(ids), block_size)]
        # A custom method need not be thread-safe.
        if len(blocks) > 1 and isinstance(self._config.method, str):
            return map_in_parallel(score_block, blocks)
        return list(map(score_block, blocks))

    def _get_pruning_threshold(
        self, min_df: float, max_df: float, thresholds: FloatMatrix
    ) -> float:
        """Return a df up to which no term can reach the score threshold of any ranking."""
        if self._method.ceiling is None or not self._active_rankings:
            return 0.0
        grid = np.geomspace(min_df, max_df, 128)
        ceilings = self._method.ceiling(self._classes, grid)
        margin = 1e-8 * np.abs(ceilings) + 1e-14  # for rounding in the ceilings and the scores
        return float(grid[(ceilings + margin < thresholds).all(axis=0)].max(initial=0.0))
