"""Checks on real reviews. They run when STREAM_FS_DATA names the corpus directory."""

import json
import re
from collections import Counter

import pytest

import stream_fs as sfs

pytestmark = pytest.mark.slow


def test_scores_match_independent_computation(corpus_directory, read_corpus):
    texts, ratings = read_corpus("clothing")
    bags = [Counter(re.findall("[a-z]+", text.lower())) for text in texts[:5_000]]
    selector = sfs.TermSelector(k=20, min_df=1)
    selector.learn_many(bags, ratings[:5_000])
    methods = json.loads((corpus_directory / "expected_scores.json").read_text())
    assert len(methods) == 19
    for method, expected in methods.items():
        selector.method = method
        for term, scores in expected["scores"].items():
            expected_scores = [
                score if score is None else pytest.approx(score, rel=1e-9, abs=0)
                for score in scores
            ]
            assert list(selector.scores(term)) == expected_scores, (method, term)
        if "first_terms" in expected:
            assert list(selector.refresh().terms) == expected["first_terms"], method


def test_learned_outperforms_pool_method_at_small_k(read_corpus):
    gains = []
    for name in ("hotels", "tablets", "clothing"):
        comparison = sfs.Comparison(["learned", "rr-igor"], [300, 2_000])
        comparison.learn_many(*read_corpus(name))
        learned_errors, pool_errors = (
            [evaluation.macro_mae for evaluation in evaluations.values()]
            for evaluations in comparison.results.values()
        )
        gains.append(1 - learned_errors[0] / pool_errors[0])
        assert learned_errors[1] <= pool_errors[1]
    assert sum(gains) / 3 >= 0.03


@pytest.mark.parametrize(
    ("corpus_name", "max_error", "expected_term"),
    [
        ("hotels", 0.405, "dirty"),
        ("tablets", 0.48, "waste"),
        ("clothing", 0.565, "disappointed"),
        ("films_zh", 0.99, "无聊"),
    ],
)
def test_default_rater_meets_error_bound(corpus_name, max_error, expected_term, read_corpus):
    model = sfs.ReviewRater()
    model.learn_many(*read_corpus(corpus_name))
    assert model.evaluation.macro_mae <= max_error
    assert expected_term in model.selector.snapshot.terms[:20]
