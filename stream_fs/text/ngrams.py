"""Compiled construction of n-grams from tokens, with a positional weight for each occurrence.

Reviewers tend to state their opinion at the start, at the end, and in short sentences.
"""

import numpy as np

from stream_fs.compiled.jit import inline, subroutine
from stream_fs.text.scanner import Tokens
from stream_fs.text.spans import SPAN_DTYPE, Spans

# Bigrams and trigrams are down-weighted because they are partly redundant with their unigrams.
_NGRAM_WEIGHT = 0.8


@inline
def _compute_token_weight(
    tokens_before: float, tokens_after: float, sentence_length: float
) -> float:
    """Return the positional weight of a token in its review; a typical value is 1."""
    return 0.4 + 2.4 / (1 + tokens_before) + 6 / (25 + tokens_after) + 8 / (4 + sentence_length)


@subroutine
def build_ngrams(tokens: Tokens, emphasise: bool) -> Spans:
    """Return the `ngram_counts[i]` n-grams that end at each token i, in token order."""
    text, starts, stops, ngram_counts, sentence_offsets, review_offsets = tokens
    capacity, max_order = 1, 0
    for token in range(len(ngram_counts)):
        capacity, max_order = capacity + ngram_counts[token], max(max_order, ngram_counts[token])
    terms, offsets = np.empty(capacity, SPAN_DTYPE), np.zeros(len(review_offsets), np.int64)
    term_count = np.uint64(0)
    for review in range(len(review_offsets) - 1):
        first = float(sentence_offsets[review_offsets[review]])
        last = float(sentence_offsets[review_offsets[review + 1]]) - 1
        for sentence in range(review_offsets[review], review_offsets[review + 1]):
            start = np.uint64(sentence_offsets[sentence])
            stop = np.uint64(sentence_offsets[sentence + 1])
            for token in range(start, stop):
                weight = _compute_token_weight(token - first, last - token, float(stop - start))
                # An n-gram beyond `ngram_counts[token]` is overwritten: faster than a branch.
                for lookback in range(np.uint64(max_order)):
                    term = terms[term_count]
                    term["start"], term["stop"] = starts[token - min(lookback, token)], stops[token]
                    term["tf"] = 1.0
                    term["emphasis"] = (
                        weight * (_NGRAM_WEIGHT if lookback else 1.0) - 1
                    ) * emphasise
                    term_count += np.uint64(lookback < ngram_counts[token])
        offsets[review + 1] = term_count
    return Spans(text, terms[:term_count], offsets)
