"""Measure error and calibration with default parameters, against baselines tuned per corpus."""

import baselines
import numpy as np
from harness import (
    CORPORA,
    compute_macro_mae,
    compute_micro_mae,
    create_temporary_directory,
    format_error_pair,
    load_corpora,
    parse_arguments,
    print_row,
    print_table_header,
)
from matplotlib.figure import Figure

import stream_fs as sfs

ERROR_FUNCTIONS = {"macro": compute_macro_mae, "micro": compute_micro_mae}
BIN_COUNT = 10


def find_best_baselines(texts, ratings):
    """Return (minimum error, baseline name) per objective, over baselines and learning rates."""
    with create_temporary_directory() as directory:
        vowpal_wabbit, results = baselines.VowpalWabbit(texts, ratings, directory), []
        for learning_rate in (0.5, 1, 2, 4, 8):
            vowpal_wabbit.run(learning_rate=learning_rate)
            results.append(("Vowpal Wabbit", vowpal_wabbit.read_probabilities()))
    tokenized_texts = list(map(baselines.tokenize, texts))
    for learning_rate in (0.5, 1, 2, 4):
        results.append(
            (
                "scikit-learn",
                baselines.run_hashed_sgd(
                    tokenized_texts, ratings, learning_rate, 200, token_pattern=r"\S+"
                ),
            )
        )
    return {
        objective: min(
            (
                compute_error(
                    ratings, baselines.predict_ratings(probabilities, ratings, objective)
                ),
                baseline_name,
            )
            for baseline_name, probabilities in results
        )
        for objective, compute_error in ERROR_FUNCTIONS.items()
    }


def compute_calibration_curve(texts, ratings):
    """Return the mean predicted probability, observed frequency and size of each non-empty bin."""
    model, predicted = sfs.ReviewRater(), []
    for text, rating in zip(texts, ratings, strict=True):
        predicted += model.predict_proba_one(text).values()
        model.learn_one(text, rating)
    predicted, observed = np.array(predicted), np.eye(5)[np.array(ratings) - 1].ravel()
    bin_indices = np.minimum((predicted * BIN_COUNT).astype(int), BIN_COUNT - 1)
    bin_sizes = np.bincount(bin_indices)
    means = (
        np.bincount(bin_indices, values)[bin_sizes > 0] / bin_sizes[bin_sizes > 0]
        for values in (predicted, observed)
    )
    return *means, bin_sizes[bin_sizes > 0]


if __name__ == "__main__":
    options = parse_arguments(__doc__, corpus_names=(*CORPORA, "titles"))
    figure = Figure((5.5, 5), dpi=90, layout="constrained")
    axes = figure.subplots()
    columns = (
        "macro MAE",
        "micro MAE",
        "macro without emphasis",
        "calibration error",
        "best baseline",
    )
    print_table_header("stream_fs / the best tuned baseline", "corpus", *columns)
    for name, texts, ratings in load_corpora(options):

        def measure_error(objective, texts=texts, ratings=ratings, **parameters):
            model = sfs.ReviewRater(objective=objective, **parameters)
            return ERROR_FUNCTIONS[objective](
                ratings, model.predict_then_learn_many(texts, ratings)
            )

        best_baselines = find_best_baselines(texts, ratings)
        predicted, observed, bin_sizes = compute_calibration_curve(texts, ratings)
        error_pairs = [
            (measure_error(objective), error) for objective, (error, _) in best_baselines.items()
        ]
        calibration_errors = np.abs(predicted - observed)
        mean_error = np.average(calibration_errors, weights=bin_sizes)
        print_row(
            name,
            *(format_error_pair(*pair) for pair in error_pairs),
            f"{measure_error('macro', emphasis=False):.3f}",
            f"{mean_error:.3f}, max {calibration_errors[bin_sizes >= 100].max():.3f}",
            ", ".join(dict.fromkeys(baseline_name for _, baseline_name in best_baselines.values())),
        )
        axes.plot(
            predicted[bin_sizes >= 100],
            observed[bin_sizes >= 100],
            marker="o",
            markersize=4,
            label=name,
        )
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(xlabel="predicted probability", ylabel="observed frequency")
    axes.legend(frameon=False)
    if options.plots:
        figure.savefig(options.plots / "calibration.png")
