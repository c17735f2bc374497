"""Deterministic synthetic review streams."""

import numpy as np

import stream_fs as sfs


def generate_reviews_with_unique_terms(review_count, seed=0):
    """Return (texts, ratings). Each text has one unique term, so the vocabulary is unbounded."""
    texts, ratings = zip(*sfs.simulated_reviews(review_count, seed), strict=True)
    return [f"{text} Order{index}x{seed}" for index, text in enumerate(texts)], list(ratings)


def generate_zipf_reviews(seed, review_count=1_500):
    """Return (term counts, ratings, weights) with Zipf-distributed terms."""
    rng = np.random.default_rng(seed)
    ratings = rng.choice(np.arange(1, 6), review_count, p=[0.05, 0.1, 0.15, 0.3, 0.4])
    rows = [rng.zipf(1.3, 30) + rating * rng.integers(0, 2, 30) for rating in ratings]
    term_counts = [{f"w{word}": 1 for word in row} for row in rows]
    return term_counts, ratings, rng.random(review_count) * 2
