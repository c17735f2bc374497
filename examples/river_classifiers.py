"""Evaluate river and stream_fs classifiers after a `TermSelector`, on a simulated stream."""

from river import evaluate, linear_model, naive_bayes, optim

import stream_fs as sfs

reviews = list(sfs.simulated_reviews(2_000))
classifiers = [
    naive_bayes.MultinomialNB(),
    linear_model.SoftmaxRegression(optim.AdaGrad(0.1)),
    sfs.PRank(),
    sfs.OrdinalClassifier(),
]
for classifier in classifiers:
    pipeline = sfs.BagOfTerms() | sfs.TermSelector(method="learned", k=50) | classifier
    error = evaluate.progressive_val_score(reviews, pipeline, sfs.metrics.MacroMAE())
    print(f"{classifier!s:20}{error}")
