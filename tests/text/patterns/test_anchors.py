"""The anchor search must not change what the patterns match, nor make matching superlinear."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import stream_fs as sfs
from stream_fs.text import patterns
from stream_fs.text.joined import encode_texts, join_encoded

FRAGMENTS = [
    *":;=()[]<>/\\|*'^_-.@+ 3oODpsxXtwé好",
    *(":)", ":'-D", "(-:", "<3", "^_^", "-.-", ">.<", "O.o", "T_T", "xD", "word", "tel "),
    *("http://", "WWW.", "a.com", "a.store/1", "202", "555-0143", "1-800-", "+44 ", "020 7946 "),
]
fragment_texts = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


@settings(max_examples=300)
@given(st.integers(0, 64), fragment_texts)
def test_every_match_starts_at_an_anchor(offset, text):
    """`offset` moves the text across the boundary between two vectors."""
    joined = join_encoded(encode_texts(["1" * offset, text]))
    review = text.encode().lower()
    anchors = set(patterns.find_anchors(joined).tolist())
    for pattern in (patterns._ADDRESS, patterns._EMOTICON, patterns._PHONE_NUMBER):
        for index in range(len(review)):
            if pattern.match(review, index):
                assert offset + 1 + index in anchors
                assert pattern in patterns._PATTERNS_BY_ANCHOR[review[index]]


@given(st.lists(fragment_texts, max_size=5))
def test_match_does_not_depend_on_other_reviews_or_on_case(texts):
    bag = sfs.BagOfTerms()
    expected = [bag.transform_one(text) for text in texts]
    assert bag.transform_many(texts) == expected
    assert bag.transform_many([text.upper() for text in texts]) == expected


@pytest.mark.parametrize("length", [30_000, pytest.param(1_000_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "fragment",
    [
        *(":)", ":(a", "(a:)", ")", "<3", "^", "-_", "a@", "a.", "www.", "a.it/", "http://", "1 "),
        *("+1-", "[b", "[url=", "[img]a", "&amp;", "amp;", "&lt;a "),
    ],
)
def test_repeated_fragment_is_tokenized_in_linear_time(fragment, length):
    text = f"&:{fragment * (length // len(fragment) - 10)}\nend"
    start = time.process_time()
    assert "end" in sfs.BagOfTerms().transform_one(text)
    assert time.process_time() - start < length * 50e-6
