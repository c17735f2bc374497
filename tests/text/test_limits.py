"""Size limits on reviews, terms and source lines."""

import json
from pathlib import Path

import pytest

import stream_fs as sfs
from stream_fs.io import records

OVERSIZED_TEXTS = {
    "a review can have at most 1,000,000 characters": "so " * 333_334,
    "a term can have at most 10,000 characters": "Good " + "é" * 10_001,
}


@pytest.mark.parametrize("message", OVERSIZED_TEXTS)
def test_oversized_text_rejects_whole_batch(message, texts, ratings):
    model = sfs.ReviewRater()
    with pytest.raises(sfs.InputError, match=f"index 6000: {message}"):
        model.learn_many([*texts * 10, OVERSIZED_TEXTS[message]], [*ratings * 10, 1])
    assert model.selector.n_reviews == 0


@pytest.mark.parametrize("prefix_word_count", [0, 500, 1_600])
def test_oversized_ngram_of_valid_words_is_rejected(prefix_word_count):
    with pytest.raises(sfs.InputError, match="a term can have at most"):
        sfs.BagOfTerms(3).transform_one("a " * prefix_word_count + " ".join(["x" * 3_333] * 3))


def test_texts_at_limits_are_accepted():
    model = sfs.ReviewRater()
    model.learn_many(["s " * 500_000, "é" * 10_000, "好" * 20_000], [1, 2, 3])
    assert model.selector.counts("é" * 10_000) == (0, 1, 0, 0, 0)


def test_limits_apply_to_term_counts():
    selector = sfs.TermSelector()
    with pytest.raises(sfs.InputError, match="a term can have at most 10,000"):
        selector.learn_one({"x" * 10_001: 1}, 1)
    with pytest.raises(sfs.InputError, match="at most 1,000,000 terms"):
        selector.learn_one(dict.fromkeys(range(1_000_001), 1), 1)
    assert selector.n_reviews == 0


@pytest.mark.parametrize("message", [*OVERSIZED_TEXTS, records.LINE_TOO_LONG_MESSAGE])
def test_file_error_reports_line_number(message, run_cli, working_directory):
    rows = [
        {"text": text, "rating": 1}
        for text in ("a", OVERSIZED_TEXTS.get(message, "x" * 16_000_000))
    ]
    Path("oversized").write_text("\n".join(map(json.dumps, rows)))
    assert f"line 2: {message}" in run_cli("learn oversized --model m.sfs", expected_status=1)[1]
