"""Auxiliary learners, which tune on the stream what the papers tune on a validation set.

Each has its own selection from the shared counts, and predicts every review before learning it.
They always refresh on the "auto" schedule, so neither their cost nor their results depend on
`refresh_every`.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from stream_fs.compiled.jit import IntArray
from stream_fs.config import SelectionConfig
from stream_fs.containers.state import State
from stream_fs.counts.table import TermTable
from stream_fs.counts.term_order import TermOrder
from stream_fs.evaluation import Evaluation
from stream_fs.learners.softmax import OrdinalSoftmax
from stream_fs.scores.stats import Tuning
from stream_fs.selection.ranker import Ranker

# The steps widen because the error is less sensitive to a large exponent.
_EXPONENTS = (1, 2, 3, 4, 5, 7, 10, 14, 20)
_MAX_TRIAL_TERMS = 10_000
# The "learned" method selects from a pool of at least this many terms, and at least 2k.
_MIN_POOL_TERMS = 20_000


class Trial(NamedTuple):
    """The parameters that select the terms of one auxiliary learner."""

    method: str
    a: float | None = None


class Tuner:
    """The auxiliary learners that a config requires. Most require none.

    `a="auto"` is a local search: the best trial has a neighbour on each side. When a neighbour
    becomes the best, the search moves that way, and a new trial starts as a copy of the best.
    """

    learners: dict[Trial, OrdinalSoftmax]

    def __init__(self, table: TermTable, config: SelectionConfig) -> None:
        self._table, self._config = table, config
        self._reset()

    @property
    def teacher(self) -> OrdinalSoftmax | None:
        """The learner of the pool, if the method has one."""
        return next(iter(self.learners.values())) if self._config.scoring.needs == "pool" else None

    def reconfigure(self, config: SelectionConfig) -> None:
        """Apply `config`. If it requires other trials, they start from the counts."""
        old_config, self._config = self._config, config
        if _get_initial_trials(config) != _get_initial_trials(old_config):
            self._reset()

    def refresh(self) -> None:
        """Advance the exponent search, and select each auxiliary learner's terms."""
        config = self._config
        k = _get_trial_budget(config, len(self._table.vocabulary))

        @cache
        def select_ids(trial: Trial) -> IntArray:
            return Ranker(self._table, config.replace(**trial._asdict(), k=k)).select_terms().ids

        if config.a == "auto" and config.scoring.exponents:
            self.learners = {
                trial: self.learners.get(trial)
                or self._create_learner(self.learners[best].get_state())
                for best in map(self._get_best_trial, config.scoring.exponents)
                for trial in _get_neighbourhood(best, select_ids)
            }
        for trial, learner in self.learners.items():
            learner.set_features(select_ids(trial), self._table, None)

    def get_tuning(self) -> Tuning:
        """Return the current results of the auxiliary learners."""
        if self.teacher is not None:
            pool, effects = self.teacher.compute_effects()
            return Tuning((), pool=pool, effects=effects)
        if not self.learners:
            return Tuning(self._config.exponents)
        trials = list(map(self._get_best_trial, self._config.scoring.exponents))
        exponents, errors = (
            tuple(trial.a or 0 for trial in trials),
            list(map(self._get_error, trials)),
        )
        if self._config.scoring.needs != "errors" or not any(errors):
            return Tuning(exponents)
        # For two scores, the normalised 1/E_i is the other's part of the error, even if one is 0.
        return Tuning(exponents, tuple(error / sum(errors) for error in reversed(errors)))

    def get_state(self, order: TermOrder) -> list[State]:
        return [
            {"method": trial.method, "a": trial.a, "learner": learner.get_state(order)}
            for trial, learner in self.learners.items()
        ]

    def set_state(self, states: list[State]) -> None:
        if {state["method"] for state in states} != {trial.method for trial in self.learners}:
            raise ValueError("the auxiliary learners do not match the method")
        self.learners = {
            Trial(state["method"], state["a"]): self._create_learner(state["learner"])
            for state in states
        }

    def _reset(self) -> None:
        trials = _get_initial_trials(self._config)
        self.learners = {trial: self._create_learner() for trial in trials}
        if self._table.clock.review_count:
            self.refresh()

    def _create_learner(self, state: State | None = None) -> OrdinalSoftmax:
        learner = OrdinalSoftmax(self._config.scale, "macro", self._table.vocabulary)
        if state is None:
            learner.copy_frequencies(self._table)
        else:
            learner.set_state(state)
        return learner

    def _get_error(self, trial: Trial) -> float:
        """Return the macro MAE outside runs. It is finite even if the evaluation is not valid."""
        confusion = self.learners[trial].get_evaluation().confusion
        return Evaluation(confusion, self._config.scale).macro_mae

    def _get_best_trial(self, method: str) -> Trial:
        """Return the trial of `method` with the lowest macro MAE; on a tie, the previous best."""
        return min(
            (trial for trial in self.learners if trial.method == method), key=self._get_error
        )


def needs_auxiliary_learners(config: SelectionConfig) -> bool:
    return bool(_get_initial_trials(config))


def get_max_trial_budgets(config: SelectionConfig, term_count: int) -> list[int]:
    """Return the budget of each auxiliary learner that can exist, including the neighbours."""
    is_searched = config.a == "auto" and config.scoring.exponents
    trial_count = len(_get_initial_trials(config)) * (3 if is_searched else 1)
    return [_get_trial_budget(config, term_count)] * trial_count


def _get_trial_budget(config: SelectionConfig, term_count: int) -> int:
    k = config.get_budget(term_count)
    is_pool = config.scoring.needs == "pool"
    return max(2 * k, _MIN_POOL_TERMS) if is_pool else min(k, _MAX_TRIAL_TERMS)


def _get_initial_trials(config: SelectionConfig) -> list[Trial]:
    method = config.scoring
    if method.needs == "pool":
        return [Trial("rr-igor" if config.scale.ordered else "ig")]
    trials = list(map(Trial, method.exponents, config.exponents, strict=True))
    if config.a == "auto":
        return [Trial(name, min(_EXPONENTS, key=lambda e: abs(e - (a or 0)))) for name, a in trials]
    return trials if method.needs == "errors" else []


def _get_neighbourhood(best: Trial, select_ids: Callable[[Trial], IntArray]) -> Iterator[Trial]:
    """Yield `best`, and the nearest lower and higher exponents that select other terms."""
    yield best
    index, best_ids = _EXPONENTS.index(best.a), np.sort(select_ids(best))
    for exponents in (_EXPONENTS[:index][::-1], _EXPONENTS[index + 1 :]):
        trials = (Trial(best.method, a) for a in exponents)
        distinct = (
            each for each in trials if not np.array_equal(np.sort(select_ids(each)), best_ids)
        )
        yield from islice(distinct, 1)
