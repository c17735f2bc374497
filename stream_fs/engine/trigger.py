"""The refreshes that `refresh_every="auto"` adds to its schedule when a term surges.

`SurgeDetector` reads only the counts, so all selections of an engine share it. Each budget has its
own `RefreshTrigger`, so a learner of a `Comparison` refreshes when the corresponding rater would.
"""

import math
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from stream_fs.compiled.jit import FloatArray, FloatMatrix, IntArray, kernel
from stream_fs.config import SelectionConfig
from stream_fs.containers.state import State, read_array
from stream_fs.counts.cells import CLASS_BITS, CLASS_MASK
from stream_fs.counts.eviction import remap_term_ids
from stream_fs.counts.table import TermTable
from stream_fs.counts.term_order import TermOrder
from stream_fs.selection.ranker import Ranker

# The number of reviews between checks. A task at fixed counts keeps results batch-invariant.
CHECK_INTERVAL = 128
# The mentions that are logged between two checks. Later ones are ignored.
_MAX_MENTIONS = 2_048 * CHECK_INTERVAL
# A term is tracked from the first check that finds this many mentions of it.
_MIN_INITIAL_MENTIONS = 3
# Each check subtracts 1 from a term's CUSUM, plus this multiple of its expected mentions.
_RATE_FACTOR = 4.0
# A term surges if its CUSUM reaches the minimum. The maximum limits how long it stays tracked.
_MIN_CUSUM, _MAX_CUSUM = 4.0, 12.0
# The log-likelihood ratio, in nats, of the mentions' class distribution against the stream's: in
# total, which excludes chance, and per mention, which excludes topics such as a new product's name.
_MIN_LOG_RATIO, _MIN_LOG_RATIO_PER_MENTION = 10.0, 0.4
# A token bucket: the number of refreshes in a burst, and the reviews that restore one.
_MAX_TOKENS, _REVIEWS_PER_TOKEN = 8, 2_048

# The columns of a tracked term: its CUSUM, the amount that a check subtracts from it, the mentions
# at its last milestone, and from `_MENTIONS` on, its mentions by class since tracking began.
_CUSUM, _ALLOWANCE, _MILESTONE, _MENTIONS = range(4)
# The low bits of a term id, which index a table of counts that fits in the CPU cache.
_FILTER_MASK = (1 << 15) - 1

_get_cutoff_parameters = attrgetter("method", "k", "fraction", "a", "error")


class Surges(NamedTuple):
    """The terms that surge at one check."""

    ids: IntArray
    milestone_ids: IntArray
    """Those that surge for the first time, or whose mentions doubled since their last milestone."""


class SurgeDetector:
    """Finds the terms that occur far above their earlier rate, and unevenly over the classes.

    The test of the rate is a one-sided CUSUM (Page, 1954). Only terms with a positive sum are
    tracked, so a check takes time in proportion to the mentions since the previous one.
    """

    _ids: IntArray
    _rows: FloatMatrix

    def __init__(self, table: TermTable) -> None:
        self._table = table
        self._reset(0)

    @property
    def is_enabled(self) -> bool:
        return len(self._table.mention_log) > 1

    def set_enabled(self, is_enabled: bool) -> None:
        """Start or stop logging mentions. A change discards the state."""
        if is_enabled != self.is_enabled:
            self._reset(_MAX_MENTIONS * is_enabled)

    def find_surges(self) -> Surges:
        """Consume the logged mentions. Call it every `CHECK_INTERVAL` reviews."""
        table = self._table
        mentions = _filter_mentions(self._get_mentions(), self._ids)
        mentions.sort()
        self._ids, self._rows = _add_mentions(
            self._ids, self._rows, mentions, table.df, table.stored_totals, table.clock.unit
        )
        table.mention_log[0] = 0
        return Surges(*_test_terms(self._ids, self._rows, table.stored_totals))

    def remap_ids(self, kept_ids: IntArray) -> None:
        indices, self._ids = remap_term_ids(self._ids, kept_ids)
        self._rows, mentions = self._rows[indices], self._get_mentions()
        indices, ids = remap_term_ids(mentions >> CLASS_BITS, kept_ids)
        self._set_mentions(ids, mentions[indices] & CLASS_MASK)

    def get_state(self, order: TermOrder) -> State:
        """The mentions are sorted, so that they do not show which ones share a review."""
        mentions, tracked_ids = self._get_mentions(), order.stored_ids[self._ids]
        mention_ids, rows = order.stored_ids[mentions >> CLASS_BITS], np.argsort(tracked_ids)
        mentions = np.sort(mention_ids << CLASS_BITS | mentions & CLASS_MASK)
        return {
            "mention_ids": mentions >> CLASS_BITS,
            "mention_classes": mentions & CLASS_MASK,
            "tracked_ids": tracked_ids[rows],
            "tracked_rows": self._rows[rows],
        }

    def set_state(self, state: State) -> None:
        table, ids = self._table, read_array(state, "tracked_ids", np.int64, None)
        rows = read_array(state, "tracked_rows", np.float64, len(ids), self._rows.shape[1])
        mention_ids = read_array(state, "mention_ids", np.int64, None)
        class_indices = read_array(state, "mention_classes", np.int64, len(mention_ids))
        if (
            len(mention_ids) >= len(table.mention_log)
            or (np.diff(ids) <= 0).any()
            or (np.append(ids, mention_ids) >= len(table.vocabulary)).any()
            or (class_indices >= len(table.stored_totals)).any()
        ):
            raise ValueError("the mentions or tracked_ids do not match the table of counts")
        self._ids, self._rows = ids.copy(), rows.copy()
        self._set_mentions(mention_ids, class_indices)

    def _reset(self, max_mentions: int) -> None:
        self._table.mention_log = np.zeros(1 + max_mentions, np.int64)
        self._ids = np.zeros(0, np.int64)
        self._rows = np.zeros((0, _MENTIONS + len(self._table.stored_totals)))

    def _get_mentions(self) -> IntArray:
        log = self._table.mention_log
        return log[1 : 1 + log.item(0)]

    def _set_mentions(self, ids: IntArray, class_indices: IntArray) -> None:
        mentions = ids << CLASS_BITS | class_indices
        self._table.mention_log[: 1 + len(mentions)] = np.append(len(mentions), mentions)


class RefreshTrigger:
    """Decides whether surging terms justify a refresh of one budget, and limits the rate.

    Attributes
    ----------
    cutoffs
        By ranking, the score that a term had to exceed at the last refresh. None if any score
        may suffice, because the budget was not used up or the cutoffs are unknown.
    """

    def __init__(self) -> None:
        self.cutoffs: FloatArray | None = None
        self._refill_count = 0  # the review count at which the token bucket is full
        self._selected_ids: IntArray | None = None
        self._is_selected = np.zeros(1, bool)

    def should_refresh(
        self,
        surges: Surges,
        selected_ids: IntArray,
        config: SelectionConfig,
        get_ranker: Callable[[], Ranker],
        review_count: int,
    ) -> bool:
        """Return whether a refresh is likely to add a surging term, and if so, consume a token."""
        # Unless the method is termwise, scoring costs as much as a refresh, so milestones decide.
        is_termwise = config.scoring.termwise
        ids = self._drop_selected(surges.ids if is_termwise else surges.milestone_ids, selected_ids)
        if not len(ids):
            return False
        # The upper limit applies only if `review_count` has decreased.
        max_count = review_count + _MAX_TOKENS * _REVIEWS_PER_TOKEN
        self._refill_count = min(max(self._refill_count, review_count), max_count)
        if self._refill_count + _REVIEWS_PER_TOKEN > max_count:
            return False
        if is_due := get_ranker().can_select_any(ids, self.cutoffs):
            self._refill_count += _REVIEWS_PER_TOKEN
        return is_due

    def reconfigure(self, old_config: SelectionConfig, config: SelectionConfig) -> None:
        """Discard the cutoffs if `config` changes the scores or the budget."""
        if _get_cutoff_parameters(config) != _get_cutoff_parameters(old_config):
            self.cutoffs = None

    def get_state(self) -> State:
        cutoffs = None if self.cutoffs is None else self.cutoffs.copy()
        return {"cutoffs": cutoffs, "refill_count": self._refill_count}

    def set_state(self, state: State, config: SelectionConfig) -> None:
        self._refill_count = int(state["refill_count"])
        if state["cutoffs"] is not None:
            count = len(config.scoring.get_ranking_names(config.scale))
            self.cutoffs = read_array(state, "cutoffs", np.float64, count, is_signed=True).copy()

    def _drop_selected(self, ids: IntArray, selected_ids: IntArray) -> IntArray:
        """The mask is cached, because most checks find only terms that are selected already."""
        if selected_ids is not self._selected_ids:
            self._selected_ids = selected_ids
            self._is_selected = np.zeros(selected_ids.max(initial=-1) + 2, bool)
            self._is_selected[selected_ids] = True
        return ids[~self._is_selected.take(ids, mode="clip")]


@kernel
def _filter_mentions(mentions: IntArray, tracked_ids: IntArray) -> IntArray:
    """Return the mentions of tracked and of repeated terms, and a few more from hash collisions.

    Most terms occur once between two checks, and sorting them too would cost several times more.
    """
    counts = np.zeros(_FILTER_MASK + 1, np.uint8)
    for term in tracked_ids:
        counts[np.uint64(term & _FILTER_MASK)] = _MIN_INITIAL_MENTIONS
    for mention in mentions:
        index = np.uint64(mention >> CLASS_BITS & _FILTER_MASK)
        counts[index] += counts[index] < _MIN_INITIAL_MENTIONS
    kept, kept_count = np.empty(len(mentions), np.int64), 0
    for mention in mentions:
        index = np.uint64(mention >> CLASS_BITS & _FILTER_MASK)
        kept[np.uint64(kept_count)] = mention  # advancing conditionally avoids a branch
        kept_count += counts[index] == _MIN_INITIAL_MENTIONS
    return kept[:kept_count]


@kernel
def _add_mentions(
    old_ids: IntArray,
    old_rows: FloatMatrix,
    mentions: IntArray,
    df: FloatArray,
    totals: FloatArray,
    unit: float,
) -> tuple[IntArray, FloatMatrix]:
    """Return the tracked terms after one check, by merging the sorted `old_ids` and `mentions`."""
    ids = np.empty(min(len(old_ids) + len(mentions) // _MIN_INITIAL_MENTIONS, len(df)), np.int64)
    rows = np.empty((len(ids), old_rows.shape[1]))
    factor = _RATE_FACTOR * CHECK_INTERVAL / max(totals[:-1].sum() * unit, 1e-300)
    row = old_row = stop = 0
    while old_row < len(old_ids) or stop < len(mentions):
        term = mentions[stop] >> CLASS_BITS if stop < len(mentions) else len(df)
        is_tracked = old_row < len(old_ids) and old_ids[old_row] <= term
        term, start = old_ids[old_row] if is_tracked else term, stop
        while stop < len(mentions) and mentions[stop] >> CLASS_BITS == term:
            stop += 1
        if not is_tracked and stop - start < _MIN_INITIAL_MENTIONS:
            continue
        for column in range(rows.shape[1]):
            rows[row, column] = old_rows[old_row, column] if is_tracked else 0.0
        if not is_tracked:
            # One pseudo-mention, or every term would be new to a model with few reviews.
            rows[row, _ALLOWANCE] = 1 + factor * (max(df[term] * unit - (stop - start), 0.0) + 1)
        for index in range(start, stop):
            rows[row, _MENTIONS + (mentions[index] & CLASS_MASK)] += 1
        cusum = rows[row, _CUSUM] + (stop - start) - rows[row, _ALLOWANCE]
        ids[row], rows[row, _CUSUM] = term, min(cusum, _MAX_CUSUM)
        old_row += is_tracked
        row += cusum > 0
    return ids[:row], rows[:row]


@kernel
def _test_terms(ids: IntArray, rows: FloatMatrix, totals: FloatArray) -> tuple[IntArray, IntArray]:
    """Return the fields of `Surges`, and record the milestones in `rows`."""
    surging_ids, milestone_ids = np.empty(len(ids), np.int64), np.empty(len(ids), np.int64)
    surging_count = milestone_count = 0
    for row in range(len(ids)):
        if rows[row, _CUSUM] < _MIN_CUSUM:
            continue
        mention_count = total = log_ratio = 0.0
        for j in range(len(totals)):
            mention_count += rows[row, _MENTIONS + j]
            total += totals[j]
        for j in range(len(totals)):
            count = rows[row, _MENTIONS + j]
            if count > 0 and totals[j] > 0:
                log_ratio += count * math.log(count / mention_count * (total / totals[j]))
        if log_ratio >= max(_MIN_LOG_RATIO, _MIN_LOG_RATIO_PER_MENTION * mention_count):
            surging_ids[surging_count] = ids[row]
            surging_count += 1
            if mention_count >= 2 * rows[row, _MILESTONE]:
                milestone_ids[milestone_count], rows[row, _MILESTONE] = ids[row], mention_count
                milestone_count += 1
    return surging_ids[:surging_count], milestone_ids[:milestone_count]
