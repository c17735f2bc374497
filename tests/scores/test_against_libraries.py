"""Scores against scipy and scikit-learn, wherever those compute the same quantity."""

import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csgraph
from scipy.spatial.distance import pdist
from sklearn.feature_selection import VarianceThreshold, mutual_info_classif
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import minmax_scale

import stream_fs as sfs

RNG = np.random.default_rng(0)
Y = RNG.choice([1, 2, 3, 4, 5], 150, p=[0.1, 0.1, 0.2, 0.2, 0.4])
# Fractional counts prevent ties between neighbour distances.
X = RNG.poisson(RNG.random(12) * 0.3 * Y[:, None]) * RNG.uniform(1, 2, (150, 12))
X[:, 0] += RNG.random(150) * (X.sum(axis=1) == 0)
PRESENCE = X > 0


def compute_scores(method, **settings):
    selector = sfs.TermSelector(method, **settings)
    selector.learn_many(X, Y)
    return np.array([selector.scores(column) for column in range(X.shape[1])]).T.squeeze()


def compute_information_gain(y):
    return mutual_info_classif(PRESENCE, y, discrete_features=True) / np.log(2)


def build_contingency_tables():
    return [stats.contingency.crosstab(presence, Y).count for presence in PRESENCE.T]


def compute_laplacian():
    graph = kneighbors_graph(X, 5, mode="distance")
    graph = graph.maximum(graph.T)
    graph.data = np.exp(-(graph.data**2) / np.mean(graph.data**2))
    matrix, degrees = csgraph.laplacian(graph, return_diag=True)
    centred = X - degrees @ X / degrees.sum()
    return -(centred * (matrix @ centred)).sum(axis=0) / (degrees @ centred**2)


def compute_dvs():
    ratios = [(pdist(tf[:, None], "cityblock") / pdist(X, "cityblock")).sum() for tf in X.T]
    return X.var(axis=0) * ratios


def compute_rank_merge():
    return (
        minmax_scale(compute_scores("var-idf", a=7))
        + minmax_scale(compute_scores("rr-ac-idf"), axis=1)
    ) / 2


EXPECTED = {
    "ig": lambda: compute_information_gain(Y),
    "rr-igor": lambda: [compute_information_gain(cut >= Y) for cut in (1, 2, 3, 4)],
    "chi2": lambda: [
        stats.chi2_contingency(table, correction=False).statistic
        for table in build_contingency_tables()
    ],
    "ece": lambda: [
        table[1].sum() / len(Y) * stats.entropy(table[1], table.sum(axis=0), 2)
        for table in build_contingency_tables()
    ],
    "mi": lambda: [
        np.log2((table / stats.contingency.expected_freq(table))[1].max())
        for table in build_contingency_tables()
    ],
    "var": lambda: [-stats.tvar(Y[presence]) for presence in PRESENCE.T],
    "variance": lambda: VarianceThreshold().fit(X).variances_,
    "df": lambda: PRESENCE.sum(axis=0),
    "laplacian": compute_laplacian,
    "dvs": compute_dvs,
    "rr-rankmerge-u": compute_rank_merge,
}


@pytest.mark.parametrize("method", EXPECTED)
def test_scores_match_library(method):
    np.testing.assert_allclose(compute_scores(method), EXPECTED[method](), rtol=1e-9, atol=1e-14)
