"""Methods and budgets side by side, in one pass over one table of counts."""

from collections.abc import Iterable, Mapping
from typing import Any

from stream_fs.config import (
    Exponent,
    MaxTerms,
    MethodLike,
    Objective,
    SelectionConfig,
    document_parameters,
)
from stream_fs.containers.outputs import Backend, DataFrame, create_frame
from stream_fs.display.tables import Rows, format_html_table, format_text_table
from stream_fs.engine.architecture import Architecture
from stream_fs.engine.core import Engine
from stream_fs.engine.tuning import needs_auxiliary_learners
from stream_fs.errors import SettingError, quote_value
from stream_fs.estimators.base import Trainable
from stream_fs.evaluation import Evaluation
from stream_fs.scale import FIVE_STARS, ScaleLike
from stream_fs.scores import METHODS
from stream_fs.text.tokenizer import TokenizerFunction

type Methods = Iterable[MethodLike] | Mapping[str, Mapping[str, Any]] | None

_VARIANT_PARAMETERS = ("method", "a", "error", "min_df", "stop_words")


@document_parameters(
    methods="""A list of methods, or a mapping of names to dicts of the parameters method, a, error,
    min_df and stop_words. None compares every method that suits the scale.""",
    k="The budgets: the numbers of terms to select.",
)
class Comparison(Trainable):
    """Computes the errors that a `ReviewRater` would have, for several methods and budgets.

    After an eviction they can differ slightly, because the shared table protects every selection.

    Examples
    --------
    >>> comparison = Comparison(["rr-igor", "df"], k=[10, 100])
    >>> comparison.learn_many(["Not worth it", "Lovely"] * 50, [1, 5] * 50)
    >>> comparison
    macro MAE over 100 reviews, each predicted before it was learned
    method    k=10  k=100
    rr-igor  0.060  0.060
    df       0.060  0.060
    >>> round(comparison.results["rr-igor"][10].micro_mae, 2)
    0.06
    """

    def __init__(
        self,
        methods: Methods = None,
        k: int | Iterable[int] = (100, 300, 1_000, 3_000, 10_000),
        scale: ScaleLike = FIVE_STARS,
        ngrams: int = 2,
        *,
        objective: Objective = "macro",
        a: Exponent = None,
        on: str | None = None,
        tokenizer: TokenizerFunction | None = None,
        max_terms: MaxTerms = "auto",
        emphasis: bool = True,
    ) -> None:
        # Each variant replaces `k` and `method`; "ig" is valid on every scale.
        config = SelectionConfig.from_arguments(locals() | {"k": 1, "method": "ig"})
        requested = k if isinstance(k, Iterable) and not isinstance(k, str) else [k]
        budgets = sorted({config.replace(k=budget).k for budget in requested})
        variants = _read_variants(methods, config)
        if not budgets or not variants:
            raise SettingError("a comparison needs at least one method and one k")
        self._names: list[str] = []
        selections = []
        for name, variant in variants.items():
            changes = {parameter: getattr(variant, parameter) for parameter in _VARIANT_PARAMETERS}
            # Budgets share one ranking, unless auxiliary learners make it depend on the budget.
            is_tuned = needs_auxiliary_learners(variant)
            for group in [[budget] for budget in budgets] if is_tuned else [budgets]:
                self._names.append(name)
                selections.append((changes | {"k": max(group)}, group))
        self.engine = Engine(config, Architecture(selections))

    @property
    def n_terms(self) -> int:
        """The size of the vocabulary."""
        with self.engine.lock:
            return len(self.engine.vocabulary)

    @property
    def results(self) -> dict[str, dict[int, Evaluation]]:
        """The error by method and k, with each review predicted before it was learned."""
        results: dict[str, dict[Any, Evaluation]] = {}
        with self.engine.lock:
            self.engine.flush_queue()
            for name, selection in zip(self._names, self.engine.selections, strict=True):
                for k, learner in selection.learners.items():
                    results.setdefault(name, {})[k] = learner.get_evaluation()
        return results

    def to_frame(self, backend: Backend = "pandas") -> DataFrame:
        """Return the error measures, with one row per method and k.

        `backend` is "pandas", "polars" or "pyarrow".
        """
        rows = [
            {"method": name, "k": k, **evaluation.to_dict()}
            for name, evaluations in self.results.items()
            for k, evaluation in evaluations.items()
        ]
        return create_frame({column: [row[column] for row in rows] for column in rows[0]}, backend)

    def get_errors(self) -> dict[str, dict[int, float]]:
        """Return the MAE that `objective` names, by method and k, with the best method first."""
        measure = f"{self.config.objective}_mae"
        errors = {
            name: {k: getattr(evaluation, measure) for k, evaluation in evaluations.items()}
            for name, evaluations in self.results.items()
        }
        return dict(sorted(errors.items(), key=lambda item: sum(item[1].values())))

    def _get_table(self) -> tuple[str, Rows]:
        errors, measure = (
            self.get_errors(),
            f"{self.config.objective} {self.config.scale.error_name}",
        )
        header = ["method", *(f"k={k:,}" for k in errors[self._names[0]])]
        rows = ([name, *(f"{error:.3f}" for error in row.values())] for name, row in errors.items())
        caption = f"{measure} over {self.n_reviews:,} reviews, each predicted before it was learned"
        return caption, [header, *rows]

    def __repr__(self) -> str:
        return format_text_table(*self._get_table())

    def _repr_html_(self) -> str:
        return format_html_table(*self._get_table())


def _read_variants(methods: Methods, config: SelectionConfig) -> dict[str, SelectionConfig]:
    if methods is None:
        methods = [
            name for name, each in METHODS.items() if config.scale.ordered or not each.ordinal
        ]
    variants: dict[str, SelectionConfig] = {}
    if isinstance(methods, Mapping):
        for name, changes in methods.items():
            if not (
                isinstance(changes, Mapping)
                and {"method"} <= changes.keys() <= {*_VARIANT_PARAMETERS}
            ):
                raise SettingError(
                    f"{quote_value(name)} must map to a dict with method, and optionally "
                    f"{', '.join(_VARIANT_PARAMETERS[1:])}; got {quote_value(changes)}"
                )
            variants[name] = config.replace(**changes)
        return variants
    is_collection = isinstance(methods, Iterable) and not isinstance(methods, str)
    for method in methods if is_collection else [methods]:
        variant = config.replace(method=method)
        if variants.setdefault(variant.scoring.name, variant) != variant:
            raise SettingError(
                f"two methods are called {variant.scoring.name}; name them, as in "
                "{'mine': {'method': function}}"
            )
    return variants
