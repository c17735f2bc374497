"""Validate raw texts and convert them to term counts."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_fs.concurrency.threads import map_with_prefetch
from stream_fs.errors import InputError, map_reviews, quote_value
from stream_fs.text import limits
from stream_fs.text.normalise import normalise_text
from stream_fs.text.spans import create_term_spans
from stream_fs.text.tokenized import TokenizedBatch, aggregate_spans, tokenize_texts

type TokenizerFunction = Callable[[str], Iterable[str]]

MAX_NGRAMS = 3
# The text size at which a chunk's terms fit into the CPU cache, for ngrams=1.
_CHUNK_BYTES = 1 << 19


@dataclass(frozen=True)
class Tokenizer:
    """Extracts the text of each review and splits it into terms. `Config` has the fields."""

    ngrams: int
    on: str | None
    function: TokenizerFunction | None
    emphasis: bool

    def tokenize_one(self, x: Any) -> TokenizedBatch:
        self.validate_text(text := self._extract_text(x))
        if self.function is not None:
            return self._tokenize([text])
        return _tokenize_cached(text, self.ngrams, self.emphasis)

    def tokenize_many(self, texts: Sequence[Any]) -> Iterable[TokenizedBatch]:
        """Return the terms in chunks. An invalid review raises here, not during iteration."""
        if len(texts) == 1:
            return [self.tokenize_one(texts[0])]
        texts, sizes = self.read_texts(texts)
        chunk_indices = np.cumsum(sizes) // (_CHUNK_BYTES // self.ngrams)
        starts = np.flatnonzero(np.diff(chunk_indices, prepend=-1)).tolist()
        chunks = [texts[start:stop] for start, stop in pairwise([*starts, len(texts)])]
        # A user's function may raise on any review, so it runs before anything is learned.
        if self.function is not None or len(chunks) < 2:
            return list(map(self._tokenize, chunks))
        return map_with_prefetch(self._tokenize, chunks)

    def read_texts(self, reviews: Sequence[Any]) -> tuple[Sequence[str], NDArray[np.int64]]:
        """Return the validated text of each review, and its size in memory."""
        texts = reviews
        if not set(map(type, reviews)) <= {str}:
            texts = map_reviews(self._extract_text, reviews)
        sizes = np.fromiter(map(str.__sizeof__, texts), np.int64, len(texts))
        map_reviews(
            self.validate_text, texts, np.flatnonzero(sizes > limits.MAX_TERM_LENGTH).tolist()
        )
        return texts, sizes

    def validate_text(self, text: str) -> None:
        """Raise `InputError` if `text` or one of its terms exceeds its length limit."""
        if len(text) > limits.MAX_TERM_LENGTH:
            limits.validate_review_size(len(text), "characters")
            if self.function is not None or not _has_frequent_spaces(normalise_text(text)):
                tokenized = self._tokenize([text])
                limits.validate_term_lengths(tokenized.text, tokenized.terms)

    def _extract_text(self, x: Any) -> str:
        if isinstance(x, str):
            return x
        if isinstance(x, Mapping):
            if self.on not in x:
                raise InputError(
                    f"the text is missing: on={self.on!r} is not among the review's fields "
                    f"{quote_value(list(x))}"
                )
            x = x[self.on]
        if not isinstance(x, str):
            raise InputError(f"the text is missing: expected a string, got {quote_value(x)}")
        return x

    def _tokenize(self, texts: Sequence[str]) -> TokenizedBatch:
        if self.function is None:
            return tokenize_texts(texts, self.ngrams, self.emphasis)
        terms: list[str] = []
        offsets = [0]
        for text in texts:
            words = _call_tokenizer(self.function, text)
            for size in range(1, self.ngrams + 1):
                terms += (" ".join(words[i : i + size]) for i in range(len(words) - size + 1))
            offsets.append(len(terms))
        return aggregate_spans(create_term_spans(terms, np.ones(len(terms)), np.array(offsets)))


@lru_cache(maxsize=1)
def _tokenize_cached(text: str, ngrams: int, emphasis: bool) -> TokenizedBatch:
    """`learn_one` usually follows `predict_one` on the same text."""
    return tokenize_texts([text], ngrams, emphasis)


def _call_tokenizer(function: TokenizerFunction, text: str) -> list[str]:
    result = function(text)
    if isinstance(result, Iterable) and not isinstance(result, str):
        result = list(result)
        if all(isinstance(token, str) for token in result):
            return [token for token in result if token.strip()]
    raise InputError(f"the tokenizer must return a list of strings; got {quote_value(result)}")


def _has_frequent_spaces(text: str) -> bool:
    """Return whether spaces are so frequent that no term can exceed `limits.MAX_TERM_LENGTH`."""
    window = limits.MAX_TERM_LENGTH // (2 * MAX_NGRAMS) - 1
    return all(" " in text[end - window : end] for end in range(window, len(text) + 1, window))
