"""The tokenizer as a step of a river pipeline."""

from collections.abc import Iterable
from typing import Any, overload

from river import base

from stream_fs.config import Config, document_parameters
from stream_fs.containers.inputs import read_column
from stream_fs.containers.outputs import DataFrame, Tabular, format_term_counts
from stream_fs.estimators.parameters import TextParameters
from stream_fs.text import conversion_cache
from stream_fs.text.term_counts import convert_to_dicts
from stream_fs.text.tokenizer import Tokenizer, TokenizerFunction


@document_parameters()
class BagOfTerms(TextParameters, base.Transformer):
    """Converts a review's text to term counts. It has no learned state.

    Examples
    --------
    >>> BagOfTerms().transform_one("Don’t buy. DON'T!")
    {"don't": 2, 'buy': 1, "don't buy": 1}
    """

    def __init__(
        self, ngrams: int = 2, *, on: str | None = None, tokenizer: TokenizerFunction | None = None
    ) -> None:
        self.config = Config(ngrams=ngrams, on=on, tokenizer=tokenizer)
        self._tokenizer = Tokenizer(self.ngrams, on, tokenizer, emphasis=False)

    def transform_one(self, x: Any) -> dict[str, int]:
        """Return the number of occurrences of each term."""
        return conversion_cache.convert_to_dict(self._tokenizer.tokenize_one(x))

    @overload
    def transform_many(self, X: Tabular) -> DataFrame: ...
    @overload
    def transform_many(self, X: Iterable[Any]) -> list[dict[str, int]]: ...
    def transform_many(self, X: Any) -> DataFrame | list[dict[str, int]]:
        """Return a frame with one column per term for pandas (sparse) or polars, or else dicts."""
        chunks = self._tokenizer.tokenize_many(read_column(X, self.on))
        return format_term_counts(X, [bag for chunk in chunks for bag in convert_to_dicts(chunk)])

    def get_parameters(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return self._get_params()

    def _more_tags(self) -> set[str]:
        return {base.tags.TEXT_INPUT}
