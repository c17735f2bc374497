"""Evaluate a river pipeline on a simulated stream whose ratings arrive 100 reviews late."""

from river import evaluate, utils

import stream_fs as sfs

stream = (({"text": text}, rating) for text, rating in sfs.simulated_reviews(6_000))
pipeline = (
    sfs.BagOfTerms(on="text")
    | sfs.TermSelector(method="fsatd", k=200, refresh_every=250)
    | sfs.OrdinalClassifier()
)
rolling_error = utils.Rolling(sfs.metrics.MacroMAE, window_size=1_000)

evaluate.progressive_val_score(stream, pipeline, rolling_error, delay=100, print_every=1_000)
print(pipeline["TermSelector"].snapshot)
