"""A score based on the weights of an auxiliary learner. It is original to this project."""

import numpy as np

from stream_fs.compiled.jit import FloatMatrix
from stream_fs.scores.stats import TermStats, align_scores, safe_subtract, sum_classes


def learned(terms: TermStats) -> FloatMatrix:
    """The covariance, over the classes, of P(t|j) and the term's effect on a learner's logit j.

    P(t|j) measures how predictive the term is on its own. The effect is small if the term is
    redundant with other terms in the auxiliary learner's pool.
    """
    classes, pool = terms.classes, terms.classes.tuning.pool
    scores = align_scores(terms, pool, np.arange(len(pool), dtype=np.float64))
    pool_columns = np.flatnonzero(~np.isnan(scores[0]))
    effects = classes.tuning.effects[np.ix_(classes.seen, scores[0, pool_columns].astype(np.int64))]
    class_rates, class_count = (
        terms.select_columns(pool_columns).n / classes.sizes,
        len(classes.seen),
    )
    centred_rates = safe_subtract(class_rates, sum_classes(class_rates) / class_count)
    scores[0, pool_columns] = sum_classes(effects * centred_rates) / class_count
    return scores
