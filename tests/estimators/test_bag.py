"""`BagOfTerms` results are ordinary dicts, although their conversion is cached."""

import stream_fs as sfs


def test_mutated_term_counts_invalidate_conversion_cache():
    bag, selector = sfs.BagOfTerms(ngrams=1), sfs.TermSelector()
    x = bag.transform_one("soft warm")
    selector.learn_one(x, 1)
    x["soft"] = 0
    selector.learn_one(x, 2)
    x["cosy"] = x.pop("warm")
    selector.learn_one(x, 3)
    counts = [selector.counts(term)[:3] for term in ("soft", "warm", "cosy")]
    assert counts == [(1, 0, 0), (1, 1, 0), (0, 0, 1)]
    selector.learn_one(x := bag.transform_one("soft warm"), 4)
    x.clear()
    assert bag.transform_one("soft warm") == {"soft": 1, "warm": 1}
