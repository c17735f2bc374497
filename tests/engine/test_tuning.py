"""Auxiliary learners: the `learned` pool, rank-merge weights and `a="auto"`."""

import math

import numpy as np
import pytest
import reference

import stream_fs as sfs

AUXILIARY_PARAMETERS = [
    {"method": "learned"},
    {"method": "rr-rankmerge-w"},
    {"method": "rr-ac-idf", "a": "auto"},
    {"method": "rr-rankmerge-w", "a": "auto"},
]
parametrize_auxiliary_methods = pytest.mark.parametrize("parameters", AUXILIARY_PARAMETERS, ids=str)


def train_rater(texts, ratings, *arguments, **parameters):
    model = sfs.ReviewRater(*arguments, **parameters)
    model.learn_many(texts, ratings)
    return model


def convert_to_stream(bags, ratings):
    return [(x, y - 1, 1) for x, y in zip(bags, ratings, strict=True)]


def test_rank_merge_weights_follow_component_errors(texts, ratings):
    shared_parameters = {"k": 25, "ngrams": 1, "stop_words": None, "min_df": 20}
    texts, ratings = texts[:300], ratings[:300]
    errors = [
        train_rater(texts, ratings, method, a=a, **shared_parameters).evaluation.macro_mae
        for method, a in (("var-idf", 7), ("rr-ac-idf", 5))
    ]
    assert errors[0] != errors[1]
    selector = train_rater(texts, ratings, "rr-rankmerge-w", **shared_parameters).selector
    stream = convert_to_stream(sfs.BagOfTerms(1).transform_many(texts), ratings)
    for term, scores in reference.compute_score_table(
        "rr-rankmerge-w", stream, range(5), 20, errors
    ).items():
        assert selector.scores(term) == pytest.approx([float(score) for score in scores], rel=1e-9)


def test_learned_scores_use_pool_learner_weights(texts, ratings, bags):
    pool = train_rater(texts, ratings, "rr-igor", 20_000)
    selector = train_rater(texts, ratings, "learned", 10).selector
    stream = convert_to_stream(bags, ratings)
    for term, row in list(zip(pool.selector.snapshot, pool.learner.table.weights[1:], strict=True))[
        ::40
    ]:
        feature_value = math.sqrt(math.log(602 / (sum(selector.counts(term)) + 1)))
        logits = [
            (row[j] + (j - 2) * row[5] + ((j - 2) ** 2 - 2) / 2 * row[6]) * feature_value
            for j in range(5)
        ]
        assert selector.scores(term)[0] == pytest.approx(
            reference.compute_learned_score(term, stream, logits)
        )


def test_learned_selects_fewer_correlated_terms():
    rng, bags, ratings = np.random.default_rng(0), [], [1, 5] * 1_000
    for rating in ratings:
        phrase, *words = rng.random(4) < np.array([0.4, 0.3, 0.3, 0.3]) * (rating == 1) + 0.02
        bags.append({f"phrase {i}": int(phrase) for i in range(4)} | dict(enumerate(words)))
    baseline, learned = sfs.TermSelector("rr-igor", 4), sfs.TermSelector("learned", 4)
    baseline.learn_many(bags, ratings)
    learned.learn_many(bags, ratings)
    assert set(baseline.snapshot) == {f"phrase {i}" for i in range(4)}
    assert set(learned.snapshot) == {"0", "1", "2", "phrase 0"}


def test_auto_exponent_decreases_when_default_selects_noise():
    rng, ratings = np.random.default_rng(0), [1, 5] * 3_000
    texts = [
        " ".join([f"noise{i}" for i in np.flatnonzero(rng.random(9) < 0.6)])
        + f" sign{rating}{rng.integers(2)}"
        for rating in ratings
    ]
    fixed, auto = (train_rater(texts, ratings, "var-idf", 4, ngrams=1, a=a) for a in (20, "auto"))
    assert all(term.startswith("noise") for term in fixed.selector.snapshot)
    assert all(term.startswith("sign") for term in auto.selector.snapshot)
    assert auto.selector.tuning.exponents[0] < 7
    assert auto.evaluation.macro_mae < fixed.evaluation.macro_mae / 2


@parametrize_auxiliary_methods
def test_auxiliary_learners_ignore_refresh_every(parameters, texts, ratings):
    models = [
        train_rater(texts, ratings, k=9, refresh_every=interval, **parameters)
        for interval in ("auto", None, 7)
    ]
    assert len({model.selector.refresh().scores for model in models}) == 1


@parametrize_auxiliary_methods
def test_mutate_adds_and_removes_auxiliary_learners(parameters, texts, ratings):
    model = train_rater(texts[:300], ratings[:300], k=30)
    model.mutate(parameters)
    assert len(model.selector.refresh()) == 30
    model.learn_many(texts[300:], ratings[300:])
    assert model.evaluation.macro_mae < 1
    model.mutate({"method": "ig"})
    assert not model.selector.engine.selections[0].tuner.learners


def test_changing_k_preserves_auxiliary_learners(texts, ratings):
    model = train_rater(texts, ratings, "rr-rankmerge-w", 100)
    shares = model.selector.tuning.shares
    model.k = 20
    assert model.selector.tuning.shares == shares != (0.5, 0.5)
