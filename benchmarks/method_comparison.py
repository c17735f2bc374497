"""Measure each method's progressive validation error, and the cost of tuning and `Comparison`."""

from functools import partial

import numpy as np
from harness import (
    format_error_pair,
    load_corpora,
    measure_median_seconds,
    parse_arguments,
    print_row,
    print_table_header,
)

import stream_fs as sfs
from stream_fs.analysis import plots
from stream_fs.scores import METHODS

K_VALUES = (100, 300, 2_000, 10_000)
IDF_METHODS = [name for name, method in METHODS.items() if method.exponents]
COUNT_BASED_METHODS = [
    "rr-igor",
    "var-idf",
    "rr-var-idf",
    "rr-ac-idf",
    "fsatd",
    "t-test",
    "ig",
    "chi2",
    "df",
    "mi",
]


def run_comparison(methods, k, texts, ratings):
    comparison = sfs.Comparison(methods, k)
    comparison.learn_many(texts, ratings)
    return {
        method: {k: evaluation.macro_mae for k, evaluation in evaluations.items()}
        for method, evaluations in comparison.results.items()
    }


def train_rater(texts, ratings, *arguments, **parameters):
    model = sfs.ReviewRater(*arguments, **parameters)
    model.learn_many(texts, ratings)
    return model


def report_methods(streams, options):
    errors = {name: run_comparison(None, K_VALUES, *stream) for name, stream in streams.items()}
    mean_errors = {
        method: {
            k: np.mean([corpus_errors[method][k] for corpus_errors in errors.values()])
            for k in K_VALUES
        }
        for method in METHODS
    }
    mean_errors = dict(sorted(mean_errors.items(), key=lambda item: sum(item[1].values())))
    timings = [
        measure_median_seconds(
            {method: partial(train_rater, *stream, method) for method in METHODS}, options.runs
        )
        for stream in streams.values()
    ]
    title = "Macro MAE, and time against rr-igor's at k = 10,000; means over the corpora"
    print_table_header(title, "method", *(f"k = {k:,}" for k in K_VALUES), "time")
    for method, curve in mean_errors.items():
        relative_time = np.mean([seconds[method] / seconds["rr-igor"] for seconds in timings])
        print_row(
            f"`{method}`", *(f"{error:.3f}" for error in curve.values()), f"{relative_time:.1f}×"
        )

    print_table_header("learned / rr-igor", "corpus", *(f"k = {k:,}" for k in K_VALUES))
    for name, corpus_errors in errors.items():
        error_pairs = [(corpus_errors["learned"][k], corpus_errors["rr-igor"][k]) for k in K_VALUES]
        print_row(name, *(format_error_pair(*pair) for pair in error_pairs))
    if options.plots:
        figure = plots.plot_error_by_k(mean_errors, "macro MAE", f"Mean of {', '.join(streams)}")
        figure.savefig(options.plots / "methods.png", dpi=90)


def report_exponent_tuning(streams, options):
    columns = "corpus", "method", "best fixed a", "auto", "difference", "time"
    print_table_header(
        'a="auto" at k = 300, against each integer a from 1 to 20 and an untuned run', *columns
    )
    for name, stream in streams.items():
        for method in IDF_METHODS:
            fixed_errors = run_comparison(
                {a: {"method": method, "a": a} for a in range(1, 21)}, 300, *stream
            )
            best_error, a = min((curve[300], a) for a, curve in fixed_errors.items())
            jobs = {a: partial(train_rater, *stream, method, 300, a=a) for a in (None, "auto")}
            seconds, model = measure_median_seconds(jobs, options.runs), jobs["auto"]()
            auto_error, exponents = model.evaluation.macro_mae, model.selector.tuning.exponents
            print_row(
                name,
                f"`{method}`",
                f"{best_error:.3f} (a = {a})",
                f"{auto_error:.3f} (a = {', '.join(map(str, exponents))})",
                f"{auto_error / best_error - 1:+.1%}",
                f"{seconds['auto'] / seconds[None]:.1f}×",
            )


def report_comparison_time(streams, options):
    title = "Time of one comparison of ten methods, relative to ten separate runs"
    print_table_header(title, "corpus", "k = 300", "k = 10,000")
    for name, stream in streams.items():
        time_ratios = []
        for k in (300, 10_000):
            jobs = {
                method: partial(train_rater, *stream, method, k) for method in COUNT_BASED_METHODS
            }
            seconds = measure_median_seconds(
                jobs | {"comparison": partial(run_comparison, COUNT_BASED_METHODS, k, *stream)},
                options.runs,
            )
            time_ratios.append(seconds.pop("comparison") / sum(seconds.values()))
        print_row(name, *(f"{ratio:.0%}" for ratio in time_ratios))


def report_classifiers(streams, options):
    classifier_types = {"`OrdinalClassifier`": sfs.OrdinalClassifier, "`PRank`": sfs.PRank}
    print_table_header(
        "Macro / micro MAE on all unigrams, without selection", "corpus", *classifier_types
    )
    for name, (texts, ratings) in streams.items():
        bags, cells = sfs.BagOfTerms(1).transform_many(texts), []
        for classifier_type in classifier_types.values():
            macro_model = classifier_type(objective="macro")
            micro_model = classifier_type(objective="micro")
            macro_model.learn_many(bags, ratings)
            micro_model.learn_many(bags, ratings)
            macro_mae = macro_model.evaluation.macro_mae
            micro_mae = micro_model.evaluation.micro_mae
            cells.append(f"{macro_mae:.3f} / {micro_mae:.3f}")
        print_row(name, *cells)


if __name__ == "__main__":
    options = parse_arguments(__doc__, run_count=3)
    streams = {name: stream for name, *stream in load_corpora(options)}
    for report in (
        report_methods,
        report_exponent_tuning,
        report_comparison_time,
        report_classifiers,
    ):
        report(streams, options)
