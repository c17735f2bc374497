"""The components of an engine, and the vocabulary limit that keeps their memory bounded."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Any, NamedTuple

from stream_fs.config import Config, SelectionConfig
from stream_fs.engine.tuning import get_max_trial_budgets
from stream_fs.errors import SettingError
from stream_fs.learners.linear import LinearLearner

MAX_AUTO_TERMS = 1_000_000
_MIN_AUTO_TERMS = 100
# A cell is one term in one class. It takes 24 bytes in the table, and up to 32 in a learner. The
# table and the learners can each have as many as the table of a five-star model.
_MAX_CELLS = 6 * MAX_AUTO_TERMS
# A `Comparison` is never saved or merged, which would copy its learners.
_MAX_COMPARISON_CELLS = 2 * _MAX_CELLS
# Up to these numbers of classes, the learners and the table have no limit on cells.
_MAX_UNLIMITED_LEARNER_CLASSES, _MAX_UNLIMITED_TABLE_CLASSES = 11, 20


class VocabularyLimits(NamedTuple):
    """The value of `max_terms` while the learners have every term, and after a refresh."""

    initial: int | None
    final: int | None


class Architecture(NamedTuple):
    """The components of an engine: selections over a table of counts, or else one learner.

    Attributes
    ----------
    selections
        For each selection, the parameters in which it differs from the engine's config, and the
        budgets of its learners.
    learner_type
        The class of a learner that uses every term.
    is_frozen
        Whether training leaves the vocabulary unchanged.
    """

    selections: Sequence[tuple[dict[str, Any], Sequence[int | None]]] = ()
    learner_type: type[LinearLearner] | None = None
    is_frozen: bool = False

    def resolve_config(self, config: Config) -> tuple[VocabularyLimits, list[SelectionConfig]]:
        """Return the limits, and each selection's config, whose `max_terms` limits its size."""
        configs: list[Any] = [config.replace(**changes) for changes, _ in self.selections]
        if config.max_terms != "auto":
            return VocabularyLimits(config.max_terms, config.max_terms), configs
        sizes = [] if self.learner_type is None else [MAX_AUTO_TERMS]
        for each, (_, budgets) in zip(configs, self.selections, strict=True):
            k = each.get_budget(MAX_AUTO_TERMS)
            sizes += [budget or k for budget in budgets]
            sizes += get_max_trial_budgets(each, MAX_AUTO_TERMS)
        initial = self._compute_limit(len(config.scale), [MAX_AUTO_TERMS] * len(sizes))
        final = self._compute_limit(len(config.scale), sizes)
        # A selection that fills a reduced vocabulary would cause an eviction after every review.
        max_terms = final if final == MAX_AUTO_TERMS else final // 2
        configs = [each.replace(max_terms=max_terms) for each in configs]
        return VocabularyLimits(initial, final), configs

    def _compute_limit(self, class_count: int, learner_sizes: Sequence[int]) -> int:
        """Return the "auto" limit, given the maximum number of features of each learner."""
        if class_count <= _MAX_UNLIMITED_LEARNER_CLASSES:
            return MAX_AUTO_TERMS
        max_terms = MAX_AUTO_TERMS
        if class_count > _MAX_UNLIMITED_TABLE_CLASSES:
            max_terms = _MAX_CELLS // (class_count + 1)
        is_comparison = any(None not in budgets for _, budgets in self.selections if budgets)
        max_rows = (_MAX_COMPARISON_CELLS if is_comparison else _MAX_CELLS) // (class_count + 1)
        if is_comparison:  # a confusion matrix is as large as class_count / 4 rows
            max_rows -= len(learner_sizes) * class_count // 4

        def count_rows(term_count: int) -> int:
            return sum(min(size, term_count) for size in learner_sizes)

        limit = bisect_right(range(1, max_terms + 1), max_rows, key=count_rows)
        if limit < _MIN_AUTO_TERMS:
            raise SettingError(
                f"{len(learner_sizes):,} learners of {class_count:,} classes exceed the default "
                "memory limit; compare fewer methods or values of k, or set max_terms"
            )
        return limit
