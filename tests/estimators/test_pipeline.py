"""The estimators as steps of a river pipeline."""

import pytest
from river import evaluate, feature_extraction, naive_bayes

import stream_fs as sfs


@pytest.mark.parametrize(
    "vectorizer",
    [
        sfs.BagOfTerms(),
        feature_extraction.BagOfWords(ngram_range=(1, 2)),
        feature_extraction.TFIDF(),
    ],
    ids=str,
)
def test_pipeline_learns_under_river_evaluator(vectorizer, reviews):
    pipeline = vectorizer | sfs.TermSelector(k=100) | sfs.OrdinalClassifier()
    assert evaluate.progressive_val_score(reviews, pipeline, sfs.metrics.MacroMAE()).get() < 0.95
    assert all(isinstance(term, str) for term in pipeline["TermSelector"].snapshot)


def test_pipeline_matches_steps_called_with_uncached_dicts(texts, ratings):
    def copy_term_counts(x):
        return {term: float(count) for term, count in x.items()}

    pipeline = sfs.BagOfTerms() | sfs.TermSelector(k=30) | sfs.OrdinalClassifier()
    bag, selector, classifier = (step.clone() for step in pipeline.steps.values())
    for text, rating in zip(texts, ratings, strict=True):
        selected = selector.transform_one(x := copy_term_counts(bag.transform_one(text)))
        assert pipeline.predict_proba_one(text) == classifier.predict_proba_one(selected)
        pipeline.learn_one(text, rating)
        selector.learn_one(x, rating)
        classifier.learn_one(selected, rating)
    assert pipeline["TermSelector"].snapshot == selector.snapshot


def test_pipeline_passes_weights_to_each_step():
    pipeline = sfs.BagOfTerms() | sfs.TermSelector() | sfs.OrdinalClassifier()
    pipeline.learn_one("soft", 5, w=3)
    pipeline.learn_many(["soft"], [5], w=[2])
    assert pipeline["TermSelector"].counts("soft")[-1] == 5
    assert pipeline["OrdinalClassifier"].evaluation.confusion.sum() == 5


def test_selector_works_with_river_classifier(reviews):
    pipeline = sfs.BagOfTerms() | sfs.TermSelector(k=100) | naive_bayes.MultinomialNB()
    assert evaluate.progressive_val_score(reviews, pipeline, sfs.metrics.MacroMAE()).get() < 0.95
