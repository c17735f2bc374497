"""Replicate Wang and Hong (2015): unsupervised scores on CNAE-9 and DBWorld."""

import gzip
from collections import defaultdict

import numpy as np
from harness import load_corpora, parse_arguments, print_row, print_table_header
from paper_utils import TrainTestSplit, rank_terms, save_panels
from scipy import stats
from sklearn.feature_extraction import DictVectorizer
from sklearn.model_selection import ShuffleSplit
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

METHODS = ("dvs", "laplacian", "df")
LEARNERS = {
    "tree": DecisionTreeClassifier(criterion="entropy", random_state=0),
    "SVM": SVC(kernel="linear"),
}


def load_datasets(options):
    """Yield each dataset's name, count matrix, labels and the paper's values of k."""
    if options.data is None:
        [(name, texts, ratings)] = load_corpora(options)
        counts = DictVectorizer(sparse=False).fit_transform(TrainTestSplit(texts, texts).bags)
        yield name, counts, np.array(ratings), (10, 30)
        return
    cnae = np.loadtxt(options.data / "topics" / "cnae9.csv.gz", delimiter=",")
    yield "CNAE-9", cnae[:, 1:], cnae[:, 0], (56, 156, 256, 456, 656)
    with gzip.open(options.data / "topics" / "dbworld_bodies.arff.gz") as lines:
        emails = np.loadtxt((line for line in lines if line[:1].isdigit()), delimiter=",")
    yield "DBWorld", emails[:, :-1], emails[:, -1], (21, 121, 321, 521, 721, 1_721, 2_721)


def evaluate_methods(X, y, k_values, split_count):
    """Return one value per split, keyed by (measure, method, k). Selection uses no labels."""
    values = defaultdict(list)
    for train, test in ShuffleSplit(split_count, train_size=0.7, random_state=0).split(X):
        selections = {("all terms", None): np.arange(X.shape[1])}
        for method in METHODS:
            columns = list(map(int, rank_terms(method, X[train], [None] * len(train))))
            selections |= {(method, k): columns[:k] for k in k_values}
        for key, columns in selections.items():
            selected_features = X[:, columns]
            values["sparsity", *key].append((selected_features[train] == 0).mean())
            for name, model in LEARNERS.items():
                values[name, *key].append(
                    model.fit(selected_features[train], y[train]).score(
                        selected_features[test], y[test]
                    )
                )
    return {key: np.array(split_values) for key, split_values in values.items()}


def format_cell(values, all_terms_values, run_t_test):
    """Format the mean, with * if it differs from `all_terms_values` (paired t-test, p < 0.05)."""
    is_significant = (
        run_t_test
        and (values != all_terms_values).any()
        and stats.ttest_rel(values, all_terms_values).pvalue < 0.05
    )
    return f"{values.mean():.3f}" + "*" * bool(is_significant)


if __name__ == "__main__":
    options, panels = parse_arguments(__doc__, run_count=20), {}
    for name, X, y, k_values in load_datasets(options):
        values = evaluate_methods(X, y, k_values, options.runs)
        title = f"{name}: accuracy and sparsity over {options.runs} splits"
        print_table_header(title, "", "method", *(f"{k:,}" for k in k_values), "all terms")
        for measure in (*LEARNERS, "sparsity"):
            all_terms_values = values[measure, "all terms", None]
            run_t_test = measure in LEARNERS and options.runs > 1
            for method in METHODS:
                cells = [
                    format_cell(values[measure, method, k], all_terms_values, run_t_test)
                    for k in k_values
                ]
                print_row(measure, f"`{method}`", *cells, f"{all_terms_values.mean():.3f}")
        for learner in LEARNERS:
            curves = {
                method: {k: values[learner, method, k].mean() for k in k_values}
                for method in METHODS
            }
            curves["all terms"] = dict.fromkeys(k_values, values[learner, "all terms", None].mean())
            panels[f"{name}, {learner}"] = curves
    save_panels(options.plots, "wang", panels, "terms", "accuracy", len(panels) // 2)
