"""Write a scoring function, and compare it with published ones on a simulated stream."""

import numpy as np

import stream_fs as sfs


def score_polarity(terms: sfs.TermStats):
    """Return each term's deviation from the overall mean position, scaled by sqrt(df)."""
    classes = terms.classes
    overall_mean = (classes.sizes * classes.r).sum() / classes.total
    return np.abs(terms.mean_position - overall_mean) * np.sqrt(terms.df)


comparison = sfs.Comparison([score_polarity, "rr-igor", "chi2", "df"], k=[10, 30, 100])
comparison.learn_many(*zip(*sfs.simulated_reviews(5_000), strict=True))
for method, evaluations in comparison.results.items():
    print(f"{method:15}", *(f"k={k}: {result.macro_mae:.3f}" for k, result in evaluations.items()))
