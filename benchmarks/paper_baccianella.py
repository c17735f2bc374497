"""Replicate the experiments of Baccianella, Esuli and Sebastiani (2014) on substitute corpora."""

import time
from collections import defaultdict
from functools import partial
from itertools import combinations

import numpy as np
from harness import (
    compute_macro_mae,
    load_corpora,
    measure_median_seconds,
    parse_arguments,
    print_row,
    print_table_header,
)
from paper_utils import TrainTestSplit, rank_terms, save_panels
from scipy import sparse, stats
from sklearn.svm import LinearSVC, LinearSVR

import stream_fs as sfs

BASELINE_METHODS = ("var", "rr-var", "prp")
PROPOSED_METHODS = (
    "var-idf",
    "rr-var-idf",
    "rr-igor",
    "rr-ac-idf",
    "rr-rankmerge-u",
    "rr-rankmerge-w",
)
METHODS = (*PROPOSED_METHODS, *BASELINE_METHODS, "ig", "chi2")
IDF_METHODS = ("var-idf", "rr-var-idf", "rr-ac-idf")
PERCENTS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 20, 30, 50, 70, 100)
# The paper's training, test and validation sizes. Validation is a subset of training.
SPLIT_SIZES = {"hotels": (10_508, 5_255, 3_941), "tablets": (20_000, 63_713, 4_000)}
C_VALUES = 2.0 ** np.arange(-5, 4, 2)


def predict_with_svr(c_value, train, y, test):
    """Linear ε-SVR, with LIBSVM's ε, rounded to the nearest rating."""
    model = LinearSVR(C=c_value, epsilon=0.1, tol=1e-2, max_iter=100_000, random_state=0)
    return np.clip(np.rint(model.fit(train, y - 3).predict(test)), -2, 2) + 3


def predict_with_svor(c_value, train, y, test):
    """Linear SVOR: one binary SVM over all cuts, with shared weights and one bias per cut."""

    def add_cut_features(X):
        cuts = sparse.kron(sparse.eye(4), np.ones((X.shape[0], 1)))
        return sparse.csr_matrix(sparse.hstack([sparse.vstack([X] * 4), cuts]))

    model = LinearSVC(
        C=c_value, loss="hinge", fit_intercept=False, tol=1e-2, max_iter=100_000, random_state=0
    )
    weights = model.fit(add_cut_features(train), (y > np.arange(1, 5)[:, None]).ravel()).coef_[0]
    return 1 + ((test @ weights[:-4])[:, None] + weights[-4:] > 0).sum(axis=1)


LEARNERS = {"ε-SVR": predict_with_svr, "thresholds": predict_with_svor}


def compute_errors(y, predicted):
    """Return macro and micro MAE."""
    return compute_macro_mae(y, predicted), np.abs(y - predicted).mean()


class Task(TrainTestSplit):
    def __init__(self, texts, ratings, train, test):
        super().__init__([texts[i] for i in train], [texts[i] for i in test])
        self.y, self.test_y = ratings[train], ratings[test]

    def take_top_terms(self, terms, percent):
        return terms[: max(1, round(percent / 100 * len(self.columns)))]

    def compute_errors(self, predict, c_value, terms):
        train, test = self.compute_ltc_weights(terms)
        return compute_errors(self.test_y, predict(c_value, train, self.y, test))


def create_tasks(name, texts, ratings):
    """Return the test task, and the validation task inside its training set."""
    review_count = len(texts)
    train_count, test_count, validation_count = SPLIT_SIZES.get(name, (review_count, 0, 0))
    if review_count <= train_count:  # simulated, or truncated by --reviews
        train_count = review_count // 2
        test_count = review_count
        validation_count = review_count // 8
    order, ratings = np.random.default_rng(0).permutation(review_count), np.array(ratings)
    train, test = order[:train_count], order[train_count : train_count + test_count]
    return Task(texts, ratings, train, test), Task(
        texts, ratings, train[validation_count:], train[:validation_count]
    )


def report_selection(name, task, validation, c_value, run_count):
    """Time each method, and tune `a` by retraining (as in the paper) and by auxiliary learners."""
    jobs = {method: partial(rank_terms, method, task.bags, task.y) for method in METHODS}
    print_table_header(f"{name}: seconds to count and rank every term", *METHODS)
    print_row(*(f"{seconds:.2f}" for seconds in measure_median_seconds(jobs, run_count).values()))

    columns = "method", "a by retraining", "seconds", "a by auxiliary learners", "seconds"
    print_table_header(f"{name}: the best a at 1% of the terms", *columns)
    for method in IDF_METHODS:

        def compute_validation_error(a, method=method):
            terms = validation.take_top_terms(
                rank_terms(method, validation.bags, validation.y, a=a), 1
            )
            return validation.compute_errors(predict_with_svr, c_value, terms)[0]

        start = time.perf_counter()
        best_a = min(range(1, 21), key=compute_validation_error)
        retraining_end = time.perf_counter()
        selector = sfs.TermSelector(method, fraction=0.01, a="auto", min_df=1)
        selector.learn_many(task.bags, task.y)
        auto_cells = (
            str(selector.tuning.exponents[0]),
            f"{time.perf_counter() - retraining_end:.1f}",
        )
        print_row(f"`{method}`", str(best_a), f"{retraining_end - start:.1f}", *auto_cells)


def run_experiment(name, texts, ratings, run_count):
    """Return, by learner and method, macro and micro MAE at each level."""
    task, validation = create_tasks(name, texts, ratings)
    c_values = {
        learner: min(
            C_VALUES,
            key=lambda c_value, predict=predict: validation.compute_errors(
                predict, c_value, validation.columns
            )[0],
        )
        for learner, predict in LEARNERS.items()
    }
    trivial_ratings = [
        min(range(1, 6), key=lambda rating, i=i: compute_errors(task.y, rating)[i]) for i in (0, 1)
    ]
    print(
        f"\n{name}: {len(task.y):,} training and {len(task.test_y):,} test reviews, "
        f"{len(task.columns):,} terms; C is {', '.join(map(str, c_values.values()))}; "
        f"the trivial class is {trivial_ratings[0]} for macro "
        f"and {trivial_ratings[1]} for micro MAE."
    )
    report_selection(name, task, validation, c_values["ε-SVR"], run_count)
    rankings = {method: rank_terms(method, task.bags, task.y) for method in METHODS}
    results = defaultdict(dict)
    for learner, predict in LEARNERS.items():
        curves = results[f"{name}, {learner}"]
        evaluate_terms = partial(task.compute_errors, predict, c_values[learner])
        all_terms_errors = evaluate_terms(task.columns)
        for method, terms in rankings.items():
            curves[method] = [
                *(evaluate_terms(task.take_top_terms(terms, percent)) for percent in PERCENTS[:-1]),
                all_terms_errors,
            ]
        curves["all terms"] = [all_terms_errors] * len(PERCENTS)
        constant_errors = [compute_errors(task.test_y, trivial_ratings[i])[i] for i in (0, 1)]
        curves["trivial class"] = [constant_errors] * len(PERCENTS)
    return results


def report_results(results, plot_directory):
    names = list(next(iter(results.values())))
    # One array per method, indexed by (setup, reduction level, macro or micro).
    table = {name: np.array([curves[name] for curves in results.values()]) for name in names}
    reported_indices = [
        (measure, PERCENTS.index(percent)) for measure in (0, 1) for percent in (0.1, 1, 10)
    ]
    columns = [
        f"{('macro', 'micro')[measure]} {PERCENTS[level_index]}%"
        for measure, level_index in reported_indices
    ]
    print_table_header("MAE, averaged over corpora and learners", "method", *columns, "variance")
    for name, values in table.items():
        cells = [
            f"{values[:, level_index, measure].mean():.3f}"
            for measure, level_index in reported_indices
        ]
        print_row(name, *cells, f"{values[:, :-1, 0].var():.4f}")
    for setup, curves in results.items():
        print_table_header(
            f"{setup}: macro MAE", "method", *(f"{percent}%" for percent in PERCENTS)
        )
        for name, curve in curves.items():
            print_row(name, *(f"{macro:.3f}" for macro, _ in curve))

    outperformed = defaultdict(list)
    for pair in combinations(METHODS, 2):
        differences = (table[pair[0]] - table[pair[1]])[:, :-1, 0].ravel()
        if differences.any() and stats.wilcoxon(differences).pvalue < 0.001:
            first_wins = stats.rankdata(np.abs(differences)) @ np.sign(differences) < 0
            winner, loser = pair if first_wins else pair[::-1]
            outperformed[winner].append(loser)
    print_table_header(
        f"Wilcoxon tests on {len(differences)} pairs of macro MAE",
        "method",
        "outperforms, p < 0.001",
    )
    for method in sorted(METHODS, key=lambda method: -len(outperformed[method])):
        print_row(method, ", ".join(outperformed[method]))

    macro = {
        setup: {
            name: dict(zip(PERCENTS, np.array(curve)[:, 0], strict=True))
            for name, curve in curves.items()
        }
        for setup, curves in results.items()
    }
    save_panels(
        plot_directory, "baccianella", macro, "% of the terms", "macro MAE", len(macro) // 2
    )


if __name__ == "__main__":
    options = parse_arguments(__doc__, corpus_names=list(SPLIT_SIZES), run_count=3)
    results = {}
    for corpus in load_corpora(options):
        results |= run_experiment(*corpus, options.runs)
    report_results(results, options.plots)
