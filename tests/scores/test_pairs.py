import tracemalloc

import numpy as np
import pytest

import stream_fs as sfs

parametrize_pairwise = pytest.mark.parametrize("method", ["laplacian", "dvs"])


def get_sampled_terms(selector):
    vocabulary = selector.engine.table.vocabulary
    return [
        vocabulary.get_terms(review.ids.astype(int))[0]
        for review in selector.engine.table.sample.reviews
    ]


def test_sample_is_bounded_uniform_and_batch_invariant():
    reviews = [{str(i): 1} for i in range(10_000)]
    single_batch, chunked = (
        sfs.TermSelector("dvs", sample_size=500, refresh_every=None) for _ in range(2)
    )
    single_batch.learn_many(reviews, [None] * len(reviews))
    for start in range(0, len(reviews), 37):
        chunked.learn_many(reviews[start : start + 37], [None] * len(reviews[start : start + 37]))
    assert get_sampled_terms(single_batch) == get_sampled_terms(chunked)
    quintile_counts = np.bincount(np.array(get_sampled_terms(single_batch), int) // 2_000)
    assert quintile_counts.sum() == 500
    assert 70 < quintile_counts.min() <= quintile_counts.max() < 130


@parametrize_pairwise
def test_refresh_memory_is_sparse_and_subquadratic(method):
    words = np.random.default_rng(0).zipf(1.1, (4_000, 20))
    selector = sfs.TermSelector(method, 50, sample_size=4_000, refresh_every=None, min_df=1)
    selector.learn_many([dict.fromkeys(map(str, row), 1) for row in words], [None] * 4_000)
    tracemalloc.start()
    snapshot, (_, peak) = selector.refresh(), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(snapshot), selector.n_terms > 30_000) == (50, True)
    assert peak < 4_000**2 * 8 / 4


@parametrize_pairwise
def test_unsampled_term_is_unranked(method):
    selector = sfs.TermSelector(method, sample_size=5, min_df=1)
    selector.learn_many([{str(i): 1} for i in range(50)], [3] * 50)
    ranked = {str(i) for i in range(50) if selector.scores(str(i)) != (None,)}
    assert ranked == set(get_sampled_terms(selector)) == set(selector.refresh())


@parametrize_pairwise
def test_switching_trained_model_to_pairwise_requires_sample(method, bags, ratings):
    trained, untrained = sfs.TermSelector(), sfs.TermSelector()
    trained.learn_many(bags, ratings)
    with pytest.raises(sfs.SettingError, match="has kept none"):
        trained.mutate({"method": method})
    untrained.mutate({"method": method})
    untrained.learn_many(bags, ratings)
    assert (trained.method, len(untrained.snapshot) > 100) == ("rr-igor", True)


@pytest.mark.parametrize("size", [1, 0.5, "9", 20_001])
def test_invalid_sample_size_raises(size):
    with pytest.raises(sfs.SettingError, match="sample_size must be from 2 to 20,000"):
        sfs.ReviewRater("dvs", sample_size=size)
