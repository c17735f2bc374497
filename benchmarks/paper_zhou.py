"""Replicate Zhou, Guo and Wang (2016): term-frequency scores, kNN, 20 Newsgroups."""

from harness import load_corpora, parse_arguments, print_row, print_table_header, read_json_lines
from paper_utils import TrainTestSplit, rank_terms, save_panels
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier

import stream_fs as sfs

METHODS = ("fsatd", "t-test", "t-test-max", "df")
K_VALUES = (100, 200, 500, 1_000, 2_000, 5_000, 10_000)
NEIGHBOUR_COUNT = 30


def load_train_and_test(options):
    """Return the training and the test set, each as texts and labels."""
    if options.data is None:
        [(_, texts, ratings)] = load_corpora(options)
        return [(texts[i::2], ratings[i::2]) for i in (0, 1)]
    rows = read_json_lines(options.data / "topics" / "20newsgroups.jsonl.gz")
    subsets = [[row for row in rows if row["split"] == split] for split in ("train", "test")]
    return [
        ([row["text"] for row in subset], [row["label"] for row in subset]) for subset in subsets
    ]


def compute_f1_scores(split, terms, y, test_y):
    """Return macro and micro F1 of kNN, with votes weighted by cosine similarity."""
    train, test = split.compute_ltc_weights(terms)
    model = KNeighborsClassifier(
        NEIGHBOUR_COUNT, metric="cosine", weights=lambda distance: 1 + 1e-9 - distance
    )
    predicted = model.fit(train, y).predict(test)
    return [f1_score(test_y, predicted, average=average) for average in ("macro", "micro")]


if __name__ == "__main__":
    options = parse_arguments(__doc__)
    (texts, y), (test_texts, test_y) = load_train_and_test(options)
    split = TrainTestSplit(texts, test_texts)
    print(f"{len(y):,} training and {len(test_y):,} test texts, {len(split.columns):,} terms.")
    print_table_header(
        "Macro / micro F1, by the number of terms", "method", *(f"{k:,}" for k in K_VALUES)
    )
    curves = {}
    for method in METHODS:
        terms = rank_terms(method, split.bags, y, sfs.Labels(set(y)))
        scores = {k: compute_f1_scores(split, terms[:k], y, test_y) for k in K_VALUES}
        print_row(
            f"`{method}`", *(f"{macro:.3f} / {micro:.3f}" for macro, micro in scores.values())
        )
        curves[method] = {k: macro for k, (macro, _) in scores.items()}
    print(
        "\nAll terms: {:.3f} / {:.3f}".format(*compute_f1_scores(split, split.columns, y, test_y))
    )
    save_panels(options.plots, "zhou", {"kNN": curves}, "terms", "macro F1")
