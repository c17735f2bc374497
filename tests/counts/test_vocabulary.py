from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_fs.counts.vocabulary import Vocabulary
from stream_fs.text import tokenized
from stream_fs.text.spans import create_term_spans, pack_strings

# Prefix lengths at the boundaries of the key encoding: head, tail, suffix and length byte.
terms = st.builds(
    lambda length, suffix: "x" * length + suffix,
    st.sampled_from([0, 7, 14, 15, 22, 254]),
    st.text("xy\0é", max_size=3),
)


# These hashes fill the first bucket and the last bucket, where probing wraps around.
@pytest.mark.parametrize("forced_hash", [None, 0, 2**32 - 1])
@given(reviews=st.lists(st.lists(terms, max_size=30), max_size=8), stride=st.integers(1, 3))
def test_terms_stay_distinct_under_hash_collisions(forced_hash, reviews, stride):
    def tokenize_review(review):
        spans = create_term_spans(review, np.ones(len(review)), np.array([0, len(review)]))
        spans.terms[:] = [
            tokenized.tokenize_terms([term]).terms[0] for term in review
        ] or spans.terms
        spans.terms["start"] = pack_strings(review)[1][:-1]
        spans.terms["stop"] = pack_strings(review)[1][1:]
        spans.terms["hash"] = spans.terms["hash"] if forced_hash is None else forced_hash
        return tokenized._merge_duplicates(spans)

    vocabulary = Vocabulary()
    for review in reviews:
        entries = vocabulary.add(tokenize_review(review), np.ones(1)).entries
        actual = zip(vocabulary.get_terms(entries["id"]), entries["tf"], strict=True)
        assert dict(actual) == Counter(review)
    distinct_terms = list(dict.fromkeys(term for review in reviews for term in review))
    assert vocabulary.get_terms(np.arange(len(vocabulary))) == distinct_terms
    vocabulary.compact(np.arange(0, len(distinct_terms), stride))
    assert (
        vocabulary.get_terms(vocabulary.encode(tokenize_review(distinct_terms)).entries["id"])
        == distinct_terms[::stride]
    )


def test_ids_are_stable_across_rehashing():
    vocabulary, words = Vocabulary(), [f"word {i}" for i in range(50_000)]
    for start in range(0, len(words), 1_000):
        vocabulary.add(tokenized.tokenize_terms(words[start : start + 1_000]), np.ones(1))
    assert vocabulary.get_ids([*words, "unknown"]).tolist() == list(range(len(words)))
