"""Term eligibility, pruning and the selection size."""

import dataclasses

import pytest
from marks import mark_slow_except
from review_generators import generate_zipf_reviews

import stream_fs as sfs
from stream_fs.scores import METHODS
from stream_fs.selection.ranker import Ranker


@pytest.mark.parametrize("method", [name for name in METHODS if METHODS[name].termwise])
@pytest.mark.parametrize("k", mark_slow_except([1, 20, 300], [20]))
def test_pruning_rare_terms_preserves_snapshots(method, k, monkeypatch):
    def collect_snapshots():
        snapshots = []
        selector = sfs.TermSelector(method, k, min_df=0, on_refresh=snapshots.append)
        selector.learn_many(*generate_zipf_reviews(k))
        return snapshots

    scored_counts = []
    original_blocks = Ranker._map_blocks
    monkeypatch.setattr(
        Ranker,
        "_map_blocks",
        lambda ranker, function, ids: (
            scored_counts.append(len(ids)) or original_blocks(ranker, function, ids)
        ),
    )
    pruned_snapshots, pruned_scored_count = collect_snapshots(), sum(scored_counts)
    monkeypatch.setitem(METHODS, method, dataclasses.replace(METHODS[method], termwise=False))
    assert pruned_snapshots == collect_snapshots()
    # The outer rankings of rr-var-idf have too few terms for any to be pruned.
    if METHODS[method].ceiling and method != "rr-var-idf":
        assert pruned_scored_count < sum(scored_counts) - pruned_scored_count


def test_fraction_is_relative_to_vocabulary_size(bags, ratings):
    selector = sfs.TermSelector(fraction=0.1)
    selector.learn_many(bags, ratings)
    assert len(selector.refresh()) == round(selector.n_terms / 10)


def test_default_stop_words_apply_only_to_rater_with_idf_method():
    texts, ratings = ["the fit is not good", "the fit is good"] * 2, [1, 5] * 2
    rater, selector = sfs.ReviewRater("rr-igor"), sfs.TermSelector("var-idf")
    rater.learn_many(texts, ratings)
    selector.learn_many(sfs.BagOfTerms().transform_many(texts), ratings)
    assert "the" in selector.refresh()
    assert "the" in rater.selector.refresh()
    rater.mutate({"method": "var-idf"})
    assert set(selector.snapshot) - set(rater.selector.refresh()) == {"the", "is"}


@pytest.mark.parametrize("method", ["rr-igor", "rr-var-idf", "rr-rankmerge-u", "ig"])
@pytest.mark.parametrize("k", [20, 300, 100_000])
def test_expected_depth_changes_no_selection(method, k):
    selector = sfs.TermSelector(method, k, min_df=0, refresh_every=None)
    selector.learn_many(*generate_zipf_reviews(k))
    ranker = selector.engine.selections[0].get_ranker()
    expected = ranker.select_terms()
    for depth in {1, expected.depth // 2 + 1, expected.depth * 7 // 8, expected.depth}:
        selected = ranker.select_terms(depth)
        assert selected.ids.tolist() == expected.ids.tolist()
        assert selected.rankings.tolist() == expected.rankings.tolist()
