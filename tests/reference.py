"""Naive batch reference implementations of the scores and of round-robin selection.

Sums are exact fractions, so mathematically equal scores tie. A review is (counts, class index,
weight). `scores/test_against_libraries.py` also checks the scores that scipy and scikit-learn can
compute.
"""

import math
from fractions import Fraction
from itertools import combinations, zip_longest

EXPONENTS = {"var-idf": 8, "rr-var-idf": 7, "rr-ac-idf": 5}
RANK_MERGE_METHODS = ["rr-rankmerge-u", "rr-rankmerge-w"]
PAIRWISE_METHODS = ["laplacian", "dvs"]
UNSUPERVISED_METHODS = ["df", "variance", *PAIRWISE_METHODS]
DISPERSION_METHODS = [*EXPONENTS, "var", "rr-var"]
FREQUENCY_METHODS = ["fsatd", "rr-fsatd", "t-test", "t-test-max"]
PRESENCE_METHODS = ["rr-igor", "prp", "ig", "mi", "gini", "ece", "chi2"]
# "learned" also depends on a learner, so it has a separate reference function.
METHODS = [
    *DISPERSION_METHODS,
    *RANK_MERGE_METHODS,
    *FREQUENCY_METHODS,
    *PRESENCE_METHODS,
    *UNSUPERVISED_METHODS,
]


def get_eligible_terms(method, reviews, min_df=0):
    reviews = _filter_reviews(method, reviews)
    terms = {term for x, _, _ in reviews for term, tf in x.items() if tf}
    return [t for t in sorted(terms) if sum(w for x, _, w in reviews if x.get(t)) >= min_df]


def compute_score_table(method, reviews, positions, min_df=0, errors=(1, 1)):
    """Score each eligible term in each active ranking. `errors` are a weighted merge's E_i."""
    terms = get_eligible_terms(method, reviews, min_df)
    if method in RANK_MERGE_METHODS:
        merged = _score_rank_merge(terms, reviews, positions, errors)
        return {
            term: [1 + difference for difference in differences]
            for term, differences in merged.items()
        }
    if method in PAIRWISE_METHODS:
        return (_score_dvs if method == "dvs" else _score_laplacian)(
            terms, _filter_reviews(method, reviews)
        )
    return {term: compute_scores(method, term, reviews, positions) for term in terms}


def compute_scores(method, term, reviews, positions, a=None, error=None):
    """Score `term` by a termwise `method`."""
    rows = [(Fraction(x.get(term, 0)), j, w) for x, j, w in _filter_reviews(method, reviews)]
    if method in UNSUPERVISED_METHODS:
        return [sum(w for tf, _, w in rows if tf) if method == "df" else _compute_variance(rows)]
    seen = sorted({j for _, j, _ in rows})
    if method in DISPERSION_METHODS:
        return _score_dispersion(method, rows, seen, [Fraction(p) for p in positions], a, error)
    return (_score_frequency if method in FREQUENCY_METHODS else _score_presence)(
        method, rows, seen
    )


def compute_learned_score(term, reviews, logits):
    """Score `term`, given the contribution of one occurrence to each of the learner's `logits`."""
    classes = sorted({j for _, j, _ in reviews})
    rates = [_compute_mean((term in x, w) for x, i, w in reviews if i == j) for j in classes]
    products = [logits[j] * rate for j, rate in zip(classes, rates, strict=True)]
    k = len(classes)
    return sum(products) / k - sum(logits[j] for j in classes) / k * sum(rates) / k


def select_terms(method, reviews, positions, k, min_df):
    if method in RANK_MERGE_METHODS:
        score_table = _score_rank_merge(
            get_eligible_terms(method, reviews, min_df), reviews, positions, (1, 1)
        )
    else:
        score_table = compute_score_table(method, reviews, positions, min_df)
    rankings = [
        sorted(
            (-float(f"{float(score):.9e}"), term)
            for score, term in zip(ranking, score_table, strict=True)
            if score is not None
        )
        for ranking in zip(*score_table.values(), strict=True)
    ]
    candidates = [candidate[1] for row in zip_longest(*rankings) for candidate in row if candidate]
    return tuple(dict.fromkeys(candidates))[:k]


def _filter_reviews(method, reviews):
    include_unrated = method in UNSUPERVISED_METHODS
    return [(x, j, Fraction(w)) for x, j, w in reviews if w and (include_unrated or j is not None)]


def _compute_mean(pairs):
    pairs = list(pairs)
    return sum(value * w for value, w in pairs) / sum(w for _, w in pairs)


def _compute_variance(rows):
    mean = _compute_mean((tf, w) for tf, _, w in rows)
    return _compute_mean(((tf - mean) ** 2, w) for tf, _, w in rows)


def _iter_cells(rows):
    """Yield the joint probability of each contingency cell, and its value under independence."""
    total = sum(w for _, _, w in rows)
    for a in {row[0] for row in rows}:
        for b in {row[1] for row in rows}:
            joint = sum(w for *cell, w in rows if cell == [a, b]) / total
            left, right = (sum(row[2] for row in rows if row[i] == v) for i, v in enumerate((a, b)))
            yield joint, left * right / total**2


def _compute_gain(rows):
    return math.fsum(
        joint * math.log2(joint / independent) for joint, independent in _iter_cells(rows) if joint
    )


def _score_presence(method, rows, seen):
    rows = [(tf > 0, j, w) for tf, j, w in rows]
    total, df = sum(w for _, _, w in rows), sum(w for present, _, w in rows if present)
    if method == "rr-igor":
        return [
            _compute_gain([(present, j <= cut, w) for present, j, w in rows]) for cut in seen[:-1]
        ]
    if method == "prp":
        smoothing = {i: {j: max(0, 1 - Fraction(abs(i - j), 2)) for j in seen} for i in seen}
        rows = [
            (present, j, w * smoothing[i][j] / sum(smoothing[i].values()))
            for present, i, w in rows
            for j in seen
        ]
    if method in ("prp", "ig"):
        return [_compute_gain(rows)]
    if method == "chi2":
        return [
            total
            * sum(
                (joint - independent) ** 2 / independent for joint, independent in _iter_cells(rows)
            )
        ]
    sizes = [sum(w for _, i, w in rows if i == j) for j in seen]
    counts = [sum(w for present, i, w in rows if present and i == j) for j in seen]
    pairs = [(n, size) for n, size in zip(counts, sizes, strict=True) if n]
    if method == "gini":
        return [sum((n / size) ** 2 * (n / df) ** 2 for n, size in pairs)]
    lifts = [(n / df, math.log2(n / df / (size / total))) for n, size in pairs]
    if method == "mi":
        return [max(lift for _, lift in lifts)]
    return [df / total * math.fsum(rate * lift for rate, lift in lifts)]


def _score_dispersion(method, rows, seen, positions, a, error):
    occurrences = [(positions[j], w) for tf, j, w in rows if tf]
    df, mean = sum(w for _, w in occurrences), _compute_mean(occurrences)
    idf = math.log(sum(w for _, _, w in rows) / df)

    def compute_score(dispersion):
        if method not in EXPONENTS:
            return -dispersion
        return -(dispersion + 0.1) * idf ** (EXPONENTS[method] if a is None else a)

    if method == "rr-ac-idf":
        error = error or (lambda true, predicted: abs(true - predicted))
        return [
            compute_score(
                _compute_mean((error(position, positions[j]), w) for position, w in occurrences)
            )
            for j in seen
        ]
    variance = sum(w * (position - mean) ** 2 for position, w in occurrences) / max(df - 1, 1)
    if not method.startswith("rr-"):
        return [compute_score(variance)]
    nearest_class = min(seen, key=lambda j: abs(positions[j] - mean))
    return [compute_score(variance) if j == nearest_class else None for j in seen]


def _score_rank_merge(terms, reviews, positions, errors):
    """Return each term's merged scores minus 1, as exact fractions."""

    def iter_scaled_scores(method, a):
        by_term = [compute_scores(method, term, reviews, positions, a) for term in terms]
        for ranking in zip(*by_term, strict=True):
            low, high = Fraction(min(ranking)), Fraction(max(ranking))
            yield [(Fraction(score) - low) / (high - low) if high > low else 0 for score in ranking]

    var_weight, ac_weight = (1 / Fraction(error) for error in errors)
    by_variance = list(iter_scaled_scores("var-idf", 7))
    by_class = list(iter_scaled_scores("rr-ac-idf", 5))
    return {
        term: [
            _compute_mean([(by_variance[0][i], var_weight), (ac[i], ac_weight)]) - 1
            for ac in by_class
        ]
        for i, term in enumerate(terms)
    }


def _score_frequency(method, rows, seen):
    classes = [[row for row in rows if row[1] == j] for j in seen]
    sizes = [sum(w for _, _, w in c) for c in classes]
    means = [_compute_mean((tf, w) for tf, _, w in c) for c in classes]
    total, overall_mean = sum(sizes), _compute_mean((tf, w) for tf, _, w in rows)
    moments = list(zip(sizes, means, map(_compute_variance, classes), strict=True))
    if method.startswith("t-test"):
        pooled_variance = max(
            sum(n * v for n, _, v in moments) / max(total - len(seen), 1), 1 / total**2
        )
        t = [
            abs(m - overall_mean) / math.sqrt((1 / n - 1 / total) * pooled_variance)
            if n < total
            else 0
            for n, m, _ in moments
        ]
        return [max(t) if method == "t-test-max" else _compute_mean(zip(t, sizes, strict=True))]
    between_variance = sum((m - overall_mean) ** 2 for m in means) / len(seen)
    f = [between_variance / max(v, 1 / n**2) * m / overall_mean for n, m, v in moments]
    if method == "rr-fsatd":
        return f
    differences = [abs(a - b) for a, b in combinations(f, 2)]
    return [sum(differences) / max(len(differences), 1)]


def _get_tf_difference(x, z, term):
    return abs(Fraction(x.get(term, 0)) - Fraction(z.get(term, 0)))


def _compute_distance(x, z, power):
    return sum(_get_tf_difference(x, z, term) ** power for term in x.keys() | z.keys())


def _score_dvs(terms, reviews):
    pairs = [
        (x, z, w * v, _compute_distance(x, z, 1))
        for (x, _, w), (z, _, v) in combinations(reviews, 2)
    ]
    return {
        term: [
            compute_scores("variance", term, reviews, ())[0]
            * sum(
                w * _get_tf_difference(x, z, term) / distance
                for x, z, w, distance in pairs
                if distance
            )
        ]
        for term in terms
    }


def _score_laplacian(terms, reviews):
    x, w, indices = [r[0] for r in reviews], [r[2] for r in reviews], range(len(reviews))
    distances = {}
    for a in indices:
        for distance, b in sorted((_compute_distance(x[a], x[b], 2), b) for b in indices if b != a)[
            :5
        ]:
            distances[min(a, b), max(a, b)] = distance
    bandwidth = sum(distances.values()) / max(len(distances), 1) or 1
    edges = {
        (a, b): Fraction(math.exp(-d / bandwidth)) * w[a] * w[b] for (a, b), d in distances.items()
    }
    degrees = [
        sum(edge_weight for edge, edge_weight in edges.items() if a in edge) for a in indices
    ]

    def compute_score(term):
        rows = [(Fraction(x[a].get(term, 0)), None, degrees[a]) for a in indices]
        variance = _compute_variance(rows) * sum(degrees) if edges else 0
        roughness = sum(
            edge_weight * _get_tf_difference(x[a], x[b], term) ** 2
            for (a, b), edge_weight in edges.items()
        )
        return -roughness / variance if variance else -2

    return {term: [compute_score(term)] for term in terms}
